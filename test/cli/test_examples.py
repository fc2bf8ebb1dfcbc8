"""The examples and the compile set."""

import os
import re
import subprocess

import suites
from command import EXAMPLES, TILEC, CommandTest

PTXAS = os.environ.get("PTXAS", "ptxas")


class Examples(CommandTest):
    def test_every_default_launch_passes_its_check_and_raises_no_alarm(self):
        for path in sorted(EXAMPLES.glob("*.tile")):
            lines = self.tilec("list", path).stdout.splitlines()
            kernels = [line.split()[0] for line in lines if "default launch" in line]
            self.assertTrue(kernels, path)
            for kernel in kernels:
                with self.subTest(kernel):
                    done = self.tilec("run", path, "-k", kernel, "--check", "--sanitize", "--trap-nan", "--costs")
                    self.assertIn(": ok", done.stdout)
                    self.assertNotIn(": advice: ", done.stdout)

    def test_tf32_sums_pass_the_check(self):
        buffers = ["a=randn(fp32,M,K)", "b=randn(fp32,K,N)", "c=zeros(fp32,M,N)"]
        self.tilec("run", EXAMPLES / "matmul.tile", *buffers, "M=128", "N=128", "K=512", "BN=128", "BK=32", "--check")

    def test_sums_of_rounded_weights_pass_the_check(self):
        for other in ("fp32", "fp16"):
            buffers = ["d_k=zeros(fp32,heads,length,D)", f"d_v=zeros({other},heads,length,D)"]
            self.tilec("run", EXAMPLES / "attention_backward.tile", "-k", "key_gradients", *buffers, "--check")

    def test_the_compile_set_assembles_with_no_serialised_wgmma(self):
        for entry in suites.compile_set():
            for arch in ("sm_80", "sm_90a"):
                with self.subTest(entry["name"], arch=arch):
                    self.tilec(*suites.compile_command(TILEC, entry, arch)[1:], "-o", "k.ptx")
                    command = [PTXAS, "-v", f"-arch={arch}", self.folder / "k.ptx", "-o", os.devnull]
                    done = subprocess.run(command, capture_output=True, text=True)
                    self.assertEqual(done.returncode, 0, done.stderr)
                    self.assertNotIn("C75", done.stderr)

    def test_wrapped_and_gathered_rows_move_128_bits_at_a_time(self):
        for stem in ("matmul_wrapped", "embedding"):
            for arch in ("sm_80", "sm_90a"):
                ptx = self.tilec("compile", EXAMPLES / f"{stem}.tile", "--arch", arch, "--no-tensor-maps").stdout
                copies = re.findall(r"cp\.async\.c[ag]\.shared\S*\s+\[.*?\], \[.*?\], (\w+)", ptx)
                accesses = re.findall(r"\b(ld|st)\.global\S*?(?:\.v(\d))?\.[a-z](\d+)\s", ptx)
                widths = {("ld", 8 * int(size, 0)) for size in copies}
                widths |= {(kind, int(count or 1) * int(bits)) for kind, count, bits in accesses}
                indices = {("ld", 32)} if stem == "embedding" else set()
                self.assertEqual(widths - indices, {("ld", 128), ("st", 128)}, (stem, arch))

    def test_every_stage_is_written_and_printed_ir_compiles_again(self):
        path = EXAMPLES / "softmax.tile"
        ptx = self.tilec("compile", path).stdout
        for stage in ("ir", "layouts"):
            self.tilec("compile", path, "--emit", stage, "-o", stage)
            self.assertIn("shfl.sync", self.tilec("compile", stage).stdout)
        self.assertEqual(self.tilec("compile", path, "--no-cache", "--no-layout-cache").stdout, ptx)
        self.assertIn("define ", self.tilec("compile", path, "--emit", "llvm").stdout)
        self.tilec("compile", path, "--emit", "cubin", "-o", "k.cubin")
        self.assertEqual((self.folder / "k.cubin").read_bytes()[:4], b"\x7fELF")
        self.tilec("compile", path, "--emit", "c", "-o", "k.c")
        self.assertIn("softmax", (self.folder / "k.h").read_text())
