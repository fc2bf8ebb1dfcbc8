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


def processor_ms(kernel: dict[str, Any]) -> float:
    samples = kernel["samples"]
    return float(statistics.median(ms - lost for ms, lost in zip(samples["to_ptx_ms"], samples["preempted_ms"])))


def choose_steps(tilec: Path, percent: float) -> tuple[int, int]:
    """Two values of STEPS whose times are closest to that far apart, by a line through times taken in turns."""
    slowed = [entry for entry in suites.compile_set() if entry["name"] == SLOWED]
    choices = range(8, 21)
    record = suites.track(tilec, [with_steps(slowed, steps)[0] for steps in choices], "--runs", "5")
    slope, base = statistics.linear_regression(choices, [processor_ms(kernel) for kernel in record["kernels"]])
    pairs = [(few, many) for few in choices for many in choices if few < many]
    return min(pairs, key=lambda pair: abs((base + slope * pair[1]) / (base + slope * pair[0]) - 1 - percent / 100))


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
    parser.add_argument("--percent", type=float, default=20, help="the slowdown to catch")
    parser.add_argument("--keep", type=Path, help="write every record into this folder")
    options = parser.parse_args()
    few, many = choose_steps(options.tilec, options.percent)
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
