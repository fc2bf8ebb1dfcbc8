#!/usr/bin/env python3
"""Measure how often the gate of docs/tracking.md is wrong on this machine.

Each trial compares two trees twice. In one pair every file has gained a comment, so that only the samples can tell that
nothing is slower; it must raise no alarm. In the other, one kernel has more work, and must be named. Each history has
14 records, of which the sixth and later have that work; its only step must be there.
"""

import argparse
import json
import shutil
import statistics
import subprocess
import sys
import tempfile
from pathlib import Path
from typing import Any

import suites

SLOWED = "layout_heavy"  # its compile time grows with STEPS, and in proportion while they are too few for a loop
COMMITS, FIRST_SLOW_COMMIT = 14, 6


def plant_tree(tree: Path, steps: int, comment: str) -> Path:
    entries = json.loads(suites.COMPILE_SET.read_text())
    tree.mkdir()
    for entry in entries:
        (tree / entry["file"]).write_text((suites.COMPILE_SET.parent / entry["file"]).read_text() + f"# {comment}\n")
        entry["args"] |= {"STEPS": steps} if entry["name"] == SLOWED else {}
    (tree / "suite.json").write_text(json.dumps(entries))
    return tree


def compare(tilec: Path, *words: str | Path) -> dict[str, Any]:
    done = subprocess.run(
        [tilec, "compare", *words, "--format=json"], stdout=subprocess.PIPE, stderr=subprocess.DEVNULL
    )
    report: dict[str, Any] = json.loads(done.stdout)
    return report


def try_trees(options: argparse.Namespace, folder: Path, filters: list[str]) -> bool:
    few, many = options.steps
    old, same, slower = (plant_tree(folder / name, steps, name) for name, steps in dict(a=few, b=few, c=many).items())
    alarms = undecided = 0
    for _ in range(2 * options.trials):
        report = compare(options.tilec, old, same, "--suite=suite.json", *filters)
        alarms += report["regressions"] > 0
        undecided += report["inconclusive"] > 0
    print(
        f"of {2 * options.trials} trials with no slowdown, {alarms} raised an alarm and {undecided} were inconclusive"
    )
    reports = (compare(options.tilec, old, slower, "--suite=suite.json", *filters) for _ in range(options.trials))
    slowed = [next(kernel for kernel in report["kernels"] if kernel["name"] == SLOWED) for report in reports]
    catches = sum(kernel["verdict"] == "regressed" for kernel in slowed)
    growth = statistics.median(kernel["new"] / kernel["old"] - 1 for kernel in slowed)
    print(f"of {options.trials} trials with a slowdown of {growth:.1%} (median), {catches} caught it", flush=True)
    return bool(alarms == 0 and 20 * catches >= 19 * options.trials)


def try_history(options: argparse.Namespace, folder: Path, filters: list[str]) -> bool:
    records = [folder / f"{number}.json" for number in range(1, COMMITS + 1)]
    for number, record in enumerate(records, 1):
        tree = plant_tree(folder / "tree", options.steps[number >= FIRST_SLOW_COMMIT], str(number))
        track = [options.tilec, "track", tree / "suite.json", f"--label={number}", "-o", record, *filters]
        subprocess.run(track, stdout=subprocess.DEVNULL, check=True)
        shutil.rmtree(tree)
    steps = [(step["name"], int(step["label"])) for step in compare(options.tilec, *records)["steps"]]
    print(f"a history with a step at commit {FIRST_SLOW_COMMIT} gave {steps}", flush=True)
    return steps == [(SLOWED, FIRST_SLOW_COMMIT)]


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--tilec", type=Path, default=suites.TILEC)
    parser.add_argument("--trials", type=int, default=20, help="with a slowdown; twice as many have none")
    parser.add_argument("--histories", type=int, default=3)
    parser.add_argument("--steps", type=int, nargs=2, default=[6, 7], help="before and after: about 15%% slower")
    parser.add_argument("--beside", nargs="*", help="the other kernels; default: all of the compile set")
    options = parser.parse_args()
    filters = [] if options.beside is None else [f"--filter={name}" for name in [SLOWED, *options.beside]]
    with tempfile.TemporaryDirectory() as folder:
        outcomes = [try_trees(options, Path(folder), filters)] if options.trials else []
        outcomes += [try_history(options, Path(folder), filters) for _ in range(options.histories)]
    return int(not all(outcomes))


if __name__ == "__main__":
    sys.exit(main())
