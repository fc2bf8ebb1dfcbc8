"""With no GPU, each study checks its results at small sizes."""

import os
import subprocess
import sys

from command import EXAMPLES, TILEC, CommandTest


class Studies(CommandTest):
    def study(self, name, *words):
        environment = os.environ | {"TILEC_CACHE_DIR": str(self.folder / "cache"), "CUDA_VISIBLE_DEVICES": ""}
        command = [sys.executable, EXAMPLES / "studies" / f"{name}.py", "--build", TILEC.parent, "--out", "out", *words]
        done = subprocess.run(command, cwd=self.folder, env=environment, capture_output=True, text=True, timeout=300)
        self.assertEqual(done.returncode, 0, done.stdout + done.stderr)
        return done.stdout

    def assert_agree(self, report, rows, *names):
        results = self.read_json(f"out/{report}/results.json")["rows"]
        agreeing = [[each["name"] for each in row["providers"] if each["status"] == "ok"] for row in results]
        self.assertEqual(agreeing, [["tilec", *names, "NumPy"]] * rows)

    def test_first_call(self):
        self.assertEqual(self.study("first_calls").count("ok: "), 6)
        self.assert_agree("decode_mlp", 1)

    def test_fp8_scaling(self):
        self.assertEqual(self.study("fp8_scaling").count("ok: "), 7)
        self.assert_agree("fp8_scaling", 2, "tilec, two launches")

    def test_tf32_matmul(self):
        self.study("tf32_matmul")
        self.assert_agree("tf32_matmul", 2, "edited layouts")

    def test_fused_gemm(self):
        self.study("fused_gemm", "BATCH=2")
        self.assert_agree("fused_events", 3)
