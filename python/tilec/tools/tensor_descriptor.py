"""Tensor descriptors that are made on the host."""

from __future__ import annotations

from collections.abc import Sequence
from typing import Any

from tilec._arrays import as_buffer


class TensorDescriptor:
    """In the kernel, it is what `tl.make_tensor_descriptor` gives for the same values. Strides count elements."""

    def __init__(
        self,
        base: Any,
        shape: Sequence[int],
        strides: Sequence[int],
        block_shape: Sequence[int],
        padding: str = "zero",
        round_f32_to_tf32: bool = False,
    ) -> None:
        self.round_f32_to_tf32 = round_f32_to_tf32
        self.base, self.shape, self.strides, self.block_shape, self.padding = base, shape, strides, block_shape, padding
        buffer = as_buffer(base)
        if not buffer:
            raise TypeError(f"a descriptor's base is an array, not {type(base).__name__}")
        if not len(shape) == len(strides) == len(block_shape) > 0:
            raise ValueError("a descriptor needs as many strides and block extents as its shape has axes")
        if strides[-1] != 1:
            raise ValueError(f"a descriptor's last stride must be 1, not {strides[-1]}")
        if buffer.address % 16 or any(stride * base.dtype.itemsize % 16 for stride in strides[:-1]):
            raise ValueError("a descriptor's base, and its strides but the last, must be aligned to 16 bytes")

    @staticmethod
    def from_tensor(
        tensor: Any, block_shape: Sequence[int], padding: str = "zero", round_f32_to_tf32: bool = False
    ) -> TensorDescriptor:
        strides = tensor.stride() if hasattr(tensor, "stride") else [step // tensor.itemsize for step in tensor.strides]
        return TensorDescriptor(tensor, tensor.shape, strides, block_shape, padding, round_f32_to_tf32)
