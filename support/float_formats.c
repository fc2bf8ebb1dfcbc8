#include "support/float_formats.h"

#include <string.h>

#include "support/bits.h"

typedef struct Fields {
    int exponent_bits, fraction_bits, padding_bits;
} Fields;

static const Fields FIELDS[] = {
    [FLOAT_E4M3] = {4, 3, 0},   [FLOAT_E5M2] = {5, 2, 0},  [FLOAT_FP16] = {5, 10, 0},  [FLOAT_BF16] = {8, 7, 0},
    [FLOAT_TF32] = {8, 10, 13}, [FLOAT_FP32] = {8, 23, 0}, [FLOAT_FP64] = {11, 52, 0}, [FLOAT_E4B15] = {4, 3, 0},
};

static int magnitude_bits(FloatFormat format) {
    return FIELDS[format].exponent_bits + FIELDS[format].fraction_bits;
}

static int bias(FloatFormat format) {
    return format == FLOAT_E4B15 ? 15 : (1 << (FIELDS[format].exponent_bits - 1)) - 1;
}

// The top exponent of these holds ordinary numbers, and one NaN.
static bool lacks_infinity(FloatFormat format) {
    return format == FLOAT_E4M3 || format == FLOAT_E4B15;
}

static uint64_t largest_finite(FloatFormat format) {
    if (lacks_infinity(format))
        return 0x7E;
    return (low_mask(FIELDS[format].exponent_bits) << FIELDS[format].fraction_bits) - 1;
}

static uint64_t with_sign(FloatFormat format, bool negative, uint64_t magnitude) {
    return ((uint64_t)negative << magnitude_bits(format) | magnitude) << FIELDS[format].padding_bits;
}

static uint64_t overflowed(FloatFormat format, bool negative, bool to_infinity) {
    bool saturates = lacks_infinity(format) || format == FLOAT_E5M2;
    return with_sign(format, negative, largest_finite(format) + (to_infinity && !saturates));
}

// `dropped` is the part that is cut off, as a fraction of 2^64.
static bool rounds_away(Rounding rounding, bool negative, bool is_odd, uint64_t dropped) {
    const uint64_t half = UINT64_C(1) << 63;
    switch (rounding) {
    case ROUND_NEAREST_EVEN: return dropped > half || (dropped == half && is_odd);
    case ROUND_NEAREST_AWAY: return dropped >= half;
    case ROUND_DOWN: return dropped && negative;
    case ROUND_UP: return dropped && !negative;
    case ROUND_TOWARD_ZERO: break;
    }
    return false;
}

// Rounds significand × 2^exponent.
static uint64_t encode(FloatFormat format, bool negative, uint64_t significand, int exponent, Rounding rounding) {
    if (!significand)
        return with_sign(format, negative, 0);
    int fraction_bits = FIELDS[format].fraction_bits;
    int leading = max_int(63 - __builtin_clzll(significand) + exponent, 1 - bias(format));
    int shift = leading - fraction_bits - exponent;
    uint64_t kept = shift <= 0 ? significand << -shift : shift < 64 ? significand >> shift : 0;
    uint64_t dropped = shift <= 0 ? 0 : shift <= 64 ? significand << (64 - shift) : 1;
    kept += rounds_away(rounding, negative, kept & 1, dropped);
    // The hidden bit, and a carry out of the fraction, both add to the exponent field.
    uint64_t magnitude = ((uint64_t)(leading + bias(format) - 1) << fraction_bits) + kept;
    if (magnitude > largest_finite(format))
        return overflowed(format, negative, rounds_away(rounding, negative, true, UINT64_MAX));
    return with_sign(format, negative, magnitude);
}

static uint64_t convert(FloatFormat from, uint64_t bits, FloatFormat to, Rounding rounding) {
    if (from == to)
        return bits;
    bits >>= FIELDS[from].padding_bits;
    bool negative = bits >> magnitude_bits(from) & 1;
    uint64_t magnitude = bits & low_mask(magnitude_bits(from));
    if (magnitude == largest_finite(from) + 1 && !lacks_infinity(from))
        return overflowed(to, negative, true);
    if (magnitude > largest_finite(from))
        return with_sign(to, negative, low_mask(magnitude_bits(to)));
    int fraction_bits = FIELDS[from].fraction_bits;
    int field = (int)(magnitude >> fraction_bits);
    uint64_t significand = (magnitude & low_mask(fraction_bits)) | (uint64_t)(field != 0) << fraction_bits;
    return encode(to, negative, significand, max_int(field, 1) - bias(from) - fraction_bits, rounding);
}

double float_decode(FloatFormat format, uint64_t bits) {
    uint64_t wide = convert(format, bits, FLOAT_FP64, ROUND_NEAREST_EVEN);
    double value = 0;
    memcpy(&value, &wide, sizeof value);
    return value;
}

uint64_t float_encode(FloatFormat format, double value, Rounding rounding) {
    uint64_t bits = 0;
    memcpy(&bits, &value, sizeof bits);
    return convert(FLOAT_FP64, bits, format, rounding);
}

uint64_t float_from_integer(FloatFormat format, bool negative, uint64_t magnitude, Rounding rounding) {
    return encode(format, negative, magnitude, 0, rounding);
}
