"""Runs a launch on one of libtilec's devices, in this process."""

import ctypes as c
import sys
from contextlib import ExitStack
from pathlib import Path

import numpy as np

sys.path.append(str(Path(__file__).resolve().parents[2] / "bench"))

import tilec_ctypes as abi
from launches import Buffer

SKIP_MEMORY_CACHE, SKIP_DISK_CACHE = 4, 8
LAYOUTS, PTX = 2, 5
POINTER, SIZE = c.c_void_p, c.c_size_t


class LaunchOptions(c.Structure):
    _fields_ = abi.members(
        size=SIZE,
        stream=POINTER,
        seed=c.c_uint64,
        step_limit=c.c_uint64,
        print=POINTER,
        host=POINTER,
        counts=POINTER,
        reachable=POINTER,
        reachable_count=c.c_int,
        substitute=POINTER,
        sanitize=c.c_bool,
        uninitialised=POINTER,
        uninitialised_count=c.c_int,
    )


class BinaryOptions(c.Structure):
    _fields_ = abi.members(size=SIZE, like=POINTER, symbol=c.c_char_p, threads=c.c_int, shared_bytes=c.c_int)


class DeviceInfo(c.Structure):
    _fields_ = abi.members(kind=c.c_int, kind_name=c.c_char_p, name=c.c_char_p, sm=c.c_int)


class Device(abi.Context):
    def __init__(self, library, kind):
        super().__init__(library, kind)
        self.kind, self.memory, self.room = kind, None, 0
        self.library.tilec_device_describe.restype = c.POINTER(DeviceInfo)
        self.info = self.library.tilec_device_describe(self.device).contents

    def place(self, block, spare=0):
        """Copies a block to the device, with `spare` bytes behind it, and gives its address."""
        if self.room < block.size + spare:
            self.library.tilec_buffer_free(self.device, self.memory)
            self.room = 2 * (block.size + spare)
            self.memory = self.create("buffer_allocate", self.device, SIZE(self.room))
        self.call("buffer_write", self.device, self.memory, POINTER(block.ctypes.data), SIZE(block.size))
        return self.memory.value

    def result(self, like):
        block = np.empty_like(like)
        self.call("device_synchronize", self.device)
        self.call("buffer_read", self.device, self.memory, POINTER(block.ctypes.data), SIZE(block.size))
        return block

    def to_arg(self, argument, base):
        if not isinstance(argument, Buffer):
            return argument
        type = self.library.tilec_type_from_name(argument.type.encode())
        return abi.Arg(abi.BUFFER, type, abi.Payload(integer=base + argument.offset), argument.content.nbytes)

    def run(self, text, launch, sm=0):
        """The launch's block afterwards, and the code that ran: its layout IR and PTX."""
        base, source = self.place(launch.block), text.encode()
        args = abi.to_args([self.to_arg(argument, base) for argument in launch.arguments], [])
        request = abi.Request(c.sizeof(abi.Request), self.device, args, len(args), launch.warps, launch.stages, sm)
        request.flags = SKIP_MEMORY_CACHE | SKIP_DISK_CACHE
        options = LaunchOptions(c.sizeof(LaunchOptions), sanitize=self.kind == "sim")
        with ExitStack() as stack:
            module = self.create("module_load_text", self.handle, b"kernel.tile", source, SIZE(len(source)), None)
            stack.callback(self.library.tilec_module_release, module)
            variant = self.create("compile", self.create("module_kernel", module, b"kernel"), c.byref(request))
            stack.callback(self.library.tilec_variant_release, variant)
            self.call("variant_launch", variant, args, len(args), abi.Grid(*launch.grid), c.byref(options))
            stages = [] if self.kind == "ref" else [LAYOUTS, PTX]
            return self.result(launch.block), "".join(self.text_of(variant, stage) for stage in stages)

    def text_of(self, variant, stage):
        text = c.c_char_p()
        self.call("variant_stage", variant, stage, c.byref(text), None)
        return text.value.decode()

    def run_binary(self, image, threads, shared_bytes, parameters, launch):
        """Launches another compiler's code on the block that was placed last. `parameters` are ctypes values."""
        options = BinaryOptions(c.sizeof(BinaryOptions), None, b"kernel", threads, shared_bytes)
        binary = self.create("binary_load", self.device, image, SIZE(len(image)), c.byref(options))
        try:
            addresses = (POINTER * len(parameters))(*map(c.addressof, parameters))
            self.call("binary_launch", binary, addresses, abi.Grid(*launch.grid), None)
            return self.result(launch.block)
        finally:
            self.library.tilec_binary_release(binary)
