#!/usr/bin/env python3
"""Fail if any kernel takes tilec more CPU time than Triton from source to a cubin, for an H100. Needs no GPU.

Whatever Triton is asked to compile, tilec then compiles in the same process, from the same function and signature. Each
uses its own assembler, whose time counts, and writes to an empty disk cache. Needs torch, triton and tilec's Python
package.
"""

import argparse
import json
import logging
import os
import statistics
import sys
import tempfile
import warnings
from collections.abc import Callable
from pathlib import Path
from typing import Any

import libraries
import serving
import serving_libraries
import suites
import triton
from build_folder import BUILD_OPTION
from inductor import cpu_seconds
from isolation import Failure, processors, run_isolated
from serving_workloads import WORKLOADS
from stand_in_gpu import SHARED_BYTES, stand_in_for_gpu
from suites import Entry
from tilec._signatures import Declaration
from tilec.compiler.compiler import precompile
from tilec.runtime.jit import Launcher
from triton.backends.compiler import GPUTarget
from triton_compiler import source_of

Record = dict[str, Any]


def timed(work: Callable[[], Any]) -> tuple[Any, float]:
    start = cpu_seconds()
    return work(), 1000 * (cpu_seconds() - start)


def compile_with_tilec(src: Any, target: Any, options: Any) -> Any:
    return precompile(Launcher(src.fn), Declaration(src, as_launched=True).values(), target, options)


class Race:
    """Lives in a child process, and takes the place of `triton.compile`."""

    def __init__(self) -> None:
        stand_in_for_gpu()
        triton.knobs.compilation.always_compile = True
        self.records: list[Record] = []
        self.compile_with_triton = triton.compile
        triton.compile = triton.compiler.compile = self.compile
        self.server: serving.Server | None = None
        self.run(suites.compile_set()[0])  # start-up stays out of the figures

    def compile(self, src: Any, target: Any, options: Any) -> Any:
        theirs, triton_ms = timed(lambda: self.compile_with_triton(src, target=target, options=options))
        if theirs.metadata.shared > SHARED_BYTES:
            return theirs  # it could never be launched, and tilec refuses it
        ours, tilec_ms = timed(lambda: compile_with_tilec(src, target, options))
        described = ours._described
        assert ours.kernel, "tilec found no assembler"
        if not described["is_from_disk"]:  # else an earlier kernel had the same code
            record = {"kernel": src.name, "triton_ms": triton_ms, "tilec_ms": tilec_ms}
            self.records.append(record | {"tilec_to_ptx_ms": described["to_ptx_ms"]})
        return theirs

    def run(self, work: Entry) -> list[Record]:
        self.records = []
        if "workload" in work:
            self.server = self.server or serving.Server(
                argparse.Namespace(rehearse=False, compile_only=True, save=None)
            )
            self.server.compile((work["workload"], "triton"))
        else:
            options = {key: work[key] for key in ("num_warps", "num_stages")} | {"sanitize_overflow": False}
            self.compile(source_of(work), GPUTarget("cuda", 90, 32), options)
        return [{"name": work["name"], **record} for record in self.records]


def work_of(name: str, options: argparse.Namespace) -> list[Entry]:
    if name == "real":
        for package in libraries.REQUIREMENTS:
            libraries.locate(package)
        return libraries.real_set()
    if name == "serving":
        serving_libraries.make_importable(options.libraries)
        return [{"name": workload, "workload": workload} for workload in WORKLOADS]
    return suites.read(Path(name))


def lead(record: Record) -> float:
    return float(record["triton_ms"] / record["tilec_ms"])


def print_summary(name: str, records: list[Record], count: int) -> None:
    mean, slower = statistics.geometric_mean(map(lead, records)), sum(lead(record) < 1 for record in records)
    print(f"{name}: {len(records)} kernels; tilec's lead is {mean:.2f} by geometric mean, and it is slower on {slower}")
    for record in sorted(records, key=lead)[:count]:
        times = f"{record['tilec_ms']:7.0f} ms against {record['triton_ms']:7.0f}"
        print(f"  {lead(record):5.2f} {times}  {record['name'][-50:]} {record['kernel'][:40]}", flush=True)


def parse_options() -> argparse.Namespace:
    parser = argparse.ArgumentParser(description=__doc__, parents=[BUILD_OPTION])
    parser.add_argument("sets", nargs="+", help="`real`, `serving`, or a suite, such as `inductor.py --keep` writes")
    parser.add_argument("--only", action="append", help="only entries or workloads whose name holds this")
    parser.add_argument("--libraries", type=Path, help="take the serving libraries from this folder")
    parser.add_argument("--processes", type=int, default=processors())
    parser.add_argument("--seconds", type=float, default=600, help="past this, a compile has hung")
    parser.add_argument("--closest", type=int, default=5, help="how many kernels of each set to list")
    parser.add_argument("--json", type=Path, help="write every figure here, as it comes")
    return parser.parse_args()


def main() -> int:
    options = parse_options()
    warnings.simplefilter("ignore")
    logging.disable(logging.WARNING)
    figures: dict[str, list[Record]] = {}
    has_failed = False
    for name in options.sets:
        works = [work for work in work_of(name, options) if any(part in work["name"] for part in options.only or [""])]
        records = figures[name] = []
        with tempfile.TemporaryDirectory() as caches:
            os.environ.update(TILEC_CACHE_DIR=f"{caches}/tilec", TRITON_CACHE_DIR=f"{caches}/triton")
            for work, outcome in run_isolated(works, lambda: Race().run, options.seconds, options.processes):
                if isinstance(outcome, Failure):
                    print(f"{work['name']} FAILED: {' '.join(outcome.cause.split())[:200]}", flush=True)
                    has_failed = True
                    continue
                records += outcome
                if options.json:
                    options.json.write_text(json.dumps({"version": 1, "sets": figures}))
        if records:
            print_summary(name, records, options.closest)
    leads = [lead(record) for records in figures.values() for record in records]
    return int(has_failed or not leads or min(leads) < 1)


if __name__ == "__main__":
    sys.exit(main())
