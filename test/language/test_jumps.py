"""Random nests of loops, branches, `break`, `continue`, `return` and `else`, beside CPython running their text."""

import os
import random
from types import SimpleNamespace

import numpy as np
from command import CommandTest

PROGRAMS, LANES, FUNCTIONS = 12, 64, 6
ROUNDS = int(os.environ.get("JUMP_ROUNDS", 4))


class Writer:
    """Every number stays small and not negative, so that Python's `%` and the kernel's agree."""

    def __init__(self, seed):
        self.random, self.lines, self.loops = random.Random(seed), [], 0

    def number(self, counters):
        return self.random.choice(["a", "b", "p", "kept[1]", *counters, *counters])

    def condition(self, counters):
        forms = ["({} + {}) % 3 == 0", "{} > {}", "({} + 2 * {}) % 5 < 2", "{} + {} == 4"]
        return self.random.choice(forms).format(self.number(counters), self.number(counters))

    def header(self, counter):
        headers = [
            [f"for {counter} in range(p % 5):"],
            [f"for {counter} in range(6, p % 4, -2):"],
            [f"for {counter} in range(3, 3 + (p % 2 * 2 - 1) * 3, p % 2 * 2 - 1):"],
            [f"for {counter} in tl.static_range(3):"],
            [f"for {counter} in (4, 1):"],
            [f"{counter} = 0", f"while {counter} < p % 4:", f"    {counter} += 1"],
            [f"{counter} = 0", "while True:", f"    {counter} += 1", f"    if {counter} > 3: break"],
        ]
        return self.random.choice(headers)

    def statement(self, depth, counters, is_in_loop):
        indent, kind = "    " * depth, self.random.random()
        if depth < 4 and kind < 0.3:
            self.loops += 1
            counter = f"i{self.loops}"
            self.lines += [indent + line for line in self.header(counter)]
            self.block(depth + 1, [*counters, counter], True)
        elif depth < 5 and kind < 0.6:
            self.lines.append(f"{indent}if {self.condition(counters)}:")
            self.block(depth + 1, counters, is_in_loop, may_jump=True)
        else:
            forms = ["a = (a * 3 + {}) % 101", "b = (b + {} + 1) % 13", "t = (t * 2 + {}) % 97", "kept[1] = {} + 1"]
            self.lines.append(indent + self.random.choice(forms).format(self.number(counters)))
            return
        if self.random.random() < 0.3:
            self.lines.append(f"{indent}else:")
            self.block(depth + 1, counters, is_in_loop, may_jump=True)

    def block(self, depth, counters, is_in_loop, may_jump=False):
        for _ in range(self.random.randint(1, 3 if depth < 3 else 2)):
            self.statement(depth, counters, is_in_loop)
        if self.random.random() < (0.6 if may_jump else 0.05):
            jumps = [f"return t + 1000 * {self.number(counters)}"] + ["break", "continue"] * 2 * is_in_loop
            self.lines.append("    " * depth + self.random.choice(jumps))

    def function(self, name):
        self.lines = ["@triton.jit", f"def {name}(p, t):", "    a, b = p + 1, p + 2", "    kept = [p, p]"]
        self.block(1, [], False)
        self.block(1, [], False)
        return "\n".join([*self.lines, "    return t + 100 * a + 10000 * b + 1000000 * kept[1]\n"])


class Jumps(CommandTest):
    def compare(self, seed):
        writer, names = Writer(seed), [f"f{i}" for i in range(FUNCTIONS)]
        functions = "\n".join(map(writer.function, names))
        in_python = dict(triton=SimpleNamespace(jit=lambda f: f), tl=SimpleNamespace(static_range=range))
        exec(functions, in_python)
        wanted = [[in_python[name](p, np.arange(LANES)) for name in names] for p in range(PROGRAMS)]
        kernel = f"""
@triton.jit
def kernel(out):
    p, lanes = tl.program_id(0), tl.arange(0, {LANES})
    for i, function in enumerate(({", ".join(names)})):
        tl.store(out + (p * {FUNCTIONS} + i) * {LANES} + lanes, function(p, lanes))
"""
        path = self.kernel(functions + kernel)
        out = f"out=zeros(i32,{PROGRAMS},{FUNCTIONS},{LANES})"
        for device in ("ref", "sim"):
            self.tilec(
                "run", path, "-k", "kernel", out, "--grid", PROGRAMS, "--device", device, "--save", "out=out.npy"
            )
            np.testing.assert_array_equal(np.load(self.folder / "out.npy"), wanted, f"on {device}:\n{functions}")

    def test_jumps_mean_what_they_mean_in_python(self):
        for seed in range(ROUNDS):
            with self.subTest(seed=seed):
                self.compare(seed)
