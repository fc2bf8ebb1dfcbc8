"""Settings and hooks, under the names that they have in `triton.knobs`. A setting that is not assigned follows its
environment variable."""

from __future__ import annotations

import os
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from typing import Any, NamedTuple

from tilec.errors import name_once


def is_off(value: object) -> bool:
    return not value or str(value).lower() in ("0", "false", "off", "no", "n")


class _Variable:
    """Its default's type says how the text is read."""

    def __init__(self, name: str, default: bool | None = None) -> None:
        self.name, self.default = name, default

    def __get__(self, *_: object) -> Any:
        text = os.environ.get(self.name)
        if text is None:
            return self.default
        return text if self.default is None else not is_off(text)


class HookChain:
    """Calls its hooks in the order in which they were added, or with `reversed` in the opposite one."""

    def __init__(self, reversed: bool = False) -> None:
        self.calls: list[Callable[..., object]] = []
        self.reversed = reversed

    def add(self, func: Callable[..., object]) -> None:
        self.calls += [] if func in self.calls else [func]

    def remove(self, func: Callable[..., object]) -> None:
        self.calls[:] = [hook for hook in self.calls if hook != func]

    def __call__(self, *args: Any, **kwargs: Any) -> None:
        for hook in self.calls[:: -1 if self.reversed else 1]:
            hook(*args, **kwargs)


class CompileTimes(NamedTuple):
    """In microseconds."""

    ir_initialization: int
    lowering_stages: list[tuple[str, int]]
    store_results: int

    @property
    def total_lowering(self) -> int:
        return sum(time for _, time in self.lowering_stages)

    @property
    def total(self) -> int:
        return self.ir_initialization + self.total_lowering + self.store_results


class _Group:
    def __setattr__(self, name: str, value: Any) -> None:
        if not hasattr(type(self), name):
            name_once(f"the knob `{name}`")
        super().__setattr__(name, value)

    def reset(self) -> None:
        vars(self).clear()

    @contextmanager
    def scope(self) -> Iterator[None]:
        """What is assigned inside is undone at its end."""
        assigned = dict(vars(self))
        try:
            yield
        finally:
            self.reset()
            vars(self).update(assigned)


class _Autotuning(_Group):
    cache = _Variable("TRITON_CACHE_AUTOTUNING", False)
    print = _Variable("TRITON_PRINT_AUTOTUNING", False)
    listener: Callable[..., object] | None = None


class _Compilation(_Group):
    disable_line_info = _Variable("TRITON_DISABLE_LINE_INFO", True)
    listener: Callable[..., object] | None = None


class _Language(_Group):
    default_fp_fusion = _Variable("TRITON_DEFAULT_FP_FUSION", True)
    force_disable_fp_fusion = _Variable("TRITON_FORCE_DISABLE_FP_FUSION", False)
    fp32_default = _Variable("TRITON_F32_DEFAULT")


class _Runtime(_Group):
    debug = _Variable("TRITON_DEBUG", False)
    override_arch = _Variable("TRITON_OVERRIDE_ARCH")
    launch_enter_hook, launch_exit_hook = HookChain(), HookChain(reversed=True)
    kernel_load_start_hook, kernel_load_end_hook = HookChain(), HookChain(reversed=True)
    jit_cache_hook: Callable[..., object] | None = None
    jit_post_compile_hook: Callable[..., object] | None = None

    @property
    def interpret(self) -> bool:
        """There is no interpreter. The simulator runs the compiled code."""
        return False


autotuning, compilation, language, runtime = _Autotuning(), _Compilation(), _Language(), _Runtime()
cache, nvidia = _Group(), _Group()
