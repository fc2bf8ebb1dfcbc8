# scripts/write_reference.py writes this file from the compiler's tables.

from tilec.language._functions import Operand, tensor

__all__: list[str] = ["abs", "acos", "acosh", "add_rd", "add_rn", "add_ru", "add_rz", "asin", "asinh", "atan", "atan2",
    "atanh", "brev", "byte_perm", "cbrt", "ceil", "clz", "copysign", "cos", "cosh", "cospi", "cyl_bessel_i0",
    "cyl_bessel_i1", "div_rd", "div_rn", "div_ru", "div_rz", "double2float_rd", "double2float_rn", "double2float_ru",
    "double2float_rz", "double2hiint", "double2int_rd", "double2int_rn", "double2int_ru", "double2int_rz",
    "double2ll_rd", "double2ll_rn", "double2ll_ru", "double2ll_rz", "double2loint", "double2uint_rd", "double2uint_rn",
    "double2uint_ru", "double2uint_rz", "double2ull_rd", "double2ull_rn", "double2ull_ru", "double2ull_rz",
    "double_as_longlong", "erf", "erfc", "erfcinv", "erfcx", "erfinv", "exp", "exp10", "exp2", "expm1", "fast_cosf",
    "fast_dividef", "fast_exp10f", "fast_expf", "fast_log10f", "fast_log2f", "fast_logf", "fast_powf", "fast_sinf",
    "fast_tanf", "fast_tanhf", "fdim", "ffs", "finitef", "float2int_rd", "float2int_rn", "float2int_ru", "float2int_rz",
    "float2ll_rd", "float2ll_rn", "float2ll_ru", "float2ll_rz", "float2uint_rd", "float2uint_rn", "float2uint_ru",
    "float2uint_rz", "float2ull_rd", "float2ull_rn", "float2ull_ru", "float2ull_rz", "float_as_int", "float_as_uint",
    "floor", "fma", "fma_rd", "fma_rn", "fma_ru", "fma_rz", "fmod", "hadd", "hiloint2double", "hypot", "ilogb",
    "int2double_rn", "int2float_rd", "int2float_rn", "int2float_ru", "int2float_rz", "int_as_float", "isfinited",
    "isinf", "isnan", "j0", "j1", "jn", "ldexp", "lgamma", "ll2double_rd", "ll2double_rn", "ll2double_ru",
    "ll2double_rz", "ll2float_rd", "ll2float_rn", "ll2float_ru", "ll2float_rz", "llrint", "llround", "log", "log10",
    "log1p", "log2", "logb", "longlong_as_double", "mul24", "mul_rd", "mul_rn", "mul_ru", "mul_rz", "mulhi",
    "nearbyint", "nextafter", "norm3d", "norm4d", "normcdf", "normcdfinv", "popc", "pow", "rcbrt", "rcp64h", "rcp_rd",
    "rcp_rn", "rcp_ru", "rcp_rz", "remainder", "rhadd", "rhypot", "rint", "rnorm3d", "rnorm4d", "round", "rsqrt",
    "rsqrt_rn", "sad", "saturatef", "scalbn", "signbit", "sin", "sinh", "sinpi", "sqrt", "sqrt_rd", "sqrt_rn",
    "sqrt_ru", "sqrt_rz", "sub_rd", "sub_rn", "sub_ru", "sub_rz", "tan", "tanh", "tgamma", "trunc", "uint2double_rn",
    "uint2float_rd", "uint2float_rn", "uint2float_ru", "uint2float_rz", "uint_as_float", "ull2double_rd",
    "ull2double_rn", "ull2double_ru", "ull2double_rz", "ull2float_rd", "ull2float_rn", "ull2float_ru", "ull2float_rz",
    "y0", "y1", "yn"]

def abs(arg0: Operand) -> tensor:
    """`__nv_abs` from (i32) to i32, or `__nv_llabs` from (i64) to i64, or `__nv_fabsf` from (fp32) to fp32, or
    `__nv_fabs` from (fp64) to fp64."""

def acos(arg0: Operand) -> tensor:
    """`__nv_acosf` from (fp32) to fp32, or `__nv_acos` from (fp64) to fp64."""

def acosh(arg0: Operand) -> tensor:
    """`__nv_acoshf` from (fp32) to fp32, or `__nv_acosh` from (fp64) to fp64."""

def add_rd(arg0: Operand, arg1: Operand) -> tensor:
    """`__nv_dadd_rd` from (fp64, fp64) to fp64, or `__nv_fadd_rd` from (fp32, fp32) to fp32."""

