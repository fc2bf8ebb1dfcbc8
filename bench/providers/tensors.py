"""A task's buffers as PyTorch's tensors, and tilec's timers for work on them."""

import statistics
import time
from collections.abc import Callable
from functools import cache
from typing import Any

import numpy as np
import torch

from providers.protocol import Json, Missing, Provider, Skip, Task

Call = Callable[[], Any]
FLUSH_BYTES, GRAPH_REPETITIONS, ESTIMATE_ROUNDS = 256 << 20, 20, 5
SPECIAL_TYPES = dict(i1="bool", bf16="bfloat16", fp8e4nv="float8_e4m3fn", fp8e5="float8_e5m2")


def type_named(name: str) -> torch.dtype:
    kind = dict(i="int", u="uint", f="float").get(name[0])
    return getattr(torch, SPECIAL_TYPES.get(name) or f"{kind}{name.lstrip('iufp')}")


@cache
def flush_buffer() -> torch.Tensor:
    return torch.empty(FLUSH_BYTES // 4, dtype=torch.int32, device="cuda")


def by_wall_clock(prepare: Call, call: Call, count: int) -> list[float]:
    wait = torch.cuda.synchronize if torch.cuda.is_initialized() else lambda: None
    samples = []
    for _ in range(count):
        prepare()
        wait()
        start = time.perf_counter()
        call()
        wait()
        samples.append(1e3 * (time.perf_counter() - start))
    return samples


def by_events(prepare: Call, call: Call, count: int, head_start_ms: float = 0) -> list[float]:
    spans = [(torch.cuda.Event(enable_timing=True), torch.cuda.Event(enable_timing=True)) for _ in range(count)]
    if head_start_ms:
        torch.cuda._sleep(int(2e6 * head_start_ms))  # in cycles
    for start, end in spans:
        prepare()
        start.record()
        call()
        end.record()
    torch.cuda.synchronize()
    return [start.elapsed_time(end) for start, end in spans]


def as_graph(call: Call, repetitions: int) -> Call:
    # torch.cuda.graph would also collect garbage and empty the allocator, which takes longer than a round.
    graph = torch.cuda.CUDAGraph()
    with torch.cuda.stream(capture_stream()):
        torch.cuda.synchronize()
        call()  # libraries set up for each stream
        torch.cuda.synchronize()
        graph.capture_begin(capture_error_mode="relaxed")
        try:
            for _ in range(repetitions):
                call()
        finally:
            graph.capture_end()
    replay: Call = graph.replay
    return replay


@cache
def capture_stream() -> torch.cuda.Stream:
    return torch.cuda.Stream()


class Tensors:
    def __init__(self, task: Task) -> None:
        if not task.is_rehearsal and not torch.cuda.is_available():
            raise Missing("PyTorch finds no GPU")
        self.task, self.device = task, "cpu" if task.is_rehearsal else "cuda"
        self.all = [self.load(each) for each in task.buffers]
        self.saved = [(tensor, tensor.clone()) for tensor, each in zip(self.all, task.buffers) if each["restore"]]
        self.versions = [tensor._version for tensor in self.all]  # which PyTorch raises at each change in place
        self.values = task.decode(task.question["values"], self.all, type_named)

    def load(self, buffer: Json) -> torch.Tensor:
        content = torch.from_numpy(np.fromfile(buffer["path"], np.uint8)).to(self.device)
        return content.view(type_named(buffer["type"])).reshape(buffer["shape"])

    def restore(self) -> None:
        for tensor, first in self.saved:
            tensor.copy_(first)

    def sample(self, call: Call, timing: Json) -> list[float]:
        """In milliseconds, as tilec_time takes them."""
        if self.device == "cpu":
            return by_wall_clock(self.restore, call, 1)
        if timing["timer"] == "cupti":
            raise Skip("it has no CUPTI timer")

        def prepare() -> None:
            self.restore()
            if not timing["keep_l2"]:
                flush_buffer().zero_()

        repetitions = GRAPH_REPETITIONS if timing["timer"] == "graph" and not self.saved else 1
        timed = as_graph(call, repetitions) if timing["timer"] == "graph" else call
        by_wall_clock(prepare, timed, 1)
        start = time.perf_counter()
        for _ in range(ESTIMATE_ROUNDS):
            prepare()
            timed()
        host_ms = 1e3 * (time.perf_counter() - start) / ESTIMATE_ROUNDS
        torch.cuda.synchronize()
        each_ms = 1e3 * (time.perf_counter() - start) / ESTIMATE_ROUNDS
        for _ in range(max(1, int(timing["warmup_ms"] / each_ms))):
            self.restore()
            timed()
        count = max(1, int(timing["repeat_ms"] / each_ms))
        if timing["timer"] == "wall":
            return by_wall_clock(prepare, timed, count)
        # Python may queue work more slowly than the GPU does it, and the events would then count the waits.
        head_start_ms = count * max(0.0, host_ms + 0.02 - 0.8 * each_ms)
        return [ms / repetitions for ms in by_events(prepare, timed, count, head_start_ms)]

    def brief_ms(self, call: Call) -> float:
        """For choosing among configurations, under the timer that will be used."""
        question = self.task.question
        if not question["will_time"] or question["timer"] == "cupti":
            call()
            return 1
        brief = question | dict(warmup_ms=question["warmup_ms"] / 12, repeat_ms=question["repeat_ms"] / 12)
        return statistics.median(self.sample(call, brief))

    def finish(self, call: Call, note: str, outputs: Json | None = None) -> Provider:
        """Hands back the results: `outputs`, and for the rest what the tensors hold."""
        results = {
            index: tensor
            for index, tensor in enumerate(self.all)
            if self.task.buffers[index]["result"] or tensor._version != self.versions[index]
        }
        results |= {self.task.index_of(name): tensor for name, tensor in (outputs or {}).items()}
        for index, tensor in results.items():
            flat = tensor.to(self.all[index].dtype).reshape(-1).contiguous()
            self.task.write_result(index, flat.view(torch.uint8).cpu().numpy())
        self.restore()
        return Provider(note, lambda timing: self.sample(call, timing))

    def start_afresh(self) -> None:
        """After tuning, so that the result is that of one run of the configuration that was chosen."""
        for tensor, each in zip(self.all, self.task.buffers):
            if each["result"] or each["restore"]:
                tensor.copy_(self.load(each))
