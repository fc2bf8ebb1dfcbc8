"""From a recording, by way of `tilec tune` or `tilec warm`, to a program that starts with what was tuned."""

import json
import unittest

from fleet import ON_CARDS, QUICKLY, FleetTest

BEST = {48: "BLOCK=16, num_warps=1, num_stages=3", 192: "BLOCK=64, num_warps=1, num_stages=3"}


class SuiteTuning(FleetTest):
    def test_a_suite_is_tuned_on_all_cards_resumes_and_is_served(self):
        self.record(48, 192)
        self.assertEqual(self.choices(), {})  # the simulator times nothing
        names = {entry["args"]["n"]: entry["name"] for entry in json.loads(self.suite.read_text())["kernels"]}
        self.tilec("tune", self.suite, *QUICKLY, "--filter", names["48"], **ON_CARDS)
        self.assertEqual(list(self.choices()), [48])
        resumed = self.tilec("tune", self.suite, *QUICKLY, **ON_CARDS)
        self.assertEqual((resumed.stdout.count("tuned before"), resumed.stdout.count("6 candidates in")), (1, 1))
        self.assertEqual({n: choice["candidate"] for n, choice in self.choices().items()}, BEST)

        before, copy = self.suite.read_text(), self.folder / "copy.json"
        again = self.tilec("tune", self.suite, *QUICKLY, "--retune", "-o", copy, **ON_CARDS)
        self.assertEqual((again.stdout.count("6 candidates in"), again.stderr), (2, ""))
        self.assertEqual((self.suite.read_text(), self.choices(copy)), (before, self.choices()))
        self.assert_served(48, 192, cache="tuned", printing="48 16 1\n192 64 1\n")
        self.assertEqual(self.tilec("bench", self.suite, *QUICKLY, **ON_CARDS).stdout.count("507.81"), 4)

        self.record(48, **ON_CARDS)
        self.assertEqual(self.choices(copy), self.choices())  # what was measured outlives another recording

    def test_a_machine_with_no_gpu_warms_for_the_card_that_was_recorded(self):
        self.record(192, **ON_CARDS)
        self.assertEqual(self.choices()[192], {"sm": 90, "candidate": BEST[192]})
        warmed = self.tilec("warm", self.suite, cache="warmed", STAND_IN_HAS_NO_GPU="1", **ON_CARDS)
        self.assertIn("holds 2 variants for sm_90a\n", warmed.stdout)
        self.assert_served(192, cache="warmed", printing="192 64 1\n")

    def test_a_cache_that_cannot_be_written_is_an_error(self):
        self.record(48)
        done = self.tilec("warm", self.suite, cache="program.py/cache", status=3)
        self.assertIn("cannot write to the cache folder", done.stderr)


if __name__ == "__main__":
    unittest.main()
