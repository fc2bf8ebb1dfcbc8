"""Holds the simulator's sectors and bank conflicts against Nsight Compute's, on the same launches.

Bank conflicts and split copies together are what ncu's source view calls excessive wavefronts. Its hardware counter of
conflicts is not used, since that also counts the turns that accesses lose to other traffic.
"""

import argparse
import csv
import json
import subprocess
import sys
import tempfile
from concurrent.futures import ThreadPoolExecutor
from typing import NamedTuple

from suites import ROOT, TILEC

PATTERNS = "bench/access_patterns.tile --grid=8 -k"
STRIDED = f"{PATTERNS} strided x=randn({{0}},131072) out=zeros({{0}},131072) load_step={{1}} store_step={{2}}"
GATHERED = f"{PATTERNS} gathered x=randn({{0}},8192) out=zeros({{0}},8192) table={{1}} step={{2}}"
RANDOM = "randint(i32,0,1024,1024)"
LAUNCHES = {
    "strided fp32": STRIDED.format("fp32", 3, 17),
    "gather in one bank": GATHERED.format("fp32", "arange(i32,1024)", 8),
    "random gather, fp16": GATHERED.format("fp16", RANDOM, 1),
    "random gather, fp64": GATHERED.format("fp64", RANDOM, 1),
    "random atomics": f"{PATTERNS} looked_up x=randn(fp32,1024) out=zeros(fp32,1024) table=randint(i32,0,1024,4096)",
    "matmul by TMA": "examples/matmul.tile M=256 N=256 K=256",
    "matmul by cp.async": "examples/matmul.tile M=208 N=272 K=256 --no-tensor-maps",
    "the same, aligned": "examples/matmul.tile M=208 N=256 K=256 --no-tensor-maps",
    "the same, odd depth": "examples/matmul.tile M=128 N=256 K=272 --no-tensor-maps",
    "attention": "examples/attention.tile heads=1 length=256",
    "transpose": "examples/transpose.tile rows=130 cols=190",
    "layer norm": "examples/layer_norm.tile rows=8 cols=1001",
    "embedding": "examples/embedding.tile vocabulary=100 tokens=37",
    "layout_heavy": "examples/layout_heavy.tile tiles=1",
}

LSU = "l1tex__t_sectors_pipe_lsu_mem_global_op_{}.sum"
LOADS = [LSU.format("ld"), "l1tex__m_xbar2l1tex_read_sectors_mem_global_op_tma_ld.sum"]
STORES = [*map(LSU.format, ("st", "atom", "red")), "l1tex__m_l1tex2xbar_write_sectors_mem_global_op_tma_st.sum"]
WAVEFRONTS, FEWEST_WAVEFRONTS = "memory_l1_wavefronts_shared", "memory_l1_wavefronts_shared_ideal"
TOLERANCE = 0.05


class Counts(NamedTuple):
    load_sectors: float
    store_sectors: float
    bank_conflicts: float


def output_of(*command: object) -> str:
    done = subprocess.run(list(map(str, command)), cwd=ROOT, capture_output=True, text=True)
    if done.returncode:
        raise RuntimeError(f"{command[0]} ended with status {done.returncode}:\n{done.stdout}{done.stderr}")
    return done.stdout


def simulated(launch: str, arch: str) -> Counts:
    with tempfile.NamedTemporaryFile(suffix=".json") as metrics:
        output_of(TILEC, "run", *launch.split(), "--device=sim", "--arch", arch, "--metrics", metrics.name)
        with open(metrics.name) as written:
            counts = json.load(written)["simulator"]
    conflicts = counts["bank_conflicts"] + counts["split_copies"]
    return Counts(counts["global_load_transactions"], counts["global_store_transactions"], conflicts)


def profiled(launch: str, arch: str, is_verbose: bool) -> Counts:
    names = [*LOADS, *STORES, WAVEFRONTS, FEWEST_WAVEFRONTS]
    ncu = ["ncu", "--csv", "--print-units=base", "--clock-control=none", "--metrics", ",".join(names)]
    lines = output_of(*ncu, TILEC, "run", *launch.split(), "--device=cuda", "--arch", arch).splitlines()
    rows = csv.DictReader(line for line in lines if line.startswith('"'))
    values = {row["Metric Name"]: float(row["Metric Value"].split()[0].replace(",", "")) for row in rows}
    if is_verbose:
        print(launch, *(values[name] for name in names), flush=True)
    conflicts = values[WAVEFRONTS] - values[FEWEST_WAVEFRONTS]
    return Counts(sum(values[name] for name in LOADS), sum(values[name] for name in STORES), conflicts)


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--arch", default="sm_90a")
    parser.add_argument("--verbose", action="store_true", help="also print each of ncu's metrics")
    parser.add_argument("--rehearse", action="store_true", help="take the simulator's counts for both sides")
    options = parser.parse_args()

    def both(launch: str) -> tuple[Counts, Counts]:
        ours = simulated(launch, options.arch)
        return ours, ours if options.rehearse else profiled(launch, options.arch, options.verbose)

    print(f"{'simulator / ncu':22}", *(f"{name:>18}" for name in Counts._fields), flush=True)
    misses = 0
    with ThreadPoolExecutor(1 if options.rehearse else 4) as pool:
        for name, (ours, theirs) in zip(LAUNCHES, pool.map(both, LAUNCHES.values()), strict=True):
            pairs = list(zip(ours, theirs, strict=True))
            agrees = all(abs(a - b) <= TOLERANCE * b for a, b in pairs)
            misses += not agrees
            print(f"{name:22}", *(f"{a:9.0f} /{b:7.0f}" for a, b in pairs), "" if agrees else " differs", flush=True)
    return 1 if misses else 0


if __name__ == "__main__":
    sys.exit(main())
