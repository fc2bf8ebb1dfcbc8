#!/usr/bin/env python3
"""Compile and assemble the kernels of liger-kernel and fla-core in place, and list the failures by cause.

No -D is given. Where an error asks for some, they are pasted with made-up values, and the kernel must then compile.
The libraries are installed into .deps/ if they are missing. Neither PyTorch nor Triton is needed.
"""

import argparse
import json
import os
import re
import subprocess
import sys
from collections import defaultdict
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

from isolation import processors
from libraries import real_set
from suites import TILEC, Entry, compile_command

# Of the kernels, at least this share must need no -D.
LEAST_SHARE = 250 / 269
MADE_UP_VALUES = ["True", "False", "1", "[64]"]


def without_decorators_values(entry: Entry) -> Entry:
    left_out = entry.get("from_decorators", [])
    args = {name: value for name, value in entry["args"].items() if name not in left_out}
    # A configuration's warps and stages go with its values.
    dropped = ("num_warps", "num_stages") if left_out else ()
    return {**{key: value for key, value in entry.items() if key not in dropped}, "args": args}


def failure_of(entry: Entry, options: argparse.Namespace) -> str:
    command = [*compile_command(options.tilec, entry, options.arch), "--emit", options.emit, "-o", os.devnull]
    try:
        done = subprocess.run(command, capture_output=True, text=True, timeout=120)
    except subprocess.TimeoutExpired:
        return "error: it ran out of time"
    if done.returncode < 0:
        return f"error: signal {-done.returncode}"
    return done.stderr if done.returncode else ""


def advice_works(entry: Entry, failure: str, options: argparse.Namespace) -> bool:
    """Pastes the options of each error in turn, until none is left or an error asks for none."""
    for value in MADE_UP_VALUES:
        defines: list[str] = []
        error = failure
        while names := re.findall(r"-D (\S+)=VALUE", error.partition("\n")[0].partition(" (or ")[0]):
            if {f"{name}={value}" for name in names} <= set(defines):
                break
            defines += [f"{name}={value}" for name in names]
            error = failure_of({**entry, "defines": defines}, options)
        if not error:
            return True
    return False


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("names", nargs="*", default=[""], help="only kernels whose name holds one of these")
    parser.add_argument("--tilec", type=Path, default=TILEC)
    parser.add_argument("--arch", default="sm_90a")
    parser.add_argument("--emit", default="cubin", help="stop at another stage, such as ptx")
    parser.add_argument("--decorators", action="store_true", help="leave out the values that decorators supply")
    parser.add_argument("--verbose", action="store_true", help="print each failure whole")
    parser.add_argument("--suite", type=Path, help="compile nothing; write a suite for `tilec track` here")
    options = parser.parse_args()
    entries = [entry for entry in real_set() if any(name in entry["name"] for name in options.names)]
    if options.decorators:
        entries = [without_decorators_values(entry) for entry in entries]
    if options.suite:
        options.suite.write_text(json.dumps(entries))
        return 0
    causes = defaultdict(list)
    helped = 0
    with ThreadPoolExecutor(processors()) as pool:
        for entry, failure in zip(entries, pool.map(lambda entry: failure_of(entry, options), entries)):
            if failure:
                cause = re.search(r"error: (.*)", failure)
                causes[cause[1] if cause else failure].append(entry["name"])
                helped += advice_works(entry, failure, options)
            if failure and options.verbose:
                print(f"{entry['name']}:\n{failure}", flush=True)
    for cause_text, names in sorted(causes.items(), key=lambda item: -len(item[1])):
        print(f"{len(names)}: {cause_text}", *names, sep="\n    ")
    failed = sum(map(len, causes.values()))
    print(f"{len(entries) - failed} of {len(entries)} compile to {options.emit} with no -D")
    print(f"{helped} of the other {failed} compile with the -D that they ask for")
    return int(not entries or helped < failed or len(entries) - failed < LEAST_SHARE * len(entries) - 1e-9)


if __name__ == "__main__":
    sys.exit(main())
