"""Source files as people save them."""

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
