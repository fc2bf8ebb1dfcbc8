// Floating-point values in registers. The common formats take a short cut past support/float_formats.h.
#ifndef TILEC_RUNTIME_SIM_FLOATS_H
#define TILEC_RUNTIME_SIM_FLOATS_H

#include <math.h>
#include <string.h>

#include "runtime/sim/kernel.h"

static inline float as_fp32(uint64_t bits) {
    uint32_t word = (uint32_t)bits;
    float value = 0;
    memcpy(&value, &word, sizeof value);
    return value;
}

static inline double as_fp64(uint64_t bits) {
    double value = 0;
    memcpy(&value, &bits, sizeof value);
    return value;
}

// The hardware gives one NaN, whatever the operands.
static inline uint64_t fp32_bits(float value) {
    uint32_t bits = 0;
    memcpy(&bits, &value, sizeof bits);
    return isnan(value) ? 0x7FFFFFFF : bits;
}

static inline uint64_t fp64_bits(double value) {
    uint64_t bits = 0;
    memcpy(&bits, &value, sizeof bits);
    return bits;
}

static inline float fp16_value(uint64_t bits) {
    uint32_t magnitude = bits & 0x7FFF;
    float value = magnitude < 0x400 ? (float)magnitude * 0x1p-24f
                                    : as_fp32((magnitude << 13) + ((magnitude < 0x7C00 ? 112u : 224u) << 23));
    return copysignf(value, as_fp32(bits << 16));
}

// A tf32 operand is read without its low bits, as the tensor cores read it.
static inline double float_value(FloatFormat format, uint64_t bits) {
    switch (format) {
    case FLOAT_FP64: return as_fp64(bits);
    case FLOAT_FP32: return as_fp32(bits);
    case FLOAT_TF32: return as_fp32(bits & ~UINT64_C(0x1FFF));
    case FLOAT_BF16: return as_fp32(bits << 16);
    case FLOAT_FP16: return fp16_value(bits);
    case FLOAT_E5M2: return fp16_value(bits << 8);
    case FLOAT_E4B15:
    case FLOAT_E4M3: break;
    }
    return (bits & 0x7F) == 0x7F ? NAN : 256 * fp16_value((bits & 0x80) << 8 | (bits & 0x7F) << 7);
}

static inline uint64_t sign_bit(Type type) {
    return UINT64_C(1) << (type.bits - 1);
}

static inline uint64_t float_bits(Type type, double value, Rounding rounding) {
    if (type.format == FLOAT_FP64)
        return fp64_bits(value);
    if (type.format == FLOAT_FP32 && rounding == ROUND_NEAREST_EVEN)
        return fp32_bits((float)value);
    return float_encode(type.format, isnan(value) ? fabs(value) : value, rounding);
}

// A subnormal becomes a zero of its sign.
static inline uint64_t flushed(Type type, uint64_t bits) {
    int fraction_bits = type.bits == 64 ? 52 : type.bits == 32 ? 23 : type.format == FLOAT_BF16 ? 7 : 10;
    return (bits & (sign_bit(type) - 1)) >> fraction_bits ? bits : bits & sign_bit(type);
}

// An operand of the instruction, under its .ftz.
static inline double float_operand(const Instruction *in, Type type, uint64_t bits) {
    return float_value(type.format, in->flags & FLAG_FTZ ? flushed(type, bits) : bits);
}

// Under the instruction's .sat and .relu.
static inline double clamped(const Instruction *in, double value) {
    if (in->flags & FLAG_SATURATE)
        return value > 1 ? 1 : value > 0 ? value : 0;
    return (in->flags & FLAG_RELU) && value <= 0 ? 0 : value;
}

// The lesser, or with `is_max` the greater. A number wins over NaN, and -0 is less than +0.
static inline double extreme(double a, double b, bool is_max) {
    if (isnan(a) || isnan(b))
        return isnan(a) ? b : a;
    bool a_is_less = a < b || (a == b && signbit(a));
    return a_is_less == is_max ? b : a;
}

#endif
