"""A task's buffers as PyTorch's tensors, and tilec's timers for work on them."""

import statistics
import time
from collections.abc import Callable
from typing import Any

import build_folder  # noqa: F401
import numpy as np
import torch
from tilec.library import ARRAY_TYPE_NAMES, Device

from providers.protocol import Json, Missing, Provider, Task

Call = Callable[[], Any]


def type_named(name: str) -> torch.dtype:
    return getattr(torch, ARRAY_TYPE_NAMES[name])


def queue_on(stream: int, call: Call) -> None:
    """The graph timer captures on a stream of its own."""
    if not stream:
        call()
        return
    with torch.cuda.stream(torch.cuda.ExternalStream(stream)):
        call()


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
        """In milliseconds, by tilec's own timer."""
        if self.device == "cpu":  # a rehearsal
            start = time.perf_counter()
            call()
            return [1e3 * (time.perf_counter() - start)]
        timer, warmup_ms, repeat_ms, keep_l2 = (timing[key] for key in ("timer", "warmup_ms", "repeat_ms", "keep_l2"))
        restored = [tensor for tensor, _ in self.saved]
        return Device("cuda").time(
            lambda stream: queue_on(stream, call), timer, warmup_ms, repeat_ms, keep_l2, restored
        )

    def brief_ms(self, call: Call) -> float:
        """For choosing among configurations, under the timer that will be used."""
        question = self.task.question
        if not question["will_time"]:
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
