"""@autotune, @heuristics and tilec.testing, in the simulator."""

import contextlib
import io
import time
import unittest
import warnings

import fixtures
import numpy as np
import tilec
from kernels import count_up


def configs(*blocks, **options):
    return [tilec.Config({"BLOCK": block}, **options) for block in blocks]


class Tuning(unittest.TestCase):
    def setUp(self):
        self.total, self.timed = np.full(1, 1000, np.int32), []
        warnings.filterwarnings("ignore", "tilec: the candidates of `count_up` disagree")  # which tells them apart

    def prefer_eight(self, call, quantiles):
        """A timer for which the configuration nearest to BLOCK=8 is the fastest."""
        kernel, blocks = count_up, []
        kernel.add_pre_run_hook(lambda *args, BLOCK, **kwargs: blocks.append(BLOCK))
        call(), call()
        kernel.pre_run_hooks.clear()
        self.timed.append(blocks[0])
        return [abs(blocks[0] - 8)] * len(quantiles)

    def tuned(self, blocks=(2, 13, 8, 32), **options):
        return tilec.autotune(configs(*blocks), ["n"], do_bench=self.prefer_eight, **options)(count_up)

    def test_takes_the_fastest_once_for_each_key(self):
        kernel = self.tuned(restore_value=["total"])
        for n in (5, 5, 6):
            kernel[(1,)](self.total, n)
        self.assertEqual((self.total[0], self.timed, kernel.best_config.kwargs), (1024, [2, 8, 32] * 2, {"BLOCK": 8}))
        self.assertEqual(list(kernel.cache), [(5, "int32"), (6, "int32")])

    def test_reset_to_zero(self):
        self.tuned(reset_to_zero=["total"])[(1,)](self.total, 5)
        self.assertEqual(self.total[0], 8)

    def test_hooks(self):
        events = []
        kernel = tilec.autotune(
            configs(2, 8, pre_hook=lambda named: events.append(named["BLOCK"])),
            [],
            pre_hook=lambda named, reset_only=False: events.append("reset" if reset_only else "before"),
            post_hook=lambda named, exception: events.append("after"),
            do_bench=lambda call, quantiles: call() or len(events),
        )(count_up)
        kernel[(1,)](self.total, 5)
        self.assertEqual(events[-8:], [2, "before", "after", 8, "before", "after", "reset", 2])

    def test_pruning(self):
        early = lambda candidates, named, **kwargs: [each for each in candidates if each.kwargs["BLOCK"] <= named["n"]]
        pruning = dict(early_config_prune=early, perf_model=lambda BLOCK, **_: -BLOCK, top_k=2)
        kernel = self.tuned((1, 2, 4, 8, 64), prune_configs_by=pruning)
        kernel[(1,)](self.total, 10)
        self.assertEqual(self.timed, [8, 4])
        self.assertEqual(len(kernel.warmup(self.total, 64, grid=(1,))), 2)
        self.assertRaisesRegex(ValueError, "no configuration", kernel[(1,)], self.total, 0)

    def test_results_are_kept_on_disk_when_asked(self):
        for _ in range(2):
            self.tuned(cache_results=True, restore_value=["total"])[(1,)](self.total, 5)
        self.assertEqual((self.total[0], self.timed), (1016, [2, 8, 32]))
        for record in (fixtures.FOLDER / "cache").iterdir():
            record.write_text("damaged")
        self.tuned(cache_results=True)[(1,)](self.total, 5)
        self.assertEqual(len(self.timed), 6)

    def test_simulator_takes_the_first_that_compiles(self):
        tilec.autotune(configs(13, 4, 8), ["n"])(count_up)[(1,)](self.total, 5)
        self.assertEqual(self.total[0], 1004)

    def test_refusals(self):
        self.assertRaisesRegex(ValueError, "BLOCK cannot be both", self.tuned()[(1,)], self.total, 5, BLOCK=4)
        self.assertRaises(tilec.CompileTimeAssertionFailure, self.tuned((13, 13))[(1,)], self.total, 5)

    def test_heuristics_above_and_below(self):
        inner = tilec.heuristics({"BLOCK": lambda named: named["n"] * named["num_warps"]})(count_up)
        tuned = tilec.autotune([tilec.Config({}, num_warps=2), tilec.Config({})], [])(inner)
        kernel = tilec.heuristics({"n": lambda named: len(named["total"]) + 2})(tuned)
        kernel.warmup(self.total, grid=(1,))
        kernel[lambda named: (named["BLOCK"],)](self.total)
        self.assertEqual(self.total[0], 1036)


class Testing(unittest.TestCase):
    def test_do_bench(self):
        low, high = tilec.testing.do_bench(lambda: time.sleep(0.002), rep=10, quantiles=[0, 1])
        self.assertTrue(2 <= low <= high)
        self.assertEqual(tilec.testing.summarise([4, 1, 2, 3], [0.5, 1]), [2.5, 4])
        self.assertRaisesRegex(ValueError, "return_mode", tilec.testing.do_bench, int, rep=0, return_mode="mode")

    def test_perf_report(self):
        table = tilec.testing.Benchmark(["m", "n"], [2, (3, 4)], "by", [1, 2], ["one", "a,b"], "area", {"plus": 0.5})
        report = tilec.testing.perf_report(table)(lambda m, n, by, plus: (m * n * by + plus, 0, 99))
        with contextlib.redirect_stdout(io.StringIO()) as printed, warnings.catch_warnings():
            warnings.simplefilter("ignore")
            report.run(print_data=True, save_path=str(fixtures.FOLDER), save_precision=1)
        self.assertEqual(printed.getvalue().split(), "area: m n one a,b 2 2 4.5 8.5 3 4 12.5 24.5".split())
        self.assertEqual((fixtures.FOLDER / "area.csv").read_text(), 'm,n,one,"a,b"\n2,2,4.5,8.5\n3,4,12.5,24.5\n')
