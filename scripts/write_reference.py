"""Writes the language's stubs and docs/reference.md from the compiler's own tables.

Run it after you add or change a function of the language: PYTHONPATH=build/python python3 scripts/write_reference.py
"""

import argparse
import sys
import textwrap
from collections.abc import Iterable
from pathlib import Path

import tilec.language
from tilec._catalogue import Entry, entries

ROOT = Path(__file__).resolve().parent.parent
STUBS = Path("python/tilec/language")
WIDTH = 120
ORIGIN = "scripts/write_reference.py writes this file from the compiler's tables."

TITLES = {
    "control": "Programs, loops, hints and debugging",
    "shape": "Making and shaping tiles",
    "indexing": "Making and shaping tiles",
    "memory": "Memory",
    "blocks": "Block pointers and descriptors",
    "math": "Elementwise functions",
    "combine": "Reductions, scans and dots",
    "scaled_dot": "Reductions, scans and dots",
    "standard": "The standard library",
    "sorting": "Sorting",
    "random": "Random numbers",
    "types": "Types",
    "extern": "libdevice",
    "libdevice": "libdevice",
}

ARITHMETIC = "add sub mul truediv floordiv mod pow lshift rshift and or xor".split()
CLASSES = ("tensor", "tensor_descriptor")

LANGUAGE_HEAD = """# mypy: ignore-errors

from collections.abc import Callable, Iterable, Sequence

# A constant may be anything, and `constexpr` is both a type and a function. The only thing that every checker takes for
# all that is a name which it cannot find.
from typing import Any, TypeAlias, any_constant as constexpr

from tilec._types import dtype, dtype as _dtype
from tilec.language import float32

Operand: TypeAlias = tensor | float
Integers: TypeAlias = tensor | int | Sequence[tensor | int]

# mypy holds a variable to its first type, and one that starts as a number often becomes a tile. Other checkers do not,
# and would take `2 * tile` for a number if a tile were one.
MYPY = False
if MYPY:
    class _Value(int, float): ...
else:
    class _Value: ...
"""

TENSOR_HEAD = """
    dtype: Any
    type: Any
    shape: tuple[int, ...]
    numel: int
    T: tensor
    def __getitem__(self, index: Any) -> tensor: ...
    def __index__(self) -> int: ...
"""


def owned_by(owner: str) -> list[Entry]:
    return [entry for entry in entries() if entry.owner == owner]


def docstring(doc: str, indent: str) -> str:
    return textwrap.fill(f'"""{doc}"""', WIDTH, initial_indent=indent, subsequent_indent=indent) + "\n"


def definition(entry: Entry, indent: str = "") -> str:
    return f"\n{indent}def {entry.name}{entry.signature()}:\n{docstring(entry.doc, indent + '    ')}"


def as_method(entry: Entry) -> str:
    """Within the class, `dtype` is the attribute."""
    method = entry._replace(parameters=", ".join(["self", *entry.parameters.split(", ")[1:]]))
    return definition(method, "    ").replace(": dtype", ": _dtype")


def takes_tile_first(entry: Entry) -> bool:
    first = next(iter(entry.signature().parameters.values()), None)
    is_loop = entry.result.startswith("Iterable")
    return first is not None and first.annotation.split()[0] in ("Operand", "tensor") and not is_loop


def tensor_class(functions: dict[str, Entry]) -> str:
    binary = [*ARITHMETIC, *(f"r{name}" for name in ARITHMETIC), *"lt le gt ge eq ne".split()]
    text = f"\nclass tensor(_Value):\n{docstring(functions['tensor'].doc, '    ')}{TENSOR_HEAD}"
    text += "".join(f"    def __{name}__(self, other: Operand) -> tensor: ...\n" for name in binary)
    text += "".join(f"    def __{name}__(self) -> tensor: ...\n" for name in ("neg", "pos", "invert"))
    methods = [functions["cast"]._replace(name="to"), *filter(takes_tile_first, functions.values())]
    return text + "".join(map(as_method, methods))


