// Binary floating-point formats as bits, converted in software: exact, and the same under any floating-point mode.
#ifndef TILEC_SUPPORT_FLOAT_FORMATS_H
#define TILEC_SUPPORT_FLOAT_FORMATS_H

#include <stdbool.h>
#include <stdint.h>

// FLOAT_TF32 is held in 32 bits like fp32, with the low 13 zero.
typedef enum FloatFormat {
    FLOAT_E4M3,
    FLOAT_E5M2,
    FLOAT_FP16,
    FLOAT_BF16,
    FLOAT_TF32,
    FLOAT_FP32,
    FLOAT_FP64,
    FLOAT_E4B15, // e4m3 with a bias of 15, so its numbers are 256 times smaller
} FloatFormat;

typedef enum Rounding { ROUND_NEAREST_EVEN, ROUND_TOWARD_ZERO, ROUND_DOWN, ROUND_UP, ROUND_NEAREST_AWAY } Rounding;

double float_decode(FloatFormat format, uint64_t bits);

// Both round once. The fp8 formats saturate, infinities too, as the hardware's conversions do.
uint64_t float_encode(FloatFormat format, double value, Rounding rounding);
uint64_t float_from_integer(FloatFormat format, bool negative, uint64_t magnitude, Rounding rounding);

#endif
