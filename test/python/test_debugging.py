"""tilec.simulate traps NaNs, runs one program and dumps variables; a compiled kernel reports its costs."""

import html
import re
import unittest

import fixtures  # noqa: F401
import numpy as np
import tilec
import tilec.language as tl


@tilec.jit
def roots(x, out):
    at = (tl.program_id(1) * tl.num_programs(0) + tl.program_id(0)) * 8 + tl.arange(0, 8).reshape(2, 4)
    value = tl.load(x + at)
    is_large = value > 20  # noqa: F841
    tl.store(out + at, tl.sqrt(value.to(tl.float32)))


class Debugging(unittest.TestCase):
    def setUp(self):
        self.x = np.arange(48, dtype=np.float16).reshape(2, 3, 2, 4)
        self.out = np.zeros(self.x.shape, np.float32)

    def test_one_program_runs_and_its_variables_arrive_as_arrays(self):
        with tilec.simulate(program=(2, 0), dump=["value", "is_large", "at"], trap_nan=True) as run:
            roots[3, 2](self.x, self.out)
        np.testing.assert_array_equal(run.dumps["value"], self.x[0, 2], strict=True)
        np.testing.assert_array_equal(run.dumps["is_large"], self.x[0, 2] > 20, strict=True)
        np.testing.assert_array_equal(run.dumps["at"], self.x[0, 2].astype(np.int32), strict=True)
        self.assertEqual(np.flatnonzero(self.out).tolist(), list(range(16, 24)))

    def test_a_trap_raises_and_leaves_the_variables_and_the_buffers(self):
        self.x[1, 1, 0, 3] = -4
        with tilec.simulate(trap_nan=True, dump="value") as run, self.assertRaises(tilec.LaunchError) as caught:
            roots[3, 2](self.x, self.out)
        self.assertRegex(str(caught.exception), r"py:18:.*sqrt\(-4\) at \[0, 3\] of the tile, in program \(1, 1, 0\)")
        np.testing.assert_array_equal(run.dumps["value"], self.x[1, 1])
        self.assertFalse(self.out.any())

    def test_mistakes_are_named(self):
        with self.assertRaisesRegex(Exception, "did you mean .value"), tilec.simulate(dump="valeu"):
            roots[1,](self.x, self.out)
        with self.assertRaisesRegex(Exception, "there is no program"), tilec.simulate(program=1):
            roots[1,](self.x, self.out)
        with self.assertRaisesRegex(ValueError, "one to three"):
            tilec.simulate(program=(0, 0, 0, 0))

    def test_a_compiled_kernel_reports_on_its_latest_launch(self):
        compiled = roots.warmup(self.x, self.out, grid=(1,))
        with tilec.simulate():
            other = roots[3, 2](self.x, self.out, num_warps=1)
        self.assertRegex(other.costs(), r"(?s)num_warps=1.* 6 programs.*\n +16 +\d+ +\. +6 +50% .* value = tl.load")
        self.assertIn('"number":18,"text":"    tl.store(out + at', compiled.report())
        self.assertEqual(compiled.report(beside=other).count('"name":"roots"'), 2)
        frame = re.fullmatch(r'<iframe [^<>]* srcdoc="([^"<>]*)"></iframe>', other._repr_html_())
        self.assertEqual(html.unescape(frame[1]), other.report())
