"""`tilec bench` and `tilec tune` on the stand-in's clock, where a launch takes 0.5 ms and a cuBLAS product 2."""

import contextlib
import csv
import os
import pty
import shlex
import signal
import subprocess
import sys
import unittest
from pathlib import Path
from unittest import mock
from xml.etree import ElementTree

from command import EXAMPLES, TILEC, CommandTest

KERNELS = Path(__file__).with_name("kernels.tile").resolve()
DRIVER, LIBRARIES = os.environ["STAND_IN_DRIVER"], Path(os.environ["STAND_IN_LIBRARIES"])
PROVIDE = EXAMPLES.parent / "bench" / "provide.py"
BRIEF = ["--warmup-ms", 1, "--repeat-ms", 5, "--rounds", 2]
DOUBLE = [KERNELS, "-k", "double"]

# Its arguments: the factor that it applies, and what it does at each point.
PROGRAM = """
import array, json, os, sys, time
acts = iter(sys.argv[2:])
for line in sys.stdin:
    question = json.loads(line)
    if question["do"] == "time":
        print(json.dumps({"samples_ms": [1.0, 2.0, 4.0]}), flush=True)
        continue
    act, values, buffers = next(acts, "run"), question["values"], question["buffers"]
    if act == "die":
        os._exit(9)
    if act.startswith("{"):
        print(act, flush=True)
        continue
    if act == "wait":
        print("waiting", flush=True)
        sys.stdin.read()
        break
    x = array.array("f", open(buffers[values["x"]["buffer"]]["path"], "rb").read())
    if act == "run":
        result = array.array("f", [float(sys.argv[1]) * each for each in x[: values["n"]]])
        open(buffers[values["out"]["buffer"]]["path"], "wb").write(result)
    print("a library's chatter")
    print(json.dumps({"skip": "not today"} if act == "skip" else {"note": question["steps"][0]["kernel"]}), flush=True)
"""


class OnStandIn(CommandTest):
    def setUp(self):
        super().setUp()
        patch = mock.patch.dict(os.environ, LD_LIBRARY_PATH=f"{DRIVER}:{LIBRARIES}")
        patch.start()
        self.addCleanup(patch.stop)

    def bench(self, *words, status=0):
        self.done = self.tilec("bench", *words, *BRIEF, "--report", "report", status=status)
        return [
            {each["name"]: each for each in row["providers"]} for row in self.read_json("report/results.json")["rows"]
        ]

    def program(self, factor, *acts):
        return "| " + shlex.join([sys.executable, str(self.folder / self.write("p.py", PROGRAM)), str(factor), *acts])


