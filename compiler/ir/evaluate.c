#include "compiler/ir/evaluate.h"

#include <float.h>
#include <math.h>

static uint64_t double_bits(double value) {
    uint64_t bits = 0;
    memcpy(&bits, &value, sizeof bits);
    return bits;
}

static double double_from_bits(uint64_t bits) {
    double value = 0;
    memcpy(&value, &bits, sizeof value);
    return value;
}

// Normal fp32 numbers, the common case, use the processor: its flush-to-zero mode does not touch them.
double float_value(DType type, uint64_t bits) {
    uint32_t word = (uint32_t)bits;
    if (type != DTYPE_FP32 || !(word & 0x7F800000))
        return float_decode(dtype_float_format(type), bits);
    float value = 0;
    memcpy(&value, &word, sizeof value);
    return value;
}

uint64_t float_bits(DType type, double value) {
    if (isnan(value))
        return low_mask(dtype_bits(type) - 1);
    if (type != DTYPE_FP32 || fabs(value) < FLT_MIN || fabs(value) > FLT_MAX)
        return float_encode(dtype_float_format(type), value, ROUND_NEAREST_EVEN);
    float narrow = (float)value;
    uint32_t word = 0;
    memcpy(&word, &narrow, sizeof word);
    return word;
}

// As PTX's cvt: saturates at 32 or 64 bits. NaN gives zero from 32 bits or fewer to 32, else only the top bit.
static uint64_t float_to_integer(DType from, DType to, double value) {
    int width = max_int(dtype_bits(to), 32);
    if (isnan(value))
        return width == 64 || from == DTYPE_FP64 ? UINT64_C(1) << (width - 1) : 0;
    if (!dtype_is_signed(to))
        return value <= 0 ? 0 : value >= ldexp(1, width) ? UINT64_MAX : (uint64_t)value;
    double limit = ldexp(1, width - 1);
    return value >= limit ? low_mask(width - 1) : (uint64_t)(int64_t)fmax(value, -limit);
}

uint64_t evaluate_cast(DType from, DType to, uint64_t bits, Rounding rounding) {
    if (dtype_is_float(from)) {
        double value = float_value(from, bits);
        if (to == DTYPE_I1)
            return value != 0;
        if (!dtype_is_float(to))
            return float_to_integer(from, to, value) & low_mask(dtype_bits(to));
        if (isnan(value) || rounding == ROUND_NEAREST_EVEN)
            return float_bits(to, value);
        return float_encode(dtype_float_format(to), value, rounding);
    }
    uint64_t value = (uint64_t)integer_value(from, bits);
    if (to == DTYPE_I1)
        return value != 0;
    if (!dtype_is_float(to))
        return value & low_mask(dtype_bits(to));
    bool negative = dtype_is_signed(from) && (int64_t)value < 0;
    return float_from_integer(dtype_float_format(to), negative, negative ? -value : value, rounding);
}

static bool holds(Predicate predicate, bool less, bool equal, bool greater) {
    switch (predicate) {
    case COMPARE_EQ: return equal;
    case COMPARE_NE: return !equal;
    case COMPARE_LT: return less;
    case COMPARE_LE: return less || equal;
    case COMPARE_GT: return greater;
    case COMPARE_GE: return greater || equal;
    }
    return false;
}

static uint64_t multiply_high(uint64_t a, uint64_t b, int bits) {
    __extension__ typedef unsigned __int128 Wide;
    return (uint64_t)((Wide)a * b >> bits);
}

// The caller cuts the result to the type's width.
static uint64_t evaluate_integer(const ScalarOp *op, const uint64_t *operands) {
    DType type = op->operands[0];
    int bits = dtype_bits(type);
    bool is_signed = dtype_is_signed(type);
    uint64_t a = operands[0], b = op->code == OP_ABS ? 0 : operands[1];
    int64_t signed_a = sign_extend(a, bits), signed_b = sign_extend(b, bits);
    bool less = is_signed ? signed_a < signed_b : a < b;
    switch (op->code) {
    case OP_ADD: return a + b;
    case OP_SUB: return a - b;
    case OP_MUL: return a * b;
    case OP_DIV: return !b ? UINT64_MAX : !is_signed ? a / b : signed_b == -1 ? -a : (uint64_t)(signed_a / signed_b);
    case OP_REM: return !b ? a : !is_signed ? a % b : signed_b == -1 ? 0 : (uint64_t)(signed_a % signed_b);
    case OP_AND: return a & b;
    case OP_OR: return a | b;
    case OP_XOR: return a ^ b;
    case OP_SHL: return b < (uint64_t)bits ? a << b : 0;
    case OP_SHR:
        if (is_signed)
            return (uint64_t)(signed_a >> (b < 63 ? b : 63));
        return b < (uint64_t)bits ? a >> b : 0;
    case OP_MIN: return less ? a : b;
    case OP_MAX: return less ? b : a;
    case OP_MULHI: return multiply_high(a, b, bits);
    case OP_ABS: return is_signed && less ? -a : a;
    case OP_COMPARE: return holds(op->attributes.predicate, less, a == b, !less && a != b);
    default: return 0;
    }
}

