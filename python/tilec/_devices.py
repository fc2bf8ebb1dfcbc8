"""Where a launch goes when its arrays do not settle that, and when the simulator may be used."""

from __future__ import annotations

import os
import sys
from collections.abc import Callable, Iterable, Sequence
from contextvars import ContextVar
from functools import cache
from typing import Any, NamedTuple

from tilec import _core, _variables
from tilec._debugging import Debugging

gpu_count = cache(_core.gpu_count)

# While a kernel's helper function runs, the compute capability that the kernel is compiled for.
helper_target: ContextVar[int] = ContextVar("helper_target", default=0)


class GPUTarget(NamedTuple):
    backend: str
    arch: int
    warp_size: int


def target_of(backend: str, arch: int) -> GPUTarget:
    """Of Triton's own class where that is loaded, since its compiler takes no other."""
    kind: type[GPUTarget] = getattr(sys.modules.get("triton.backends.compiler"), "GPUTarget", GPUTarget)
    return kind(backend, arch, 32)


class Simulation(NamedTuple):
    seed: int = 0
    step_limit: int = 0
    reachable: tuple[Any, ...] = ()
    sanitize: bool = False
    uninitialised: tuple[Any, ...] = ()
    allow_races: bool = False
    sm: int = 0
    debugging: Debugging | None = None


def arch_number(arch: str | None) -> int:
    """90 for sm_90a, which Triton spells sm90; and 0 for none."""
    for name, number in _core.ARCHITECTURES.items():
        if arch in (name, f"sm{number}"):
            return number
    if arch:
        raise ValueError(f"the architecture must be one of {', '.join(_core.ARCHITECTURES)}, not {arch!r}")
    return 0


_own_simulation: ContextVar[Simulation | None] = ContextVar("simulation", default=None)


class simulate:
    """CPU arrays run in the simulator even beside a GPU: inside `with`, on this thread; alone, on all from now on.

    `seed` varies the order in which programs and warps take turns. A launch fails past `step_limit` instructions.
    `reachable` lists arrays that any pointer may reach, such as one that a kernel loads. `allow_races` lets any of
    several stores to one element win. `sanitize` also reports wrapped offsets, and reads of the `uninitialised` arrays
    before the launch writes them. `arch` is the architecture to compile for, spelt as "sm_80".

    `trap_nan` fails a launch at the first operation that makes a NaN from numbers. `program` runs only that program of
    each grid. The variables that `dump` names arrive in `dumps` as NumPy arrays, with their last value in that program,
    or else in the first.
    """

    everywhere: Simulation | None = None

    def __init__(
        self,
        *,
        seed: int = 0,
        step_limit: int = 0,
        reachable: Iterable[Any] = (),
        sanitize: bool = False,
        uninitialised: Iterable[Any] = (),
        allow_races: bool = False,
        arch: str | None = None,
        trap_nan: bool = False,
        program: int | Sequence[int] | None = None,
        dump: str | Iterable[str] = (),
    ) -> None:
        self.dumps: dict[str, Any] = {}
        debugging = Debugging.of(trap_nan, program, dump, self.dumps)
        sanitize = sanitize or _variables.is_set(_variables.SANITIZE)
        self._settings = Simulation(
            seed,
            step_limit,
            tuple(reachable),
            sanitize,
            tuple(uninitialised),
            allow_races,
            arch_number(arch),
            debugging,
        )
        self._outer = [_own_simulation.get()]
        self._stands_alone = True
        _own_simulation.set(self._settings)

    def __enter__(self) -> simulate:
        if not self._stands_alone:
            self._outer.append(_own_simulation.get())
        self._stands_alone = False
        _own_simulation.set(self._settings)
        return self

    def __exit__(self, *_: object) -> None:
        _own_simulation.set(self._outer.pop())

    # Only now is it sure that no `with` follows. Other threads must never see a block's settings, even for a moment.
    def __del__(self) -> None:
        if getattr(self, "_stands_alone", False) and self._outer == [None]:
            type(self).everywhere = self._settings
            if _own_simulation.get() is self._settings:
                _own_simulation.set(None)


def _simulation() -> Simulation | None:
    """None unless CPU arrays may run in the simulator."""
    if asked := _own_simulation.get() or simulate.everywhere:
        return asked
    sanitize = _variables.is_set(_variables.SANITIZE)
    may_run = sanitize or _variables.is_set(_variables.SIMULATE) or not gpu_count()
    return Simulation(sanitize=sanitize) if may_run else None


def simulator_settings(parameter: str | None = None) -> Simulation:
    if settings := _simulation():
        return settings
    raise ValueError(
        f"`{parameter}` is on the CPU. Move it to the GPU; or, to run the kernel slowly in the simulator, call "
        "tilec.simulate() or set TILEC_SIMULATE=1"
    )


def default_place(place: int = _core.NOWHERE) -> tuple[int, int]:
    """The device, unless `place` is one already, and the stream for work on it. PyTorch's, if that is using CUDA."""
    if place == _core.ON_CPU or not gpu_count():
        return (_core.ON_CPU if place == _core.NOWHERE else place), 0
    cuda = getattr(sys.modules.get("torch"), "cuda", None)
    if cuda and cuda.is_initialized():
        place = cuda.current_device() if place == _core.NOWHERE else place
        return place, cuda.current_stream(place).cuda_stream
    return max(place, 0), 0


def place_of_pinned_memory() -> int:
    """Where a launch goes whose arrays are all in pinned memory, which the CPU and every GPU can reach."""
    return _core.ON_CPU if _simulation() else default_place()[0]


def current_target() -> GPUTarget:
    if capability := helper_target.get():
        return target_of("cuda", capability)
    device = _core.describe_device(default_place()[0])
    asked = (0 if gpu_count() else simulator_settings().sm) or arch_number(os.environ.get(_variables.ARCH))
    # Libraries that are told "cuda" go on to ask PyTorch about the GPU.
    return target_of("cuda" if gpu_count() else "cpu", asked or device["compute_capability"] or device["sm"])


@cache
def _pointer_query() -> Callable[[int, int], int | None]:
    import ctypes

    query = ctypes.CDLL("libcuda.so.1").cuPointerGetAttribute

    def attribute(which: int, address: int) -> int | None:
        value = ctypes.c_int()
        return None if query(ctypes.byref(value), which, ctypes.c_uint64(address)) else value.value

    return attribute


def locate(address: int) -> tuple[int, bool]:
    """The place of memory, as the driver knows it, and whether other devices can reach it too."""
    memory_type, is_managed, device_ordinal, host_memory = 2, 8, 9, 1  # of CUpointer_attribute and CUmemorytype
    kind = _pointer_query()(memory_type, address) if gpu_count() else None
    if kind is None:
        return _core.ON_CPU, False
    if kind == host_memory:
        return place_of_pinned_memory(), True
    return _pointer_query()(device_ordinal, address) or 0, bool(_pointer_query()(is_managed, address))
