"""Globals, closures and constant arguments come from the running program."""

import dataclasses
import enum
import linecache
import math
import types
import unittest

import fixtures  # noqa: F401
import numpy as np
import tilec
import tilec.language as tl
from tilec.language.extra.libdevice import floor

SCALE = tl.constexpr(int("3"))
TABLE = {"sizes": [2, 4]}
settings = types.SimpleNamespace(offset=10, kind=tl.int8)
root = tl.sqrt


class Mode(enum.Enum):
    PLAIN = 1
    NEGATED = 2


@dataclasses.dataclass(frozen=True)
class Shape:
    rows: int


@tilec.jit
def scaled(x, by=SCALE):
    return x * by


@tilec.jit
def negated(x):
    return -x


@tilec.constexpr_function
def bits_of(n):
    return int(math.log2(n))


@tilec.jit
def apply(out, FUNCTION: tl.constexpr):
    tl.store(out, FUNCTION(tl.full((), 6.25, tl.float32)))


def result(kernel, *args):
    out = np.zeros(1, np.float64)
    kernel[(1,)](out, *args)
    return out[0]


class LiveObjects(unittest.TestCase):
    def test_kinds_of_global(self):
        @tilec.jit
        def kernel(out):
            x = tl.full((), 300, tl.int32).to(settings.kind)
            tl.store(out, scaled(x) + TABLE["sizes"][1] + root(16.0) + bits_of(32) + tilec.cdiv(7, 2) + floor(math.pi))

        self.assertEqual(result(kernel), np.int8(44 * 3 - 256) + 4 + 4 + 5 + 4 + 3)

    def test_closures_of_one_text_differ(self):
        def make(step, inner):
            @tilec.jit
            def stage(x):
                return inner(x) + step

            return stage

        self.assertEqual(result(apply, make(1, make(100, negated))), 94.75)
        self.assertEqual(result(apply, make(2, make(100, negated))), 95.75)

    def test_header_keeps_what_it_had_at_the_definition(self):
        helpers, constant, narrow = [], tl.constexpr, tl.float16
        for step in (1, 2):

            @tilec.jit
            def helper(x, by=step, *, times=tuple(each for each in (step, 10))):
                return (x + by) * times[0]

            helpers.append(helper)

        @tilec.jit
        def kernel(out, x: narrow, SIZE: constant):
            tl.store(out, x.to(tl.float32) + tl.sum(tl.arange(0, SIZE)))

        self.assertEqual([result(apply, helper) for helper in helpers], [7.25, 16.5])
        self.assertEqual(result(kernel, 2049.0, 4), 2048 + 6)

    def test_functions_as_arguments(self):
        self.assertEqual([result(apply, function) for function in (negated, tl.sqrt, floor)], [-6.25, 2.5, 6])

    def test_constants_as_arguments(self):
        @tilec.jit
        def kernel(out, MODE: tl.constexpr, SHAPE: tl.constexpr, KIND: tl.constexpr, BIG: tl.constexpr = 1 << 60):
            x = tl.full((), SHAPE.rows, tl.int32).to(KIND) + (BIG >> 60)
            tl.store(out, -x if MODE == Mode.NEGATED else x)

        self.assertEqual(result(kernel, Mode.PLAIN, Shape(257), tl.int32), 258)
        self.assertEqual(result(kernel, Mode.NEGATED, Shape(257), tl.int8), -2)
        out = np.zeros(1)
        self.assertIs(*(kernel[(1,)](out, Mode.PLAIN, Shape(5), tl.int32) for _ in range(2)))

    def test_changes_reach_the_next_launch(self):
        step, sizes, holder = 1, [10], types.SimpleNamespace(offset=100)

        @tilec.jit
        def kernel(out):
            tl.store(out, (step + sizes[0] + holder.offset) // 2)

        self.assertEqual(result(kernel), 55)
        step = 3
        self.assertEqual(result(kernel), 56)
        sizes[0] = 20
        self.assertEqual(result(kernel), 61)
        holder.offset = 1000
        first = kernel[(1,)](out := np.zeros(1))
        self.assertEqual(out[0], 511)
        holder.offset = int("1000")
        self.assertIs(kernel[(1,)](out), first)

    def test_notebook(self):
        """As in IPython: each cell's text is only in linecache, and all share one namespace."""
        namespace = {"__name__": "__main__"}

        def cell(text):
            name = f"<cell {len(linecache.cache)}>"
            linecache.cache[name] = (len(text), None, text.splitlines(True), name)
            exec(compile(text, name, "exec"), namespace)
            return name

        cell("import tilec, tilec.language as tl")
        name = cell("@tilec.jit\ndef kernel(out):\n    tl.store(out, helper())\n")
        with self.assertRaisesRegex(tilec.CompilationError, f"{name}:3:19: .*helper"):
            result(namespace["kernel"])
        for value in (1, 2):
            cell(f"@tilec.jit\ndef helper():\n    return {value}\n")
            self.assertEqual(result(namespace["kernel"]), value)

    def test_function_without_source(self):
        exec("def kernel(out): pass", namespace := {})
        self.assertRaisesRegex(ValueError, "source", tilec.jit, namespace["kernel"])
