"""A recorded heuristic's condition is true of just those integers for which the heuristic gives the recorded value."""

import itertools
import math
import unittest

import numpy as np
import tilec
import triton
from tilec._suites.heuristics import conditions_of

SIZES = [-5, 0, 1, 2, 7, 8, 16, 17, 100, 128, 1000, 1 << 33]


def tile(arguments):
    if arguments["n"] > 100 and not arguments["k"] % 8:
        return "large"
    return "small"


FOLLOWED = [
    lambda a: a["n"] % a["BLOCK"] == 0 and a["k"] % a["BLOCK"] == 0,
    lambda a: max(16, min(triton.next_power_of_2(a["n"]), 512)),
    lambda a: tilec.next_power_of_2(triton.cdiv(a["n"], 3)),
    lambda a: -a["n"] < 2 - a.get("k") < 9,
    lambda a: a["x"].dtype == np.float32 and a["bias"] is None and isinstance(a["n"], int),
    tile,
]
NOT_FOLLOWED = [
    lambda a: a["x"].shape[0] > 2,
    lambda a: len(a["x"]),
    lambda a: a["scale"] > 1,
    lambda a: a["scale"] == 1,
    lambda a: math.ceil(math.log2(a["n"])),
    lambda a: a["n"] / 2 > 3,
    lambda a: a["n"] in {7, 8},
    lambda a: str(a["n"]),
    lambda a: a.get("VALUE", 3),
    lambda a: type(a["n"]) is int,
    lambda a: sum(1 for _ in itertools.takewhile(lambda size: size < a["n"], itertools.count())),
]


def arguments_for(n, k):
    return dict(x=np.zeros(4, np.float32), bias=None, scale=0.5, n=n, k=k, BLOCK=8)


def condition_for(rule, n, k):
    value = rule(arguments_for(n, k))
    return conditions_of({"VALUE": rule}, arguments_for(n, k) | {"VALUE": value}, {"BLOCK", "VALUE"}).get(
        "VALUE"
    ), value


class Conditions(unittest.TestCase):
    def test_a_condition_agrees_with_its_rule_at_other_sizes(self):
        for (index, rule), recorded in itertools.product(enumerate(FOLLOWED), [(128, 16), (7, 1)]):
            condition, value = condition_for(rule, *recorded)
            self.assertLess(len(condition), 700)
            for n, k in itertools.product(SIZES, SIZES):
                self.assertEqual(
                    bool(eval(condition, dict(n=n, k=k))), rule(arguments_for(n, k)) == value, (index, n, k)
                )

    def test_other_rules_have_none(self):
        for index, rule in enumerate(NOT_FOLLOWED):
            self.assertIsNone(condition_for(rule, 7, 1)[0], index)
