#!/usr/bin/env python3
"""Measure how compiling scales with threads that share one context and its layout cache.

tilec checks as it goes that every thread's PTX is byte for byte that of a compile on its own.
"""

import argparse
import statistics
from pathlib import Path

import suites
from isolation import processors


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("threads", type=int, nargs="*", default=[1, 2, 4, 8, 12, 16])
    parser.add_argument("--tilec", type=Path, default=suites.TILEC)
    parser.add_argument("--turns", type=int, default=3)
    options = parser.parse_args()
    rates: dict[int, list[float]] = {threads: [] for threads in sorted({1, *options.threads})}
    for _ in range(options.turns):
        for threads, samples in rates.items():
            arguments = ["--arch", "sm_90a", "--device", "sim", "--runs", "3", "--threads", str(threads)]
            record = suites.track(options.tilec, suites.compile_set(), *arguments)
            samples.append(record["throughput"]["kernels_per_second"])
    print(f"The compile set on {processors()} processors of {record['machine']['cpu']}.\n")
    print("| Threads | Kernels a second | Against one thread |\n|--:|--:|--:|")
    for threads, samples in rates.items():
        rate = statistics.median(samples)
        print(f"| {threads} | {rate:.0f} | {rate / statistics.median(rates[1]):.1f} |")


if __name__ == "__main__":
    main()
