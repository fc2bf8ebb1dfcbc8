"""Times a few kernels under each of tilec's timers, and under triton.testing.do_bench in alternating rounds."""

import argparse
import statistics
from collections.abc import Callable
from functools import partial

import numpy as np
from build_folder import BUILD_OPTION
from rounds import gpu_microseconds, host_microseconds, median_ratio
from tile_files import EXAMPLES
from tilec import TilecError
from tilec.library import TIMERS, Device

ROUNDS, MILLISECONDS = 5, 48
Launch = Callable[..., None]  # takes a stream, or nothing for the default one


def tilec_microseconds(device: Device, launch: Launch, timer: str, milliseconds: float) -> float:
    return 1000 * statistics.median(device.time(launch, timer, milliseconds / 6, milliseconds))


def launches(device: Device, rehearses: bool) -> dict[str, Launch]:
    def random(*shape: int) -> object:
        return device.array(np.resize(np.random.default_rng(0).standard_normal(100_003).astype(np.float16), shape))

    def prepare(name: str, programs: int, arguments: list[object], warps: int) -> Launch:
        return partial(device.load(EXAMPLES / f"{name}.tile", name).compile(arguments, warps, 3).launch, [programs])

    n, rows, size = (1024, 1, 128) if rehearses else (1 << 25, 16384, 4096)
    sizes = [size, size, size, size, 1, size, 1, 128, 256, 64]
    return {
        "add, 1024": prepare("add", 1, [random(1024), random(1024), random(1024), 1024, 1024], 4),
        "add, 32M": prepare("add", n // 1024, [random(n), random(n), random(n), n, 1024], 4),
        "softmax": prepare("softmax", rows, [random(rows, 4096), random(rows, 4096), 4096, 4096], 8),
        "matmul": prepare("matmul", -(-size * size // 32768), [*[random(size, size) for _ in "abc"], *sizes], 8),
    }


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, parents=[BUILD_OPTION])
    parser.add_argument("--rehearse", action="store_true", help="with a stand-in for the driver")
    options = parser.parse_args()
    theirs, milliseconds = (host_microseconds, 1) if options.rehearse else (gpu_microseconds, MILLISECONDS)
    device = Device("cuda")
    cases = launches(device, options.rehearse)
    for name, launch in cases.items():
        pairs = [
            (tilec_microseconds(device, launch, "events", milliseconds), theirs(launch, milliseconds))
            for _ in range(ROUNDS)
        ]
        ours, others = map(list, zip(*pairs))
        medians = f"events {statistics.median(ours):.2f} us, do_bench {statistics.median(others):.2f} us"
        print(f"result: {name}: {medians}, ratio {median_ratio(ours, others):.3f}", flush=True)
    for timer in TIMERS[1:]:  # CUPTI comes last, since it stays attached
        try:
            times = [f"{name} {tilec_microseconds(device, cases[name], timer, milliseconds):.2f}" for name in cases]
            print(f"result: {timer}, us: {'; '.join(times)}", flush=True)
        except TilecError as error:
            print(f"result: {timer} failed: {error}", flush=True)


if __name__ == "__main__":
    main()
