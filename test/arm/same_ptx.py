#!/usr/bin/env python3
"""Two builds of tilec must emit the same PTX for the compile set, whatever machine each was built for."""

import argparse
import difflib
import subprocess
import sys
from pathlib import Path

sys.path.append(str(Path(__file__).resolve().parents[2] / "bench"))

import suites


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("commands", nargs=2, type=Path, metavar="TILEC")
    parser.add_argument("--arch", action="append", help="default: sm_80 and sm_90a")
    options = parser.parse_args()
    cases = [(entry, arch) for entry in suites.compile_set() for arch in options.arch or ["sm_80", "sm_90a"]]
    differing = 0
    for entry, arch in cases:
        first, second = (
            subprocess.check_output(suites.compile_command(command, entry, arch), text=True).splitlines()
            for command in options.commands
        )
        if first != second:
            differing += 1
            lines = list(difflib.unified_diff(first, second, lineterm="", n=0))
            print(f"{entry['name']} differs on {arch}:", *lines[2:8], sep="\n    ")
    print(f"{len(cases) - differing} of {len(cases)} compiles give the same PTX")
    return int(differing > 0)


if __name__ == "__main__":
    sys.exit(main())
