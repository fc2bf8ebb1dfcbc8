"""What commit a423af4 stored opens whole, and programs that were written for it still work."""

import os
import re
import shutil
import subprocess
import sys
from pathlib import Path
from unittest import mock

import numpy as np
from command import ROOT, CommandTest

RELEASED = Path(__file__).parent / "a423af4"
ON_THE_STAND_IN = {"LD_LIBRARY_PATH": os.environ["STAND_IN_DRIVER"]}
CANDIDATES = ["--config", "BLOCK=128", "--config", "BLOCK=256", "--repeat-ms", 1, "--warmup-ms", 1]


def fields(value, path=""):
    """The path and the kind of each leaf of a JSON value."""
    if isinstance(value, dict):
        return {field for key, member in value.items() for field in fields(member, f"{path}.{key}")}
    if isinstance(value, list):
        return {field for member in value for field in fields(member, f"{path}[]")}
    return {(path, "number" if type(value) in (int, float) else type(value).__name__)}


class ReleasedTest(CommandTest):
    def setUp(self):
        super().setUp()
        shutil.copytree(RELEASED, self.folder, dirs_exist_ok=True)

    def assert_keeps_fields(self, released, today):
        self.assertEqual(fields(self.read_json(released)) - fields(self.read_json(today)), set())


class PrintedIr(ReleasedTest):
    def test_each_file_computes_the_product(self):
        m, n, k = 144, 160, 208
        random = np.random.default_rng(1)
        a, b = (random.integers(-2, 3, shape).astype(np.float16) for shape in ((m, k), (k, n)))
        np.save(self.folder / "a.npy", a)
        np.save(self.folder / "b.npy", b)
        arguments = ["a=a.npy", "b=b.npy", "c=zeros(fp16,M,N)", f"M={m}", f"N={n}", f"K={k}", "a_row=K", "b_row=N"]
        for form in ("tiles", "copies", "producer", "sm80"):
            with self.subTest(form):
                self.tilec("run", f"matmul_{form}.ir", *arguments, "--grid", 4, "--sanitize", "--save", f"c={form}.npy")
                np.testing.assert_array_equal(np.load(self.folder / f"{form}.npy"), a.astype(int) @ b.astype(int))

    def test_margins_and_silent_assertions_are_upgraded(self):
        a = np.random.default_rng(2).integers(-2, 3, (128, 128)).astype(np.float16)
        np.save(self.folder / "a.npy", a)
        arguments = ["a=a.npy", "c=zeros(fp16,128,128)", "n=128", "--grid", 1, "--save", "c=c.npy"]
        for first, size in (-16, 48), (0, 64):
            self.tilec("run", "edges_shifted.ir", *arguments, f"first={first}")
            want = np.pad(a[:size] @ a[:size].T, (0, 128 - size))
            np.testing.assert_array_equal(np.load(self.folder / "c.npy"), want)
        self.tilec("run", "edges_wrapped.ir", *arguments)
        np.testing.assert_array_equal(np.load(self.folder / "c.npy")[:64, :64], a[:64, :64] @ a[:64, :64])

    def test_each_file_keeps_its_way_of_copying(self):
        for form, instruction in ("copies", "cp.async.c"), ("producer", "cp.async.bulk.tensor"), ("sm80", "mma.sync"):
            self.assertIn(instruction, self.tilec("compile", f"matmul_{form}.ir").stdout)


class Tracking(ReleasedTest):
    def test_the_suite_gives_a_record_of_the_same_kernel(self):
        self.tilec("track", "suite.json", "--runs", 1, "-o", "today.json")
        (then,), (today,) = (self.read_json(name)["kernels"] for name in ("record.json", "today.json"))
        for key in ("name", "file", "arguments", "arch", "num_warps", "num_stages"):
            self.assertEqual(today[key], then[key])
        self.tilec("compare", "record.json", "today.json", "--metric", "num_warps")

    def test_the_record_gives_its_samples(self):
        slower = self.read_json("record.json")
        slower["kernels"][0]["to_ptx_ms"] *= 10
        verdict = self.tilec("compare", "record.json", self.write("slower.json", slower), status=1).stdout
        self.assertRegex(verdict, r"softmax +to_ptx_ms .* \+900\.0%")

    def test_the_exported_suite_compiles(self):
        self.tilec("track", "exported_suite.json", "--runs", 1, "-o", "today.json")
        kernels = self.read_json("today.json")["kernels"]
        self.assertEqual(
            [(kernel["name"], kernel.get("error")) for kernel in kernels], [(f"constants.{i}", None) for i in (1, 2, 3)]
        )
        self.assertEqual([kernel["arch"] for kernel in kernels], ["sm_80", "sm_90a", "sm_90a"])


