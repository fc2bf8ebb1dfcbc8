// Floating-point arithmetic. Every type is computed in double and then rounded, which for these operations gives the
// same as rounding once. The approximate instructions give the nearest value, which is within their bounds.
#include <fenv.h>

#include "runtime/sim/decoder.h"
#include "runtime/sim/floats.h"
#include "runtime/sim/machine.h"

typedef enum Operation { ADD, SUB, MUL, FMA, DIV, RCP, SQRT, RSQRT, SIN, COS, LG2, EX2, TANH, MIN, MAX } Operation;

// a × b is exact. An inexact sum is made odd, so that rounding it to a narrower type cannot see a false tie.
static double narrow_fma(double a, double b, double c) {
    double product = a * b, sum = product + c;
    double from_c = sum - product, error = (product - (sum - from_c)) + (c - from_c);
    if (!isfinite(sum) || error == 0 || (fp64_bits(sum) & 1))
        return sum;
    return as_fp64((error > 0) == (sum > 0) ? fp64_bits(sum) + 1 : fp64_bits(sum) - 1);
}

static double compute(const Instruction *in, double a, double b, double c) {
    switch ((Operation)in->variant) {
    case ADD: return a + b;
    case SUB: return a - b;
    case MUL: return a * b;
    case FMA: return in->type.bits == 64 || in->rounding != ROUND_NEAREST_EVEN ? fma(a, b, c) : narrow_fma(a, b, c);
    case DIV: return (in->flags & FLAG_APPROXIMATE) && fabs(b) > 0x1p126 ? a * copysign(0, b) : a / b;
    case RCP: return 1 / a;
    case SQRT: return sqrt(a);
    case RSQRT: return 1 / sqrt(a);
    case SIN: return sin(a);
    case COS: return cos(a);
    case LG2: return log2(a);
    case EX2: return exp2(a);
    case TANH: return tanh(a);
    case MIN:
    case MAX: break;
    }
    if ((in->flags & FLAG_NAN) && (isnan(a) || isnan(b)))
        return NAN;
    if (in->flags & FLAG_XORSIGN)
        return copysign(extreme(fabs(a), fabs(b), in->variant == MAX), !signbit(a) == !signbit(b) ? 1 : -1);
    return extreme(a, b, in->variant == MAX);
}

static uint64_t arithmetic(const Instruction *in, uint64_t a, uint64_t b, uint64_t c, uint64_t d) {
    (void)d;
    Type type = in->type;
    double value = compute(in, float_operand(in, type, a), float_operand(in, type, b), float_operand(in, type, c));
    uint64_t bits = float_bits(type, clamped(in, value), in->rounding);
    return in->flags & FLAG_FTZ ? flushed(type, bits) : bits;
}

// In `add.f32.f16` and `fma.f32.f16`, every operand but the last is of the narrow type.
static uint64_t mixed_arithmetic(const Instruction *in, uint64_t a, uint64_t b, uint64_t c, uint64_t d) {
    FloatFormat narrow = in->source_type.format;
    uint64_t second = in->variant == FMA ? fp32_bits((float)float_value(narrow, b)) : b;
    return arithmetic(in, fp32_bits((float)float_value(narrow, a)), second, c, d);
}

static uint64_t extreme_of_three(const Instruction *in, uint64_t a, uint64_t b, uint64_t c, uint64_t d) {
    return arithmetic(in, arithmetic(in, a, b, 0, d), c, 0, d);
}

// The fp64 forms of rcp and rsqrt with .approx.ftz work on the high word alone.
static uint64_t coarse_arithmetic(const Instruction *in, uint64_t a, uint64_t b, uint64_t c, uint64_t d) {
    uint64_t bits = arithmetic(in, isnan(as_fp64(a)) ? a : a >> 32 << 32, b, c, d);
    return isnan(as_fp64(bits)) ? UINT64_C(0x7FFFFFFF) << 32 : bits >> 32 << 32;
}

static void run_directed(Warp *warp, const Instruction *in) {
    fesetround(in->rounding == ROUND_UP ? FE_UPWARD : in->rounding == ROUND_DOWN ? FE_DOWNWARD : FE_TOWARDZERO);
    (in->type.count == 2 ? sim_run_packed_function : sim_run_function)(warp, in);
    fesetround(FE_TONEAREST);
}

LANEWISE(run_add_fp32, fp32_bits(as_fp32(a) + as_fp32(b)))
LANEWISE(run_sub_fp32, fp32_bits(as_fp32(a) - as_fp32(b)))
LANEWISE(run_mul_fp32, fp32_bits(as_fp32(a) * as_fp32(b)))
LANEWISE(run_fma_fp32, fp32_bits(fmaf(as_fp32(a), as_fp32(b), as_fp32(c))))
LANEWISE(run_div_fp32, fp32_bits(as_fp32(a) / as_fp32(b)))
LANEWISE(run_min_fp32, fp32_bits((float)extreme(as_fp32(a), as_fp32(b), false)))
LANEWISE(run_max_fp32, fp32_bits((float)extreme(as_fp32(a), as_fp32(b), true)))

