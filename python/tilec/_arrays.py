"""Reads any library's array as a Buffer. It imports none of them: an array's library is loaded already."""

from __future__ import annotations

import sys
from collections.abc import Callable, Sequence
from math import prod
from typing import Any

from tilec import _core
from tilec._devices import default_place, place_of_address
from tilec._types import type_number
from tilec._values import Buffer

# With these the launch path reads GPU tensors by itself, once it has met their class and their dtype.
TENSOR_STREAMS: dict[type, Callable[[int], int]] = {}
TENSOR_DTYPES: dict[object, int] = {}

_INTERFACE_KINDS = {"b": "bool", "i": "int", "u": "uint", "f": "float"}
_DLPACK_KINDS = {0: "int", 1: "uint", 2: "float", 4: "bfloat", 6: "bool", 10: "float8_e4m3fn", 12: "float8_e5m2"}
_DLPACK_ON_CPU, _DLPACK_ON_GPU = (1, 3), (2, 13)  # plain and pinned; plain and managed
_LEGACY_STREAM = 1  # what both protocols call the default stream


class MockTensor:
    """Stands for an aligned array of a type, in `warmup`."""

    def __init__(self, dtype: Any, shape: Sequence[int] = (1,)) -> None:
        self.dtype, self.shape = dtype, shape

    def data_ptr(self) -> int:
        return 0

    def stride(self) -> tuple[int, ...]:
        return tuple(prod(self.shape[axis + 1 :]) for axis in range(len(self.shape)))


class TensorWrapper:
    """An array whose bits a kernel reads as another type."""

    def __init__(self, base: Any, dtype: Any) -> None:
        self.base, self.dtype = base, dtype

    def __getattr__(self, name: str) -> Any:
        if name == "base" or name.startswith("__"):
            raise AttributeError(name)
        return getattr(self.base, name)


def reinterpret(tensor: Any, dtype: Any) -> TensorWrapper:
    return TensorWrapper(tensor, dtype)


def _element(kind: object) -> int:
    number = type_number(kind)
    if number is None:
        raise TypeError(f"kernels take no arrays of {kind}")
    return number


def _sized(kind: str, bits: int) -> str:
    return kind if kind == "bool" or kind[-1].isdigit() or kind.endswith("fn") else f"{kind}{bits}"


def _span(shape: Sequence[int], byte_strides: Sequence[int] | None, item_bytes: int) -> int:
    """The bytes from the first element to the end of the last."""
    if byte_strides is None or 0 in shape:
        return prod(shape) * item_bytes
    return item_bytes + sum((extent - 1) * max(stride, 0) for extent, stride in zip(shape, byte_strides))


def _from_tensor(tensor: Any, torch: Any) -> Buffer:
    element, address, place = _element(tensor.dtype), tensor.data_ptr(), tensor.get_device()
    if tensor.is_cuda:
        stream_of = TENSOR_STREAMS[type(tensor)] = torch._C._cuda_getCurrentRawStream
        TENSOR_DTYPES[tensor.dtype] = element
        return Buffer(element, address, 0, place, stream_of(place), tensor)
    if not tensor.is_cpu:
        raise ValueError(f"kernels take no tensors on {tensor.device}")
    storage = tensor.untyped_storage()
    return _on_cpu(element, address, storage.data_ptr() + storage.nbytes() - address if address else 0, tensor)


def _on_cpu(element: int, address: int, size: int, owner: object, is_read_only: bool = False) -> Buffer:
    # Libraries pass an empty tensor, made on no particular device, for a pointer that goes unused.
    return Buffer(element, address, size, _core.ON_CPU if address else _core.NOWHERE, None, owner, is_read_only)


def _interface_element(array: Any, interface: dict[str, Any]) -> int:
    order, kind, size = interface["typestr"][0], interface["typestr"][1], interface["typestr"][2:]
    # The interface cannot name bf16 and the fp8 types.
    if order != ">" and kind in _INTERFACE_KINDS and (kind, size) != ("f", "1"):
        return _element(_sized(_INTERFACE_KINDS[kind], 8 * int(size)))
    return _element(getattr(array, "dtype", interface["typestr"]))


def _from_array_interface(array: Any, interface: dict[str, Any]) -> Buffer:
    element = _interface_element(array, interface)
    size = _span(interface["shape"], interface.get("strides"), int(interface["typestr"][2:]))
    return _on_cpu(element, interface["data"][0], size, array, interface["data"][1])


def _from_cuda_interface(array: Any, interface: dict[str, Any]) -> Buffer:
    address, stream = interface["data"][0], interface.get("stream")
    if hasattr(array, "__dlpack_device__"):
        place = int(array.__dlpack_device__()[1])
    else:
        place = place_of_address(address) if address else _core.NOWHERE
    stream = 0 if stream == _LEGACY_STREAM else stream
    return Buffer(_interface_element(array, interface), address, 0, place, stream, array)


def _from_dlpack(array: Any) -> Buffer:
    device_type, place = map(int, array.__dlpack_device__())
    if device_type not in _DLPACK_ON_CPU + _DLPACK_ON_GPU:
        raise ValueError(f"kernels take no arrays on DLPack's device type {device_type}")
    stream = default_place(place)[1] if device_type in _DLPACK_ON_GPU else None
    capsule = array.__dlpack__() if stream is None else array.__dlpack__(stream=stream or _LEGACY_STREAM)
    address, (code, bits, lanes), shape, strides = _core.read_dlpack(capsule)
    if code not in _DLPACK_KINDS or lanes != 1:
        raise TypeError(f"kernels take no arrays of DLPack's type ({code}, {bits}, {lanes})")
    element, item_bytes = _element(_sized(_DLPACK_KINDS[code], bits)), bits // 8
    if stream is not None:
        return Buffer(element, address, 0, place, stream, capsule)
    byte_strides = None if strides is None else [stride * item_bytes for stride in strides]
    return _on_cpu(element, address, _span(shape, byte_strides, item_bytes), capsule)


def as_buffer(value: Any) -> Buffer | None:
    """None for what is no array."""
    torch = sys.modules.get("torch")
    if torch and isinstance(value, torch.Tensor):
        return _from_tensor(value, torch)
    if type(value).__name__ == "TensorWrapper" and (base := as_buffer(value.base)):
        return base._replace(element=_element(value.dtype))
    if isinstance(value, type):
        return None
    if interface := getattr(value, "__cuda_array_interface__", None):
        return _from_cuda_interface(value, interface)
    if interface := getattr(value, "__array_interface__", None):
        return _from_array_interface(value, interface)
    if hasattr(value, "__dlpack__"):
        return _from_dlpack(value)
    if hasattr(value, "data_ptr") and hasattr(value, "dtype"):
        address = value.data_ptr()
        place = place_of_address(address) if address else _core.NOWHERE
        return Buffer(_element(value.dtype), address, 0, place, None, value)
    return None
