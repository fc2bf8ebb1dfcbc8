#!/usr/bin/env python3
"""Fail on any public name of Triton's kernel language that tilec lacks and docs/language.md gives no reason for.

The names come from the installed Triton. tilec is asked about each through `hasattr` in a kernel.
"""

import argparse
import importlib
import re
import subprocess
import sys
import tempfile
from pathlib import Path

from suites import ROOT, TILEC

HEADER = """import triton
import triton.language as tl
from triton.language.extra import cuda, libdevice

@triton.jit
def probe(x):
    tensor = tl.arange(0, 16)[:, None]
    dtype = tl.float32
    descriptor = tl.make_tensor_descriptor(x, [16], [1], [16])
"""


def public(thing: object) -> list[str]:
    return [name for name in getattr(thing, "__all__", dir(thing)) if not name.startswith("_")]


def functions(module_name: str) -> list[str]:
    module = importlib.import_module(module_name)
    return [name for name, value in vars(module).items() if callable(value) and value.__module__ == module_name]


def triton_names() -> list[str]:
    tl = importlib.import_module("triton.language")
    owners = {
        "tl": public(tl),
        "tl.math": functions("triton.language.math"),
        "tl.target_info": functions("triton.language.target_info"),
        "libdevice": functions("triton.language.extra.libdevice") + functions("triton.language.extra.cuda.libdevice"),
        "cuda": public(importlib.import_module("triton.language.extra.cuda")),
        "tensor": [*public(tl.tensor), "shape", "numel", "dtype", "type"],
        "dtype": [name for name in public(tl.float32) if name.islower()],
        "descriptor": public(tl.tensor_descriptor),
    }
    return sorted({f"{owner}.{name}" for owner, names in owners.items() for name in names if not name.startswith("_")})


def supported(tilec: Path, names: list[str]) -> set[str]:
    lines = ["    tl.static_print('{0}', hasattr({1}, '{3}'))\n".format(name, *name.rpartition(".")) for name in names]
    with tempfile.TemporaryDirectory() as folder:
        path = Path(folder) / "probe.tile"
        path.write_text(HEADER + "".join(lines))
        command = [str(tilec), "compile", str(path), "x=*fp32", "--emit", "ir", "--no-cache"]
        done = subprocess.run(command, capture_output=True, text=True, check=True)
    return set(re.findall(r"(\S+) True$", done.stderr, re.MULTILINE))


def excused() -> set[str]:
    section = (ROOT / "docs" / "language.md").read_text().partition("## Not supported")[2].partition("\n## ")[0]
    rows = re.findall(r"^\|(.+)\| \S.*\|$", section, re.MULTILINE)
    return {name for row in rows for name in re.findall(r"`([\w.]+)`", row)}


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--tilec", type=Path, default=TILEC)
    names = triton_names()
    lacking = set(names) - supported(parser.parse_args().tilec, names)
    unexplained = sorted(lacking - excused())
    for name in unexplained:
        print(f"{name} is neither supported nor listed in docs/language.md")
    print(
        f"{len(names) - len(lacking)} of {len(names)} names are supported; {len(unexplained)} of the rest lack a reason"
    )
    return int(bool(unexplained))


if __name__ == "__main__":
    sys.exit(main())