class Providers(OnStandIn):
    def test_a_kernel_alone_is_tuned_checked_and_timed(self):
        text = self.tilec("bench", KERNELS, "-k", "bump", *BRIEF, "--runs", 1, "--metrics", "m.json").stdout
        for words in ("500.00 us median", "events, L2 flushed", "tuned", "the reference interpreter"):
            self.assertIn(words, text)
        self.assertEqual(self.read_json("m.json")["run"]["gbps"], 0.0016)

    def test_a_large_kernel_alone_is_checked_at_its_small_sizes(self):
        self.bench(EXAMPLES / "add.tile", "n=1<<17", "--check-only")
        self.assertIn("1 of 1 results checked against the reference interpreter at small sizes", self.done.stdout)
        self.bench(*DOUBLE, "n=1<<18", "--check-only")
        self.assertIn("NOT confirmed", self.done.stdout)
        self.assertEqual({"ok", "ran"} & set(self.done.stdout.split()), {"ran"})

    def test_kernels_and_sequences_share_the_subjects_buffers(self):
        sequence = "two=double(out=zeros(fp32,n),BLOCK=32); add(y=x,out=out,grid=cdiv(n,BLOCK))"
        [row] = self.bench(*DOUBLE, "--against", "add(y=x)", "--against", sequence, "--min-ratio", 1)
        self.assertEqual(
            [(each["median_us"], each.get("ratio")) for each in row.values()], [(500, None), (500, 1), (1000, 2)]
        )

    def test_a_rival_starts_from_the_same_content_in_place(self):
        rival = "twice=bump(step=0.5); bump(step=0.5)"
        [row] = self.bench(KERNELS, "-k", "bump", "--no-tune", "--against", rival)
        self.assertEqual(row["twice"]["ratio"], 2)

    def test_a_wrong_rival_is_not_timed_and_fails_the_run(self):
        [row] = self.bench(*DOUBLE, "--against", "lazy=double(FAULT=1)", status=1)
        self.assertIn("1 of 100 elements differ; element 99", row["lazy"]["reason"])
        self.assertNotIn("median_us", row["lazy"])
        [row] = self.bench(*DOUBLE, "--against", "lazy=double(FAULT=1)", "--no-check")
        self.assertEqual(row["lazy"]["ratio"], 1)

    def test_the_gate(self):
        self.bench(*DOUBLE, "--then", "double", "--against", "add(y=x)", "--min-ratio", 0.6, status=1)
        self.assertIn("0.500 times the speed of add", self.done.stderr)
        self.bench(*DOUBLE, "--against", self.program(2, "skip"), "--min-ratio", 0.6, status=3)

    def test_precompiled_files(self):
        self.tilec("compile", *DOUBLE, "-o", "same.ptx")
        self.tilec("compile", *DOUBLE, "FAULT=2", "-o", "edited.ptx")
        self.tilec("compile", *DOUBLE, "--emit", "layouts", "-o", "same.ir")
        self.tilec(
            "compile", KERNELS, "-k", "add", "x=*fp32", "y=*fp32", "out=*fp32", "n=i32", "BLOCK=128", "-o", "add.ptx"
        )
        rivals = ["same.ptx", "edited.ptx", "same.ir", "add.ptx(x,x,out,n,symbol=add,threads=128,grid=1)"]
        [row] = self.bench(*DOUBLE, *[f"--against={rival}" for rival in rivals], status=1)
        self.assertEqual([each["status"] for each in row.values()], ["ok", "ok", "wrong", "ok", "ok"])
        for values, saying in [("x,x,out", "takes 4 parameters, but was given 3"), ("x,x,out,x", "has 4 bytes")]:
            self.refuses("bench", *DOUBLE, f"--against=add.ptx({values},symbol=add,threads=128)", saying=saying)
        self.refuses("bench", *DOUBLE, "--against=add.ptx(symbol=add)", status=1, saying="stands in for takes 3")
        (self.folder / "short.cubin").write_bytes(b"\x7fELF" + bytes(20))
        self.assertIn("cut short", self.tilec("bench", *DOUBLE, "--against", "short.cubin", status=1).stderr)

    def test_outside_programs(self):
        rivals = dict(good=(2,), bad=(3,), idle=(2, "nothing"), shy=(2, "skip"), frail=(2, "run", "die"))
        words = [f"--against={name}={self.program(*acts)}" for name, acts in rivals.items()]
        first, second = self.bench(
            *DOUBLE, "--sweep", "n=10,20", *words, "--against", "gone=| no-such-program", status=1
        )
        self.assertEqual([each["status"] for each in first.values()], "ok ok wrong wrong skipped ok skipped".split())
        self.assertEqual([each["status"] for each in second.values()], "ok ok wrong ok ok skipped skipped".split())
        self.assertEqual(
            [first["good"][key] for key in ("median_us", "p20_us", "ratio", "note")], [2000, 1000, 4, "double"]
        )
        self.assertIn("shy is skipped: not today", self.done.stdout)
        self.assertIn("status 9", second["frail"]["reason"])

    @unittest.skipUnless((LIBRARIES / "libcublas.so.12").exists(), "needs cuBLAS's headers")
    def test_cublas_in_each_layout(self):
        for layout in ("NN", "NT", "TN", "TT"):
            flags = [f"{name}={letter == 'T'}" for name, letter in zip(("AT", "BT"), layout)]
            rival = f"cublas.gemm(a,b,c,M,N,K,{layout},batch=B)"
            rows = self.bench(KERNELS, "-k", "gemm", *flags, "--sweep", "B=1,3", "--against", rival)
            self.assertEqual([row["cublas.gemm"]["ratio"] for row in rows], [4, 4])
        self.assertIn("cuBLAS 13.1.2, CUBLAS_COMPUTE_32F_FAST_TF32", self.done.stdout)
        self.bench(KERNELS, "-k", "gemm", "--against", "cublas.gemm(a,b,c,M,N,K,NT,compute=fp32)", status=1)
        self.assertIn("CUBLAS_COMPUTE_32F\n", self.done.stdout)
        with mock.patch.dict(os.environ, NVIDIA_TF32_OVERRIDE="0"):
            self.bench(KERNELS, "-k", "gemm", "--against", "cublas.gemm(a,b,c,M,N,K,NN)")
        self.assertIn("CUBLAS_COMPUTE_32F, since NVIDIA_TF32_OVERRIDE=0", self.done.stdout)

    @unittest.skipUnless((LIBRARIES / "libcupti.so.12").exists(), "needs CUPTI's headers")
    def test_cupti_counts_overlapping_kernels_once_and_only_when_chosen(self):
        [row] = self.bench(*DOUBLE, "--against", "two=double; double", "--timer", "cupti")
        self.assertEqual([(each["timer"], each["median_us"]) for each in row.values()], [("cupti", 7), ("cupti", 12)])
        with mock.patch.dict(os.environ, STAND_IN_HAS_PROFILER="1"):
            self.bench(*DOUBLE, "--timer", "graph")
            self.bench(*DOUBLE, "--timer", "cupti", status=3)
        self.assertIn("another profiler", self.done.stderr)
        self.assertNotIn("had not subscribed", self.done.stderr)
        with mock.patch.dict(os.environ, STAND_IN_DROPS_RECORDS="1"):
            self.bench(*DOUBLE, "--timer", "cupti", status=3)
        self.assertIn("dropped some", self.done.stderr)

    def test_wrong_usage(self):
        for words, saying in [
            (["--sweep", "n=9:1:1"], "must rise"),
            (["--sweep", "n=1:1<<40"], "at most 10000 points"),
            (["--sweep", "m=1,2"], "no parameter 'm'"),
            (["--sweep", "n"], "NAME=VALUES"),
            (["--against", "add(x"], "a step is"),
            (["--against", "add(x)"], "need names"),
            (["--against", "add", "--against", "add"], "two providers"),
            (["--against", "cublas.gemm(x,x,out,n,n,n)"], "at least 10000 elements"),
            (["--against", "cublas.gemv(x)"], "write cublas.gemm"),
            (["--against", "a.ptx(x)"], "symbol= and threads="),
            (["--min-ratio", "1"], "needs a rival"),
            (["--check", "--no-check"], "contradict"),
            (["--sweep", "n=1,2", "--sweep", "n=3,4"], "two sweeps set n"),
            (["--sweep", "BLOCK=16,32", "--config", "BLOCK=64"], "every --config sets it"),
            (["--config", "n=3", "--check-only"], "constexpr parameters"),
        ]:
            with self.subTest(words):
                self.refuses("bench", *DOUBLE, *words, saying=saying)


