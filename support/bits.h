// Small helpers on integers and bit masks.
#ifndef TILEC_SUPPORT_BITS_H
#define TILEC_SUPPORT_BITS_H

#include <stdbool.h>
#include <stdint.h>

static inline int min_int(int a, int b) {
    return a < b ? a : b;
}

static inline int max_int(int a, int b) {
    return a > b ? a : b;
}

static inline bool is_power_of_two(uint64_t value) {
    return value && !(value & (value - 1));
}

// The position of the lowest set bit, which for a power of two is its logarithm; 64 for zero.
static inline int lowest_bit(uint64_t value) {
    return value ? __builtin_ctzll(value) : 64;
}

// The position of the highest set bit of a value that has one.
static inline int highest_bit(uint64_t value) {
    return 63 - __builtin_clzll(value);
}

static inline int count_bits(uint64_t value) {
    return __builtin_popcountll(value);
}

static inline uint64_t low_mask(int bits) {
    return bits >= 64 ? UINT64_MAX : (UINT64_C(1) << bits) - 1;
}

static inline int64_t sign_extend(uint64_t value, int bits) {
    uint64_t sign = UINT64_C(1) << (bits - 1);
    return (int64_t)(((value & low_mask(bits)) ^ sign) - sign);
}

static inline int64_t round_up(int64_t value, int64_t multiple) {
    return (value + multiple - 1) / multiple * multiple;
}

// Packs the bits of `value` that `mask` selects into the low bits.
static inline uint32_t gather_bits(uint32_t value, uint32_t mask) {
    uint32_t packed = 0;
    for (int position = 0; mask; mask &= mask - 1, position++)
        packed |= (uint32_t)((value & mask & -mask) != 0) << position;
    return packed;
}

// Spreads the low bits of `value` over the set bits of `mask`.
static inline uint32_t scatter_bits(uint32_t value, uint32_t mask) {
    uint32_t spread = 0;
    for (; mask && value; mask &= mask - 1, value >>= 1)
        spread |= value & 1 ? mask & -mask : 0;
    return spread;
}

#endif
