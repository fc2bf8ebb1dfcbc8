#!/usr/bin/env python3
"""Measure what the layout cache is worth: lookups and hit rates by kind, and times with and without it.

Every compile starts with an empty cache, so the gain shown is within one kernel. The two settings take turns, and
each time is the least seen, since the differences are smaller than a machine's noise.
"""

import argparse
import statistics
from pathlib import Path
from typing import Any

import libraries
import suites

# The phases that choose layouts and size their conversions. Codegen asks for the same plans once more.
LAYOUT_PHASES = ("assign_layouts", "plan_shared")


def times(turns: list[dict[str, Any]]) -> tuple[float, float]:
    samples = [turn["samples"] for turn in turns]
    by_phase = [[each["phases"][phase] for phase in LAYOUT_PHASES] for each in samples]
    in_passes = min(sum(run) for phases in by_phase for run in zip(*phases))
    return in_passes, min(min(each["to_ptx_ms"]) for each in samples)


def hit_rate(counts: dict[str, int]) -> str:
    lookups = counts["hits"] + counts["misses"]
    return f"{lookups} ({counts['hits'] / lookups:.0%})" if lookups else "0"


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--tilec", type=Path, default=suites.TILEC)
    parser.add_argument("--real", action="store_true", help="the real set in place of the compile set")
    parser.add_argument("--turns", type=int, default=7)
    options = parser.parse_args()
    entries = libraries.real_set() if options.real else suites.compile_set()
    cached, uncached = [], []
    for _ in range(options.turns):
        cached.append(suites.track(options.tilec, entries, "--runs", "3")["kernels"])
        uncached.append(suites.track(options.tilec, entries, "--runs", "3", "--no-layout-cache")["kernels"])
    rows = [(list(on), list(off)) for on, off in zip(zip(*cached), zip(*uncached)) if "error" not in on[0]]
    kinds = list(rows[0][0][0]["layout_cache"]["kinds"])
    print(f"Lookups (hit rate) by kind, then ms with / without the cache. Layout passes: {', '.join(LAYOUT_PHASES)}.\n")
    print(f"| Kernel | {' | '.join(kinds)} | Layout passes | To PTX |\n|---|{'--:|' * (len(kinds) + 2)}")
    gains = []
    for on, off in rows:
        cells = [hit_rate(on[0]["layout_cache"]["kinds"][kind]) for kind in kinds]
        cells += [f"{with_it:.2f} / {without:.2f}" for with_it, without in zip(times(on), times(off))]
        gains.append([without / with_it for with_it, without in zip(times(on), times(off))])
        print(f"| {on[0]['name']} | {' | '.join(cells)} |")
    passes, total = map(statistics.geometric_mean, zip(*gains))
    print(f"\nWithout the cache the layout passes take {passes:.2f} times as long, and the whole compile {total:.2f}.")


if __name__ == "__main__":
    main()