class Verdicts(OnStandIn):
    def numpy(self, function):
        name = self.write("reference.py", f"import numpy as np\ndef right(x, n):\n    return {function}\n")
        return "--against=| " + shlex.join([sys.executable, str(PROVIDE), "numpy", f"{name}:right"])

    def check(self, *words, status):
        done = self.tilec("bench", *words, "--check-only", status=status)
        return done.stdout + done.stderr

    def test_an_output_that_the_kernel_forgets(self):
        forgetful = [KERNELS, "-k", "forget", "x=randn(fp32,64)", "out=zeros(fp32,64)", "n=64", "--grid", 1]
        for rival in (self.numpy("dict(out=2 * x)"), "--against=double", f"--against={self.program(2)}"):
            for reads in ("READS=False", "READS=True"):
                with self.subTest(rival=rival, reads=reads):
                    self.assertIn("it writes `out`, which tilec", self.check(*forgetful, reads, rival, status=1))
        self.check(*forgetful, "READS=True", "--against=double", "--scratch=out", status=0)

    def test_one_percent_is_wrong_unless_the_user_allows_it(self):
        rival = self.numpy("dict(out=2.02 * x)")
        self.assertIn("is not tilec's", self.check(*DOUBLE, rival, status=1))
        self.check(*DOUBLE, rival, "--rtol", 0.02, status=0)
        self.check(*DOUBLE, rival, "--atol", 0.2, status=0)
        near = self.numpy("dict(out=2.00001 * x)")
        self.check(*DOUBLE, near, status=0)
        self.check(*DOUBLE, near, "--rtol", 0, status=1)

    def test_a_rival_that_breaks_down_fails_the_run(self):
        for rival, status, saying in [
            ("--against=| false", 1, "ended with status 1"),
            ("--against=| no-such-program", 3, "was not found"),
            (self.numpy("1 / 0"), 1, "ZeroDivisionError"),
            ("--against=" + self.program(2, '{"note": NaN}'), 1, "not one line of JSON"),
            ("--against=" + self.program(2, "{'note': 'a dict'}"), 1, "not one line of JSON"),
            ("--against=" + self.program(2, "{"), 1, "not one line of JSON"),
        ]:
            with self.subTest(saying):
                self.assertIn(saying, self.check(*DOUBLE, rival, status=status))
        self.assertIn("no buffer of that name", self.check(*DOUBLE, self.numpy("dict(outt=x)"), status=1))
        self.assertIn("has 4 bytes", self.check(*DOUBLE, self.numpy("dict(out=x[0])"), status=1))

    def test_later_steps_are_checked_too(self):
        self.assertIn("race", self.check(*DOUBLE, "--then", "scale(x=out,out=x,BY=2,grid=2,RACES=True)", status=1))
        self.assertNotIn("not in all", self.check(*DOUBLE, "--then", "scale(x=out,out=x,BY=2,grid=1)", status=0))
        self.tilec("compile", *DOUBLE, "-o", "same.ptx")
        self.assertIn("not in all steps", self.check(*DOUBLE, "--then", "same.ptx", status=0))

    def test_a_check_needs_some_judge(self):
        shy = "--against=" + self.program(2, "skip")
        self.check(*DOUBLE, shy, status=0)
        self.assertIn("nothing confirmed", self.check(*DOUBLE, "n=1<<18", "BLOCK=4096", shy, status=3))

    def test_a_provider_that_is_missing_is_asked_once(self):
        rival = self.program(2, '{"skip": "no such library", "for_good": true}', "die")
        rows = self.bench(*DOUBLE, "--sweep", "n=1:3", "--against", f"absent={rival}")
        self.assertEqual([row["absent"]["reason"] for row in rows], ["no such library"] * 3)

    def test_options_that_have_no_effect_are_named_once(self):
        for words, saying in [
            (["--device", "sim", "--timer", "graph"], "--timer has no effect"),
            (["--device", "sim", "--rtol", "0.1"], "--rtol has no effect"),
            (["--check-only", "--flops", "n"], "--flops has no effect"),
            (["--sweep", "n=1,2", "--runs", "3", *BRIEF], "--runs has no effect"),
            (["--sweep", "n=1,2", "--retune", *BRIEF], "--retune has no effect"),
            (["--sweep", "n=1,2", "--no-check", "--atol", "1", *BRIEF], "--atol has no effect"),
            (["--sweep", "n=1,2", "n=3", "--check-only"], "n=3 has no effect"),
            (["--sweep", "n=1,2", "--against", "add(y=x)", "--scratch", "y", "--check-only"], "y has no effect"),
            (["--config", "num_warps=2", "--num-warps", "4", "--check-only"], "--num-warps has no effect"),
            (["--config", "BLOCK=16", "--config", "BLOCK=32", "--check-only"], "only the first --config"),
        ]:
            with self.subTest(words):
                self.assertEqual(self.tilec("bench", *DOUBLE, *words).stderr.count(saying), 1)


