"""A PyTorch function, as it is or under torch.compile."""

import argparse

import torch

from providers.protocol import Provider, Task, bind_function
from providers.tensors import Tensors


def prepare(task: Task, options: argparse.Namespace) -> Provider:
    tensors = Tensors(task)
    torch.set_float32_matmul_precision("high" if task.question["allows_tf32"] else "highest")
    function, arguments = bind_function(options.function, tensors.values)
    if options.kind == "compile":
        torch.compiler.reset()  # past eight shapes it would fall back to eager
        # A choice of launch sizes that an earlier, busier run made must not be kept.
        function = torch.compile(function, dynamic=False, fullgraph=True, options=dict(autotune_local_cache=False))

    def call() -> dict[str, torch.Tensor]:
        return function(**arguments)

    return tensors.finish(call, f"PyTorch {torch.__version__}", call())
