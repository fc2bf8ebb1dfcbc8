"""The kernel language, as `triton.language`. Types and constants are real; functions only stand for the compiler's."""

from enum import IntEnum
from typing import TYPE_CHECKING

from tilec import _types
from tilec._aggregates import aggregate_replace
from tilec._builtins import builtin_lookup
from tilec._types import block_type, dtype, get_int_dtype, pointer_type
from tilec.language import core, extra, math, random, standard, target_info

__all__ = [
    "PropagateNan",
    "aggregate_replace",
    "block_type",
    "constexpr",
    "core",
    "dtype",
    "extra",
    "get_int_dtype",
    "math",
    "pointer_type",
    "random",
    "standard",
    "target_info",
]

int1, int8, int16, int32, int64 = (dtype(f"int{bits}") for bits in (1, 8, 16, 32, 64))
uint8, uint16, uint32, uint64 = (dtype(f"uint{bits}") for bits in (8, 16, 32, 64))
float8e4nv, float8e5, float16, bfloat16, float32, float64 = map(dtype, "fp8e4nv fp8e5 fp16 bf16 fp32 fp64".split())
float8e4b15 = dtype("fp8e4b15")
float8e4b8, float8e5b16 = map(dtype, ("fp8e4b8", "fp8e5b16"))  # only to compare with
pi32_t = pointer_type(int32)

TRITON_MAX_TENSOR_NUMEL = 1 << 20
CONSTEXPR_0 = _types.constexpr(0)


class PropagateNan(IntEnum):
    NONE = 0
    ALL = 0xFFFF


if TYPE_CHECKING:
    from tilec.language import _functions
    from tilec.language._functions import *  # noqa: F403

    __all__ += _functions.__all__
else:
    constexpr = _types.constexpr
    __getattr__, __dir__ = builtin_lookup(globals())