def add_rn(arg0: Operand, arg1: Operand) -> tensor:
    """`__nv_dadd_rn` from (fp64, fp64) to fp64, or `__nv_fadd_rn` from (fp32, fp32) to fp32."""

def add_ru(arg0: Operand, arg1: Operand) -> tensor:
    """`__nv_dadd_ru` from (fp64, fp64) to fp64, or `__nv_fadd_ru` from (fp32, fp32) to fp32."""

def add_rz(arg0: Operand, arg1: Operand) -> tensor:
    """`__nv_dadd_rz` from (fp64, fp64) to fp64, or `__nv_fadd_rz` from (fp32, fp32) to fp32."""

def asin(arg0: Operand) -> tensor:
    """`__nv_asinf` from (fp32) to fp32, or `__nv_asin` from (fp64) to fp64."""

def asinh(arg0: Operand) -> tensor:
    """`__nv_asinhf` from (fp32) to fp32, or `__nv_asinh` from (fp64) to fp64."""

def atan(arg0: Operand) -> tensor:
    """`__nv_atanf` from (fp32) to fp32, or `__nv_atan` from (fp64) to fp64."""

def atan2(arg0: Operand, arg1: Operand) -> tensor:
    """`__nv_atan2f` from (fp32, fp32) to fp32, or `__nv_atan2` from (fp64, fp64) to fp64."""

def atanh(arg0: Operand) -> tensor:
    """`__nv_atanhf` from (fp32) to fp32, or `__nv_atanh` from (fp64) to fp64."""

def brev(arg0: Operand) -> tensor:
    """`__nv_brev` from (i32) to i32, or `__nv_brevll` from (i64) to i64."""

def byte_perm(arg0: Operand, arg1: Operand, arg2: Operand) -> tensor:
    """`__nv_byte_perm` from (i32, i32, i32) to i32."""

def cbrt(arg0: Operand) -> tensor:
    """`__nv_cbrtf` from (fp32) to fp32, or `__nv_cbrt` from (fp64) to fp64."""

def ceil(arg0: Operand) -> tensor:
    """`__nv_ceil` from (fp64) to fp64, or `__nv_ceilf` from (fp32) to fp32."""

def clz(arg0: Operand) -> tensor:
    """`__nv_clz` from (i32) to i32, or `__nv_clzll` from (i64) to i32."""

def copysign(arg0: Operand, arg1: Operand) -> tensor:
    """`__nv_copysignf` from (fp32, fp32) to fp32, or `__nv_copysign` from (fp64, fp64) to fp64."""

def cos(arg0: Operand) -> tensor:
    """`__nv_cosf` from (fp32) to fp32, or `__nv_cos` from (fp64) to fp64."""

def cosh(arg0: Operand) -> tensor:
    """`__nv_coshf` from (fp32) to fp32, or `__nv_cosh` from (fp64) to fp64."""

def cospi(arg0: Operand) -> tensor:
    """`__nv_cospif` from (fp32) to fp32, or `__nv_cospi` from (fp64) to fp64."""

def cyl_bessel_i0(arg0: Operand) -> tensor:
    """`__nv_cyl_bessel_i0f` from (fp32) to fp32, or `__nv_cyl_bessel_i0` from (fp64) to fp64."""

def cyl_bessel_i1(arg0: Operand) -> tensor:
    """`__nv_cyl_bessel_i1f` from (fp32) to fp32, or `__nv_cyl_bessel_i1` from (fp64) to fp64."""

def div_rd(arg0: Operand, arg1: Operand) -> tensor:
    """`__nv_fdiv_rd` from (fp32, fp32) to fp32, or `__nv_ddiv_rd` from (fp64, fp64) to fp64."""

def div_rn(arg0: Operand, arg1: Operand) -> tensor:
    """`__nv_fdiv_rn` from (fp32, fp32) to fp32, or `__nv_ddiv_rn` from (fp64, fp64) to fp64."""

def div_ru(arg0: Operand, arg1: Operand) -> tensor:
    """`__nv_fdiv_ru` from (fp32, fp32) to fp32, or `__nv_ddiv_ru` from (fp64, fp64) to fp64."""

def div_rz(arg0: Operand, arg1: Operand) -> tensor:
    """`__nv_fdiv_rz` from (fp32, fp32) to fp32, or `__nv_ddiv_rz` from (fp64, fp64) to fp64."""

def double2float_rd(arg0: Operand) -> tensor:
    """`__nv_double2float_rd` from (fp64) to fp32."""

