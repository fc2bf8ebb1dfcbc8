#!/usr/bin/env python3
"""Time tilec's compiler beside Triton 3.6's and the newest Triton's, in one run. Needs no GPU.

The compilers take turns on each kernel, each in a warm process with its caches bypassed; figures are medians. Each
goes on to a cubin as it does for its users: Triton by its own ptxas, and tilec by the driver's assembler, or by ptxas
where there is no such GPU. One ptxas then assembles everyone's PTX again, to compare that. Missing versions of Triton
are installed into .deps/. For the real set, Triton's side also needs PyTorch.
"""

import argparse
import importlib.metadata
import json
import os
import re
import shutil
import statistics
import subprocess
import sys
import tempfile
import time
from pathlib import Path
from typing import Any

import libraries
import suites
from suites import Entry

CAPABILITIES = {"sm_80": 80, "sm_90a": 90, "sm_100a": 100, "sm_103a": 103}
COLUMN = 52
Figures = dict[str, Any]


class Triton:
    def __init__(self, version: str, needs_libraries: bool, scratch: str) -> None:
        folders = [libraries.locate(package) for package in libraries.REQUIREMENTS if needs_libraries]
        if version not in (each.version for each in importlib.metadata.distributions(name="triton")):
            requirement = "triton" if version == "newest" else f"triton=={version}"
            folders.insert(0, libraries.install(f"triton-{version}", requirement))
        environment = os.environ | {"PYTHONPATH": os.pathsep.join(map(str, folders)), "TRITON_CACHE_DIR": scratch}
        script = Path(__file__).with_name("triton_compiler.py")
        self.command = [sys.executable, "-W", "ignore", str(script), *["--libraries"] * needs_libraries]
        self.environment, self.name = environment, f"Triton {version}"
        self.start()

    def start(self) -> None:
        pipe = subprocess.PIPE
        self.process = subprocess.Popen(self.command, env=self.environment, stdin=pipe, stdout=pipe, text=True)
        answer = self.compile(suites.compile_set()[0], "sm_90a", restarts=False)  # start-up stays out of the figures
        if "error" in answer:
            raise SystemExit(f"{self.name} does not work here: {answer['error']}")
        self.name = f"Triton {answer['version']}"

    def compile(self, entry: Entry, arch: str, restarts: bool = True) -> Figures:
        assert self.process.stdin and self.process.stdout
        print(json.dumps({**entry, "capability": CAPABILITIES[arch]}), file=self.process.stdin, flush=True)
        line = self.process.stdout.readline()
        if not line and restarts:
            self.start()
        answer: Figures = json.loads(line) if line else {"error": "its process ended"}
        return answer


def compile_with_tilec(tilec: Path, entry: Entry, arch: str) -> Figures:
    record = suites.track(tilec, [entry], "--runs", "3", "--arch", arch)
    assembled = suites.track(tilec, [entry], "--runs", "3", "--arch", arch, "--assemble")
    ptx = subprocess.run(suites.compile_command(tilec, entry, arch), capture_output=True, text=True).stdout
    return {
        **assembled["kernels"][0],
        **record["kernels"][0],
        "ptx": ptx,
        "peak_memory_bytes": record["peak_memory_bytes"],
    }


def assemble(ptxas: str, ptx: str, arch: str, scratch: str) -> Figures:
    source = Path(scratch, "kernel.ptx")
    source.write_text(ptx)
    start = time.perf_counter()
    done = subprocess.run([ptxas, "-v", f"-arch={arch}", source, "-o", os.devnull], capture_output=True, text=True)
    milliseconds = 1000 * (time.perf_counter() - start)
    if done.returncode:
        return {"error": done.stderr}
    return {
        "ptxas_ms": milliseconds,
        "registers": int(re.findall(r"Used (\d+) registers", done.stderr)[0]),
        "spill_bytes": sum(map(int, re.findall(r"(\d+) bytes spill stores", done.stderr))),
        "serialised": "C75" in done.stderr,
    }


def summarise(runs: list[Figures]) -> Figures:
    for run in runs:
        if "error" in run:
            return {"error": run["error"]}
    figures = {key: runs[-1][key] for key in ("registers", "spill_bytes", "serialised", "peak_memory_bytes")}
    figures |= {key: statistics.median(run[key] for run in runs) for key in ("to_ptx_ms", "to_cubin_ms", "ptxas_ms")}
    return {**figures, "by_one_ptxas_ms": figures["to_ptx_ms"] + figures["ptxas_ms"]}


def measure(entry: Entry, arch: str, tritons: list[Triton], options: argparse.Namespace, scratch: str) -> Figures:
    runs: dict[str, list[Figures]] = {}
    for _ in range(options.runs):
        turn = {"tilec": compile_with_tilec(options.tilec, entry, arch)}
        turn |= {triton.name: triton.compile(entry, arch) for triton in tritons}
        for name, run in turn.items():
            run |= {} if "error" in run else assemble(options.ptxas, run["ptx"], arch, scratch)
            runs.setdefault(name, []).append(run)
    return {name: summarise(each) for name, each in runs.items()}


