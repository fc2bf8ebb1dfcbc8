"""The task's kernels under Triton, tuned by its own tuner with the task's timer."""

import argparse
import os
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path
from typing import Any

import torch
import triton
import triton.language as tl
from stand_in_gpu import stand_in_for_driver
from tile_files import load_file

from providers.protocol import Json, Provider, Skip, Task
from providers.tensors import Tensors


def type_named(name: str) -> Any:
    return tl.str_to_ty(name, None)


class Step:
    def __init__(self, step: Json, tensors: Tensors) -> None:
        self.kernel = getattr(load_file(Path(step["file"]).resolve()), step["kernel"])
        values = tensors.task.decode(step["values"], tensors.all, type_named)
        self.tuner = self.kernel
        while not isinstance(self.tuner, triton.runtime.Autotuner) and hasattr(self.tuner, "fn"):
            self.tuner = self.tuner.fn
        configurations = getattr(self.tuner, "configs", [])
        if configurations:
            self.tuner.do_bench = lambda call, quantiles: [tensors.brief_ms(call)] * len(quantiles)
        tuned = {name for configuration in configurations for name in configuration.all_kwargs()}
        given = {name: values[name] for name in self.kernel.arg_names if name in values}
        given |= {name: step[name] for name in ("num_warps", "num_stages") if step[name]}
        self.arguments = {name: value for name, value in given.items() if name not in tuned}

        # tilec's expressions are Python's.
        self.grid_code = compile(step["grid"], "the grid", "eval")
        self.names = dict(cdiv=triton.cdiv, next_power_of_2=triton.next_power_of_2) | values
        self.names |= dict(size=lambda x, *axis: x.size(*axis) if axis else x.numel(), nbytes=lambda x: x.nbytes)
        if tensors.device == "cuda":
            self.names["SMS"] = torch.cuda.get_device_properties(0).multi_processor_count

    def grid(self, chosen: Json) -> tuple[int, ...]:
        grid = eval(self.grid_code, self.names, chosen)
        return grid if isinstance(grid, tuple) else (grid,)

    def __call__(self) -> None:
        self.kernel[self.grid](**self.arguments)


def compile_in_parallel(steps: list[Step], ignores_errors: bool) -> None:
    with ThreadPoolExecutor(os.cpu_count()) as pool, triton.AsyncCompileMode(pool, ignore_errors=ignores_errors):
        for step in steps:
            step.kernel.warmup(grid=(1,), **step.arguments)


def prepare(task: Task, _: argparse.Namespace) -> Provider:
    tensors = Tensors(task)
    if None in task.question["steps"]:
        raise ValueError("Triton can run only steps that are kernels")
    steps = [Step(step, tensors) for step in task.question["steps"]]
    if task.is_rehearsal:
        stand_in_for_driver()
    triton.set_allocator(lambda size, _, __: torch.empty(size, dtype=torch.int8, device="cuda"))
    compile_in_parallel(steps, ignores_errors=not task.is_rehearsal)
    if task.is_rehearsal:
        raise Skip("its kernels compile, but they need a GPU to run")

    def call() -> None:
        for step in steps:
            step()

    call()
    tensors.start_afresh()
    call()
    chosen = [step.tuner.best_config for step in steps if hasattr(step.tuner, "best_config")]
    words = [", ".join(f"{k}={v!r}" for k, v in each.all_kwargs().items() if k != "num_ctas") for each in chosen]
    return tensors.finish(call, "; ".join([f"Triton {triton.__version__}", *words]))