def double2float_rn(arg0: Operand) -> tensor:
    """`__nv_double2float_rn` from (fp64) to fp32."""

def double2float_ru(arg0: Operand) -> tensor:
    """`__nv_double2float_ru` from (fp64) to fp32."""

def double2float_rz(arg0: Operand) -> tensor:
    """`__nv_double2float_rz` from (fp64) to fp32."""

def double2hiint(arg0: Operand) -> tensor:
    """`__nv_double2hiint` from (fp64) to i32."""

def double2int_rd(arg0: Operand) -> tensor:
    """`__nv_double2int_rd` from (fp64) to i32."""

def double2int_rn(arg0: Operand) -> tensor:
    """`__nv_double2int_rn` from (fp64) to i32."""

def double2int_ru(arg0: Operand) -> tensor:
    """`__nv_double2int_ru` from (fp64) to i32."""

def double2int_rz(arg0: Operand) -> tensor:
    """`__nv_double2int_rz` from (fp64) to i32."""

def double2ll_rd(arg0: Operand) -> tensor:
    """`__nv_double2ll_rd` from (fp64) to i64."""

def double2ll_rn(arg0: Operand) -> tensor:
    """`__nv_double2ll_rn` from (fp64) to i64."""

def double2ll_ru(arg0: Operand) -> tensor:
    """`__nv_double2ll_ru` from (fp64) to i64."""

def double2ll_rz(arg0: Operand) -> tensor:
    """`__nv_double2ll_rz` from (fp64) to i64."""

def double2loint(arg0: Operand) -> tensor:
    """`__nv_double2loint` from (fp64) to i32."""

def double2uint_rd(arg0: Operand) -> tensor:
    """`__nv_double2uint_rd` from (fp64) to i32."""

def double2uint_rn(arg0: Operand) -> tensor:
    """`__nv_double2uint_rn` from (fp64) to i32."""

def double2uint_ru(arg0: Operand) -> tensor:
    """`__nv_double2uint_ru` from (fp64) to i32."""

def double2uint_rz(arg0: Operand) -> tensor:
    """`__nv_double2uint_rz` from (fp64) to i32."""

def double2ull_rd(arg0: Operand) -> tensor:
    """`__nv_double2ull_rd` from (fp64) to i64."""

def double2ull_rn(arg0: Operand) -> tensor:
    """`__nv_double2ull_rn` from (fp64) to i64."""

def double2ull_ru(arg0: Operand) -> tensor:
    """`__nv_double2ull_ru` from (fp64) to i64."""

def double2ull_rz(arg0: Operand) -> tensor:
    """`__nv_double2ull_rz` from (fp64) to i64."""

def double_as_longlong(arg0: Operand) -> tensor:
    """`__nv_double_as_longlong` from (fp64) to i64."""

def erf(arg0: Operand) -> tensor:
    """`__nv_erff` from (fp32) to fp32, or `__nv_erf` from (fp64) to fp64."""

def erfc(arg0: Operand) -> tensor:
    """`__nv_erfcf` from (fp32) to fp32, or `__nv_erfc` from (fp64) to fp64."""

def erfcinv(arg0: Operand) -> tensor:
    """`__nv_erfcinvf` from (fp32) to fp32, or `__nv_erfcinv` from (fp64) to fp64."""

def erfcx(arg0: Operand) -> tensor:
    """`__nv_erfcxf` from (fp32) to fp32, or `__nv_erfcx` from (fp64) to fp64."""

def erfinv(arg0: Operand) -> tensor:
    """`__nv_erfinvf` from (fp32) to fp32, or `__nv_erfinv` from (fp64) to fp64."""

def exp(arg0: Operand) -> tensor:
    """`__nv_expf` from (fp32) to fp32, or `__nv_exp` from (fp64) to fp64."""

def exp10(arg0: Operand) -> tensor:
    """`__nv_exp10f` from (fp32) to fp32, or `__nv_exp10` from (fp64) to fp64."""

def exp2(arg0: Operand) -> tensor:
    """`__nv_exp2f` from (fp32) to fp32, or `__nv_exp2` from (fp64) to fp64."""

def expm1(arg0: Operand) -> tensor:
    """`__nv_expm1f` from (fp32) to fp32, or `__nv_expm1` from (fp64) to fp64."""

def fast_cosf(arg0: Operand) -> tensor:
    """`__nv_fast_cosf` from (fp32) to fp32."""

def fast_dividef(arg0: Operand, arg1: Operand) -> tensor:
    """`__nv_fast_fdividef` from (fp32, fp32) to fp32."""