def cell(figures: Figures, ours: Figures) -> str:
    if "error" in figures:
        return f"{'fails':>{COLUMN}}"
    has_ratios = figures is not ours and "error" not in ours
    times = "".join(
        f"{figures[key]:10.1f}{f'{figures[key] / ours[key]:.1f}x' if has_ratios else '':>7}"
        for key in ("to_ptx_ms", "to_cubin_ms")
    )
    resources = f"{figures['registers']}/{figures['spill_bytes']}{'!' * figures['serialised']}"
    return f"{times}{figures['ptxas_ms']:7.0f}{resources:>11}"


def print_summary(results: list[Figures], peer: str) -> None:
    pairs = [(each["tilec"], each[peer]) for each in results if "error" not in each["tilec"] | each[peer]]
    if not pairs:
        return
    to_ptx, to_cubin, by_one_ptxas, ptxas = (
        [theirs[key] / ours[key] for ours, theirs in pairs]
        for key in ("to_ptx_ms", "to_cubin_ms", "by_one_ptxas_ms", "ptxas_ms")
    )
    mean = statistics.geometric_mean
    memory = [max(pair[side]["peak_memory_bytes"] for pair in pairs) / 1e6 for side in (0, 1)]
    print(
        f"against {peer}, geometric means over {len(pairs)} of {len(results)} kernels:\n"
        f"  to PTX {mean(to_ptx):.1f} times as fast (least {min(to_ptx):.1f})\n"
        f"  to a cubin {mean(to_cubin):.2f} (least {min(to_cubin):.2f}), or {mean(by_one_ptxas):.2f} by one ptxas\n"
        f"  ptxas takes {1 / mean(ptxas):.2f} times as long on tilec's PTX (most {1 / min(ptxas):.2f})\n"
        f"  tilec spills more in {sum(ours['spill_bytes'] > theirs['spill_bytes'] for ours, theirs in pairs)} kernels,"
        f" and less in {sum(ours['spill_bytes'] < theirs['spill_bytes'] for ours, theirs in pairs)}\n"
        f"  peak memory {memory[0]:.0f} MB against {memory[1]:.0f} MB"
    )


def parse_options() -> argparse.Namespace:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("names", nargs="*", default=[""], help="only kernels whose name holds one of these")
    parser.add_argument("--tilec", type=Path, default=suites.TILEC)
    parser.add_argument("--real", action="store_true", help="the real set in place of the compile set")
    parser.add_argument("--every", type=int, default=1, help="take only every Nth kernel")
    parser.add_argument("--runs", type=int, help="default: 3, and 1 for the real set")
    parser.add_argument("--arch", choices=CAPABILITIES, action="append", help="default: sm_90a; may be repeated")
    parser.add_argument("--triton", action="append", help="a version, or `newest`; default: 3.6.0 and newest")
    parser.add_argument("--ptxas", default=shutil.which("ptxas") or suites.ROOT / ".deps/cuda/nvidia/cu13/bin/ptxas")
    parser.add_argument("--json", type=Path, help="write every figure here")
    options = parser.parse_args()
    options.triton = options.triton or ["3.6.0", "newest"]
    options.runs = options.runs or (1 if options.real else 3)
    return options


def main() -> int:
    options = parse_options()
    entries = libraries.real_set() if options.real else suites.compile_set()
    entries = [entry for entry in entries if any(name in entry["name"] for name in options.names)][:: options.every]
    record: dict[str, dict[str, Figures]] = {}
    with tempfile.TemporaryDirectory() as scratch:
        tritons = [Triton(version, options.real, scratch) for version in options.triton]
        names = ["tilec", *dict.fromkeys(triton.name for triton in tritons)]
        for arch in options.arch or ["sm_90a"]:
            print(f"\n{arch:32}" + "".join(f"{name:>{COLUMN}}" for name in names))
            print(
                f"{'ms; ! marks serialised wgmma':32}"
                + "    to PTX  ratio  to cubin  ratio  ptxas regs/spill" * len(names)
            )
            results = record[arch] = {}
            for entry in entries:
                result = results[entry["name"]] = measure(entry, arch, tritons, options, scratch)
                cells = "".join(cell(result[name], result["tilec"]) for name in names)
                print(f"{entry['name'][-32:]:32}{cells}", flush=True)
                for name, figures in result.items():
                    if "error" in figures:
                        print(f"  {name}: {' '.join(figures['error'].split())[:200]}")
            for peer in names[1:]:
                print_summary(list(results.values()), peer)
    if options.json:
        options.json.write_text(json.dumps({"version": 1, "architectures": record}, indent=1))
    return int(not entries or any("error" in each["tilec"] for results in record.values() for each in results.values()))


if __name__ == "__main__":
    sys.exit(main())
