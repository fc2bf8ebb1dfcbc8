#!/usr/bin/env python3
"""Fail if compiling the compile set takes more instructions, PTX or layout lookups than the committed baseline.

Instructions are counted under valgrind's callgrind, inside tilec_compile alone, so they do not depend on the
machine's load. They do depend on the C compiler, the build type and the build of LLVM.
"""

import argparse
import json
import re
import subprocess
import sys
import tempfile
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import suites
from isolation import processors

BASELINE = Path(__file__).with_name("compile_counts.json")
METRICS = ["instructions", "ptx_bytes", "layout_cache.lookups"]
THRESHOLD_PERCENT = 3


def count_instructions(tilec: Path, entry: suites.Entry) -> int:
    with tempfile.NamedTemporaryFile("r") as profile:
        callgrind = ["valgrind", "-q", "--tool=callgrind", "--toggle-collect=tilec_compile"]
        command = [*callgrind, f"--callgrind-out-file={profile.name}", *suites.compile_command(tilec, entry, "sm_90a")]
        subprocess.run(command, check=True, stdout=subprocess.DEVNULL)
        count = int(re.findall(r"^(?:summary|totals): (\d+)", Path(profile.name).read_text(), re.MULTILINE)[0])
    if not count:
        raise SystemExit(f"callgrind did not find tilec_compile in {tilec}; is it stripped?")
    return count


def write_record(tilec: Path, path: Path) -> None:
    entries = suites.compile_set()
    record = suites.track(tilec, entries, "--runs", "1", "--arch", "sm_90a")
    with tempfile.TemporaryDirectory() as folder, ThreadPoolExecutor(processors()) as pool:
        stripped = Path(folder, "tilec")  # an older valgrind gives up on the DWARF 5 in LLVM's archives
        subprocess.run(["objcopy", "--strip-debug", tilec, stripped], check=True)
        counts = list(pool.map(lambda entry: count_instructions(stripped, entry), entries))
    kernels = [
        {key: kernel[key] for key in ("name", "ptx_bytes")}
        | {"layout_cache": {"lookups": kernel["layout_cache"]["lookups"]}, "instructions": count}
        for kernel, count in zip(record["kernels"], counts)
    ]
    path.write_text(json.dumps({"version": 1, "tilec": record["tilec"], "kernels": kernels}, indent=1) + "\n")


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--tilec", type=Path, default=suites.TILEC)
    parser.add_argument("--refresh", action="store_true", help="make today's counts the baseline")
    options = parser.parse_args()
    if options.refresh:
        write_record(options.tilec, BASELINE)
        return 0
    with tempfile.NamedTemporaryFile() as today:
        write_record(options.tilec, Path(today.name))
        gates = [f"--threshold={THRESHOLD_PERCENT}", *(f"--metric={metric}" for metric in METRICS)]
        status = subprocess.run([options.tilec, "compare", BASELINE, today.name, *gates]).returncode
    if status:
        print("If the growth is meant, run `make baseline` and commit the result.", file=sys.stderr)
    return status


if __name__ == "__main__":
    sys.exit(main())
