"""The three ways to a whole program: ptxas, the assembler of the driver, and PTX that it assembles as it loads."""

import json
import os
import re
import resource
import shutil
import subprocess
import tempfile
import unittest
from pathlib import Path

HERE = Path(__file__).resolve().parent
EXAMPLES = HERE.parents[1] / "examples"
STAND_IN = Path(os.environ["STAND_IN"])
PTXAS = Path(os.environ["PTXAS"])
PRODUCT = ["-k", "product", "a=*fp16:16", "b=*fp16:16", "c=*fp32:16", "K=i32:16", "divisor=i64", "TYPE=fp16"]


class Case(unittest.TestCase):
    environment = {}

    def setUp(self):
        scratch = tempfile.TemporaryDirectory()
        self.addCleanup(scratch.cleanup)
        self.folder = Path(scratch.name)

    def tilec(self, verb, *words, file=HERE / "kernels.tile", status=0, **more):
        environment = os.environ | {"TILEC_CACHE_DIR": str(self.folder / "cache")} | self.environment | more
        words = [os.environ["TILEC"], verb, file, *words]
        done = subprocess.run(words, cwd=self.folder, env=environment, capture_output=True, text=True)
        self.assertEqual(done.returncode, status, done.stderr)
        return done.stderr if status else done.stdout

    def assembly(self, code):
        return ["-k", "with_assembly", "x=zeros(i32,1)", f"CODE='{code}'"]


class WithNoGpu(Case):
    environment = {"CUDA_VISIBLE_DEVICES": "", "CUDA_HOME": "", "PATH": str(PTXAS.parent)}

    def test_the_cubin_is_that_of_a_whole_program(self):
        words = ["-k", "key_gradients", "--arch", "sm_90a"]
        file = EXAMPLES / "attention_backward.tile"
        self.tilec("compile", *words, "-o", "k.ptx", file=file)
        self.tilec("compile", *words, "--emit", "cubin", "-o", "k.cubin", "--metrics", "m.json", file=file)
        subprocess.run([PTXAS, "-v", "-arch=sm_90a", "k.ptx", "-o", "own.cubin"], cwd=self.folder, capture_output=True)
        self.assertIn("setmaxnreg", (self.folder / "k.ptx").read_text())
        self.assertEqual((self.folder / "k.cubin").read_bytes(), (self.folder / "own.cubin").read_bytes())
        metrics = json.loads((self.folder / "m.json").read_text())
        self.assertEqual((metrics["registers"], metrics["spill_bytes"]), (168, 0))

    def test_a_long_division_leaves_wgmma_in_flight(self):
        said = self.tilec("compile", *PRODUCT, "BLOCK=128", "--explain")
        self.assertRegex(said, r"assembled by ptxas [\d.]+: \d+ registers, 0 bytes of spills\n$")

    def test_a_hand_over_leaves_wgmma_in_flight(self):
        tf32 = ["a=*fp32:16", "b=*fp32:16", "c=*fp32:16", "BM=128", "BN=128", "BK=32", "--num-stages", "4"]
        for words in [], tf32:
            said = self.tilec("compile", *words, "--arch", "sm_90a", "--explain", file=EXAMPLES / "matmul.tile")
            self.assertIn("is shared out", said)
            self.assertRegex(said, r"assembled by ptxas [\d.]+: \d+ registers, 0 bytes of spills\n$")

    def test_an_instruction_fits_the_registers_that_a_thread_has_before_it_trades(self):
        words = ["BM=64", "BN=256", "BK=32", "--num-warps", "4", "--num-stages", "3", "--arch", "sm_90a", "--explain"]
        said = self.tilec("compile", *words, file=EXAMPLES / "matmul.tile")
        self.assertRegex(said, r"(?s)trading for.*assembled by ptxas [\d.]+: 128 registers, 0 bytes of spills\n$")

    def test_the_examples_spill_nothing_with_sums_in_tensor_memory(self):
        for example in "matmul.tile", "attention.tile":
            said = self.tilec("compile", "--arch", "sm_100a", "--explain", file=EXAMPLES / example)
            self.assertIn("tcgen05", said)
            self.assertRegex(said, r"assembled by ptxas [\d.]+: \d+ registers, 0 bytes of spills\n$")

    def test_the_explanation_has_the_assemblers_notes(self):
        source = (
            (HERE / "kernels.tile").read_text().replace("        total +=", "        print('k', k)\n        total +=")
        )
        (self.folder / "printing.tile").write_text(source)
        said = self.tilec("compile", *PRODUCT, "BLOCK=64", "--explain", file="printing.tile")
        self.assertRegex(said, r"\n    \(C75\d\d\) .*serialized")

    def test_the_explanation_needs_no_assembler(self):
        said = self.tilec("compile", "-k", "fill", "x=*i32", "--explain", CUDA_HOME=str(self.folder))
        self.assertRegex(said, "(?s)store i32.*not assembled: .*CUDA_HOME.*an estimate .*: [0-9]+ registers")

    def test_a_stack_frame_is_no_spill(self):
        code = "{ .local .b32 a[8]; .reg .b64 p; mov.u64 p, %clock64; st.local.b32 [a], 1; ld.local.b32 $0, [p]; }"
        self.assertIn(" 0 bytes of spills", self.tilec("compile", *self.assembly(code), "--explain"))

    def test_inline_assembly_may_use_all_that_ptxas_reads(self):
        words = self.assembly("fence.acquire.sync_restrict::shared::cluster.cluster;")
        newest = subprocess.check_output([PTXAS, "--list-version"], text=True).split()[-1]
        self.assertIn(f"\n.version {newest}\n", self.tilec("compile", *words))
        self.tilec("compile", *words, "--emit", "cubin", "-o", "k.cubin")

    def tunables_of_ptxas(self, before=":", **more):
        """`before` is a command of the shell that then starts tilec."""
        script = self.folder / "bin" / "ptxas"
        script.parent.mkdir(exist_ok=True)
        script.write_text(f'#!/bin/sh\necho "$GLIBC_TUNABLES" >tunables\nexec "{PTXAS}" "$@"\n')
        script.chmod(0o755)
        words = [
            os.environ["TILEC"],
            "compile",
            EXAMPLES / "add.tile",
            "--no-cache",
            "--emit",
            "cubin",
            "-o",
            "k.cubin",
        ]
        command = ["/bin/sh", "-c", f'{before} && exec "$@"', "sh", *words]
        subprocess.run(command, cwd=self.folder, env={"CUDA_HOME": str(self.folder)} | more, check=True)
        return (self.folder / "tunables").read_text().strip()

    def test_ptxas_gets_huge_pages_unless_the_user_has_a_say(self):
        limits = [resource.getrlimit(kind)[0] for kind in (resource.RLIMIT_AS, resource.RLIMIT_DATA)]
        has_no_limit = limits == [resource.RLIM_INFINITY] * 2
        self.assertEqual("glibc.malloc.hugetlb=1" in self.tunables_of_ptxas(), has_no_limit)
        self.assertEqual(self.tunables_of_ptxas(GLIBC_TUNABLES="glibc.malloc.perturb=0"), "glibc.malloc.perturb=0")
        if has_no_limit:  # AddressSanitizer reserves terabytes, so the limit is only nominal
            self.assertEqual(self.tunables_of_ptxas(f"ulimit -d {1 << 44}"), "")

    def test_a_name_that_ptxas_predefines(self):
        self.tilec("compile", "-k", "A7", "x=*i32", "--emit", "cubin", "-o", "k.cubin")

    def test_line_info_for_any_path(self):
        for name in ('my "fast" kernels', "line\nbreak", "back\\slash", "d\u00e9j\u00e0"):
            with self.subTest(name):
                file = shutil.copy(EXAMPLES / "add.tile", self.folder / name)
                self.tilec("compile", "--line-info", "--emit", "cubin", "-o", "k.cubin", file=file)

    def test_too_few_registers_is_a_matter_of_room(self):
        words = [*PRODUCT, "BLOCK=256", "--num-warps", "16", "--num-stages", "2", "--emit", "cubin", "-o", "k.cubin"]
        self.assertRegex(self.tilec("compile", *words, status=1), "(?s)smaller blocks.*Insufficient registers")


