"""Kernel files on a device of your choice, as the `tilec` command and tilec.h take them. No file is run as Python.

device = Device("auto")
x, y, out = (device.array(numpy.ones(4096, numpy.float32)) for _ in range(3))
variant = device.load("examples/add.tile", "add").compile([x, y, out, 4096, 1024], num_warps=4)
variant.launch([4])
print(out.read())
"""

from __future__ import annotations

import os
import weakref
from collections.abc import Callable, Sequence
from pathlib import Path
from typing import Any

from tilec import _core, _snapshots  # noqa: F401  (the second tells the first which records stand for arguments)
from tilec._arrays import as_buffer
from tilec._types import type_number
from tilec._values import Buffer, Type

# In the order of tilec_device_kind and tilec_timer.
DEVICES = ("auto", "cuda", "sim", "ref")
TIMERS = ("events", "wall", "graph", "cupti")

# By the command's options.
FLAGS = {
    "no-tensor-maps": _core.NO_TENSOR_MAPS,
    "dependent-launch": _core.DEPENDENT_LAUNCH,
    "no-cache": _core.SKIP_KERNEL_CACHES,
}
STAGES = {"ir": _core.STAGE_IR, "layouts": _core.STAGE_LAYOUTS, "llvm": _core.STAGE_LLVM, "ptx": _core.STAGE_PTX}

# For each of the command's types, its name in NumPy, ml_dtypes and PyTorch.
ARRAY_TYPE_NAMES = {name: array_name for name, _, array_name in _core.TYPE_NAMES}


def _index(choices: Sequence[str], choice: str) -> int:
    if choice not in choices:
        raise ValueError(f"{choice!r} is none of {', '.join(choices)}")
    return choices.index(choice)


def _element(kind: object) -> int:
    number = type_number(kind)
    if number is None:
        raise TypeError(f"kernels take no {kind!r}")
    return number


def _argument(value: Any) -> Any:
    if value is None or type(value) in (bool, int, float, str, Buffer):
        return value
    if isinstance(value, DeviceArray):
        return value.part(0, value.nbytes)
    if isinstance(value, (tuple, list)):
        return tuple(map(_argument, value))
    if buffer := as_buffer(value):
        return Buffer(buffer.element, buffer.address, buffer.size, _core.NOWHERE, buffer.owner)
    return Type(_element(value))


def _grid(sizes: Sequence[int]) -> tuple[int, ...]:
    return (*sizes, *[1] * (3 - len(sizes)))


class Device:
    """`kind` is one of DEVICES. A GPU is the first one, through its primary CUDA context."""

    def __init__(self, kind: str = "auto") -> None:
        self._handle, self.kind, self.name, self.sm = _core.open_device(_index(DEVICES, kind))

    def load(self, path: str | os.PathLike[str], name: str, text: str | None = None) -> Kernel:
        """One kernel of a file. With `text`, the file need not exist."""
        source = Path(path).read_bytes() if text is None else text
        return Kernel(self, _core.Program(os.fspath(path), source, name, None, ()))

    def array(self, content: Any, element: str | None = None) -> DeviceArray:
        """A copy of a NumPy array. Kernels read its bits as `element`, such as "bf16", if that is given."""
        return DeviceArray(self, content, _element(element or content.dtype))

    def time(
        self,
        work: Callable[[int], object],
        timer: str = "events",
        warmup_ms: float = 25,
        repeat_ms: float = 100,
        keep_l2: bool = False,
        restored: Sequence[Any] = (),
    ) -> list[float]:
        """The milliseconds of each repetition, as from tilec_time. `work` queues one on the stream that it is given."""
        return _core.time_on(
            self._handle, work, _index(TIMERS, timer), warmup_ms, repeat_ms, keep_l2, _argument(restored)
        )

    def run_binary(
        self,
        image: bytes,
        symbol: str,
        threads: int,
        shared_bytes: int,
        parameters: Sequence[bytes],
        grid: Sequence[int],
    ) -> None:
        """Launches another compiler's PTX or cubin, and waits. Each parameter is given as its bytes."""
        _core.run_binary(self._handle, image, symbol, threads, shared_bytes, tuple(parameters), _grid(grid))


class DeviceArray:
    """Memory of a device, which is freed with this object. Copies wait for the default stream."""

    def __init__(self, device: Device, content: Any, element: int) -> None:
        self._device, self._element = device._handle, element
        self.shape, self.dtype, self.nbytes = content.shape, content.dtype, int(content.nbytes)
        self.address = _core.allocate(self._device, self.nbytes)
        weakref.finalize(self, _core.free, self._device, self.address).atexit = False
        self.write(content)

    def write(self, content: Any) -> None:
        if content.nbytes != self.nbytes:
            raise ValueError(f"the array on the device has {self.nbytes} bytes, not {content.nbytes}")
        dense = content if content.flags.c_contiguous else content.copy()
        _core.copy(self._device, self.address, dense.ctypes.data, self.nbytes, True)

    def read(self) -> Any:
        import numpy

        content = numpy.empty(self.shape, self.dtype)
        _core.copy(self._device, self.address, content.ctypes.data, self.nbytes, False)
        return content

    def part(self, offset: int, size: int, element: str | None = None) -> Buffer:
        """As an argument, `size` bytes from `offset` on."""
        if not 0 <= offset <= offset + size <= self.nbytes:
            raise ValueError(f"bytes {offset} to {offset + size} are not within the array's {self.nbytes}")
        number = _element(element) if element else self._element
        return Buffer(number, self.address + offset, size, _core.NOWHERE, self)


class Kernel:
    def __init__(self, device: Device, program: _core.Program) -> None:
        self.device, self._program = device, program

    def compile(
        self,
        args: Sequence[Any],
        num_warps: int = 0,
        num_stages: int = 0,
        *,
        sm: int = 0,
        flags: int = 0,
        configuration: int = 0,
    ) -> Variant:
        """As tilec_compile. Arguments are in the parameters' order, and arrays must be in the device's memory."""
        given = _argument(args)
        handle, facts = _core.compile_variant(
            self._program, self.device._handle, given, num_warps, num_stages, sm, flags, configuration
        )
        return Variant(self._program, handle, given, facts)


class Variant:
    """A kernel that is compiled and loaded, with the arguments that it was compiled for."""

    def __init__(
        self,
        program: _core.Program,
        handle: object,
        args: tuple[Any, ...],
        facts: tuple[str | None, int, int, int, int],
    ) -> None:
        self._program, self._handle, self._args = program, handle, args
        self.configuration, self.registers, self.spill_bytes, self.shared_bytes, self.resident_programs = facts

    def launch(self, grid: Sequence[int], stream: int = 0, sanitize: bool = False) -> None:
        _core.launch_variant(self._handle, self._args, _grid(grid), stream, sanitize)

    def stage(self, name: str) -> str:
        """One of STAGES."""
        return self._program.stage(self._handle, STAGES[name]).decode(errors="replace")
