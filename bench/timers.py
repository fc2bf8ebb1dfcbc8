"""Times a few kernels under each of tilec's timers, and under triton.testing.do_bench in alternating rounds."""

import argparse
import ctypes as c
import math
import statistics
from pathlib import Path

import torch
from rounds import gpu_microseconds, host_microseconds, median_ratio
from tile_files import EXAMPLES
from tilec_ctypes import BUFFER, DEFAULT_LIBRARY, TYPES, Arg, Context, Launch, Payload, TilecError, members

TIMERS = ["events", "wall", "graph", "cupti"]
ROUNDS, MILLISECONDS = 5, 48
Work = c.CFUNCTYPE(c.c_void_p, c.c_void_p, c.c_void_p)


# The leading members suffice, since each struct starts with its size.
class TimingOptions(c.Structure):
    _fields_ = members(size=c.c_size_t, timer=c.c_int, stream=c.c_void_p, warmup_ms=c.c_double, repeat_ms=c.c_double)


class LaunchOptions(c.Structure):
    _fields_ = members(size=c.c_size_t, stream=c.c_void_p)


def tilec_microseconds(launch: Launch, timer: str, milliseconds: float) -> float:
    context, queue = launch.context, launch.context.library.tilec_variant_launch
    queue.restype = c.c_void_p

    def work(_: int | None, stream: int | None) -> int | None:
        options = LaunchOptions(c.sizeof(LaunchOptions), stream)
        error: int | None = queue(launch.variant, launch.args, len(launch.args), launch.grid, c.byref(options))
        return error

    options = TimingOptions(c.sizeof(TimingOptions), TIMERS.index(timer), None, milliseconds / 6, milliseconds)
    samples, count = c.POINTER(c.c_double)(), c.c_int()
    context.call("time", context.device, Work(work), None, c.byref(options), c.byref(samples), c.byref(count))
    median: float = statistics.median(samples[: count.value])
    context.library.tilec_free(samples)
    return 1000 * median


def launches(context: Context, rehearses: bool) -> dict[str, Launch]:
    def random(*shape: int) -> object:
        if not rehearses:
            return torch.randn(shape, device="cuda", dtype=torch.float16)
        address = context.create("buffer_allocate", context.device, c.c_size_t(2 * math.prod(shape)))
        return Arg(BUFFER, TYPES["fp16"], Payload(integer=address.value))

    def prepare(name: str, programs: int, arguments: list[object], warps: int) -> Launch:
        return context.load(EXAMPLES / f"{name}.tile").kernel(name).prepare([programs], arguments, warps, 3)

    n, rows, size = (1024, 1, 128) if rehearses else (1 << 25, 16384, 4096)
    sizes = [size, size, size, size, 1, size, 1, 128, 256, 64]
    return {
        "add, 1024": prepare("add", 1, [random(1024), random(1024), random(1024), 1024, 1024], 4),
        "add, 32M": prepare("add", n // 1024, [random(n), random(n), random(n), n, 1024], 4),
        "softmax": prepare("softmax", rows, [random(rows, 4096), random(rows, 4096), 4096, 4096], 8),
        "matmul": prepare("matmul", -(-size * size // 32768), [*[random(size, size) for _ in "abc"], *sizes], 8),
    }


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--build", type=Path, default=DEFAULT_LIBRARY.parent, help="holds libtilec.so")
    parser.add_argument("--rehearse", action="store_true", help="with a stand-in for the driver")
    options = parser.parse_args()
    theirs, milliseconds = (host_microseconds, 1) if options.rehearse else (gpu_microseconds, MILLISECONDS)
    cases = launches(Context(options.build / "libtilec.so", "cuda"), options.rehearse)
    for name, launch in cases.items():
        pairs = [
            (tilec_microseconds(launch, "events", milliseconds), theirs(launch, milliseconds)) for _ in range(ROUNDS)
        ]
        ours, others = map(list, zip(*pairs))
        medians = f"events {statistics.median(ours):.2f} us, do_bench {statistics.median(others):.2f} us"
        print(f"result: {name}: {medians}, ratio {median_ratio(ours, others):.3f}", flush=True)
    for timer in TIMERS[1:]:  # CUPTI comes last, since it stays attached
        try:
            times = [f"{name} {tilec_microseconds(cases[name], timer, milliseconds):.2f}" for name in cases]
            print(f"result: {timer}, us: {'; '.join(times)}", flush=True)
        except TilecError as error:
            print(f"result: {timer} failed: {error}", flush=True)


if __name__ == "__main__":
    main()
