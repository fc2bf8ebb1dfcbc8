"""The fused study's products as cuBLASLt computes them in one kernel: GELU is its epilogue, and it adds by `beta`.

PyTorch offers the first only without a batch, and the second only in place, so the library is called directly.
"""

import ctypes as c
from collections.abc import Callable
from functools import cache
from typing import Any

import torch

# From cublasLt.h and library_types.h.
COMPUTE_32F, REAL_32F, REAL_16BF = 68, 0, 14
DESC_EPILOGUE, EPILOGUE_DEFAULT, EPILOGUE_GELU = 7, 1, 32
LAYOUT_BATCH_COUNT, LAYOUT_BATCH_OFFSET, PREF_WORKSPACE_BYTES = 5, 6, 1
HEURISTIC_WORDS = 12  # a cublasLtMatmulHeuristicResult_t, which starts with the algorithm
WORKSPACE_BYTES = 32 << 20


@cache
def library() -> c.CDLL:
    """The one that PyTorch has loaded."""
    return c.CDLL(f"libcublasLt.so.{str(torch.version.cuda).partition('.')[0]}")


def call(name: str, *arguments: Any) -> None:
    if status := getattr(library(), f"cublasLt{name}")(*arguments):
        raise RuntimeError(f"cublasLt{name} gave status {status}")


def create(kind: str, *arguments: Any) -> c.c_void_p:
    handle = c.c_void_p()
    call(f"{kind}Create", c.byref(handle), *arguments)
    return handle


def set_attribute(kind: str, handle: c.c_void_p, attribute: int, value: Any) -> None:
    call(f"{kind}SetAttribute", handle, attribute, c.byref(value), c.c_size_t(c.sizeof(value)))


def transposed_layout(batch: int, rows: int, columns: int) -> c.c_void_p:
    layout = create("MatrixLayout", REAL_16BF, c.c_uint64(columns), c.c_uint64(rows), c.c_int64(columns))
    set_attribute("MatrixLayout", layout, LAYOUT_BATCH_COUNT, c.c_int32(batch))
    set_attribute("MatrixLayout", layout, LAYOUT_BATCH_OFFSET, c.c_int64(rows * columns))
    return layout


@cache
def product(batch: int, m: int, n: int, k: int, fusion: str) -> Callable[..., None]:
    """cuBLAS is column-major, and so computes out.T = b.T @ a.T + beta * addend.T."""
    handle, operation = create(""), create("MatmulDesc", COMPUTE_32F, REAL_32F)
    epilogue = EPILOGUE_GELU if fusion == "gelu" else EPILOGUE_DEFAULT
    set_attribute("MatmulDesc", operation, DESC_EPILOGUE, c.c_uint32(epilogue))
    layouts = [transposed_layout(batch, *shape) for shape in ((k, n), (m, k), (m, n), (m, n))]
    preference, algorithm, found = create("MatmulPreference"), (c.c_uint64 * HEURISTIC_WORDS)(), c.c_int()
    set_attribute("MatmulPreference", preference, PREF_WORKSPACE_BYTES, c.c_uint64(WORKSPACE_BYTES))
    call("MatmulAlgoGetHeuristic", handle, operation, *layouts, preference, 1, algorithm, c.byref(found))
    workspace = torch.empty(WORKSPACE_BYTES, dtype=torch.uint8, device="cuda")
    alpha, beta = c.byref(c.c_float(1)), c.byref(c.c_float(fusion == "add"))

    def run(a: torch.Tensor, b: torch.Tensor, addend: torch.Tensor, out: torch.Tensor) -> None:
        left, right, added, result = (
            (c.c_void_p(tensor.data_ptr()), layout) for tensor, layout in zip((b, a, addend, out), layouts)
        )
        room = c.c_void_p(workspace.data_ptr()), c.c_size_t(WORKSPACE_BYTES)
        stream = c.c_void_p(torch.cuda.current_stream().cuda_stream)
        call("Matmul", handle, operation, alpha, *left, *right, beta, *added, *result, algorithm, *room, stream)

    return run


def fused(a: torch.Tensor, b: torch.Tensor, addend: torch.Tensor, FUSION: str) -> dict[str, torch.Tensor]:
    """cuBLAS has no prologue, so exp stays a kernel of its own."""
    out = torch.empty_like(addend)
    product(*out.shape, b.shape[1], FUSION)(a.exp() if FUSION == "exp" else a, b, addend, out)
    return dict(c=out)
