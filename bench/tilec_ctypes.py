"""Enough of tilec.h, through ctypes, to launch kernels on PyTorch's tensors.

context = Context("build/libtilec.so", "cuda")
kernel = context.load("examples/add.tile").kernel("add")
launch = kernel.prepare((4,), [x, y, out, 4096, 1024], num_warps=4)
launch()
"""

import ctypes as c
from collections.abc import Sequence
from pathlib import Path
from typing import Any

DEFAULT_LIBRARY = Path(__file__).resolve().parent.parent / "build" / "libtilec.so"
DEVICES = ["auto", "cuda", "sim", "ref"]
DOES_NOT_FIT = 3
FLAGS = {"no-tensor-maps": 64, "dependent-launch": 128}
ABSENT, NONE, BOOL, INT, UINT, FLOAT, STRING, TYPE, BUFFER, TUPLE = range(10)
# By PyTorch's name or Triton's, in the order of tilec_type.
TYPE_NAMES = [
    *[("bool", "int1"), ("int8",), ("int16",), ("int32",), ("int64",)],
    *[("uint8",), ("uint16",), ("uint32",), ("uint64",), ("float8_e4m3fn", "fp8e4nv"), ("float8_e5m2", "fp8e5")],
    *[("float16", "fp16"), ("bfloat16", "bf16"), ("float32", "fp32"), ("float64", "fp64")],
]
TYPES = {name: number for number, names in enumerate(TYPE_NAMES) for name in names}


class TilecError(Exception):
    def __init__(self, status: int, message: str) -> None:
        super().__init__(message)
        self.status = status


def members(**types: Any) -> list[tuple[str, Any]]:
    return list(types.items())


class Payload(c.Union):
    _fields_ = members(integer=c.c_uint64, real=c.c_double, string=c.c_char_p)


class Arg(c.Structure):
    _fields_ = members(kind=c.c_int, type=c.c_int, payload=Payload, size=c.c_size_t, shape=c.c_void_p, rank=c.c_int)


class ContextOptions(c.Structure):
    _fields_ = members(
        size=c.c_size_t,
        cache_folder=c.c_char_p,
        disabled_caches=c.c_uint,
        threads=c.c_int,
        memory_cache_bytes=c.c_uint64,
        disk_cache_bytes=c.c_uint64,
        host=c.c_void_p,
        log=c.c_void_p,
        observe_phase=c.c_void_p,
    )


class ModuleOptions(c.Structure):
    _fields_ = members(
        size=c.c_size_t,
        include_folders=c.POINTER(c.c_char_p),
        include_count=c.c_int,
        defines=c.POINTER(c.c_char_p),
        define_count=c.c_int,
        resolve=c.c_void_p,
        host=c.c_void_p,
    )


class Request(c.Structure):
    _fields_ = members(
        size=c.c_size_t,
        device=c.c_void_p,
        args=c.POINTER(Arg),
        arg_count=c.c_int,
        num_warps=c.c_int,
        num_stages=c.c_int,
        sm=c.c_int,
        until=c.c_int,
        flags=c.c_uint,
        configuration=c.c_int,
    )


class Grid(c.Structure):
    _fields_ = members(x=c.c_int64, y=c.c_int64, z=c.c_int64)


class VariantInfo(c.Structure):
    _fields_ = members(
        args=c.POINTER(Arg),
        configuration=c.c_char_p,
        reason=c.c_char_p,
        sm=c.c_int,
        num_warps=c.c_int,
        num_stages=c.c_int,
        symbol=c.c_char_p,
        threads=c.c_int,
        shared_bytes=c.c_int,
        has_hidden_parameters=c.c_bool,
        is_cooperative=c.c_bool,
        resident_programs=c.c_int,
    )


class Metrics(c.Structure):
    _fields_ = members(
        to_ptx_ms=c.c_double,
        total_ms=c.c_double,
        phases=c.c_void_p,
        phase_count=c.c_int,
        layout_cache=c.c_void_p,
        layout_kind_count=c.c_int,
        ir_bytes=c.c_uint64,
        ptx_bytes=c.c_uint64,
        cubin_bytes=c.c_uint64,
        arena_bytes=c.c_uint64,
        shared_bytes=c.c_int,
        registers=c.c_int,
        spill_bytes=c.c_int,
    )