class Reports(OnStandIn):
    def test_a_report_replaces_only_an_earlier_one(self):
        (self.folder / "report").mkdir()
        plot = self.folder / self.write("report/plot.svg", "<svg>mine</svg>")
        self.bench(*DOUBLE, "--check-only")
        self.refuses("bench", *DOUBLE, "--report", "report", saying="which tilec did not write")
        self.assertEqual(plot.read_text(), "<svg>mine</svg>")

    def test_a_long_sweep_that_fails_keeps_all_its_rows(self):
        words = ["--sweep", "n=1:400", "FAULT=3*(n//300)", "--device", "sim", "--no-check"]
        self.assertEqual(len(self.bench(*DOUBLE, *words, status=1)), 299)

    def test_a_sweep_gives_csv_json_and_a_plot(self):
        name = '@<b>&"x", y'
        rows = self.bench(*DOUBLE, "--sweep", "n=16:64:*2", "--against", f"{name}=add(y=x)")
        self.assertEqual([row["tilec"]["gbps"] for row in rows], [8 * n / 5e5 for n in (16, 32, 64)])
        self.assertEqual(rows[0]["tilec"]["peak"], "bandwidth")
        with open(self.folder / "report/results.csv", newline="") as file:
            cells = [(line["n"], line["name"], line["median_us"]) for line in csv.DictReader(file)]
        self.assertEqual(cells[:3], [("16", "tilec", "500"), ("16", f"'{name}", "500"), ("32", "tilec", "500")])
        plot = ElementTree.parse(self.folder / "report/plot.svg").getroot()
        self.assertLessEqual({name, "GB/s", "64"}, {each.text for each in plot})
        self.assertEqual(sum("fill-opacity" in each.attrib for each in plot), 2)

    def test_sweeps_combine(self):
        self.bench(*DOUBLE, "--sweep", "n=10:30:20", "--sweep", "BLOCK=16,32", "--device", "sim")
        labels = [row["label"] for row in self.read_json("report/results.json")["rows"]]
        self.assertEqual(labels, ["10, 16", "10, 32", "30, 16", "30, 32"])
        self.assertIn("not timed", self.done.stdout)
        self.assertFalse((self.folder / "report/plot.svg").exists())

    def test_an_interrupted_sweep_keeps_its_rows_and_a_terminal_shows_progress(self):
        words = [*DOUBLE, "--sweep", "n=1:9", "--against", self.program(2, "run", "run", "wait"), "--report", "report"]
        screen, terminal = pty.openpty()
        command = [TILEC, "bench", "--no-cache", *map(str, words + BRIEF)]
        with subprocess.Popen(command, cwd=self.folder, stdout=subprocess.PIPE, stderr=terminal, text=True) as child:
            os.close(terminal)
            shown = b""
            with contextlib.suppress(OSError):
                while b"waiting" not in shown:
                    shown += os.read(screen, 4096)
            child.send_signal(signal.SIGTERM)
            self.assertEqual(child.stdout.read().count("4.000"), 2)
        os.close(screen)
        self.assertIn(b"] 2 of 9", shown)
        self.assertEqual(len(self.read_json("report/results.json")["rows"]), 2)


