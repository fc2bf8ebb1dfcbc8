"""Aggregates, as the command reads them from a file."""

from pathlib import Path

import numpy as np
from command import CommandTest

RUN = ("run", "--grid=1", "--device=ref", "-k", "kernel")
CLASSES = """
@triton.aggregate
class Base:
    data: tl.tensor
    STEP: tl.constexpr = 10

    @triton.jit
    def moved(self):
        return self.data + self.STEP

@triton.aggregate
class Child(Base):
    bias: tl.constexpr = 0

    def change(self, data):
        self.data = data

@triton.aggregate
class Forgetful:
    data: tl.tensor

    def __init__(self):
        pass

@triton.jit
def kernel(out):
    one = tl.program_id(0) + 1
"""


class Aggregates(CommandTest):
    def test_methods_operators_loops_and_builtins(self):
        self.tilec(*RUN, Path(__file__).with_name("aggregates.py"), "out=zeros(i32,12)", "n=3", "--save=out=o.npy")
        self.assertEqual(np.load(self.folder / "o.npy").tolist(), [16, 22, 28, 34, -9, -12, -15, -18, 3, 5, 3, 2])

    def test_fields_defaults_and_methods_are_inherited(self):
        path = self.kernel(CLASSES + "    child = Child(one, bias=100)\n    tl.store(out, child.moved() + child.bias)")
        self.assertIn("= 111", self.tilec(*RUN, path, "out=zeros(i32,1)").stdout)

    def test_faults_are_named(self):
        for statement, words in (
            ("Child(one).change(one)", "changing `data` of a Child is not supported"),
            ("Forgetful()", "the initialiser of `Forgetful` does not set `data`"),
            ("Child()", "`Child` needs an argument for `data`"),
            ("tl.aggregate_replace(Child(one), date=one)", "`Child` has no field `date`"),
            ("Child(one) if one else Base(one, 1)", "a Child if this run-time condition holds, and a Base if not"),
        ):
            self.refuses(*RUN, self.kernel(f"{CLASSES}    {statement}"), "out=zeros(i32,1)", status=1, saying=words)