def record_class(name: str, doc: str) -> str:
    methods = "".join(definition(entry, "    ") for entry in owned_by(name))
    return f"\nclass {name}:\n{docstring(doc, '    ')}\n    def __getattr__(self, name: str) -> Any: ...\n{methods}"


def stub(head: str, body: str, names: Iterable[str]) -> str:
    exported = textwrap.fill(f"__all__: list[str] = {sorted(names)}".replace("'", '"'), WIDTH, subsequent_indent="    ")
    return f"# {ORIGIN}\n{head}\n{exported}\n{body}"


def language_stub() -> str:
    functions = {entry.name: entry for entry in owned_by("tl")}
    # What the module itself defines has its own types.
    own = [entry for name, entry in functions.items() if name not in vars(tilec.language) and name not in CLASSES]
    body = tensor_class(functions)
    body += record_class("block_pointer", "What `make_block_ptr` gives.")
    body += record_class("tensor_descriptor", functions["tensor_descriptor"].doc)
    body += "".join(definition(entry) for entry in own if entry.name != "const")
    body += f"\nconst: TypeAlias = Any\n{docstring(functions['const'].doc, '')}"
    return stub(LANGUAGE_HEAD, body, [*CLASSES, "constexpr", *(entry.name for entry in own)])


def plain_stub(owner: str, imports: str) -> str:
    head = f"\nfrom tilec.language._functions import {imports}\n"
    return stub(head, "".join(map(definition, owned_by(owner))), (entry.name for entry in owned_by(owner)))


def page_entry(entry: Entry) -> str:
    parameters = [str(each) for each in entry.signature().parameters.values() if each.name != "self"]
    signature = str(entry.signature()).replace("(self, ", "(")
    for parameter in parameters:  # lines break only between them
        signature = signature.replace(parameter, parameter.replace(" ", "\0"))
    header = textwrap.fill(entry.name + signature.replace(" -> ", "\0->\0"), 100, subsequent_indent="    ")
    header = header.replace("\0", " ")
    return f"\n### `{entry.owner}.{entry.name}`\n\n```python\n{header}\n```\n\n{textwrap.fill(entry.doc, WIDTH)}\n"


def reference_page() -> str:
    text = f"""<!-- {ORIGIN} -->
# The language's functions

This page lists every function that a kernel can call. [The kernel language](language.md) has the rules around them.
An editor shows the same, [through the Python package](debugging.md#editors).

| In a signature | Meaning |
|---|---|
| `tensor` | a run-time value: a tile, or a scalar |
| `Operand` | that, or a number. The operands of an elementwise function are broadcast to one shape |
| `Integers` | one integer, or a tuple or list with one for each axis |
| `int`, `bool`, `str`, `dtype` | a constant. For an optional one, `None` takes the default |
"""
    for title in dict.fromkeys(TITLES.values()):
        listed = [entry for entry in entries() if TITLES[entry.group] == title]
        text += f"\n## {title}\n" + "".join(page_entry(entry) for entry in listed if entry.owner != "libdevice")
    text += "\nThese are in `tl.extra.libdevice`. Each stands for a function of NVIDIA's library, by its types.\n\n"
    rows = (f"| `{entry.name}` | {entry.doc} |\n" for entry in owned_by("libdevice"))
    return text + "| Name | Meaning |\n|---|---|\n" + "".join(rows)


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--check", action="store_true", help="write nothing, and fail if a file is out of date")
    is_check = parser.parse_args().check
    if undocumented := [entry.name for entry in entries() if not entry.doc]:
        sys.exit(f"these have no docstring in their row or definition: {', '.join(undocumented)}")
    files = {
        STUBS / "_functions.pyi": language_stub(),
        STUBS / "extra/_libdevice.pyi": plain_stub("libdevice", "Operand, tensor"),
        STUBS / "extra/cuda/_functions.pyi": plain_stub("tl.extra.cuda", "tensor"),
        Path("docs/reference.md"): reference_page(),
    }
    for path, text in files.items():
        if not is_check:
            (ROOT / path).write_text(text)
        elif (ROOT / path).read_text() != text:
            sys.exit(f"{path} is out of date; run scripts/write_reference.py")
    return 0


if __name__ == "__main__":
    sys.exit(main())
