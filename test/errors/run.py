#!/usr/bin/env python3
"""Compile faulty kernels, and check that each is refused on the right line with the right words.

A line that ends in `# error: TEXT` must be the place of an error whose message holds TEXT, when the `def` above it is
compiled; `# error in KERNEL: TEXT` names another kernel. A parameter's type follows from its name.
"""

import re
import subprocess
import sys
from collections.abc import Iterator
from pathlib import Path

TYPES = {"x": "*fp32", "h": "*fp16", "ids": "*i32", "n": "i32", "scale": "fp32"}


def expectations(text: str) -> Iterator[tuple[int, str, str]]:
    kernel = ""
    for number, line in enumerate(text.splitlines(), 1):
        if definition := re.match(r"def (\w+)", line):
            kernel = definition[1]
        if expected := re.search(r"# error(?: in (\w+))?: (.*)", line):
            yield number, expected[1] or kernel, expected[2]


def complaint(tilec: str, path: Path, number: int, kernel: str, words: str) -> str:
    header = re.search(rf"def {kernel}\((.*?)\)", path.read_text())
    names = re.findall(r"\w+", header[1]) if header else []
    arguments = [f"{name}={TYPES[name]}" for name in names if name in TYPES]
    command = [tilec, "compile", str(path), "-k", kernel, "--emit", "ir", "--no-cache", *arguments]
    done = subprocess.run(command, capture_output=True, text=True, timeout=60)
    pattern = rf"^{re.escape(str(path))}:{number}:\d+: error: .*{re.escape(words)}"
    if done.returncode == 1 and re.search(pattern, done.stderr, re.MULTILINE):
        return ""
    return f"{path}:{number}: wanted `{words}`, got exit {done.returncode}:\n{done.stderr}"


def main() -> int:
    paths = sorted(Path(__file__).resolve().parent.rglob("*.tile"))
    results = [complaint(sys.argv[1], path, *wanted) for path in paths for wanted in expectations(path.read_text())]
    failures = [result for result in results if result]
    print(*failures, f"{len(results) - len(failures)} of {len(results)} faults are reported as expected", sep="\n")
    return int(bool(failures) or not results)


if __name__ == "__main__":
    sys.exit(main())
