#!/usr/bin/env python3
"""Measure how often `tilec compare` is wrong on this machine.

Each trial tracks the compile set three times: twice as it is, and once with one kernel made slower by giving it more
work. The first pair must raise no alarm, and the second must name that kernel. The slowdown is measured too.
"""

import argparse
import json
import statistics
import subprocess
import sys
import tempfile
from pathlib import Path
from typing import Any

import suites
from suites import Entry

SLOWED = "layout_heavy"  # its compile time grows with STEPS


def with_steps(entries: list[Entry], steps: int) -> list[Entry]:
    return [each | {"args": each["args"] | {"STEPS": steps}} if each["name"] == SLOWED else each for each in entries]


def compare(tilec: Path, old: dict[str, Any], new: dict[str, Any]) -> dict[str, Any]:
    with tempfile.TemporaryDirectory() as folder:
        paths = [Path(folder, "old.json"), Path(folder, "new.json")]
        for path, record in zip(paths, (old, new)):
            path.write_text(json.dumps(record))
        done = subprocess.run([tilec, "compare", *paths, "--format", "json"], capture_output=True, text=True)
    report: dict[str, Any] = json.loads(done.stdout)
    return report


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--tilec", type=Path, default=suites.TILEC)
    parser.add_argument("--trials", type=int, default=20)
    parser.add_argument("--steps", type=int, nargs=2, default=[13, 16], help="before and after: about 20%% slower")
    parser.add_argument("--keep", type=Path, help="write every record into this folder")
    options = parser.parse_args()
    few, many = options.steps
    alarms, catches, slowdowns = 0, 0, []
    for trial in range(options.trials):
        records = [suites.track(options.tilec, with_steps(suites.compile_set(), steps)) for steps in (few, few, many)]
        if options.keep:
            for kind, record in zip(("old", "same", "slower"), records):
                (options.keep / f"{trial:02}-{kind}.json").write_text(json.dumps(record))
        unchanged, changed = (compare(options.tilec, records[0], record) for record in records[1:])
        slowed = next(kernel for kernel in changed["kernels"] if kernel["name"] == SLOWED)
        alarms += unchanged["regressions"] > 0
        catches += slowed["verdict"] == "regressed"
        slowdowns.append(100 * (slowed["new"] / slowed["old"] - 1))
        print(
            f"trial {trial + 1}: unchanged, {unchanged['regressions']} regressions;"
            f" slower, {slowdowns[-1]:+.1f}%, {slowed['verdict']}",
            flush=True,
        )
    print(f"{SLOWED} with STEPS {many} in place of {few} was {statistics.median(slowdowns):.1f}% slower (median)")
    print(f"of {options.trials} trials, {alarms} raised a false alarm and {catches} caught the slowdown")
    return int(20 * max(alarms, options.trials - catches) > options.trials)


if __name__ == "__main__":
    sys.exit(main())
