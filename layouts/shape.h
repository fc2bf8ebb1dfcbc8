// The shape of a tile. Every extent is a power of two, so an element's row-major index, its *flat index*, is just
// its coordinates' bits side by side, with the last axis lowest.
#ifndef TILEC_LAYOUTS_SHAPE_H
#define TILEC_LAYOUTS_SHAPE_H

#include <string.h>

#include "support/bits.h"

enum { MAX_RANK = 31, MAX_TILE_BITS = 20 };

// Visits the set bits of a mask of index bits, the lowest first.
#define FOR_EACH_BIT(bit, mask)                                                                                        \
    for (uint32_t bit##_rest = (mask), bit = 0; bit##_rest && (bit = (uint32_t)lowest_bit(bit##_rest), true);          \
         bit##_rest &= bit##_rest - 1)

// Entries past the rank are zero, so shapes compare and hash as bytes. Rank 0 is a scalar.
typedef struct Shape {
    uint8_t rank;
    uint8_t bits[MAX_RANK]; // the logarithm of each extent
} Shape;

static inline int shape_extent(const Shape *shape, int axis) {
    return 1 << shape->bits[axis];
}

// Where an axis's coordinate starts in the flat index. Axis -1 gives the width of the whole index.
static inline int shape_shift(const Shape *shape, int axis) {
    int shift = 0;
    for (int inner = axis + 1; inner < shape->rank; inner++)
        shift += shape->bits[inner];
    return shift;
}

static inline int shape_bits(const Shape *shape) {
    return shape_shift(shape, -1);
}

static inline int shape_elements(const Shape *shape) {
    return 1 << shape_bits(shape);
}

// The bits of the flat index that hold an axis's coordinate.
static inline uint32_t shape_axis_mask(const Shape *shape, int axis) {
    return (uint32_t)low_mask(shape->bits[axis]) << shape_shift(shape, axis);
}

static inline bool shape_equal(const Shape *a, const Shape *b) {
    return memcmp(a, b, sizeof *a) == 0;
}

static inline Shape shape_without_axis(const Shape *shape, int axis) {
    Shape smaller = {0};
    for (int i = 0; i < shape->rank; i++)
        if (i != axis)
            smaller.bits[smaller.rank++] = shape->bits[i];
    return smaller;
}

// Axis i of the result is axis order[i] of `shape`.
static inline Shape shape_permuted(const Shape *shape, const uint8_t *order) {
    Shape permuted = {.rank = shape->rank};
    for (int i = 0; i < shape->rank; i++)
        permuted.bits[i] = shape->bits[order[i]];
    return permuted;
}

#endif
