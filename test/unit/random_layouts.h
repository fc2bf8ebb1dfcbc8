// Seeded random shapes and layouts, for property tests.
#ifndef TILEC_TEST_UNIT_RANDOM_LAYOUTS_H
#define TILEC_TEST_UNIT_RANDOM_LAYOUTS_H

#include "layouts/encoding.h"

// A 64-bit linear congruential generator, of which only the high half is used.
typedef struct Random {
    uint64_t state;
} Random;

static inline uint32_t random_word(Random *random) {
    random->state = random->state * UINT64_C(6364136223846793005) + UINT64_C(1442695040888963407);
    return (uint32_t)(random->state >> 32);
}

static inline int random_below(Random *random, int bound) {
    return (int)((uint64_t)random_word(random) * (uint64_t)bound >> 32);
}

static inline void random_order(Random *random, uint8_t *order, int count) {
    for (int i = 0; i < count; i++) {
        int place = random_below(random, i + 1);
        order[i] = place < i ? order[place] : 0;
        order[place] = (uint8_t)i;
    }
}

static inline Shape random_shape(Random *random, int rank, int index_bits) {
    Shape shape = {.rank = (uint8_t)rank};
    while (index_bits) {
        int bits = 1 + random_below(random, min_int(index_bits, 3));
        shape.bits[random_below(random, rank)] += bits;
        index_bits -= bits;
    }
    return shape;
}

// Any layout in normal form. About one thread bit in six holds copies.
static inline Layout random_scattered_layout(Random *random, int index_bits, int warp_bits) {
    uint8_t index_order[MAX_TILE_BITS], thread_order[MAX_THREAD_BITS];
    random_order(random, index_order, index_bits);
    random_order(random, thread_order, LANE_BITS + warp_bits);
    uint32_t threads[MAX_THREAD_BITS] = {0};
    for (int i = 0; i < min_int(index_bits, LANE_BITS + warp_bits); i++)
        threads[thread_order[i]] = random_below(random, 6) ? 1U << index_order[i] : 0;
    return layout_distribute(index_bits, threads, warp_bits);
}

static inline Encoding random_fragment_encoding(Random *random, int rank, int warp_bits) {
    MmaEncoding mma = {.warps_batch = (uint8_t)(rank == 3 ? random_below(random, warp_bits + 1) : 0)};
    mma.warps_m = (uint8_t)random_below(random, warp_bits - mma.warps_batch + 1);
    mma.warps_n = (uint8_t)(warp_bits - mma.warps_batch - mma.warps_m);
    mma.is_wgmma = mma.warps_m >= 2 && random_below(random, 2);
    mma.row_order = (uint8_t)(mma.is_wgmma ? random_below(random, ROWS_SPREAD + 1) : ROWS_PLAIN);
    Encoding accumulator = encoding_mma(rank, mma);
    if (random_below(random, 2))
        return accumulator;
    bool is_right = random_below(random, 2);
    return encoding_operand(&accumulator, is_right, 1 << random_below(random, 3));
}

// Of every distributed kind.
static inline Encoding random_encoding(Random *random, const Shape *shape, int warp_bits) {
    int kind = random_below(random, 3);
    if (kind == 0 && (shape->rank == 2 || shape->rank == 3))
        return random_fragment_encoding(random, shape->rank, warp_bits);
    if (kind == 1) {
        uint8_t order[MAX_RANK];
        random_order(random, order, shape->rank);
        return encoding_blocked(shape, order, random_below(random, 5), warp_bits);
    }
    Layout layout = random_scattered_layout(random, shape_bits(shape), warp_bits);
    return encoding_linear(&layout);
}

static inline Layout random_layout(Random *random, const Shape *shape, int warp_bits) {
    Encoding encoding = random_encoding(random, shape, warp_bits);
    return encoding_layout(&encoding, shape);
}

// The same but for a few exchanged or emptied thread bits, mostly lanes: such pairs often convert within warps.
static inline Layout random_neighbour(Random *random, const Layout *layout) {
    Layout changed = *layout;
    uint32_t *threads = changed.columns + changed.register_bits;
    for (int changes = random_below(random, 4); changes > 0; changes--) {
        int bit = random_below(random, LANE_BITS + (random_below(random, 3) ? 0 : layout->warp_bits));
        uint32_t *other = &changed.columns[random_below(random, changed.register_bits + LANE_BITS)];
        uint32_t taken = *other;
        *other = threads[bit];
        threads[bit] = random_below(random, 4) ? taken : 0;
    }
    return layout_distribute(layout_index_bits(layout), threads, layout->warp_bits);
}

// A swizzled buffer as dots use them, or any invertible matrix.
static inline Encoding random_shared_encoding(Random *random, const Shape *shape, int element_bytes) {
    Encoding encoding = encoding_shared(shape, random_below(random, shape->rank), element_bytes);
    if (random_below(random, 4) || shape_bits(shape) < 2)
        return encoding;
    Layout layout = encoding_layout(&encoding, shape);
    for (int steps = random_below(random, 12); steps > 0; steps--) {
        int first = random_below(random, layout.register_bits), second = random_below(random, layout.register_bits);
        layout.columns[first] ^= first == second ? 0 : layout.columns[second];
    }
    return encoding_linear(&layout);
}

#endif
