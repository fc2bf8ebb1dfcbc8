#!/usr/bin/env python3
"""Hold tilec's estimate of registers against ptxas's count, on the kernels of the real set that do not spill.

Assembling takes most of the time, so ptxas's answers are kept in a file, by the hash of their PTX.
"""

import argparse
import hashlib
import json
import os
import re
import statistics
import subprocess
import sys
import tempfile
from pathlib import Path

from libraries import real_set
from suites import ROOT, TILEC, Entry, compile_command

NEAR = 16
MOST_REGISTERS, REGISTERS_A_LANE = 255, 2048

# From the hash of a kernel's PTX to its registers and its bytes of spills.
Counts = dict[str, list[int]]


def numbers_in(pattern: str, command: list[str], **environment: str) -> list[int]:
    said = subprocess.run(command, capture_output=True, text=True, check=True, env=os.environ | environment).stdout
    found = re.search(pattern, said, re.DOTALL)
    if not found:
        raise SystemExit(f"tilec did not tell of registers:\n{said}")
    return [int(number) for number in found.groups()]


def estimate(command: list[str]) -> int:
    """tilec tells it where it finds no assembler. No thread can have more than its share of the multiprocessor."""
    with tempfile.TemporaryDirectory() as empty:
        warps, registers = numbers_in(r"(\d+) warps.*estimate.*: (\d+) reg", [*command, "--explain"], CUDA_HOME=empty)
    return min(registers, MOST_REGISTERS, REGISTERS_A_LANE // warps)


def error_of(entry: Entry, options: argparse.Namespace, counts: Counts) -> int | None:
    """None for a kernel that spills or does not compile."""
    command = compile_command(options.tilec, entry, options.arch)
    compiled = subprocess.run(command, capture_output=True)
    if compiled.returncode:
        return None
    key = hashlib.sha256(compiled.stdout).hexdigest()
    if key not in counts:
        counts[key] = numbers_in(r"(\d+) registers, (\d+) bytes of spills", [*command, "--explain"])
    registers, spilled = counts[key]
    return None if spilled else estimate(command) - registers


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("names", nargs="*", default=[""], help="only kernels whose name holds one of these")
    parser.add_argument("--tilec", type=Path, default=TILEC)
    parser.add_argument("--arch", default="sm_90a")
    parser.add_argument("--counts", type=Path, default=ROOT / "build" / "register_counts.json", help="the kept answers")
    options = parser.parse_args()
    counts: Counts = json.loads(options.counts.read_text()) if options.counts.exists() else {}
    errors = []
    for entry in real_set():
        if any(name in entry["name"] for name in options.names):
            error = error_of(entry, options, counts)
            if error is not None:
                errors.append(abs(error))
            if error is not None and abs(error) > NEAR:
                print(f"{error:+5} {entry['name']}", flush=True)
    options.counts.write_text(json.dumps(counts))
    if not errors:
        raise SystemExit("no kernel of that name compiles without spills")
    near, ninth_decile = sum(error <= NEAR for error in errors), sorted(errors)[(9 * len(errors) - 1) // 10]
    print(f"{near} of {len(errors)} are within {NEAR} registers, and nine in ten within {ninth_decile}")
    print(f"the median error is {statistics.median(errors):g}")
    return int(ninth_decile > NEAR)


if __name__ == "__main__":
    sys.exit(main())