class Tuning(OnStandIn):
    def tune(self, *words):
        self.tilec("tune", *words, "--warmup-ms", 1, "--repeat-ms", 1, "--metrics", "m.json")
        return self.read_json("m.json")["entries"]

    def test_shards_cover_a_suite_and_their_records_merge(self):
        suite = self.write("suite.json", [dict(file=str(KERNELS), kernel="bump", args=dict(n=n)) for n in (10, 20, 30)])
        for shard, count in (("1/2", 2), ("2/2", 1)):
            self.assertEqual(len(self.tune(suite, "--shard", shard)), count)
            self.tilec("cache", "export", f"{count}.cache")
            self.tilec("cache", "clear")
        for count in (1, 2):
            self.tilec("cache", "import", f"{count}.cache")
        self.assertEqual([trial["recalled"] for entry in self.tune(suite) for trial in entry["tuning"]], [True] * 9)
        self.refuses("tune", suite, "-k", "bump", saying="--filter picks")
        self.refuses("tune", suite, "--shard", "3/2", saying="I from 1 to N")

    def test_candidates_from_the_command_line_each_get_their_grid(self):
        configs = ["--config=BLOCK=128,FAULT=2", "--config=BLOCK=16,num_warps=2", "--config=BLOCK=32"]
        [entry] = self.tune(*DOUBLE, *configs)
        self.assertEqual([trial["outcome"] for trial in entry["tuning"]], ["rejected", "best", "slower"])
        [row] = self.bench(*DOUBLE, *configs, "--against", "add(y=x)")
        self.assertEqual((row["tilec"]["note"], row["add"]["status"]), ("BLOCK=16, num_warps=2", "ok"))
        self.refuses("tune", *DOUBLE, "n=BLOCK", *configs, saying="only the grid may be")

    def test_a_verdict_is_never_recalled_nor_a_time_of_another_grid(self):
        configs = ["--config=BLOCK=32", "--config=BLOCK=32,num_warps=2", "--config=BLOCK=128"]

        def trials(*words):
            return [(each["outcome"] == "rejected", each["recalled"]) for each in self.tune(*words)[0]["tuning"]]

        self.assertEqual(trials(*DOUBLE, *configs, "--grid", 1), [(False, False)] * 2 + [(True, False)])
        self.assertEqual(trials(*DOUBLE, *configs), [(False, False)] * 3)
        self.assertEqual(trials(*DOUBLE, *configs), [(False, True)] * 3)
        scaled = [KERNELS, "-k", "scale", "out=zeros(fp32,64)", "--grid", 1]
        scaled += ["--config=BY=2,num_warps=1", "--config=BY=2,num_warps=2", "--config=BY=3"]
        self.assertEqual(trials(*scaled, "x=zeros(fp32,64)"), [(False, False)] * 3)
        self.assertEqual(trials(*scaled, "x=randn(fp32,64)"), [(False, True)] * 2 + [(True, False)])

    def cost(self, *words):
        """The command's seconds of CPU time, and its most memory in MiB."""
        child = subprocess.Popen([TILEC, *map(str, words), "--no-cache"], cwd=self.folder, stdout=subprocess.DEVNULL)
        _, status, usage = os.wait4(child.pid, 0)
        child.returncode = status
        self.assertEqual(status, 0)
        return usage.ru_utime, usage.ru_maxrss >> 10

    def test_configurations_of_a_decorator_cost_what_those_of_the_command_line_do(self):
        count, head = 600, "import triton, triton.language as tl\n"
        kernel = "@triton.jit\ndef k(x, n, C: tl.constexpr):\n    tl.store(x, n, n + C > 0)\n"
        decorator = f"@triton.autotune([triton.Config(dict(C=c), 1) for c in range({count})], [])\n"
        words = ["x=zeros(i32,1)", "n=5", "--grid", 1, "--keep-l2", "--warmup-ms", 0, "--repeat-ms", 0]
        given = [f"--config=C={c},num_warps=1" for c in range(count)]
        seconds, memory = self.cost("tune", self.write("given.py", head + kernel), *words, *given)
        listed_seconds, listed_memory = self.cost("tune", self.write("listed.py", head + decorator + kernel), *words)
        self.assertLess(listed_seconds, 2 * seconds)
        self.assertLess(listed_memory, 2 * memory)

    def test_a_report_costs_a_long_sweep_little(self):
        words = ["bench", *DOUBLE, "--sweep", "step=1:2000", "n=1+0*step", "--no-check", "--keep-l2", "--repeat-ms", 0]
        self.assertLess(self.cost(*words, "--report", "report")[0], 4 * self.cost(*words)[0])

    def test_it_says_that_it_cannot_time_without_a_gpu(self):
        self.refuses("tune", KERNELS, "-k", "bump", "--device", "sim", status=3, saying="cannot time")
