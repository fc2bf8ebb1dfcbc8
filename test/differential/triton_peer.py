"""Compiles a launch with Triton, and runs the cubin through tilec's device.

Triton's own launcher would need PyTorch, and a run of the C compiler for each new list of parameters.
"""

import ctypes as c
import importlib.util
import math
import os
import tempfile
from dataclasses import dataclass
from pathlib import Path

import triton
import triton.language as tl
from launches import Buffer
from stand_in_gpu import stand_in_for_driver
from triton.runtime.cache import triton_key

# Workers are forked after this, and so share the hash of Triton's library, which takes a second.
triton_key()
triton.knobs.compilation.disable_line_info = True

INTEGERS = {"i32": c.c_int32, "i64": c.c_int64}


@dataclass
class Tensor:
    dtype: tl.dtype

    def data_ptr(self):
        return 0


@triton.jit
def keep_order():
    """tilec keeps a program's accesses through one parameter in order. Triton needs to be told."""
    tl.debug_barrier()


def compile_for(device, launch):
    stand_in_for_driver(device.info.sm)
    with tempfile.TemporaryDirectory() as folder:
        os.environ["TRITON_CACHE_DIR"] = folder
        path = Path(folder, "generated.py")
        path.write_text(launch.source)
        spec = importlib.util.spec_from_file_location(path.stem, path)
        module = importlib.util.module_from_spec(spec)
        spec.loader.exec_module(module)
        module.keep_order = keep_order
        arguments = [Tensor(tl.str_to_ty(a.type, None)) if isinstance(a, Buffer) else a for a in launch.arguments]
        return module.kernel.warmup(*arguments, grid=launch.grid, num_warps=launch.warps, num_stages=launch.stages)


def run(device, launch, compiled):
    metadata = compiled.metadata
    base = device.place(launch.block, metadata.global_scratch_size * math.prod(launch.grid))
    parameters = [
        c.c_uint64(base + argument.offset) if isinstance(argument, Buffer) else INTEGERS[type](argument)
        for argument, type in zip(launch.arguments, compiled.src.signature.values())
        if type != "constexpr"
    ]
    # The last two are scratch memory: for tensor maps, and for the profiler.
    parameters += [c.c_uint64(base + launch.block.size), c.c_uint64(0)]
    # The stand-in driver of test/host runs only PTX.
    image = compiled.asm["ptx"].encode() if device.info.name.startswith(b"Stand-in") else compiled.asm["cubin"]
    return device.run_binary(image, 32 * metadata.num_warps, metadata.shared, parameters, launch)
