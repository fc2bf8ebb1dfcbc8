"""Compiles a launch with Triton, and runs the cubin through tilec's device.

Triton's own launcher would need PyTorch, and a run of the C compiler for each new list of parameters.
"""

import importlib.util
import math
import os
import struct
import sys
import tempfile
from dataclasses import dataclass
from pathlib import Path

sys.path.append(str(Path(__file__).resolve().parents[2] / "bench"))

import numpy as np
import triton
import triton.language as tl
from launches import Buffer
from stand_in_gpu import stand_in_for_driver
from triton.runtime.cache import triton_key

# Workers are forked after this, and so share the hash of Triton's library, which takes a second.
triton_key()
triton.knobs.compilation.disable_line_info = True

INTEGERS = {"i32": "i", "i64": "q"}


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
    stand_in_for_driver(device.sm)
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
    block = device.array(launch.block)
    scratch = device.array(np.empty(metadata.global_scratch_size * math.prod(launch.grid), np.uint8))
    parameters = [
        struct.pack("Q", block.address + each.offset) if isinstance(each, Buffer) else struct.pack(INTEGERS[type], each)
        for each, type in zip(launch.arguments, compiled.src.signature.values())
        if type != "constexpr"
    ]
    # The last two are scratch memory: for tensor maps, and for the profiler.
    parameters += [struct.pack("Q", scratch.address), struct.pack("Q", 0)]
    # The stand-in driver of test/host runs only PTX.
    image = compiled.asm["ptx"].encode() if device.name.startswith("Stand-in") else compiled.asm["cubin"]
    device.run_binary(image, "kernel", 32 * metadata.num_warps, metadata.shared, parameters, launch.grid)
    return block.read()
