"""The parts of bench/ that need neither PyTorch nor a GPU."""

import os
import time
import unittest

from isolation import Failure, announce, run_isolated


class Isolation(unittest.TestCase):
    def test_a_crash_an_error_or_a_hang_costs_only_its_item(self):
        def hang():
            announce("sleeping")
            time.sleep(60)

        work = dict(first=lambda: 1, crash=lambda: os._exit(7), error=lambda: 1 // 0, hang=hang, last=lambda: 2)
        results = dict(run_isolated(list(work), lambda: lambda name: work[name](), seconds=2))
        self.assertEqual((results["first"], results["last"]), (1, 2))
        self.assertIn("status 7", results["crash"].cause)
        self.assertIn("ZeroDivisionError", results["error"].cause)
        self.assertEqual(results["hang"], Failure("it ran out of time", "sleeping"))