def fast_exp10f(arg0: Operand) -> tensor:
    """`__nv_fast_exp10f` from (fp32) to fp32."""

def fast_expf(arg0: Operand) -> tensor:
    """`__nv_fast_expf` from (fp32) to fp32."""

def fast_log10f(arg0: Operand) -> tensor:
    """`__nv_fast_log10f` from (fp32) to fp32."""

def fast_log2f(arg0: Operand) -> tensor:
    """`__nv_fast_log2f` from (fp32) to fp32."""

def fast_logf(arg0: Operand) -> tensor:
    """`__nv_fast_logf` from (fp32) to fp32."""

def fast_powf(arg0: Operand, arg1: Operand) -> tensor:
    """`__nv_fast_powf` from (fp32, fp32) to fp32."""

def fast_sinf(arg0: Operand) -> tensor:
    """`__nv_fast_sinf` from (fp32) to fp32."""

def fast_tanf(arg0: Operand) -> tensor:
    """`__nv_fast_tanf` from (fp32) to fp32."""

def fast_tanhf(arg0: Operand) -> tensor:
    """`__nv_tanhf` from (fp32) to fp32."""

def fdim(arg0: Operand, arg1: Operand) -> tensor:
    """`__nv_fdimf` from (fp32, fp32) to fp32, or `__nv_fdim` from (fp64, fp64) to fp64."""

def ffs(arg0: Operand) -> tensor:
    """`__nv_ffs` from (i32) to i32, or `__nv_ffsll` from (i64) to i32."""

def finitef(arg0: Operand) -> tensor:
    """`__nv_finitef` from (fp32) to i1."""

def float2int_rd(arg0: Operand) -> tensor:
    """`__nv_float2int_rd` from (fp32) to i32."""

def float2int_rn(arg0: Operand) -> tensor:
    """`__nv_float2int_rn` from (fp32) to i32."""

def float2int_ru(arg0: Operand) -> tensor:
    """`__nv_float2int_ru` from (fp32) to i32."""

def float2int_rz(arg0: Operand) -> tensor:
    """`__nv_float2int_rz` from (fp32) to i32."""

def float2ll_rd(arg0: Operand) -> tensor:
    """`__nv_float2ll_rd` from (fp32) to i64."""

def float2ll_rn(arg0: Operand) -> tensor:
    """`__nv_float2ll_rn` from (fp32) to i64."""

def float2ll_ru(arg0: Operand) -> tensor:
    """`__nv_float2ll_ru` from (fp32) to i64."""

def float2ll_rz(arg0: Operand) -> tensor:
    """`__nv_float2ll_rz` from (fp32) to i64."""

def float2uint_rd(arg0: Operand) -> tensor:
    """`__nv_float2uint_rd` from (fp32) to i32."""

def float2uint_rn(arg0: Operand) -> tensor:
    """`__nv_float2uint_rn` from (fp32) to i32."""

def float2uint_ru(arg0: Operand) -> tensor:
    """`__nv_float2uint_ru` from (fp32) to i32."""

def float2uint_rz(arg0: Operand) -> tensor:
    """`__nv_float2uint_rz` from (fp32) to i32."""

def float2ull_rd(arg0: Operand) -> tensor:
    """`__nv_float2ull_rd` from (fp32) to i64."""

def float2ull_rn(arg0: Operand) -> tensor:
    """`__nv_float2ull_rn` from (fp32) to i64."""

def float2ull_ru(arg0: Operand) -> tensor:
    """`__nv_float2ull_ru` from (fp32) to i64."""

def float2ull_rz(arg0: Operand) -> tensor:
    """`__nv_float2ull_rz` from (fp32) to i64."""

def float_as_int(arg0: Operand) -> tensor:
    """`__nv_float_as_int` from (fp32) to i32."""

def float_as_uint(arg0: Operand) -> tensor:
    """`__nv_float_as_uint` from (fp32) to i32."""

def floor(arg0: Operand) -> tensor:
    """`__nv_floorf` from (fp32) to fp32, or `__nv_floor` from (fp64) to fp64."""

def fma(arg0: Operand, arg1: Operand, arg2: Operand) -> tensor:
    """`__nv_fmaf` from (fp32, fp32, fp32) to fp32, or `__nv_fma` from (fp64, fp64, fp64) to fp64."""

def fma_rd(arg0: Operand, arg1: Operand, arg2: Operand) -> tensor:
    """`__nv_fmaf_rd` from (fp32, fp32, fp32) to fp32, or `__nv_fma_rd` from (fp64, fp64, fp64) to fp64."""

