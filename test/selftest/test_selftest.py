"""`tilec selftest`, and the self-test before an unproven path, on stand-in cards that work, miscompute, hang or crash.

The stand-in's sm_89 has one unproven path, its mma.sync on fp8. Blackwell's cards have many.
"""

import os
import re
import shutil
import subprocess
import tempfile
import unittest
from pathlib import Path

TILEC = Path(os.environ["TILEC"]).resolve()
KERNELS = Path(__file__).resolve().parents[2] / "runtime" / "selftest" / "kernels.tile"
FP8_MMA = "f32.e4m3.e4m3"
SAFE_PATH = "tilec keeps to its safe path of mma.sync and cp.async"


def product(element, rows=32, warps=2):
    sizes = f"M=32 N=32 K=64 b_row=1 b_column=64 BM={rows} BN=32 BK=32 --grid 1 --num-warps {warps}".split()
    return [
        KERNELS,
        "-k",
        "product",
        f"a=randn({element},32,64)",
        f"b=randn({element},32,64)",
        "c=zeros(fp32,32,32)",
        *sizes,
    ]


def scaled_product():
    operands = [f"{name}=randint(u8,0,256,128,64) {name}_scales=randint(u8,126,129,128,4)" for name in "ab"]
    rest = "c=zeros(fp32,128,128) M=128 N=128 K=128 BM=128 BN=128 BK=64 --grid 1"
    return [KERNELS, "-k", "scaled_product", *" ".join([*operands, rest]).split()]


class Case(unittest.TestCase):
    def setUp(self):
        scratch = tempfile.TemporaryDirectory()
        self.addCleanup(scratch.cleanup)
        self.folder = Path(scratch.name)

    def tilec(self, *words, card=89, status=0, command=TILEC, **more):
        environment = os.environ | {"LD_LIBRARY_PATH": os.environ["STAND_IN_DRIVER"], "STAND_IN_CAPABILITY": str(card)}
        environment |= {"TILEC_CACHE_DIR": str(self.folder / "cache"), **more}
        done = subprocess.run([command, *words], env=environment, capture_output=True, text=True, timeout=300)
        self.assertEqual(done.returncode, status, done.stdout + done.stderr)
        return done

    def verdicts(self):
        return re.findall(r" test +[\d.]+ KiB  (.*)", self.tilec("cache", "list").stdout)


class Command(Case):
    def outcomes(self, **options):
        return dict(
            re.findall(
                r"^(\S+) +(?:unproven +)?(passed|FAILED|HUNG|not run)", self.tilec("selftest", **options).stdout, re.M
            )
        )

    def test_every_architecture_passes_its_own_paths(self):
        names = re.search(r"targets +(.*)", self.tilec("info").stdout)[1].split()
        found = {name: self.outcomes(card=re.search(r"\d+", name)[0]) for name in names}
        self.assertEqual({outcome for outcomes in found.values() for outcome in outcomes.values()}, {"passed"})
        self.assertLessEqual({"mma.sync", "cp.async", "wgmma", "tma", "setmaxnreg", "stmatrix"}, {*found["sm_90a"]})
        self.assertEqual({*found["sm_89"]} - {*found["sm_80"]}, {"fp8", "fp8-mma"})

    def test_the_report_names_the_machine(self):
        report = self.tilec("selftest", "--gpu", "1").stdout
        self.assertRegex(
            report, r"tilec .* build \w+.*\nhost +Linux.*\nGPU +Stand-in 1, compute capability 8\.9.*\ndriver .*12\.8"
        )
        self.assertRegex(report, r"fp8-mma +unproven +passed\n\nall 7 paths passed")

    def test_a_bad_path_costs_only_itself(self):
        faults = dict(STAND_IN_MISCOMPUTES="%envreg", STAND_IN_CRASHES_ON="cvt.rn.satfinite.e5m2x2")
        outcomes = self.outcomes(status=1, **faults)
        self.assertEqual([name for name in outcomes if outcomes[name] != "passed"], ["grid_sync", "fp8"])
        self.assertEqual(outcomes["fp8-mma"], "passed")

    def test_with_no_gpu_the_machine_lacks_something(self):
        self.assertIn("driver did not start", self.tilec("selftest", status=3, STAND_IN_HAS_NO_GPU="1").stderr)

    def test_one_path_runs_here(self):
        self.assertIn("fp8: passed\n", self.tilec("selftest", "--here", "fp8").stdout)
        self.assertIn("no path called `wgmma`", self.tilec("selftest", "--here", "wgmma", status=3).stderr)
        self.tilec("selftest", "fp8", status=2)


