"""NumPy arrays on one of tilec's devices, for the studies that need the library itself."""

import ctypes as c
from typing import Any

import numpy as np
from tilec_ctypes import BUFFER, TYPES, Arg, Context, Grid, Kernel, Payload, Request, VariantInfo, to_args


class DeviceArray:
    """It is never freed, and the studies make few."""

    def __init__(self, context: Context, content: Any, type_name: str = "") -> None:
        """`type_name` is for a type that NumPy lacks, whose bits `content` holds."""
        self.context, self.like = context, content
        self.address = context.create("buffer_allocate", context.device, c.c_size_t(content.nbytes))
        element = TYPES[type_name or str(content.dtype)]
        self.arg = Arg(BUFFER, element, Payload(integer=self.address.value), content.nbytes)
        self.write(content)

    def write(self, content: Any) -> None:
        source = c.c_void_p(content.ctypes.data)
        self.context.call("buffer_write", self.context.device, self.address, source, c.c_size_t(content.nbytes))

    def read(self) -> Any:
        content = np.empty_like(self.like)
        target = c.c_void_p(content.ctypes.data)
        self.context.call("buffer_read", self.context.device, self.address, target, c.c_size_t(content.nbytes))
        return content

    def row(self, index: int) -> Arg:
        size = self.like[0].nbytes
        return Arg(BUFFER, self.arg.type, Payload(integer=self.arg.payload.integer + index * size), size)


class Call:
    """A kernel with its arguments. Like a host's own call of tilec_launch, launching compiles if it must."""

    def __init__(self, kernel: Kernel, values: list[Any], num_warps: int = 0, configuration: int = 0) -> None:
        self.kernel, self.context = kernel, kernel.context
        self.keep: list[Any] = []
        args = to_args([value.arg if isinstance(value, DeviceArray) else value for value in values], self.keep)
        self.request = Request(c.sizeof(Request), self.context.device, args, len(args), num_warps)
        self.request.configuration = configuration

    def compile(self) -> VariantInfo:
        describe = self.context.library.tilec_variant_describe
        describe.restype = c.POINTER(VariantInfo)
        info: VariantInfo = describe(self.context.create("compile", self.kernel.handle, c.byref(self.request))).contents
        return info

    def launch(self, programs: int) -> None:
        self.context.call("launch", self.kernel.handle, c.byref(self.request), Grid(programs, 1, 1), None)


def start_warm_up(calls: list[Call]) -> c.c_void_p:
    context = calls[0].context
    items = [address for call in calls for address in (call.kernel.handle.value, c.addressof(call.request))]
    return context.create("warmup_start", context.handle, (c.c_void_p * len(items))(*items), len(calls))
