// Subspaces of GF(2)^32 in echelon form: the one piece of linear algebra that layouts and plans need.
#ifndef TILEC_LAYOUTS_SPAN_H
#define TILEC_LAYOUTS_SPAN_H

#include "support/bits.h"

// The XORs of the vectors added so far. Zeroed, it holds only zero.
typedef struct Span {
    int rank;
    uint32_t rows[32];    // no row has the lowest bit of an earlier one
    uint32_t sources[32]; // for each row, the XOR of the tags of the vectors that make it
} Span;

// Adds a vector unless the span already holds it, and says whether it did.
bool span_add(Span *span, uint32_t vector, uint32_t tag);

// The span of these columns, each tagged with the bit of its position.
Span span_of(const uint32_t *columns, int count);

bool span_contains(const Span *span, uint32_t vector);

// For a vector in the span: the XOR of the tags of the added vectors that make it.
uint32_t span_solve(const Span *span, uint32_t vector);

// The XOR of the columns that the bits of `selection` choose: a matrix times a vector.
static inline uint32_t combine_columns(const uint32_t *columns, uint32_t selection) {
    uint32_t sum = 0;
    for (; selection; selection &= selection - 1)
        sum ^= columns[lowest_bit(selection)];
    return sum;
}

#endif
