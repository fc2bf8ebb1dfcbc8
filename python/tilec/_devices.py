"""Where a launch goes when its arrays do not settle that, and when the simulator may be used."""

from __future__ import annotations

import os
import sys
from collections.abc import Iterable
from functools import cache
from typing import Any

from tilec import _core

gpu_count = cache(_core.gpu_count)


class simulate:
    """From now on, or inside `with`, CPU arrays run in the simulator even beside a GPU.

    `seed` varies the order in which programs and warps take turns. A launch fails past `step_limit` instructions.
    `reachable` lists the arrays that kernels reach through addresses that they load. `sanitize` also reports
    races in global memory, wrapped offsets, and reads of the `uninitialised` arrays before the launch writes them.
    """

    current: simulate | None = None

    def __init__(
        self,
        *,
        seed: int = 0,
        step_limit: int = 0,
        reachable: Iterable[Any] = (),
        sanitize: bool = False,
        uninitialised: Iterable[Any] = (),
    ) -> None:
        self._settings = (seed, step_limit, tuple(reachable), sanitize, tuple(uninitialised))
        self._outer, simulate.current = simulate.current, self

    def __enter__(self) -> None:
        pass

    def __exit__(self, *_: object) -> None:
        simulate.current = self._outer


def may_simulate() -> bool:
    return simulate.current is not None or not gpu_count() or os.environ.get("TILEC_SIMULATE") == "1"


def simulator_settings(parameter: str | None = None) -> tuple[int, int, tuple[Any, ...], bool, tuple[Any, ...]]:
    if not may_simulate():
        raise ValueError(
            f"`{parameter}` is on the CPU. Move it to the GPU; or, to run the kernel slowly in the simulator, call "
            "tilec.simulate() or set TILEC_SIMULATE=1"
        )
    return simulate.current._settings if simulate.current else (0, 0, (), False, ())


def default_place(place: int = _core.NOWHERE) -> tuple[int, int]:
    """The device, unless `place` is one already, and the stream for work on it. PyTorch's, if that is using CUDA."""
    if place == _core.ON_CPU or not gpu_count():
        return (_core.ON_CPU if place == _core.NOWHERE else place), 0
    cuda = getattr(sys.modules.get("torch"), "cuda", None)
    if not cuda or not cuda.is_initialized():
        return max(place, 0), 0
    place = cuda.current_device() if place == _core.NOWHERE else place
    return place, cuda.current_stream(place).cuda_stream


def place_of_address(address: int) -> int:
    if gpu_count() <= 1:
        return 0
    import ctypes

    device_ordinal, ordinal = 9, ctypes.c_int()
    query = ctypes.CDLL("libcuda.so.1").cuPointerGetAttribute
    if query(ctypes.byref(ordinal), device_ordinal, ctypes.c_uint64(address)) != 0:
        raise ValueError(f"the driver knows no memory at {address:#x}")
    return ordinal.value