def fma_rn(arg0: Operand, arg1: Operand, arg2: Operand) -> tensor:
    """`__nv_fmaf_rn` from (fp32, fp32, fp32) to fp32, or `__nv_fma_rn` from (fp64, fp64, fp64) to fp64."""

def fma_ru(arg0: Operand, arg1: Operand, arg2: Operand) -> tensor:
    """`__nv_fmaf_ru` from (fp32, fp32, fp32) to fp32, or `__nv_fma_ru` from (fp64, fp64, fp64) to fp64."""

def fma_rz(arg0: Operand, arg1: Operand, arg2: Operand) -> tensor:
    """`__nv_fmaf_rz` from (fp32, fp32, fp32) to fp32, or `__nv_fma_rz` from (fp64, fp64, fp64) to fp64."""

def fmod(arg0: Operand, arg1: Operand) -> tensor:
    """`__nv_fmodf` from (fp32, fp32) to fp32, or `__nv_fmod` from (fp64, fp64) to fp64."""

def hadd(arg0: Operand, arg1: Operand) -> tensor:
    """`__nv_hadd` from (i32, i32) to i32, or `__nv_uhadd` from (u32, u32) to u32."""

def hiloint2double(arg0: Operand, arg1: Operand) -> tensor:
    """`__nv_hiloint2double` from (i32, i32) to fp64."""

def hypot(arg0: Operand, arg1: Operand) -> tensor:
    """`__nv_hypotf` from (fp32, fp32) to fp32, or `__nv_hypot` from (fp64, fp64) to fp64."""

def ilogb(arg0: Operand) -> tensor:
    """`__nv_ilogbf` from (fp32) to i32, or `__nv_ilogb` from (fp64) to i32."""

def int2double_rn(arg0: Operand) -> tensor:
    """`__nv_int2double_rn` from (i32) to fp64."""

def int2float_rd(arg0: Operand) -> tensor:
    """`__nv_int2float_rd` from (i32) to fp32."""

def int2float_rn(arg0: Operand) -> tensor:
    """`__nv_int2float_rn` from (i32) to fp32."""

def int2float_ru(arg0: Operand) -> tensor:
    """`__nv_int2float_ru` from (i32) to fp32."""

def int2float_rz(arg0: Operand) -> tensor:
    """`__nv_int2float_rz` from (i32) to fp32."""

def int_as_float(arg0: Operand) -> tensor:
    """`__nv_int_as_float` from (i32) to fp32."""

def isfinited(arg0: Operand) -> tensor:
    """`__nv_isfinited` from (fp64) to i1."""

def isinf(arg0: Operand) -> tensor:
    """`__nv_isinff` from (fp32) to i1, or `__nv_isinfd` from (fp64) to i1."""

def isnan(arg0: Operand) -> tensor:
    """`__nv_isnanf` from (fp32) to i1, or `__nv_isnand` from (fp64) to i1."""

def j0(arg0: Operand) -> tensor:
    """`__nv_j0f` from (fp32) to fp32, or `__nv_j0` from (fp64) to fp64."""

def j1(arg0: Operand) -> tensor:
    """`__nv_j1f` from (fp32) to fp32, or `__nv_j1` from (fp64) to fp64."""

def jn(arg0: Operand, arg1: Operand) -> tensor:
    """`__nv_jnf` from (i32, fp32) to fp32, or `__nv_jn` from (i32, fp64) to fp64."""

def ldexp(arg0: Operand, arg1: Operand) -> tensor:
    """`__nv_ldexpf` from (fp32, i32) to fp32, or `__nv_ldexp` from (fp64, i32) to fp64."""

def lgamma(arg0: Operand) -> tensor:
    """`__nv_lgammaf` from (fp32) to fp32, or `__nv_lgamma` from (fp64) to fp64."""

def ll2double_rd(arg0: Operand) -> tensor:
    """`__nv_ll2double_rd` from (i64) to fp64."""

def ll2double_rn(arg0: Operand) -> tensor:
    """`__nv_ll2double_rn` from (i64) to fp64."""

def ll2double_ru(arg0: Operand) -> tensor:
    """`__nv_ll2double_ru` from (i64) to fp64."""

def ll2double_rz(arg0: Operand) -> tensor:
    """`__nv_ll2double_rz` from (i64) to fp64."""

def ll2float_rd(arg0: Operand) -> tensor:
    """`__nv_ll2float_rd` from (i64) to fp32."""

def ll2float_rn(arg0: Operand) -> tensor:
    """`__nv_ll2float_rn` from (i64) to fp32."""

