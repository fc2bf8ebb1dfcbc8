"""Descriptors whose accesses are bounded by a slice that the kernel chooses, such as one expert's rows.

A kernel can make a descriptor at no cost, so a ragged one is a plain one, which each access narrows to its slice.
"""

from __future__ import annotations

from collections.abc import Sequence
from typing import Any

import tilec.language as tl
from tilec.runtime.jit import jit
from tilec.tools.tensor_descriptor import TensorDescriptor

_FIRST = tl.constexpr(0)


def create_ragged_descriptor(T: Any, block_shape: Sequence[int], ragged_dim: int = 0) -> TensorDescriptor:
    """Any axis but the last may be cut into slices."""
    rank = len(T.shape)
    if not -rank <= ragged_dim < rank or ragged_dim % rank == rank - 1:
        raise ValueError(f"axis {ragged_dim} of {rank} cannot be ragged: it must be one before the last")
    return TensorDescriptor.from_tensor(T, block_shape)


@jit
def _slice(whole: Any, start: Any, size: Any, AXIS: Any) -> Any:
    shape = whole.shape[:AXIS] + [size] + whole.shape[AXIS + 1 :]
    base = whole.base + start * whole.strides[AXIS]
    return tl.make_tensor_descriptor(base, shape, whole.strides, whole.block_shape)


@jit
def load_ragged(TMA: Any, slice_off: Any, slice_size: Any, coords: Any, ragged_dim: Any = _FIRST) -> Any:
    """`coords` count from the slice's start. What lies outside the slice reads as zero."""
    return _slice(TMA, slice_off, slice_size, ragged_dim).load(coords)


@jit
def store_ragged(TMA: Any, slice_off: Any, slice_size: Any, coords: Any, data: Any, ragged_dim: Any = _FIRST) -> None:
    _slice(TMA, slice_off, slice_size, ragged_dim).store(coords, data)


@jit
def atomic_add_ragged(
    TMA: Any, slice_off: Any, slice_size: Any, coords: Any, data: Any, ragged_dim: Any = _FIRST
) -> None:
    _slice(TMA, slice_off, slice_size, ragged_dim).atomic_add(coords, data)