// A row's own handler serves fp32 with no modifiers, which is most of what runs.
static void decode_operands(Decoder *d, int sources) {
    Instruction *in = &d->in;
    ptx_take_flag(d, "ftz", FLAG_FTZ);
    ptx_decode_plain(d, sources);
    ptx_require(d, in->type.bits >= 16 && in->type.format != FLOAT_TF32);
    if (in->rounding != ROUND_NEAREST_EVEN)
        in->run = run_directed;
    else if (in->type.count == 2)
        in->run = sim_run_packed_function;
    else if (!in->run || in->type.format != FLOAT_FP32 || in->flags)
        in->run = sim_run_function;
}

static void decode_mixed(Decoder *d, int sources) {
    Instruction *in = &d->in;
    Type wide = ptx_take_types(d, 2), narrow = in->source_type;
    bool is_sum = in->variant == ADD || in->variant == SUB || in->variant == FMA;
    bool is_half = narrow.kind == KIND_FLOAT && narrow.bits == 16 && narrow.count == 1;
    ptx_require(d, is_sum && wide.format == FLOAT_FP32 && is_half);
    ptx_add_results(d, 1);
    ptx_add_sources(d, narrow, sources - 1);
    ptx_add_sources(d, wide, 1);
    in->function = mixed_arithmetic;
    in->run = in->rounding == ROUND_NEAREST_EVEN ? sim_run_function : run_directed;
}

static void decode_arithmetic(Decoder *d, int sources) {
    ptx_take_rounding(d);
    ptx_take_flag(d, "sat", FLAG_SATURATE);
    if (d->statement.type_count == 2) {
        decode_mixed(d, sources);
        return;
    }
    ptx_take_flag(d, "relu", FLAG_RELU);
    ptx_take_flag(d, "approx", FLAG_APPROXIMATE);
    ptx_ignore(d, "full");
    decode_operands(d, sources);
    if (d->in.type.bits == 64 && (d->in.flags & FLAG_FTZ))
        d->in.function = coarse_arithmetic;
}

static void decode_extreme(Decoder *d, int sources) {
    ptx_take_flag(d, "NaN", FLAG_NAN);
    if (ptx_take(d, "xorsign") && ptx_take(d, "abs"))
        d->in.flags |= FLAG_XORSIGN;
    bool has_third = ptx_operands_left(d) == sources + 2;
    decode_operands(d, sources + has_third);
    if (has_third) {
        ptx_require(d, d->in.type.format == FLOAT_FP32 && !(d->in.flags & FLAG_XORSIGN));
        d->in.function = extreme_of_three;
        d->in.run = sim_run_function;
    }
}

typedef enum SignChange { NEGATE, CLEAR_SIGN, COPY_SIGN } SignChange;

static uint64_t change_sign(const Instruction *in, uint64_t a, uint64_t b, uint64_t c, uint64_t d) {
    (void)c;
    (void)d;
    uint64_t sign = sign_bit(in->type), value = in->flags & FLAG_FTZ ? flushed(in->type, a) : a;
    if (in->variant == COPY_SIGN)
        return (a & sign) | (b & (sign - 1));
    return in->variant == NEGATE ? value ^ sign : value & ~sign;
}

const Opcode SIM_FLOAT_OPCODES[] = {
    {"add", decode_arithmetic, 2, run_add_fp32, arithmetic, ADD},
    {"sub", decode_arithmetic, 2, run_sub_fp32, arithmetic, SUB},
    {"mul", decode_arithmetic, 2, run_mul_fp32, arithmetic, MUL},
    {"fma", decode_arithmetic, 3, run_fma_fp32, arithmetic, FMA},
    {"mad", decode_arithmetic, 3, run_fma_fp32, arithmetic, FMA},
    {"div", decode_arithmetic, 2, run_div_fp32, arithmetic, DIV},
    {"rcp", decode_arithmetic, 1, NULL, arithmetic, RCP},
    {"sqrt", decode_arithmetic, 1, NULL, arithmetic, SQRT},
    {"rsqrt", decode_arithmetic, 1, NULL, arithmetic, RSQRT},
    {"sin", decode_arithmetic, 1, NULL, arithmetic, SIN},
    {"cos", decode_arithmetic, 1, NULL, arithmetic, COS},
    {"lg2", decode_arithmetic, 1, NULL, arithmetic, LG2},
    {"ex2", decode_arithmetic, 1, NULL, arithmetic, EX2},
    {"tanh", decode_arithmetic, 1, NULL, arithmetic, TANH},
    {"min", decode_extreme, 2, run_min_fp32, arithmetic, MIN},
    {"max", decode_extreme, 2, run_max_fp32, arithmetic, MAX},
    {"neg", decode_operands, 1, NULL, change_sign, NEGATE},
    {"abs", decode_operands, 1, NULL, change_sign, CLEAR_SIGN},
    {"copysign", decode_operands, 2, NULL, change_sign, COPY_SIGN},
    {0},
};
