"""Tunes sixteen matmul candidates from cold with tilec and with Triton, and measures how good tilec's pick is."""

import argparse
import json
import os
import statistics
import subprocess
import tempfile
import time
from functools import partial
from pathlib import Path
from typing import Any

import torch
import triton
from build_folder import BUILD_OPTION
from isolation import Failure, run_isolated
from rounds import alternate, gpu_microseconds, host_microseconds
from tile_files import EXAMPLES, load_example
from tilec.library import Device

# BM, BN, BK, warps and stages: the usual list for fp16 products.
CANDIDATES = [
    *[(128, 256, 64, 8, 3), (128, 256, 64, 8, 4), (256, 128, 64, 8, 3), (256, 128, 64, 8, 4)],
    *[(128, 128, 64, 4, 4), (128, 128, 64, 8, 4), (128, 128, 32, 4, 4), (128, 128, 128, 8, 3)],
    *[(64, 256, 32, 4, 4), (64, 256, 64, 4, 4), (256, 64, 64, 4, 4), (128, 64, 32, 4, 4)],
    *[(64, 128, 32, 4, 4), (128, 64, 64, 4, 4), (64, 128, 64, 4, 4), (64, 64, 64, 4, 4)],
]
SPELLINGS = ["BM={},BN={},BK={},num_warps={},num_stages={}".format(*candidate) for candidate in CANDIDATES]


def operands(size: int, device: str) -> list[Any]:
    matrices = [torch.randn(size, size, device=device).half() for _ in range(3)]
    return [*matrices, size, size, size, size, 1, size, 1]


def tune_with_tilec(build: Path, size: int, folder: str, more: list[str]) -> tuple[float, int]:
    command = [str(build / "tilec"), "tune", str(EXAMPLES / "matmul.tile"), *[f"{name}={size}" for name in "MNK"]]
    command += [f"--config={spelling}" for spelling in SPELLINGS]
    subprocess.run([*command, "--metrics", f"{folder}/tuning.json", *more], check=True)
    [entry] = json.loads(Path(folder, "tuning.json").read_text())["entries"]
    return entry["seconds"], [trial["outcome"] for trial in entry["tuning"]].index("best")


def tune_with_triton(size: int) -> float:
    """With its default settings. As for tilec, the CUDA context and the buffers exist before the clock starts."""
    configs = [triton.Config(dict(BM=m, BN=n, BK=k), warps, stages) for m, n, k, warps, stages in CANDIDATES]
    kernel = triton.autotune(configs, key=["M"])(load_example("matmul").matmul)
    arguments = operands(size, "cuda")
    torch.cuda.synchronize()
    start = time.perf_counter()
    kernel[lambda meta: (triton.cdiv(size, meta["BM"]) * triton.cdiv(size, meta["BN"]),)](*arguments)
    torch.cuda.synchronize()
    return time.perf_counter() - start


def time_every_candidate(size: int, rehearses: bool) -> list[float]:
    kernel = Device("sim" if rehearses else "cuda").load(EXAMPLES / "matmul.tile", "matmul")
    arguments = operands(size, "cpu" if rehearses else "cuda")
    launches = {
        spelling: partial(
            kernel.compile([*arguments, m, n, k], warps, stages).launch, [triton.cdiv(size, m) * triton.cdiv(size, n)]
        )
        for spelling, (m, n, k, warps, stages) in zip(SPELLINGS, CANDIDATES)
    }
    times = alternate(launches, *((host_microseconds, 1) if rehearses else (gpu_microseconds, 7)), 20)
    return [statistics.median(times[spelling]) for spelling in SPELLINGS]


def in_new_process(work: Any) -> Any:
    [(_, result)] = run_isolated([0], lambda: lambda _: work(), seconds=60)
    if isinstance(result, Failure):
        raise SystemExit(result.cause)
    return result


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, parents=[BUILD_OPTION])
    parser.add_argument("--size", type=int, default=4096)
    parser.add_argument("--rehearse", action="store_true", help="with a stand-in for the driver, and without Triton")
    options = parser.parse_args()
    build, size = options.build.resolve(), 64 if options.rehearse else options.size
    with tempfile.TemporaryDirectory() as folder:
        os.environ.update(TILEC_CACHE_DIR=folder, TRITON_CACHE_DIR=f"{folder}/triton", CUDA_CACHE_DISABLE="1")
        ours, pick = tune_with_tilec(build, size, folder, ["--repeat-ms=0"] if options.rehearse else [])
        times = in_new_process(lambda: time_every_candidate(size, options.rehearse))
        for spelling, microseconds in zip(SPELLINGS, times):
            print(f"{microseconds:10.1f} us by do_bench  {spelling}")
        print(f"result: tilec's pick takes {times[pick] / min(times):.3f} times as long as the best", flush=True)
        if not options.rehearse:
            theirs = in_new_process(lambda: tune_with_triton(size))
            print(f"result: tuning takes {ours:.2f} s, and {theirs:.2f} s with Triton: {theirs / ours:.1f} times")


if __name__ == "__main__":
    main()