def ll2float_ru(arg0: Operand) -> tensor:
    """`__nv_ll2float_ru` from (i64) to fp32."""

def ll2float_rz(arg0: Operand) -> tensor:
    """`__nv_ll2float_rz` from (i64) to fp32."""

def llrint(arg0: Operand) -> tensor:
    """`__nv_llrintf` from (fp32) to i64, or `__nv_llrint` from (fp64) to i64."""

def llround(arg0: Operand) -> tensor:
    """`__nv_llroundf` from (fp32) to i64, or `__nv_llround` from (fp64) to i64."""

def log(arg0: Operand) -> tensor:
    """`__nv_logf` from (fp32) to fp32, or `__nv_log` from (fp64) to fp64."""

def log10(arg0: Operand) -> tensor:
    """`__nv_log10f` from (fp32) to fp32, or `__nv_log10` from (fp64) to fp64."""

def log1p(arg0: Operand) -> tensor:
    """`__nv_log1pf` from (fp32) to fp32, or `__nv_log1p` from (fp64) to fp64."""

def log2(arg0: Operand) -> tensor:
    """`__nv_log2f` from (fp32) to fp32, or `__nv_log2` from (fp64) to fp64."""

def logb(arg0: Operand) -> tensor:
    """`__nv_logbf` from (fp32) to fp32, or `__nv_logb` from (fp64) to fp64."""

def longlong_as_double(arg0: Operand) -> tensor:
    """`__nv_longlong_as_double` from (i64) to fp64."""

def mul24(arg0: Operand, arg1: Operand) -> tensor:
    """`__nv_mul24` from (i32, i32) to i32, or `__nv_umul24` from (u32, u32) to u32."""

def mul_rd(arg0: Operand, arg1: Operand) -> tensor:
    """`__nv_dmul_rd` from (fp64, fp64) to fp64, or `__nv_fmul_rd` from (fp32, fp32) to fp32."""

def mul_rn(arg0: Operand, arg1: Operand) -> tensor:
    """`__nv_dmul_rn` from (fp64, fp64) to fp64, or `__nv_fmul_rn` from (fp32, fp32) to fp32."""

def mul_ru(arg0: Operand, arg1: Operand) -> tensor:
    """`__nv_dmul_ru` from (fp64, fp64) to fp64, or `__nv_fmul_ru` from (fp32, fp32) to fp32."""

def mul_rz(arg0: Operand, arg1: Operand) -> tensor:
    """`__nv_dmul_rz` from (fp64, fp64) to fp64, or `__nv_fmul_rz` from (fp32, fp32) to fp32."""

def mulhi(arg0: Operand, arg1: Operand) -> tensor:
    """`__nv_mulhi` from (i32, i32) to i32, or `__nv_umulhi` from (u32, u32) to u32, or `__nv_mul64hi` from (i64, i64)
    to i64, or `__nv_umul64hi` from (u64, u64) to u64."""

def nearbyint(arg0: Operand) -> tensor:
    """`__nv_nearbyintf` from (fp32) to fp32, or `__nv_nearbyint` from (fp64) to fp64."""

def nextafter(arg0: Operand, arg1: Operand) -> tensor:
    """`__nv_nextafterf` from (fp32, fp32) to fp32, or `__nv_nextafter` from (fp64, fp64) to fp64."""

def norm3d(arg0: Operand, arg1: Operand, arg2: Operand) -> tensor:
    """`__nv_norm3df` from (fp32, fp32, fp32) to fp32, or `__nv_norm3d` from (fp64, fp64, fp64) to fp64."""

def norm4d(arg0: Operand, arg1: Operand, arg2: Operand, arg3: Operand) -> tensor:
    """`__nv_norm4df` from (fp32, fp32, fp32, fp32) to fp32, or `__nv_norm4d` from (fp64, fp64, fp64, fp64) to fp64."""

def normcdf(arg0: Operand) -> tensor:
    """`__nv_normcdff` from (fp32) to fp32, or `__nv_normcdf` from (fp64) to fp64."""

def normcdfinv(arg0: Operand) -> tensor:
    """`__nv_normcdfinvf` from (fp32) to fp32, or `__nv_normcdfinv` from (fp64) to fp64."""

def popc(arg0: Operand) -> tensor:
    """`__nv_popc` from (i32) to i32, or `__nv_popcll` from (i64) to i32."""