// -0 is below +0, as on the GPU.
static double extreme(double a, double b, bool wants_least, bool keeps_nan) {
    if (isnan(a) || isnan(b))
        return keeps_nan ? NAN : isnan(a) ? b : a;
    bool less = a < b || (a == b && signbit(a));
    return less == wants_least ? a : b;
}

// The product of narrow floats is exact in double. Rounding the sum to odd keeps the later rounding the only one.
static double narrow_fma(double a, double b, double c) {
    double product = a * b, sum = product + c;
    if (!isfinite(sum))
        return sum;
    double from_c = sum - product;
    double error = (product - (sum - from_c)) + (c - from_c);
    if (error == 0 || double_bits(sum) & 1)
        return sum;
    return double_from_bits(double_bits(sum) + ((error > 0) == (sum > 0) ? 1 : UINT64_MAX));
}

static double math_function(MathFunction function, double x) {
    switch (function) {
    case MATH_EXP: return exp(x);
    case MATH_EXP2: return exp2(x);
    case MATH_LOG: return log(x);
    case MATH_LOG2: return log2(x);
    case MATH_SIN: return sin(x);
    case MATH_COS: return cos(x);
    case MATH_SQRT:
    case MATH_SQRT_RN: return sqrt(x);
    case MATH_RSQRT: return 1 / sqrt(x);
    case MATH_ERF: return erf(x);
    case MATH_FLOOR: return floor(x);
    case MATH_CEIL: return ceil(x);
    }
    return NAN;
}

// A double has over twice the digits of any narrower type, so rounding + - * / to it first changes nothing.
static uint64_t evaluate_float(const ScalarOp *op, const uint64_t *operands) {
    DType type = op->operands[0];
    if (op->code == OP_ABS)
        return operands[0] & low_mask(dtype_bits(type) - 1);
    double a = float_value(type, operands[0]);
    if (op->code == OP_MATH)
        return float_bits(type, math_function(op->attributes.function, a));
    double b = float_value(type, operands[1]);
    switch (op->code) {
    case OP_ADD: return float_bits(type, a + b);
    case OP_SUB: return float_bits(type, a - b);
    case OP_MUL: return float_bits(type, a * b);
    case OP_DIV: return float_bits(type, a / b);
    case OP_REM: return float_bits(type, fmod(a, b));
    case OP_MIN:
    case OP_MAX: return float_bits(type, extreme(a, b, op->code == OP_MIN, op->attributes.keeps_nan));
    case OP_FMA: return float_bits(type, (type == DTYPE_FP64 ? fma : narrow_fma)(a, b, float_value(type, operands[2])));
    case OP_COMPARE: return holds(op->attributes.predicate, (a < b), a == b, (a > b));
    default: return 0;
    }
}

uint64_t evaluate_scalar(const ScalarOp *op, const uint64_t *operands) {
    switch (op->code) {
    case OP_CONSTANT: return op->attributes.bits;
    case OP_SELECT: return operands[operands[0] ? 1 : 2];
    case OP_CAST: return evaluate_cast(op->operands[0], op->result, operands[0], op->attributes.rounding);
    case OP_BITCAST:
    case OP_HINT: return operands[0];
    case OP_ADDPTR:
        return operands[0] +
               (uint64_t)integer_value(op->operands[1], operands[1]) * (uint64_t)dtype_bytes(dtype_pointee(op->result));
    default:
        if (dtype_is_float(op->operands[0]))
            return evaluate_float(op, operands);
        return evaluate_integer(op, operands) & low_mask(dtype_bits(op->result));
    }
}

// Index arithmetic mostly repeats its neighbour's operands, having been broadcast.
void evaluate_elements(const ScalarOp *op, const uint64_t *const *operands, uint64_t *results, size_t count) {
    uint64_t last[3] = {0}, result = 0;
    for (size_t i = 0; i < count; i++) {
        if (i == 0 || operands[0][i] != last[0] || operands[1][i] != last[1] || operands[2][i] != last[2]) {
            for (int j = 0; j < 3; j++)
                last[j] = operands[j][i];
            result = evaluate_scalar(op, last);
        }
        results[i] = result;
    }
}
