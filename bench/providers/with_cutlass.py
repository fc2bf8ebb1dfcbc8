"""CUTLASS's tf32 GEMM at the best of its tile shapes. The first use installs its headers and builds it, in minutes."""

import argparse
import ctypes as c
import os
import shutil
import subprocess
from functools import cache, partial
from itertools import count, takewhile
from pathlib import Path

import torch
from libraries import install
from suites import ROOT

from providers.protocol import Missing, Provider, Skip, Task
from providers.tensors import Tensors

VERSION = "4.2.0.0"
SOURCE = Path(__file__).with_name("cutlass_gemm.cu")


def build(library: Path) -> None:
    nvcc = shutil.which("nvcc") or shutil.which("nvcc", path=f"{os.environ.get('CUDA_HOME', '/usr/local/cuda')}/bin")
    if not nvcc:
        raise Missing("it needs nvcc")
    headers = install("cutlass", f"nvidia-cutlass=={VERSION}") / "cutlass_library" / "source" / "include"
    flags = "-std=c++17 -O3 -DNDEBUG --expt-relaxed-constexpr -gencode arch=compute_90a,code=sm_90a -Xcompiler -fPIC"
    draft = library.with_suffix(".draft")
    subprocess.run([nvcc, *flags.split(), "-shared", f"-I{headers}", SOURCE, "-o", draft], check=True)
    draft.rename(library)


@cache
def open_library() -> c.CDLL:
    """$TILEC_CUTLASS_GEMM names one that was built elsewhere."""
    given = os.environ.get("TILEC_CUTLASS_GEMM")
    path = Path(given or ROOT / ".deps" / "cutlass_gemm.so").resolve()
    if not given and (not path.exists() or path.stat().st_mtime < SOURCE.stat().st_mtime):
        build(path)
    library = c.CDLL(str(path))
    library.shape_name.restype = c.c_char_p
    library.run_shape.argtypes = [c.c_uint, *[c.c_void_p] * 3, *[c.c_int] * 4, c.c_void_p]
    return library


def prepare(task: Task, _: argparse.Namespace) -> Provider:
    tensors = Tensors(task)
    if tensors.device != "cuda" or torch.cuda.get_device_capability() != (9, 0):
        raise Missing("it is built for Hopper")
    a, b, out = (tensors.values[name] for name in "abc")
    if any(x.dtype != torch.float32 or x.dim() != 2 for x in (a, b, out)) or out.shape != (len(a), b.shape[1]):
        raise Skip("it takes fp32 matrices a, b and c")
    if a.shape[1] != len(b):
        raise Skip("it takes b as K rows")
    library = open_library()
    sizes = (*out.shape, len(b), torch.cuda.get_device_properties(0).multi_processor_count)

    def run(shape: int) -> None:
        stream = torch.cuda.current_stream().cuda_stream
        if status := library.run_shape(shape, a.data_ptr(), b.data_ptr(), out.data_ptr(), *sizes, stream):
            raise Skip(f"CUTLASS gave status {status}")

    best = min(takewhile(library.shape_name, count()), key=lambda shape: tensors.brief_ms(partial(run, shape)))
    tensors.start_afresh()
    run(best)
    return tensors.finish(partial(run, best), f"CUTLASS {VERSION}, tile {library.shape_name(best).decode()}")
