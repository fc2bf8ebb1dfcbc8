"""The host's time for one launch under Triton, under tilec, and under tilec by way of Triton's own decorator."""

import statistics
import time
from collections.abc import Callable
from typing import Any

import tilec
import torch
import triton
import triton.language as tl

ROUNDS, LAUNCHES = 15, 200  # too few to fill the driver's queue, which would make the host wait


# Triton evaluates a kernel's annotations, and refuses `Any`.
def add(x: tl.tensor, y: tl.tensor, out: tl.tensor, n: tl.tensor, BLOCK: tl.constexpr) -> None:
    at = tl.program_id(0) * BLOCK + tl.arange(0, BLOCK)
    tl.store(out + at, tl.load(x + at, at < n) + tl.load(y + at, at < n), at < n)


def microseconds(launch: Callable[[], Any], synchronize: Callable[[], None]) -> float:
    samples = []
    for _ in range(ROUNDS + 1):
        synchronize()
        start = time.perf_counter()
        for _ in range(LAUNCHES):
            launch()
        samples.append((time.perf_counter() - start) / LAUNCHES * 1e6)
    return statistics.median(samples[1:])


def replays_in_a_graph(kernel: Any, x: Any) -> bool:
    out, graph = torch.zeros_like(x), torch.cuda.CUDAGraph()
    kernel.warmup(x, out, out, len(x), BLOCK=256, grid=(4,))
    with torch.cuda.graph(graph):
        kernel[(4,)](x, out, out, len(x), BLOCK=256)
    graph.replay()
    graph.replay()
    return bool(torch.equal(out, 2 * x))


def measure(device: str) -> dict[str, Any]:
    """Leaves the process switched to tilec."""
    x, y, out = torch.randn(3, 1024, device=device)
    is_gpu = device == "cuda"
    figures: dict[str, Any] = {}

    def time_kernel(name: str, kernel: Any) -> None:
        kernel[(4,)](x, y, out.zero_(), 1024, BLOCK=256)
        if not torch.equal(out, x + y):
            raise RuntimeError(f"{name} gave a wrong sum")
        grid = (4 if is_gpu else 0,)
        synchronize = torch.cuda.synchronize if is_gpu else lambda: None
        figures[name] = microseconds(lambda: kernel[grid](x, y, out, 1024, BLOCK=256), synchronize)

    if is_gpu:
        time_kernel("triton", triton.jit(add))
    time_kernel("tilec", tilec.jit(add))
    tilec.replace_triton()
    time_kernel("switched", triton.jit(add))
    if is_gpu:
        figures["graph"] = replays_in_a_graph(tilec.jit(add), x)
    return figures
