#!/usr/bin/env python3
"""The runner must notice a wrong result, shrink its kernel, and outlive a crash or a hang. Takes the tilec command."""

import os
import subprocess
import sys
import tempfile
import time
import unittest
from pathlib import Path

from checks import PASSED, REFUSED, TOO_LARGE, Case, Verdict
from run import Tally
from workers import CRASHED, TIMED_OUT, Pool

RUN = [sys.executable, "-B", Path(__file__).with_name("run.py"), "--tilec", sys.argv.pop(1)]

# The devices add in different orders, so `total` differs in its last bits.
INEXACT = """import tilec
import triton
import triton.language as tl

@tilec.launch(grid='1', num_warps=4, num_stages=2, args=dict(x='randn(fp32,1024)', copy='zeros(fp32,1024)', \
total='zeros(fp32,1024)'))
@triton.jit
def kernel(x, copy, total):
    at = tl.arange(0, 1024)
    tl.store(copy + at, tl.load(x + at))
    tl.store(total + at, tl.cumsum(tl.load(x + at), 0))
"""


class Unreliable:
    def check(self, case):
        yield Verdict(PASSED)
        if case.name == "crash":
            print("error: last words", flush=True)
            os._exit(3)
        time.sleep(60 if case.name == "hang" else 0)
        yield Verdict(PASSED)


class RunnerTest(unittest.TestCase):
    def test_a_difference_fails_and_is_reduced(self):
        with tempfile.TemporaryDirectory() as folder:
            path = Path(folder, "inexact.tile")
            path.write_text(INEXACT)
            done = subprocess.run([*RUN, "--keep", folder, "--reduce", path], capture_output=True, text=True)
            self.assertEqual(done.returncode, 1, done.stderr)
            kept = path.read_text()
            self.assertRegex(kept, r"^# sm_90a: tilec failed: the result differs .* total\[")
            self.assertIn("cumsum", kept)
            self.assertNotIn("copy", kept)

    def test_a_disagreement_fails_though_the_devices_agree(self):
        with tempfile.TemporaryDirectory() as folder:
            path = Path(folder, "disagrees.tile")
            path.write_text(INEXACT.replace("copy", "disagreements").replace("tl.cumsum", "tl.maximum"))
            done = subprocess.run([*RUN, "--keep", folder, path], capture_output=True, text=True)
        self.assertEqual(done.returncode, 1, done.stderr)
        self.assertIn("two ways to compute one value disagree", done.stdout)

    def test_unchecked_kernels_and_missed_paths_fail(self):
        def complaints(others, wanted=("redux",)):
            tally = Tally()
            for verdicts in [[Verdict(PASSED, paths=("redux",))]] * 100 + others:
                tally.add(Case("", "", ""), verdicts)
            return " ".join(tally.complaints(wanted))

        self.assertEqual(complaints([[Verdict(TOO_LARGE)]]), "")
        self.assertIn("5 of 105 kernels were too large", complaints([[Verdict(TOO_LARGE)]] * 5))
        self.assertIn("no kernel passed with: turns", complaints([], ("redux", "turns")))
        refusals = [[Verdict(PASSED), Verdict(outcome)] for outcome in (PASSED, REFUSED, REFUSED)]
        self.assertIn("Triton gave no result for 2 of 3", complaints(refusals))

    def test_a_lost_worker_costs_one_kernel(self):
        with Pool(1, Unreliable, timeout=2) as pool:
            checked = [verdicts for _, verdicts in pool.check(Case(name, "", "") for name in ("crash", "hang", "fine"))]
        outcomes = [[verdict.outcome for verdict in verdicts] for verdicts in checked]
        self.assertEqual(outcomes, [[PASSED, CRASHED], [PASSED, TIMED_OUT], [PASSED, PASSED]])
        self.assertEqual(checked[0][1].reason, "exit 3: error: last words")


if __name__ == "__main__":
    unittest.main()