class FirstUse(Case):
    def run_product(self, element="fp8e4nv", **options):
        """What it said. The launch is checked, so a card's fault that reached it would show."""
        return self.tilec("run", *product(element), "--device", "cuda", "--check", **options).stderr

    def test_a_card_that_passes_gets_the_path_and_is_tested_once(self):
        self.assertEqual(self.run_product(), "")
        self.assertEqual(self.verdicts(), ["Stand-in 0"])
        # Had it been tested again, the safe path would give the right result.
        self.assertIn("differs", self.run_product(status=1, STAND_IN_MISCOMPUTES=FP8_MMA))

    def test_a_kernel_that_needs_no_unproven_path_waits_for_no_test(self):
        self.assertEqual(self.run_product("fp16", STAND_IN_HANGS_ON=FP8_MMA), "")
        self.assertEqual(self.run_product(card=90), "")
        self.assertEqual(self.verdicts(), [])

    def run_null_based(self, **options):
        sizes = "M=128 N=128 K=256 b_row=1 b_column=256 BM=128 BN=128 BK=64 --grid 1"
        words = f"-k shifted_product a=randn(fp16,128,256) b=randn(fp16,128,256) c=zeros(fp32,128,128) {sizes}"
        return self.tilec("run", KERNELS, *words.split(), "--device", "cuda", "--check", card=90, **options).stderr

    def test_a_new_driver_must_load_rightly_through_a_null_based_map(self):
        self.assertEqual((self.run_null_based(), self.verdicts()), ("", []))
        said = self.run_null_based(STAND_IN_IS_FUTURE="1", STAND_IN_MISCOMPUTES="cp.async.bulk.tensor.4d")
        self.assertIn("in place of null-based tensor maps, since the self-test of null-based-tma failed", said)
        self.tilec("cache", "clear")
        self.assertEqual((self.run_null_based(STAND_IN_IS_FUTURE="1"), self.verdicts()), ("", ["Stand-in 0"]))

    def test_a_wrong_result_leads_to_the_safe_path_until_the_card_passes(self):
        for faults in ({"STAND_IN_MISCOMPUTES": FP8_MMA}, {}):
            said = self.run_product(**faults)
            self.assertEqual(said.count(SAFE_PATH), 1)
            self.assertIn("the self-test of fp8-mma failed: the result differs", said)
        self.tilec("selftest")
        self.assertEqual(self.run_product(), "")

    def test_a_hang_leads_to_the_safe_path(self):
        said = self.run_product(STAND_IN_HANGS_ON=FP8_MMA, TILEC_SELFTEST_SECONDS="0.2")
        self.assertRegex(said, f"{SAFE_PATH}.* did not end within 0.2 s")

    def test_another_driver_is_tested_afresh(self):
        self.run_product(STAND_IN_MISCOMPUTES=FP8_MMA)
        other = self.folder / "other"
        other.mkdir()
        shutil.copy(Path(os.environ["STAND_IN_DRIVER"], "libcuda.so.1"), other / "libcuda.so.999.1")
        (other / "libcuda.so.1").symlink_to("libcuda.so.999.1")
        self.assertEqual(self.run_product(LD_LIBRARY_PATH=str(other)), "")

    def test_with_no_way_to_test_it_takes_the_safe_path_and_keeps_no_verdict(self):
        alone = shutil.copy(TILEC, self.folder / "renamed")
        said = self.run_product(command=alone, PATH=str(self.folder), STAND_IN_MISCOMPUTES=FP8_MMA)
        self.assertRegex(said, f"{SAFE_PATH}.* cannot run the command `tilec`")
        self.assertEqual(self.verdicts(), [])

    def test_a_card_newer_than_the_table_takes_the_safe_path(self):
        said = self.run_product(card=130, STAND_IN_MISCOMPUTES=FP8_MMA)
        self.assertRegex(said, f"^[^\n]*{SAFE_PATH}, since it does not know compute capability 13.0[^\n]*\n$")


class Blackwell(Case):
    def assert_gated(self, card, path, instruction, launch):
        """A card that passes runs the instruction, and one that miscomputes it or hangs in it never does."""

        def said(**options):
            return self.tilec("run", *launch, "--device", "cuda", "--check", card=card, **options).stderr

        self.assertEqual(said(), "")
        self.assertIn("differs", said(status=1, STAND_IN_MISCOMPUTES=instruction))
        self.tilec("cache", "clear")
        self.assertRegex(said(STAND_IN_MISCOMPUTES=instruction), f"{SAFE_PATH}.* {path} failed: the result differs")
        self.tilec("cache", "clear")
        self.assertRegex(said(STAND_IN_HANGS_ON=instruction, TILEC_SELFTEST_SECONDS="2"), f"{SAFE_PATH}.* did not end")

    def test_block_scaled_mma_sync(self):
        self.assert_gated(120, "scaled-mma", "block_scale", scaled_product())

    def test_tcgen05(self):
        self.assert_gated(100, "tcgen05", "tcgen05.mma", product("fp16", rows=64, warps=4))

    def test_block_scaled_tcgen05(self):
        self.assert_gated(103, "scaled-tcgen05", "block_scale", scaled_product())
