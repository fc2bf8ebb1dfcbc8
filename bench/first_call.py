"""What embedding costs on a GPU: the first call, a launch and a warm-up, beside Triton and the bare driver.

Each figure comes from fresh processes, with the CUDA context already made and the driver's own cache off. It also
replays a graph after eviction, and runs grid_sync on two streams. Build the target first_call, then:

    python bench/first_call.py [--build DIR]
"""

import argparse
import os
import statistics
import subprocess
import sys
import tempfile
from collections.abc import Callable
from pathlib import Path

ROOT = Path(__file__).resolve().parent.parent
SECONDS_EACH = 40

Figures = dict[str, float]

# The configuration is that of first_call.c.
TRITON_SIDE = """
import sys, time, torch
from tile_files import load_example
side = int(sys.argv[1])
a, b, c = (torch.ones(side, side, dtype=torch.float16, device="cuda") for _ in range(3))
matmul = load_example("matmul").matmul
torch.cuda.synchronize()
start = time.perf_counter()
matmul[((side // 128) ** 2,)](a, b, c, side, side, side, side, 1, side, 1, 128, 128, 64, num_warps=8, num_stages=3)
torch.cuda.synchronize()
print("ms", 1000 * (time.perf_counter() - start))
assert (c.cpu() == side).all()
"""


class Bench:
    def __init__(self, options: argparse.Namespace, scratch: Path) -> None:
        self.options = options
        self.scratch = scratch

    def run(self, words: list[str], cache: str) -> str:
        folder = str(self.scratch / cache)
        environment = dict(os.environ, CUDA_CACHE_DISABLE="1", TILEC_CACHE_DIR=folder, TRITON_CACHE_DIR=folder)
        environment["PYTHONPATH"] = os.pathsep.join([str(ROOT / "bench"), *sys.path])
        if self.options.no_tensor_maps:
            environment["NO_TENSOR_MAPS"] = "1"
        return subprocess.run(
            words, cwd=ROOT, env=environment, stdout=subprocess.PIPE, text=True, check=True, timeout=SECONDS_EACH
        ).stdout

    def figures(self, words: list[str], cache: str) -> Figures:
        return {name: float(value) for name, value in map(str.split, self.run(words, cache).splitlines())}

    def tilec(self, mode: str, operand: object, cache: str = "common") -> Figures:
        program = self.options.build.resolve() / "first_call"
        return self.figures([str(program), mode, str(self.options.side), str(operand)], cache)

    def first_calls(self) -> None:
        recording = self.scratch / "launch"
        cold, bare, warm = [], [], []
        for cache in (f"round{number}" for number in range(self.options.rounds)):
            cold.append(self.tilec("first", recording, cache))
            bare.append(self.tilec("driver", recording))
            warm.append(self.tilec("first", recording, cache))
        assert not any(run["hit"] for run in cold) and all(run["hit"] for run in warm)
        ours = report("first call, empty cache", cold)
        floor = report("the driver alone on the same PTX", bare)
        report("first call, warm disk cache", warm)
        print(f"tilec takes {ours / floor:.2f} times the driver's time")
        if not self.options.no_triton:
            words = [sys.executable, "-c", TRITON_SIDE, str(self.options.side)]
            theirs = report("Triton, empty cache", [self.figures(words, "triton")])
            report("Triton, warm disk cache", [self.figures(words, "triton")])
            print(f"with an empty cache tilec is {theirs / ours:.1f} times as fast as Triton")

    def launches(self) -> None:
        times = self.tilec("launch", 100 * self.options.rounds)
        raw = times["raw_us"]
        print(f"host time of a launch: cuLaunchKernel {raw:.2f} us,", end=" ")
        print(f"tilec_launch {times['launch_us'] - raw:+.2f} us, pinned {times['pinned_us'] - raw:+.2f} us")

    def warm_ups(self) -> None:
        threads = min(16, len(os.sched_getaffinity(0)))
        one = report("32 variants on 1 thread", [self.tilec("warmup", 1)])
        many = report(f"32 variants on {threads} threads", [self.tilec("warmup", threads) for _ in range(3)])
        print(f"the warm-up is {one / many:.1f} times as fast")

    def graphs(self) -> None:
        self.tilec("graph", "-", "graph")
        print("a graph replayed after eviction is right")
        example = self.options.build.resolve() / "examples/graph"
        if example.exists():
            print("the Runtime API example:", self.run([str(example), "examples/add.tile"], "graph"), end="")

    def grid_syncs(self) -> None:
        programs = self.tilec("grid_sync", 500)["programs"]
        print(f"grid_sync is right on two streams, in 500 launches of {programs:.0f} programs on each")


def report(label: str, runs: list[Figures]) -> float:
    medians = {name: statistics.median(run[name] for run in runs) for name in runs[0] if name.endswith("ms")}
    total = medians.pop("ms")
    parts = "".join(f", {name.removesuffix('_ms')} {value:.2f}" for name, value in medians.items())
    samples = " ".join(f"{run['ms']:.1f}" for run in runs)
    print(f"{label}: {total:.2f} ms{parts} (samples: {samples})")
    return total


def attempt(part: Callable[[], None]) -> bool:
    try:
        part()
    except subprocess.SubprocessError as error:
        print(f"{part.__name__} failed: {error}")
        return False
    finally:
        sys.stdout.flush()
    return True


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("--build", type=Path, default=ROOT / "build", help="the build folder")
    parser.add_argument("--side", type=int, default=1024, choices=[128, 256, 512, 1024, 2048], help="of the matrices")
    parser.add_argument("--rounds", type=int, default=5, help="processes behind each median")
    parser.add_argument("--no-triton", action="store_true", help="leave Triton out; it needs PyTorch")
    parser.add_argument("--no-tensor-maps", action="store_true", help="compile the matmul without tensor maps")
    with tempfile.TemporaryDirectory() as scratch:
        bench = Bench(parser.parse_args(), Path(scratch))
        parts = [bench.first_calls, bench.launches, bench.warm_ups, bench.graphs, bench.grid_syncs]
        failures = sum(not attempt(part) for part in parts)
    return 1 if failures else 0


if __name__ == "__main__":
    sys.exit(main())
