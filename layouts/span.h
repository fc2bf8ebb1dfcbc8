// Subspaces of GF(2)^32 in echelon form: the one piece of linear algebra that layouts and plans need.
#ifndef TILEC_LAYOUTS_SPAN_H
#define TILEC_LAYOUTS_SPAN_H

#include "support/bits.h"

// All the XORs of some columns.
typedef struct Span {
    int rank;
    uint32_t rows[32];    // no row has the lowest bit of an earlier one
    uint32_t sources[32]; // for each row, the columns that make it, as a mask
} Span;

// A column that the earlier ones already span is left out.
Span span_of(const uint32_t *columns, int count);

// For a vector in the span: the columns that make it, as a mask.
uint32_t span_solve(const Span *span, uint32_t vector);

// The XOR of the columns that the bits of `selection` choose: a matrix times a vector.
static inline uint32_t combine_columns(const uint32_t *columns, uint32_t selection) {
    uint32_t sum = 0;
    for (; selection; selection &= selection - 1)
        sum ^= columns[lowest_bit(selection)];
    return sum;
}

#endif