class CacheArchive(ReleasedTest):
    def test_code_and_tuning_records_are_imported_and_exported_again(self):
        archive = "cache.archive"
        for _ in range(2):
            self.tilec("cache", "clear")
            self.assertIn("4 entries", self.tilec("cache", "import", archive).stdout)
            entries = re.findall(r"sm_90a +(\w+) .* softmax$", self.tilec("cache", "list").stdout, re.MULTILINE)
            self.assertEqual(sorted(entries), ["cubin", "cubin", "time", "time"])
            archive += ".again"
            self.tilec("cache", "export", archive)


@mock.patch.dict(os.environ, ON_THE_STAND_IN)
class Reports(ReleasedTest):
    def test_bench_speaks_to_the_provider_and_keeps_its_fields(self):
        rival = f"python=| {sys.executable} provider.py"
        self.tilec("bench", "add.tile", "--sweep", "n=256,512", *CANDIDATES, "--against", rival, "--report", "today")
        self.assert_keeps_fields("bench_results.json", "today/results.json")
        self.assertEqual(self.read_json("today/results.json")["rows"][1]["providers"][1]["median_us"], 11.5)
        then, today = (
            (self.folder / name).read_text().splitlines() for name in ("bench_results.csv", "today/results.csv")
        )
        self.assertEqual(today[0][: len(then[0])], then[0])

    def test_tune_keeps_its_fields(self):
        self.tilec("tune", "add.tile", "n=256", *CANDIDATES, "--metrics", "today.json")
        self.assert_keeps_fields("tune_results.json", "today.json")


class Hosts(ReleasedTest):
    def run_host(self, name, *words, **variables):
        environment = os.environ | {"TILEC_CACHE_DIR": str(self.folder / "cache")} | variables
        program = Path(os.environ["RELEASED_HOSTS"]) / f"released_{name}"
        return subprocess.check_output([program, *words], cwd=self.folder, env=environment, text=True)

    def test_minimal(self):
        self.assertRegex(self.run_host("minimal"), "^1 4 9 16 25 on ")
        self.assertRegex(self.run_host("minimal", **ON_THE_STAND_IN), "^1 4 9 16 25 on Stand-in")

    def test_server(self):
        self.assertIn(
            "once warm: 400 of 400 requests ran on the device, with 0 wrong", self.run_host("server", "add.tile")
        )

    def measure(self, folder, expressions):
        prints = "".join(f'printf("%s %ld\\n", "{text}", (long){text});' for text in expressions)
        self.write("measure.c", f"#include <stdio.h>\n#include <tilec.h>\nint main(void) {{{prints}}}")
        subprocess.run([os.environ["CC"], "measure.c", "-I", folder, "-o", "measure"], cwd=self.folder, check=True)
        return subprocess.check_output([self.folder / "measure"], text=True).splitlines()

    def test_constants_and_members_stay_where_they_were(self):
        header = re.sub(r"//.*|#.*", "", (RELEASED / "host/tilec.h").read_text())
        expressions = sorted(set(re.findall(r"\bTILEC_\w+", header)) - {"TILEC_API"})
        for name, body in re.findall(r"^typedef struct (\w+) \{(.*?)^\}", header, re.MULTILINE | re.DOTALL):
            body = re.sub(r"union \{.*?\}|(?<=\))\(.*?\)", "", body, flags=re.DOTALL)
            for member in re.findall(r"(\w+)\)?[,;]", body):
                expressions += [f"offsetof({name}, {member})", f"sizeof((({name} *)0)->{member})"]
        # These cannot grow, since they are passed by value or in arrays.
        fixed = ["arg", "function", "grid", "progress", "candidate", "warmup_item", "phase_time", "layout_lookups"]
        expressions += [f"sizeof(tilec_{name})" for name in fixed]
        self.assertIn("offsetof(tilec_timing_options, measure)", expressions)
        self.assertEqual(self.measure(ROOT / "include", expressions), self.measure(RELEASED / "host", expressions))

    def test_functions_keep_their_types(self):
        header = (RELEASED / "host/tilec.h").read_text()
        declarations = re.findall(r"^TILEC_API [^;]*;", header, re.MULTILINE)
        self.write("again.c", "\n".join(["#include <tilec.h>", *declarations]))
        subprocess.run(
            [os.environ["CC"], "-fsyntax-only", "again.c", "-I", ROOT / "include"], cwd=self.folder, check=True
        )
        names = [
            set(re.findall(r"^TILEC_API [^(]*?(\w+)\(", text, re.MULTILINE))
            for text in (header, (ROOT / "include/tilec.h").read_text())
        ]
        self.assertEqual(names[0] - names[1], set())
