// Linear layouts: matrices over GF(2) from the bits of a position to the bits of a flat index.
//
// A *distributed* layout says which element each register of each thread holds. Its columns are the register bits,
// then five lane bits, then the warp bits. It is always in normal form: each lane or warp column is one bit of the
// flat index, used once, or zero where threads hold copies; the register columns are the remaining bits, ascending.
// So two layouts that differ only in the order of registers are the same layout.
//
// A *shared* layout says which element lies at each offset, counted in elements, of a buffer. It has only
// `register_bits` columns, one for each offset bit, and may be any invertible matrix.
#ifndef TILEC_LAYOUTS_LINEAR_H
#define TILEC_LAYOUTS_LINEAR_H

#include "layouts/shape.h"

enum { LANE_BITS = 5, WARP_SIZE = 32, MAX_WARP_BITS = 5, MAX_THREAD_BITS = LANE_BITS + MAX_WARP_BITS };
enum { MAX_COLUMNS = 31 };

// Unused columns are zero, so layouts compare and hash as bytes.
typedef struct Layout {
    uint8_t register_bits, lane_bits, warp_bits, unused;
    uint32_t columns[MAX_COLUMNS];
} Layout;

static inline bool layout_equal(const Layout *a, const Layout *b) {
    return memcmp(a, b, sizeof *a) == 0;
}

static inline int layout_registers(const Layout *layout) {
    return 1 << layout->register_bits;
}

// The lane columns, then the warp columns: one for each bit of the thread's number.
static inline const uint32_t *layout_thread_columns(const Layout *layout) {
    return layout->columns + layout->register_bits;
}

// The bits of the flat index that a thread's registers span. Register r of thread 0 holds element
// scatter_bits(r, mask), and element e is in register gather_bits(e, mask) of the threads that hold it.
uint32_t layout_register_mask(const Layout *layout);

// Likewise, the bits that the lanes span, and the warps. The three masks share out the whole index.
uint32_t layout_lane_mask(const Layout *layout);
uint32_t layout_warp_mask(const Layout *layout);

// The width of the flat index.
int layout_index_bits(const Layout *layout);

// The bits of a thread's number that stand for these bits of the flat index.
uint32_t layout_threads_along(const Layout *layout, uint32_t index_mask);

// The bits of a thread's number that do not affect what it holds. For a scalar's layout, all MAX_THREAD_BITS.
uint32_t layout_copy_mask(const Layout *layout);

// The flat index at a position: register | lane << register_bits | warp << (register_bits + 5), or an offset.
uint32_t layout_apply(const Layout *layout, uint32_t position);

// The distributed layout with these 5 + warp_bits thread columns, for a flat index of `index_bits` bits.
Layout layout_distribute(int index_bits, const uint32_t *thread_columns, int warp_bits);

// The shared layout in which an element's offset is its flat index.
Layout layout_row_major(const Shape *shape);

// For a shared layout: the map from a flat index to its offset.
Layout layout_invert(const Layout *shared);

// The distributed layout once the index bits in `dropped` are gone and the rest closed up, as after a reduction or
// before a broadcast. Threads that differed only in those bits hold copies.
Layout layout_drop_bits(const Layout *layout, uint32_t dropped);

// The same data with its axes permuted as by shape_permuted. For distributed and shared layouts.
Layout layout_permute(const Layout *layout, const Shape *shape, const uint8_t *order);

// The distributed layout with a new lowest index bit, held in registers: a last axis of extent 2.
Layout layout_join(const Layout *layout);

#endif
