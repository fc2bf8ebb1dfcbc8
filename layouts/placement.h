// A distributed layout in 16 bytes, for a search that handles thousands. Like a Layout it speaks of the flat index, so
// a reshape leaves it as it is.
#ifndef TILEC_LAYOUTS_PLACEMENT_H
#define TILEC_LAYOUTS_PLACEMENT_H

#include "layouts/linear.h"

// Compares and hashes as bytes.
typedef struct Placement {
    uint32_t registers; // the index bits that no thread bit stands for
    // For each lane bit, then each warp bit: one more than the index bit that it stands for, or 0 if it holds copies.
    uint8_t threads[MAX_THREAD_BITS];
    uint8_t index_bits, warp_bits;
} Placement;

static inline bool placement_equal(Placement a, Placement b) {
    return memcmp(&a, &b, sizeof a) == 0;
}

// The index bit that a thread bit stands for, as a mask.
static inline uint32_t placement_column(const Placement *placement, int thread_bit) {
    return 1U << placement->threads[thread_bit] >> 1;
}

// The index bits that the thread bits from `first` up to `end` stand for.
uint32_t placement_columns(const Placement *placement, int first, int end);

Placement placement_of(const Layout *layout);
Layout placement_layout(Placement placement);

// As layout_drop_bits. Most of the search's calls drop nothing.
Placement placement_drop_some(Placement placement, uint32_t dropped);
static inline Placement placement_drop(Placement placement, uint32_t dropped) {
    return dropped ? placement_drop_some(placement, dropped) : placement;
}

// The placement of a larger tile that gives `small` once `dropped` is gone, and is otherwise near to `near`, which
// may be zeroed. Threads that hold copies of the small tile share out the dropped bits.
Placement placement_lift(Placement small, uint32_t dropped, Placement near);

// Gives an index bit of the registers, or else 0 for copies, to a thread bit. What that stood for goes to the
// registers.
Placement placement_trade(Placement placement, int thread_bit, uint32_t column);

#endif
