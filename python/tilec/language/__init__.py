"""The kernel language, as `triton.language`. Types and constants are real; functions only stand for the compiler's."""

from enum import IntEnum

from tilec._program import builtin_lookup
from tilec._types import constexpr, dtype, pointer_type
from tilec.language import core, extra, math, random, standard

__all__ = ["PropagateNan", "constexpr", "core", "dtype", "extra", "math", "pointer_type", "random", "standard"]

int1, int8, int16, int32, int64 = (dtype(f"int{bits}") for bits in (1, 8, 16, 32, 64))
uint8, uint16, uint32, uint64 = (dtype(f"uint{bits}") for bits in (8, 16, 32, 64))
float8e4nv, float8e5, float16, bfloat16, float32, float64 = map(dtype, "fp8e4nv fp8e5 fp16 bf16 fp32 fp64".split())
pi32_t = pointer_type(int32)

TRITON_MAX_TENSOR_NUMEL = 1 << 20
CONSTEXPR_0 = constexpr(0)


class PropagateNan(IntEnum):
    NONE = 0
    ALL = 0xFFFF


__getattr__ = builtin_lookup(globals())