class WithTheDriversAssembler(Case):
    # No toolkit is to be found.
    environment = {"LD_LIBRARY_PATH": str(STAND_IN.parent), "CUDA_HOME": "/nowhere"}

    def test_a_launch_and_its_counts(self):
        words = ["-k", "fill", "x=zeros(i32,128)", "--grid", "1", "--device", "cuda", "--check", "--metrics", "m.json"]
        for cache in "miss", "hit":
            self.tilec("run", *words)
            metrics = json.loads((self.folder / "m.json").read_text())
            self.assertEqual((metrics["cache"], metrics["registers"], metrics["spill_bytes"]), (cache, 40, 16))

    def test_the_explanation(self):
        said = self.tilec("compile", *self.assembly("/* serialise.wgmma */"), "--explain", "--device", "cuda")
        self.assertIn("the driver's assembler: 40 registers, 16 bytes of spills\n    (C7510) Potential", said)

    def test_a_cubin_for_another_gpu(self):
        self.tilec("compile", "-k", "fill", "x=*i32", "--arch", "sm_80", "--emit", "cubin", "-o", "k.cubin")
        self.assertRegex((self.folder / "k.cubin").read_text(), "(?s)^cubin of .*sm_80")

    def test_refusals(self):
        for code, saying in ("no.such.instruction;", "refused the PTX"), ("too.many.registers;", "smaller blocks"):
            self.assertIn(saying, self.tilec("run", *self.assembly(code), "--grid", "1", "--device", "cuda", status=1))

    def test_the_oldest_driver_gets_ptx_that_it_reads(self):
        fp8 = ["a=rand(fp16,32,64)", "b=rand(fp16,32,64)", "c=zeros(fp32,32,32)", "K=64", "divisor=3", "TYPE=fp8e4nv"]
        for words in (
            ["-k", "add_to", "x=zeros(fp32,1024)"],
            ["-k", "product", *fp8, "BLOCK=32", "--arch", "sm_89"],
            self.assembly(""),
        ):
            with self.subTest(words[1]):
                newer = self.tilec("compile", *words, "--device", "cuda")
                self.assertGreater(float(re.search(r"\.version (\S+)", newer)[1]), 8.0)
                self.tilec("run", *words, "--grid", "1", "--device", "cuda", "--check", STAND_IN_IS_OLDEST="1")


class WithADriverThatAssemblesAsItLoads(WithTheDriversAssembler):
    def setUp(self):
        super().setUp()
        shutil.copy(STAND_IN, self.folder / "libcuda.so.1")
        self.environment = self.environment | {"LD_LIBRARY_PATH": str(self.folder)}

    def test_a_cubin_for_another_gpu(self):
        words = ["-k", "fill", "x=*i32", "--arch", "sm_80", "--emit", "cubin", "-o", "k.cubin"]
        self.assertIn("ptxas", self.tilec("compile", *words, status=3))
