"""Element types and constants as Python objects, and what every array library calls those types."""

from __future__ import annotations

import operator
from collections.abc import Callable, Sequence
from math import prod
from typing import Any

from tilec import _core

# By the names of the language, and of NumPy, ml_dtypes and PyTorch.
_COMPILER_NAMES = {other: name for name, *others in _core.TYPE_NAMES for other in others}

_FLOAT_FORMATS = {  # the bits of the mantissa, and the exponent's bias
    "fp8e4nv": (3, 7),
    "fp8e5": (2, 15),
    "fp8e4b15": (3, 15),
    "fp16": (10, 15),
    "bf16": (7, 127),
    "fp32": (23, 127),
    "fp64": (52, 1023),
}


def type_name(kind: object) -> str:
    """The compiler's spelling of any library's dtype, or of its name."""
    name = str(kind).removeprefix("torch.")
    stars = name.count("pointer<")
    name = name.replace("pointer<", "").rstrip(">")
    return "*" * stars + _COMPILER_NAMES.get(name, name)


def type_number(kind: object) -> int | None:
    """Its tilec_type, or None if kernels have no such type."""
    number = _core.type_from_name(type_name(kind))
    return number if number >= 0 else None


def is_array_dtype(value: object) -> bool:
    return any(kind.__name__ == "dtype" and kind.__module__ in ("torch", "numpy") for kind in type(value).__mro__)


class dtype:
    def __init__(self, name: str) -> None:
        self.name = name
        digits = "".join(c if c.isdigit() else " " for c in name).split()
        self.primitive_bitwidth = int(digits[0]) if digits and not self.is_ptr() else 64
        self.itemsize = self.primitive_bitwidth // 8
        self.scalar = self
        if self.is_int():
            self.int_bitwidth = self.primitive_bitwidth
        if name in _FLOAT_FORMATS:
            self.fp_mantissa_width, self.exponent_bias = _FLOAT_FORMATS[name]

    def get_int_min_value(self) -> int:
        return -(1 << self.int_bitwidth - 1) if self.is_int_signed() else 0

    def get_int_max_value(self) -> int:
        return self.get_int_min_value() + (1 << self.int_bitwidth) - 1

    def is_standard_floating(self) -> bool:
        return self.is_floating() and self.primitive_bitwidth > 8

    def is_block(self) -> bool:
        return isinstance(self, block_type)

    def is_floating(self) -> bool:
        return self.name.startswith(("fp", "bf"))

    def is_int(self) -> bool:
        return self.name.startswith(("int", "uint"))

    def is_int_signed(self) -> bool:
        return self.is_int() and not self.is_int_unsigned()

    def is_int_unsigned(self) -> bool:
        return self.name.startswith("uint") or self.is_bool()

    def is_bool(self) -> bool:
        return self.name == "int1"

    def is_ptr(self) -> bool:
        return self.name.startswith("pointer")

    def __getattr__(self, name: str) -> Callable[[], bool]:
        """is_fp8, is_fp16, is_int32 and so on."""
        if not name.startswith(("is_fp", "is_bf", "is_int", "is_uint")):
            raise AttributeError(f"a dtype has no attribute {name!r}")
        return lambda: self.name == name[3:] or (name == "is_fp8" and self.name.startswith("fp8"))

    def __eq__(self, other: object) -> bool:
        return self.name == other.name if isinstance(other, dtype) else NotImplemented

    def __hash__(self) -> int:
        return hash(self.name)

    def __repr__(self) -> str:
        return self.name


class pointer_type(dtype):
    def __init__(self, element_ty: dtype, address_space: int = 1, const: bool = False) -> None:
        super().__init__(f"pointer<{element_ty}>")
        self.element_ty = element_ty


class block_type(dtype):
    def __init__(self, element_ty: dtype, shape: Sequence[int]) -> None:
        super().__init__(f"<{tuple(shape)}, {element_ty}>")
        self.element_ty = self.scalar = element_ty
        self.shape, self.numel = tuple(shape), prod(shape)
        self.primitive_bitwidth, self.itemsize = element_ty.primitive_bitwidth, element_ty.itemsize


def get_int_dtype(bitwidth: int, signed: bool) -> dtype:
    if bitwidth not in (1, 8, 16, 32, 64):
        raise ValueError(f"no integer type has {bitwidth} bits")
    return dtype(f"int{bitwidth}" if signed or bitwidth == 1 else f"uint{bitwidth}")


def _plain(value: Any) -> Any:
    return value.value if isinstance(value, constexpr) else value


class constexpr:
    """As an annotation, makes a parameter a compile-time constant. As a value, behaves as what it wraps."""

    def __init__(self, value: Any) -> None:
        self.value = _plain(value)

    def __class_getitem__(cls, _: object) -> type[constexpr]:
        return cls

    def __hash__(self) -> int:
        return hash(self.value)

    def __repr__(self) -> str:
        return f"constexpr[{self.value}]"


def _forward(name: str, function: Callable[..., Any], wrap: Callable[[Any], Any]) -> None:
    setattr(constexpr, f"__{name}__", lambda *operands: wrap(function(*map(_plain, operands))))


def _swapped(function: Callable[[Any, Any], Any]) -> Callable[[Any, Any], Any]:
    return lambda a, b: function(b, a)


for _name in "add sub mul truediv floordiv mod pow lshift rshift and or xor".split():
    _forward(_name, getattr(operator, f"__{_name}__"), constexpr)
    _forward(f"r{_name}", _swapped(getattr(operator, f"__{_name}__")), constexpr)
for _name in "neg pos invert abs".split():
    _forward(_name, getattr(operator, _name), constexpr)
for _name in "eq ne lt le gt ge index getitem".split():
    _forward(_name, getattr(operator, _name), _plain)
for _conversion in (bool, int, float, iter, len):
    _forward(_conversion.__name__, _conversion, _plain)