def to_arg(value: Any, keep: list[Any]) -> Arg:
    """`keep` gets what the argument points to."""
    keep.append(value)
    if isinstance(value, Arg):
        return value
    if value is None:
        return Arg(NONE)
    if isinstance(value, bool | int):
        kind = BOOL if isinstance(value, bool) else INT if value < 1 << 63 else UINT
        return Arg(kind, 0, Payload(integer=value))
    if isinstance(value, float):
        return Arg(FLOAT, 0, Payload(real=value))
    if isinstance(value, str):
        keep.append(value.encode())
        return Arg(STRING, 0, Payload(string=keep[-1]))
    if isinstance(value, tuple | list):
        return Arg(TUPLE, 0, Payload(integer=c.addressof(to_args(value, keep))), len(value))
    if hasattr(value, "data_ptr"):
        size = value.untyped_storage().nbytes() - value.storage_offset() * value.element_size()
        return Arg(BUFFER, TYPES[str(value.dtype).removeprefix("torch.")], Payload(integer=value.data_ptr()), size)
    if str(value) in TYPES:
        return Arg(TYPE, TYPES[str(value)])
    raise TypeError(f"cannot pass {value!r} to tilec")


def to_args(values: Sequence[Any], keep: list[Any]) -> "c.Array[Arg]":
    array = (Arg * len(values))(*[to_arg(value, keep) for value in values])
    keep.append(array)
    return array


def to_strings(texts: Sequence[str | Path]) -> "c.Array[c.c_char_p]":
    return (c.c_char_p * len(texts))(*[str(text).encode() for text in texts])


class Context:
    """One device of one build of the library. Nothing is released before the process ends."""

    def __init__(self, library: str | Path = DEFAULT_LIBRARY, device: str = "cuda", flags: int = 0) -> None:
        self.flags = flags  # of every compile
        self.library = c.CDLL(str(Path(library).resolve()))
        self.library.tilec_error_message.restype = c.c_char_p
        self.library.tilec_variant_metrics.restype = c.POINTER(Metrics)
        self.handle = self.create("context_create", c.byref(ContextOptions(c.sizeof(ContextOptions))))
        self.device = self.create("device_open", self.handle, DEVICES.index(device), 0)

    def call(self, name: str, *arguments: Any) -> None:
        function = getattr(self.library, f"tilec_{name}")
        function.restype = c.c_void_p
        if address := function(*arguments):
            error = c.c_void_p(address)
            message = self.library.tilec_error_message(error).decode(errors="replace")
            status = self.library.tilec_error_status(error)
            self.library.tilec_error_free(error)
            raise TilecError(status, message)

    def create(self, name: str, *arguments: Any) -> c.c_void_p:
        handle = c.c_void_p()
        self.call(name, *arguments, c.byref(handle))
        return handle

    def load(self, path: str | Path, includes: Sequence[str | Path] = (), defines: Sequence[str] = ()) -> "Module":
        options = ModuleOptions(
            c.sizeof(ModuleOptions), to_strings(includes), len(includes), to_strings(defines), len(defines)
        )
        return Module(self, self.create("module_load", self.handle, str(path).encode(), c.byref(options)))


class Module:
    def __init__(self, context: Context, handle: c.c_void_p) -> None:
        self.context, self.handle = context, handle

    def kernel(self, name: str) -> "Kernel":
        return Kernel(self.context, self.context.create("module_kernel", self.handle, name.encode()))


class Kernel:
    def __init__(self, context: Context, handle: c.c_void_p) -> None:
        self.context, self.handle = context, handle

    def prepare(self, grid: Sequence[int], args: Sequence[Any], num_warps: int = 0, num_stages: int = 0) -> "Launch":
        """Compile and load for these arguments, which are in the parameters' order. Threads may do so at once."""
        keep: list[Any] = []
        array = to_args(args, keep)
        request = Request(c.sizeof(Request), self.context.device, array, len(args), num_warps, num_stages)
        request.flags = self.context.flags
        variant = self.context.create("compile", self.handle, c.byref(request))
        return Launch(self.context, variant, array, Grid(*[*grid, 1, 1][:3]), keep)


class Launch:
    """Calling it queues the kernel on the default stream, which is PyTorch's too."""

    def __init__(self, context: Context, variant: c.c_void_p, args: "c.Array[Arg]", grid: Grid, keep: list[Any]):
        self.context, self.variant, self.args, self.grid, self.keep = context, variant, args, grid, keep
        self.metrics: Metrics = context.library.tilec_variant_metrics(variant).contents

    def __call__(self) -> None:
        self.context.call("variant_launch", self.variant, self.args, len(self.args), self.grid, None)
