// Plans for moving a tile from one distributed layout to another.
#ifndef TILEC_LAYOUTS_CONVERSION_H
#define TILEC_LAYOUTS_CONVERSION_H

#include "layouts/prices.h"

// A larger tile goes through shared memory in several rounds.
enum { CONVERSION_SCRATCH_BITS = 15 };

// A conversion within each warp. Arrays hold columns, and a(x) is the XOR of those that the bits of x select. For
// each register r of the new layout, thread t:
//   1. offers its old register sources(r) ^ offer_flips(t);
//   2. takes what lane thread_lanes(t) ^ register_lanes(r) offers;
//   3. keeps that as its new register r ^ keep_flips(t).
// A flip costs a select for each register. With no flips and no other lane, the conversion is nothing at all.
typedef struct ShufflePlan {
    uint32_t sources[MAX_TILE_BITS], register_lanes[MAX_TILE_BITS];
    uint32_t offer_flips[MAX_THREAD_BITS], thread_lanes[MAX_THREAD_BITS], keep_flips[MAX_THREAD_BITS];
    uint32_t packed;  // new register bits along which narrow elements share a word
    bool is_own_lane; // thread_lanes(t) is t's lane
} ShufflePlan;

// A conversion through shared memory. Each round stores and then loads the elements that have one value of the index
// bits in `round_mask`, which are all register bits of the new layout. Neither access has bank conflicts.
typedef struct ScratchPlan {
    uint32_t round_mask;
    int bytes;
    SharedAccess store, load;
} ScratchPlan;

typedef struct Conversion {
    bool uses_scratch;
    int price;
    union {
        ShufflePlan shuffle;
        ScratchPlan scratch;
    };
} Conversion;

Conversion layouts_conversion(LayoutSource *source, const Layout *from, const Layout *to, int element_bytes,
                              Direction store);

static inline int conversion_scratch_bytes(const Conversion *conversion) {
    return conversion->uses_scratch ? conversion->scratch.bytes : 0;
}

// The two planners. Each returns its plan's price.

enum { IMPOSSIBLE_PRICE = INT32_MAX };

int plan_shuffles(const Layout *from, const Layout *to, int element_bytes, ShufflePlan *plan);
int plan_scratch(const Layout *from, const Layout *to, int element_bytes, Direction store, ScratchPlan *plan);

#endif
