"""Aggregates, builtins, named tuples and descriptors that Python has made, in kernels."""

import typing
import unittest

import fixtures
import numpy as np
import tilec
import tilec.language as tl
from tilec.tools.tensor_descriptor import TensorDescriptor

PROGRAM = f"""
import sys
if sys.argv[1] == "alone":
    sys.modules["triton"] = None
import tilec
tilec.replace_triton()
sys.path.insert(0, {str(fixtures.ROOT / "test" / "language")!r})
import aggregates, numpy
out = numpy.zeros(12, numpy.int32)
aggregates.kernel[(1,)](out, 3)
print(out.tolist())
"""


@tilec.aggregate
class Base:
    data: tl.tensor
    STEP: tl.constexpr = 10

    @tilec.jit
    def moved(self):
        return self.data + self.STEP


@tilec.aggregate
class Child(Base):
    BIAS: tl.constexpr = 0


class Span(typing.NamedTuple):
    start: int
    length: int = 2

    @property
    def end(self):
        return self.start + self.length


@tilec.jit
def use(out, a, GIVEN: tl.constexpr):
    child, span = Child(a, BIAS=100), Span(a)
    tl.store(out, child.moved() + child.BIAS)
    moved = list(range(1))
    moved.append(GIVEN.moved())
    tl.store(out + 1, moved[0] + moved[1])
    tl.store(out + 2, span.end + Span(length=a, start=1).length)


@tilec.jit
def copy_block(out, source):
    tl.store(out + tl.arange(0, 4), source.load([0]))


class Aggregates(unittest.TestCase):
    def test_under_the_switch_with_tritons_classes_and_with_ours(self):
        program = fixtures.write("aggregates_program.py", PROGRAM)
        for company in ("beside", "alone"):
            printed = fixtures.python("-B", program, company).stdout
            self.assertEqual(printed, "[16, 22, 28, 34, -9, -12, -15, -18, 3, 5, 3, 2]\n")

    def test_defaults_inheritance_and_instances_as_arguments(self):
        out = np.zeros(3, np.int32)
        for given, moved in ((Base(1), 11), (Base(1, 2), 3), (tl.aggregate_replace(Child(1), data=5), 15)):
            use[(1,)](out, 5, given)
            self.assertEqual(out.tolist(), [115, moved, 12])

    def test_a_descriptor_may_round_what_it_loads(self):
        ulp, out = 2.0**-10, np.zeros(4, np.float32)
        x = np.float32([1 + ulp / 2, 1 + 3 * ulp / 2, -1 - 0.6 * ulp, np.inf])
        for rounds, wanted in ((True, [1, 1 + 2 * ulp, -1 - ulp, np.inf]), (False, x.tolist())):
            copy_block[(1,)](out, TensorDescriptor.from_tensor(x, [4], round_f32_to_tf32=rounds))
            self.assertEqual(out.tolist(), wanted)

    def test_an_instance_is_whole_and_never_changes(self):
        with self.assertRaisesRegex(AttributeError, "immutable"):
            Base(1).data = 2
        with self.assertRaisesRegex(TypeError, "'data'"):
            Base(STEP=1)
        with self.assertRaisesRegex(TypeError, "no field 'date'"):
            tl.aggregate_replace(Base(1), date=2)


if __name__ == "__main__":
    unittest.main()
