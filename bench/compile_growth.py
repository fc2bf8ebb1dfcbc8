#!/usr/bin/env python3
"""Fail if ten times the statements take more than twelve times the instructions or the memory to compile to PTX.

Each shape of kernel is written out at both lengths. Instructions are counted under valgrind's cachegrind, less those
that the process takes to start, so they do not depend on the machine's load. Memory is the process's peak.
"""

import argparse
import os
import re
import subprocess
import sys
import tempfile
from pathlib import Path

import suites

FACTOR, MOST_GROWTH = 10, 12
ARGUMENTS = ["x=*fp32:16", "y=*fp32:16", "h=*fp16:16", "n=i32:16"]

ROW = """i = tl.program_id(0) * 512 + tl.arange(0, 512)
v = tl.load(x + i, mask=i < n)"""
SQUARE = """i = tl.arange(0, 16)[:, None] * 16 + tl.arange(0, 16)[None, :]
v = tl.load(x + i)"""
BOX = """r = tl.arange(0, 64)
i = r[:, None] * n + r[None, :]
v = tl.zeros((64, 64), tl.float32)"""
BOX_LOOP = """for k in range(n):
    t = tl.load(h + i + k * 64 + S * n)
    v = tl.dot(t, t, v)"""

# What comes first, and what is repeated, with S for its number. Each kernel ends by storing `v`.
SHAPES = {
    "elementwise": (ROW, "v = tl.maximum(v * S.5, v + S)"),
    "scalars": (f"{ROW}\nk = n", "k = (k ^ S) * 3 + (k >> 1)\nv += k"),
    "pointers": (f"{SQUARE}\np = x + v.to(tl.int32)", "v += tl.load(p)\np += i * (S % 3)"),
    "accesses": (ROW, "tl.store(y + i + S * n, tl.load(x + i + S * n, mask=i < n) + v, mask=i < n)"),
    "reductions": (ROW, "v -= tl.sum(v) * S"),
    "conversions": (SQUARE, "v = tl.trans(v) * tl.load(x + i + S * 256)"),
    "dots": (SQUARE, "v = tl.dot(v.to(tl.float16), tl.load(h + i + S * S % 1021 * 256), v)"),
    "loops": (ROW, "for k in range(n):\n    v += tl.load(x + i + k * 512 + S * n)"),
    "loops_of_dots": (SQUARE, "for k in range(n):\n    t = tl.load(h + i + k * 256 + S * n)\n    v = tl.dot(t, t, v)"),
    "loops_of_boxes": (BOX, f"{BOX_LOOP}\ntl.store(y + i + S * 64, v)"),
    "flattened_loops": (
        SQUARE,
        "for j in tl.range(n, flatten=True):\n    for k in range(n):\n"
        "        t = tl.load(h + i + (k + j) * 256 + S * n)\n        v = tl.dot(t, t, v)\n"
        "    tl.store(y + i + j * 256, v)",
    ),
    "wgmmas_in_a_loop": (
        f"{BOX}\nfor k in range(n):\n    t = tl.load(h + i + k * 64)",
        "    v = tl.dot((v * S).to(tl.float16), t)",
    ),
    "branches": (ROW, "if n > S:\n    v = v * S + tl.load(x + i + S * n)"),
    "branches_in_a_loop": (
        f"{ROW}\nfor k in range(n):",
        "    if n > S:\n        v += tl.load(x + i + k * 512 + S * n)",
    ),
    "loops_in_a_loop": (
        f"{ROW}\nfor j in range(n):",
        "    for k in range(j):\n        v += tl.load(x + i + k + S * n)",
    ),
    "variables": (ROW, "wS = v * S\nif n > S:\n    v = wS + 1"),
    "one_long_loop": (f"{ROW}\nfor k in range(n):", "    v = v * tl.load(x + i + k * 512 + S * n) + S"),
}


def write_kernel(path: Path, first: str, repeated: str, count: int) -> None:
    body = "\n".join([first, *(repeated.replace("S", str(number)) for number in range(count)), "tl.store(y + i, v)"])
    indented = "".join(f"    {line}\n" for line in body.splitlines())
    path.write_text(f"import triton\nimport triton.language as tl\n@triton.jit\ndef grown(x, y, h, n):\n{indented}")


def count_instructions(command: list[str]) -> int:
    cachegrind = ["valgrind", "--tool=cachegrind", "--cache-sim=no", f"--cachegrind-out-file={os.devnull}"]
    said = subprocess.run([*cachegrind, *command], check=True, capture_output=True, text=True).stderr
    return int(re.findall(r"I +refs: +([\d,]+)", said)[0].replace(",", ""))


def peak_kibibytes(command: list[str]) -> int:
    _, status, usage = os.wait4(os.posix_spawn(command[0], command, os.environ), 0)
    if status:
        raise SystemExit(f"{' '.join(command)} failed")
    return usage.ru_maxrss


def parse_options() -> argparse.Namespace:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("shapes", nargs="*", default=list(SHAPES), help=f"of {', '.join(SHAPES)}")
    parser.add_argument("--tilec", type=Path, default=suites.TILEC)
    parser.add_argument("--repeats", type=int, default=100, help="in the shorter kernel")
    parser.add_argument("--emit", default="ptx", help="an earlier stage, such as llvm, leaves out the rest")
    options = parser.parse_args()
    if unknown := set(options.shapes) - set(SHAPES):
        parser.error(f"there is no shape {', '.join(sorted(unknown))}")
    return options


def main() -> int:
    options = parse_options()
    worst = 0.0
    with tempfile.TemporaryDirectory() as folder:
        tilec, kernel = Path(folder, "tilec"), Path(folder, "grown.py")
        # An older valgrind gives up on the DWARF 5 in LLVM's archives.
        subprocess.run(["objcopy", "--strip-debug", options.tilec, tilec], check=True)
        command = [str(tilec), "compile", str(kernel), *ARGUMENTS, "--arch", "sm_90a", "--no-cache"]
        command += ["--emit", options.emit, "-o", os.devnull]
        start_up = count_instructions([str(tilec), "--version"])
        print(f"{'':18}{'millions of instructions':>30}{'MiB':>24}")
        for shape in options.shapes:
            instructions, memory = [], []
            for count in (options.repeats, FACTOR * options.repeats):
                write_kernel(kernel, *SHAPES[shape], count)
                instructions.append((count_instructions(command) - start_up) / 1e6)
                memory.append(peak_kibibytes(command) / 1024)
            cells = [f"{short:9.0f}{long:9.0f}{long / short:7.1f}x" for short, long in (instructions, memory)]
            print(f"{shape:20}{''.join(cells)}", flush=True)
            worst = max(worst, instructions[1] / instructions[0], memory[1] / memory[0])
    return int(worst > MOST_GROWTH)


if __name__ == "__main__":
    sys.exit(main())
