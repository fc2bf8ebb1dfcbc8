"""What a compile allocates and emits grows no faster than the kernel. bench/compile_growth.py counts time."""

import os
import sys
import tempfile
import unittest
from pathlib import Path

sys.path.insert(0, str(Path(__file__).resolve().parents[2] / "bench"))

import compile_growth
import suites

REPEATS = 8
# A side array for each of these loops would hide in the rest until there are hundreds.
MORE_REPEATS = {"loops_of_dots": 70}


def measure(shape, count):
    with tempfile.TemporaryDirectory() as folder:
        path = Path(folder, "grown.py")
        compile_growth.write_kernel(path, *compile_growth.SHAPES[shape], count)
        arguments = dict(argument.split("=") for argument in compile_growth.ARGUMENTS)
        entry = {"name": shape, "file": str(path), "kernel": "grown", "args": arguments}
        return suites.track(Path(os.environ["TILEC"]), [entry], "--runs", "1", "--arch", "sm_90a")["kernels"][0]


class Growth(unittest.TestCase):
    def test_each_shape(self):
        for shape in compile_growth.SHAPES:
            repeats = MORE_REPEATS.get(shape, REPEATS)
            short, long = measure(shape, repeats), measure(shape, compile_growth.FACTOR * repeats)
            for figure in ("arena_bytes", "ptx_bytes"):
                with self.subTest(shape=shape, figure=figure):
                    self.assertGreater(long[figure], short[figure])
                    self.assertLessEqual(long[figure], compile_growth.MOST_GROWTH * short[figure])
