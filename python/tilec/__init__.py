"""Compiles and launches kernels in Triton's language, with Triton's host interface.

Either `import tilec as triton` and `import tilec.language as tl`, or call `replace_triton()` and change nothing else.
"""

from collections.abc import Callable, Mapping
from typing import Any, TypeVar

from tilec import _core, backends, compiler, knobs, language, runtime, testing, tools
from tilec._aggregates import aggregate
from tilec._arrays import MockTensor, TensorWrapper, reinterpret
from tilec._devices import simulate
from tilec._switch import replace_triton
from tilec._values import Builtin as _Builtin
from tilec.compiler import compile
from tilec.errors import CompilationError, CompileTimeAssertionFailure, LaunchError, OutOfResources, TilecError
from tilec.runtime.autotuner import Config, autotune, heuristics
from tilec.runtime.compiled import CompiledKernel
from tilec.runtime.jit import JITFunction, KernelInterface, constexpr_function, jit

__version__ = _core.VERSION
__all__ = [
    "CompilationError",
    "CompileTimeAssertionFailure",
    "CompiledKernel",
    "Config",
    "JITFunction",
    "KernelInterface",
    "LaunchError",
    "MockTensor",
    "OutOfResources",
    "TensorWrapper",
    "TilecError",
    "TritonError",
    "aggregate",
    "autotune",
    "backends",
    "cdiv",
    "compile",
    "compiler",
    "constexpr_function",
    "grid_sync",
    "heuristics",
    "jit",
    "knobs",
    "language",
    "launch",
    "next_power_of_2",
    "reinterpret",
    "replace_triton",
    "runtime",
    "set_allocator",
    "simulate",
    "testing",
    "tools",
]

_Kernel = TypeVar("_Kernel")

TritonError = TilecError

grid_sync = _Builtin("tilec", "grid_sync")
"""In a kernel: a barrier across all its programs."""


def cdiv(x: int, y: int) -> int:
    return (x + y - 1) // y


def next_power_of_2(n: int) -> int:
    """The least power of two that is `n` or more; 0 for 0."""
    below = n - 1 if isinstance(n, int) else int(n - 1)  # a recording passes symbols, which int() cannot take
    return 1 << below.bit_length() if n > 0 else 0


def set_allocator(allocator: Callable[[int, int, int | None], Any] | None) -> None:
    """Has no effect: tensor maps travel as launch parameters, so no launch needs scratch memory."""


def launch(
    *,
    grid: object = None,
    args: Mapping[str, object] | None = None,
    small: Mapping[str, object] | None = None,
    num_warps: int | str | None = None,
    num_stages: int | str | None = None,
    flops: float | str | None = None,
    bytes: float | str | None = None,
    scratch: object = None,
) -> Callable[[_Kernel], _Kernel]:
    """Gives a kernel its default launch for the `tilec` command, which reads it from the source."""
    return lambda kernel: kernel
