#!/usr/bin/env python3
"""Time `tilec tune` on 500 candidates, in one process and on Ray, from cold caches and on the same cores and cards.

The candidates are 25 configurations of a matmul with 20 scales for its result, which is a constant, so that each is
code of its own. Ray is started beforehand, on loopback. What it takes to connect and to start the workers is measured
apart, on a suite of two candidates.
"""

import argparse
import json
import os
import shutil
import subprocess
import sys
import tempfile
import time
from pathlib import Path

MOST_RATIO = 1.3
PROGRAM = """
import itertools, sys
import numpy, tilec, tilec.language as tl

scales, count = map(int, sys.argv[1:])
shapes = itertools.product((32, 64, 128), (32, 64, 128), (2, 3, 4))
configs = [tilec.Config(dict(BM=m, BN=n), num_stages=stages) for m, n, stages in shapes][:count]

@tilec.autotune(configs, key=["SCALE"])
@tilec.jit
def matmul(a, b, c, n, SCALE: tl.constexpr, BM: tl.constexpr, BN: tl.constexpr):
    rows, columns = tl.program_id(0) * BM + tl.arange(0, BM), tl.program_id(1) * BN + tl.arange(0, BN)
    total = tl.zeros((BM, BN), tl.float32)
    for start in range(0, n, 64):
        k = start + tl.arange(0, 64)
        total = tl.dot(tl.load(a + rows[:, None] * n + k), tl.load(b + k[:, None] * n + columns), total)
    tl.store(c + rows[:, None] * n + columns, total * SCALE)

a, b, c = numpy.zeros((3, 128, 128), numpy.float16)
for scale in range(2, scales + 2):
    matmul[lambda meta: (0,)](a, b, c, 128, scale)
"""


def record(folder: Path, size: int, scales: int, configurations: int) -> Path:
    """On the simulator, with no programs to run. The sizes and grids that are to be timed are put in afterwards."""
    program, path = folder / "matmul.py", folder / f"{scales}x{configurations}.json"
    program.write_text(PROGRAM)
    hidden = {"CUDA_VISIBLE_DEVICES": "", "TILEC_SIMULATE": "1", "TILEC_CACHE_DIR": str(folder / "recorded")}
    words = [sys.executable, str(program), *map(str, (scales, configurations))]
    subprocess.run(words, env=os.environ | hidden | {"TILEC_RECORD": str(path)}, check=True)
    suite = json.loads(path.read_text())
    for entry in suite["kernels"]:
        entry["args"] |= dict.fromkeys("abc", "randn(fp16,n,n)") | {"n": size}
        entry["grid"] = "n//BM,n//BN"
    path.write_text(json.dumps(suite))
    return path


def time_tuning(suite: Path, *options: str) -> float:
    with tempfile.TemporaryDirectory() as folder:
        words = ["tilec", "tune", str(shutil.copy(suite, folder)), *options]
        cold = {"TILEC_CACHE_DIR": folder, "CUDA_CACHE_DISABLE": "1", "TILEC_PYTHON": sys.executable}
        start = time.perf_counter()
        subprocess.run(words, env=os.environ | cold, stdout=subprocess.DEVNULL, check=True)
        return time.perf_counter() - start


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("--size", type=int, default=2048, help="of the matrices; a multiple of 128")
    parser.add_argument("--scales", type=int, default=20, help="entries, of 25 candidates each")
    options, for_tilec = parser.parse_known_args()
    from tilec import _core
    from tilec._suites.cluster import on_loopback_only

    with tempfile.TemporaryDirectory(ignore_cleanup_errors=True) as name:
        whole, least = record(Path(name), options.size, options.scales, 25), record(Path(name), options.size, 1, 2)
        alone = [time_tuning(suite, *for_tilec) for suite in (least, whole)]
        print(f"one process: {alone[1]:.2f} s, of which {alone[0]:.2f} s to start", flush=True)
        os.environ.update(RAY_TMPDIR=name, HOME=name, CUDA_CACHE_DISABLE="1")
        with on_loopback_only():
            from ray.cluster_utils import Cluster

            cluster, cores = Cluster(), len(os.sched_getaffinity(0))
            cluster.add_node(node_ip_address="127.0.0.1", num_cpus=cores, num_gpus=_core.gpu_count())
        try:
            on_ray = [time_tuning(suite, *for_tilec, "--ray-address", cluster.address) for suite in (least, whole)]
        finally:
            cluster.shutdown()
    ratio = (on_ray[1] - on_ray[0]) / (alone[1] - alone[0])
    print(f"Ray: {on_ray[1]:.2f} s, of which {on_ray[0]:.2f} s to start; {ratio:.2f} times, on {cores} cores")
    sys.exit(ratio > MOST_RATIO)


if __name__ == "__main__":
    main()
