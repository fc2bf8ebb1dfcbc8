// What the address analysis knows of one value: how it changes with each bit of the flat index.
//
//     element = rest + the sum of stride[b] over the set bits b that are `known`, modulo 2^width
//
// `rest` may depend in any way on the other bits, but is `residue` modulo 2^modulus. A stride of zero is a constant
// run and strides 1, 2, 4 are a contiguous one. Pointers count in bytes. Reshaping changes nothing in this form.
#ifndef TILEC_COMPILER_ANALYSIS_AFFINE_H
#define TILEC_COMPILER_ANALYSIS_AFFINE_H

#include "compiler/analysis/ranges.h"

// What is not known is zero, so that facts compare as bytes.
typedef struct Affine {
    uint32_t known;
    uint32_t near; // a guess: bits that are not known, but that mostly move the value by a small step
    int width, modulus;
    uint64_t residue;
    uint64_t stride[MAX_TILE_BITS];
} Affine;

// Any value that does not change along the `constant` bits.
Affine affine_unknown(int width, uint32_t constant);
Affine affine_constant(int width, uint32_t all_bits, uint64_t value);

uint32_t affine_constant_bits(const Affine *a);

// The logarithm of a power of two that divides every element whose `skipped` bits are zero.
int affine_alignment(const Affine *a, uint32_t skipped);

// What holds of either, where the choice does not change along the `constant` bits.
Affine affine_either(const Affine *a, const Affine *b, uint32_t constant);

Affine affine_add(const Affine *a, const Affine *b);
Affine affine_scale(const Affine *a, uint64_t factor);
Affine affine_multiply(const Affine *a, const Affine *b);

// The same numbers in another width. `range` holds them all.
Affine affine_resize(const Affine *a, int width, bool is_signed, Range range);

// Operations on two operands of one type. `shift` is below the width, and `range` is the result's.
Affine affine_shift_right(const Affine *a, int shift, bool is_signed, Range range);
Affine affine_divide(Opcode code, const Affine *a, const Affine *b, bool may_be_negative);
Affine affine_bitwise(Opcode code, const Affine *a, const Affine *b);
Affine affine_compare(Predicate predicate, const Affine *a, const Affine *b);

#endif