def pow(arg0: Operand, arg1: Operand) -> tensor:
    """`__nv_powif` from (fp32, i32) to fp32, or `__nv_powi` from (fp64, i32) to fp64, or `__nv_powf` from (fp32, fp32)
    to fp32, or `__nv_pow` from (fp64, fp64) to fp64."""

def rcbrt(arg0: Operand) -> tensor:
    """`__nv_rcbrtf` from (fp32) to fp32, or `__nv_rcbrt` from (fp64) to fp64."""

def rcp64h(arg0: Operand) -> tensor:
    """`__nv_rcp64h` from (fp64) to fp64."""

def rcp_rd(arg0: Operand) -> tensor:
    """`__nv_frcp_rd` from (fp32) to fp32, or `__nv_drcp_rd` from (fp64) to fp64."""

def rcp_rn(arg0: Operand) -> tensor:
    """`__nv_frcp_rn` from (fp32) to fp32, or `__nv_drcp_rn` from (fp64) to fp64."""

def rcp_ru(arg0: Operand) -> tensor:
    """`__nv_frcp_ru` from (fp32) to fp32, or `__nv_drcp_ru` from (fp64) to fp64."""

def rcp_rz(arg0: Operand) -> tensor:
    """`__nv_frcp_rz` from (fp32) to fp32, or `__nv_drcp_rz` from (fp64) to fp64."""

def remainder(arg0: Operand, arg1: Operand) -> tensor:
    """`__nv_remainderf` from (fp32, fp32) to fp32, or `__nv_remainder` from (fp64, fp64) to fp64."""

def rhadd(arg0: Operand, arg1: Operand) -> tensor:
    """`__nv_rhadd` from (i32, i32) to i32, or `__nv_urhadd` from (u32, u32) to u32."""

def rhypot(arg0: Operand, arg1: Operand) -> tensor:
    """`__nv_rhypotf` from (fp32, fp32) to fp32, or `__nv_rhypot` from (fp64, fp64) to fp64."""

def rint(arg0: Operand) -> tensor:
    """`__nv_rintf` from (fp32) to fp32, or `__nv_rint` from (fp64) to fp64."""

def rnorm3d(arg0: Operand, arg1: Operand, arg2: Operand) -> tensor:
    """`__nv_rnorm3df` from (fp32, fp32, fp32) to fp32, or `__nv_rnorm3d` from (fp64, fp64, fp64) to fp64."""

def rnorm4d(arg0: Operand, arg1: Operand, arg2: Operand, arg3: Operand) -> tensor:
    """`__nv_rnorm4df` from (fp32, fp32, fp32, fp32) to fp32, or `__nv_rnorm4d` from (fp64, fp64, fp64, fp64) to
    fp64."""

def round(arg0: Operand) -> tensor:
    """`__nv_roundf` from (fp32) to fp32, or `__nv_round` from (fp64) to fp64."""

def rsqrt(arg0: Operand) -> tensor:
    """`__nv_rsqrtf` from (fp32) to fp32, or `__nv_rsqrt` from (fp64) to fp64."""

def rsqrt_rn(arg0: Operand) -> tensor:
    """`__nv_frsqrt_rn` from (fp32) to fp32."""

def sad(arg0: Operand, arg1: Operand, arg2: Operand) -> tensor:
    """`__nv_sad` from (i32, i32, u32) to i32, or `__nv_usad` from (u32, u32, u32) to u32."""

def saturatef(arg0: Operand) -> tensor:
    """`__nv_saturatef` from (fp32) to fp32."""

def scalbn(arg0: Operand, arg1: Operand) -> tensor:
    """`__nv_scalbnf` from (fp32, i32) to fp32, or `__nv_scalbn` from (fp64, i32) to fp64."""

def signbit(arg0: Operand) -> tensor:
    """`__nv_signbitf` from (fp32) to i32, or `__nv_signbitd` from (fp64) to i32."""

def sin(arg0: Operand) -> tensor:
    """`__nv_sinf` from (fp32) to fp32, or `__nv_sin` from (fp64) to fp64."""

def sinh(arg0: Operand) -> tensor:
    """`__nv_sinhf` from (fp32) to fp32, or `__nv_sinh` from (fp64) to fp64."""

def sinpi(arg0: Operand) -> tensor:
    """`__nv_sinpif` from (fp32) to fp32, or `__nv_sinpi` from (fp64) to fp64."""

def sqrt(arg0: Operand) -> tensor:
    """`__nv_sqrtf` from (fp32) to fp32, or `__nv_sqrt` from (fp64) to fp64."""

def sqrt_rd(arg0: Operand) -> tensor:
    """`__nv_fsqrt_rd` from (fp32) to fp32, or `__nv_dsqrt_rd` from (fp64) to fp64."""

