"""Source files as people save them, and the limits on their size."""

from command import CommandTest

SOURCE = """import triton
import triton.language as tl

# Größe
@triton.jit
def kernel(x):
    größe: tl.constexpr = 6 + \\
        1
    if größe:
        tl.static_print("é", größe)
"""


class SavedFiles(CommandTest):
    def compile(self, data, status=0):
        (self.folder / "saved.py").write_bytes(data)
        return self.tilec("compile", "saved.py", "x=*fp32", "--emit", "ir", "--no-cache", status=status).stderr

    def test_every_form_means_the_same(self):
        forms = {
            "plain": SOURCE.encode(),
            "crlf": SOURCE.replace("\n", "\r\n").encode(),
            "cr": SOURCE.replace("\n", "\r").encode(),
            "bom": SOURCE.encode("utf-8-sig"),
            "utf-16": SOURCE.encode("utf-16"),
            "tabs": SOURCE.replace("    ", "\t").encode(),
            "no final newline": SOURCE.rstrip().encode(),
            "spaces at the end": (SOURCE + "   ").encode(),
            "form feeds": SOURCE.replace("@", "\f\n\f@").encode(),
            "comments at any depth": SOURCE.replace("    if", "# left\n            # right\n    if").encode(),
            "latin-1": ("#!/usr/bin/python\n# -*- coding: latin-1 -*-\n" + SOURCE).encode("latin-1"),
            "cp1252": ("# vim: set fileencoding=cp1252 :\r\n" + SOURCE).encode("cp1252"),
        }
        for name, data in forms.items():
            with self.subTest(name):
                self.assertIn("é 7", self.compile(data))

    def test_bytes_that_are_not_text(self):
        self.assertIn("saved.py:4:5: error: byte 0xF6 is not valid UTF-8", self.compile(SOURCE.encode("latin-1"), 1))
        self.assertIn("zero byte", self.compile(b"x = 1\0\n", 1))
        self.assertIn("unknown encoding `klingon`", self.compile(b"# coding: klingon\n", 1))

    def test_columns_count_characters(self):
        self.assertIn("saved.py:10:30: error", self.compile(SOURCE.replace('", größe', '", grüße').encode(), 1))

    def test_host_code_of_any_kind_is_passed_over(self):
        host = """
type Pair[T] = tuple[T, T]
@decorator(lambda *a, b=1, **c: (yield))
async def fetch[T: int, *Ts](a, /, b: "str" = f"{x!r:>{width}} {"nested" + f'{y=}'}", *, c) -> None:
    this is not even Python
class Host(Base, metaclass=Meta): value = 1
match command.split():
    case [first, *rest] if (count := len(rest)) > 1: print(first)
    case {"key": value, **others} | Point(x=0): pass
with (open("a") as a, open("b") as b): match = 1_0.0j, 10**400, 1if a else 2, rb"\\"", {*a}, a[1:, ..., ::2]
try: import nothing
except* ValueError as group: raise Fault from group
finally: del match
for a, *b in c: continue
else: assert a is not b, "text"
while True: pass
"""
        self.assertIn("é 7", self.compile((host + SOURCE).encode()))


class Limits(CommandTest):
    def compile(self, source, *words, status=0):
        command = ["compile", self.kernel(source), "-k", "kernel", "--emit", "ir", "--no-cache", "x=*i32", *words]
        return self.tilec(*command, status=status).stderr

    def body(self, *lines, status=0):
        return self.compile("@triton.jit\ndef kernel(x):\n" + "".join(f" {line}\n" for line in lines), status=status)

    def check_limit(self, attempt, within, past, words):
        attempt(within, 0)
        self.assertIn(words, attempt(past, 1))

    def test_brackets(self):
        def attempt(depth, status):
            return self.body("v = tl.load(x)", "v = " + "(v + " * depth + "1" + ")" * depth, status=status)

        self.check_limit(attempt, 200, 201, "limit of 200")

    def test_operators(self):
        self.check_limit(lambda depth, status: self.body("-" * depth + "1", status=status), 200, 10**5, "limit of 200")

    def test_blocks(self):
        def attempt(depth, status):
            loops = [" " * level + f"for i{level} in range(tl.load(x)):" for level in range(depth - 1)]
            return self.body("v = 0", *loops, " " * (depth - 1) + "v += 1", "tl.store(x, v)", status=status)

        self.check_limit(attempt, 200, 201, "limit of 200")

    def test_calls(self):
        def attempt(depth, status):
            chain = "".join(f"@triton.jit\ndef f{i}(v):\n return 1 + f{i + 1}(v)\n" for i in range(1, depth))
            ends = f"@triton.jit\ndef f{depth}(v):\n return v\n@triton.jit\ndef kernel(x):\n f1(tl.load(x))\n"
            return self.compile(chain + ends, status=status)

        self.check_limit(attempt, 200, 201, "limit of 200")

    def test_imports(self):
        def attempt(depth, status):
            for i in range(1, depth + 1):
                self.write(f"m{i}.py", f"from m{i + 1} import N\n" if i < depth else "N = 1\n")
            return self.compile("from m1 import N\n@triton.jit\ndef kernel(x):\n tl.store(x, N)\n", status=status)

        self.check_limit(attempt, 200, 201, "limit of 200")

    def test_parameters(self):
        def attempt(count, status):
            parameters = "".join(f", p{i}=2" for i in range(count - 1))
            return self.compile(f"@triton.jit\ndef kernel(x{parameters}):\n pass\n", status=status)

        self.check_limit(attempt, 1024, 1025, "limit of 1024")

    def test_file_size(self):
        self.assertIn("16 MiB", self.body("pass", "#" * 2**24, status=1))

    def test_unrolling(self):
        self.assertIn("limit of 5000000 steps", self.body("for i in tl.static_range(10**12): pass", status=1))
        self.assertIn("250000 operations", self.body("for i in tl.static_range(10**6): tl.store(x + i, i)", status=1))

    def test_doubling_calls(self):
        source = """
            @triton.jit
            def kernel(x, DEPTH: tl.constexpr = 60):
                if DEPTH:
                    kernel(x, DEPTH - 1)
                    kernel(x, DEPTH - 1)
        """
        self.assertIn("50000 inlined calls", self.compile(source, status=1))

    def test_constants_that_grow(self):
        self.assertIn("128 MiB", self.body('tl.static_print("ab" * 10**12)', status=1))
        self.assertIn("limit", self.body("t = (x,)", "for _ in tl.static_range(99): t = (t, t)", status=1))

    def test_long_is_not_deep(self):
        self.body("v = tl.load(x)", "tl.store(x, " + " + ".join(["v"] * 5000) + ")")
        self.body("if False: pass", *["elif False: pass"] * 5000)
        self.body("v0 = 1", *[f"v{i + 1} = v{i}" for i in range(20000)])