def sqrt_rn(arg0: Operand) -> tensor:
    """`__nv_fsqrt_rn` from (fp32) to fp32, or `__nv_dsqrt_rn` from (fp64) to fp64."""

def sqrt_ru(arg0: Operand) -> tensor:
    """`__nv_fsqrt_ru` from (fp32) to fp32, or `__nv_dsqrt_ru` from (fp64) to fp64."""

def sqrt_rz(arg0: Operand) -> tensor:
    """`__nv_fsqrt_rz` from (fp32) to fp32, or `__nv_dsqrt_rz` from (fp64) to fp64."""

def sub_rd(arg0: Operand, arg1: Operand) -> tensor:
    """`__nv_fsub_rd` from (fp32, fp32) to fp32, or `__nv_dsub_rd` from (fp64, fp64) to fp64."""

def sub_rn(arg0: Operand, arg1: Operand) -> tensor:
    """`__nv_fsub_rn` from (fp32, fp32) to fp32, or `__nv_dsub_rn` from (fp64, fp64) to fp64."""

def sub_ru(arg0: Operand, arg1: Operand) -> tensor:
    """`__nv_fsub_ru` from (fp32, fp32) to fp32, or `__nv_dsub_ru` from (fp64, fp64) to fp64."""

def sub_rz(arg0: Operand, arg1: Operand) -> tensor:
    """`__nv_fsub_rz` from (fp32, fp32) to fp32, or `__nv_dsub_rz` from (fp64, fp64) to fp64."""

def tan(arg0: Operand) -> tensor:
    """`__nv_tanf` from (fp32) to fp32, or `__nv_tan` from (fp64) to fp64."""

def tanh(arg0: Operand) -> tensor:
    """`__nv_tanhf` from (fp32) to fp32, or `__nv_tanh` from (fp64) to fp64."""

def tgamma(arg0: Operand) -> tensor:
    """`__nv_tgammaf` from (fp32) to fp32, or `__nv_tgamma` from (fp64) to fp64."""

def trunc(arg0: Operand) -> tensor:
    """`__nv_trunc` from (fp64) to fp64, or `__nv_truncf` from (fp32) to fp32."""

def uint2double_rn(arg0: Operand) -> tensor:
    """`__nv_uint2double_rn` from (u32) to fp64."""

def uint2float_rd(arg0: Operand) -> tensor:
    """`__nv_uint2float_rd` from (u32) to fp32."""

def uint2float_rn(arg0: Operand) -> tensor:
    """`__nv_uint2float_rn` from (u32) to fp32."""

def uint2float_ru(arg0: Operand) -> tensor:
    """`__nv_uint2float_ru` from (u32) to fp32."""

def uint2float_rz(arg0: Operand) -> tensor:
    """`__nv_uint2float_rz` from (u32) to fp32."""

def uint_as_float(arg0: Operand) -> tensor:
    """`__nv_uint_as_float` from (u32) to fp32."""

def ull2double_rd(arg0: Operand) -> tensor:
    """`__nv_ull2double_rd` from (u64) to fp64."""

def ull2double_rn(arg0: Operand) -> tensor:
    """`__nv_ull2double_rn` from (u64) to fp64."""

def ull2double_ru(arg0: Operand) -> tensor:
    """`__nv_ull2double_ru` from (u64) to fp64."""

def ull2double_rz(arg0: Operand) -> tensor:
    """`__nv_ull2double_rz` from (u64) to fp64."""

def ull2float_rd(arg0: Operand) -> tensor:
    """`__nv_ull2float_rd` from (u64) to fp32."""

def ull2float_rn(arg0: Operand) -> tensor:
    """`__nv_ull2float_rn` from (u64) to fp32."""

def ull2float_ru(arg0: Operand) -> tensor:
    """`__nv_ull2float_ru` from (u64) to fp32."""

def ull2float_rz(arg0: Operand) -> tensor:
    """`__nv_ull2float_rz` from (u64) to fp32."""

def y0(arg0: Operand) -> tensor:
    """`__nv_y0f` from (fp32) to fp32, or `__nv_y0` from (fp64) to fp64."""

def y1(arg0: Operand) -> tensor:
    """`__nv_y1f` from (fp32) to fp32, or `__nv_y1` from (fp64) to fp64."""

def yn(arg0: Operand, arg1: Operand) -> tensor:
    """`__nv_ynf` from (i32, fp32) to fp32, or `__nv_yn` from (i32, fp64) to fp64."""
