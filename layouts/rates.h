// What single instructions cost. bench/prices.cu measures each of these on a GPU, so this file must also be C++.
//
// The unit is one slot in which a warp issues an instruction. A multiprocessor issues four in a cycle, but its pipe to
// shared memory and the first-level cache makes only one pass over the banks, or one shuffle.
#ifndef TILEC_LAYOUTS_RATES_H
#define TILEC_LAYOUTS_RATES_H

// Units of half rate count double, and so on. A routine is one of libdevice's.
enum { SLOW_PRICE = 2, SELECT_PRICE = SLOW_PRICE, HIGH_PRODUCT_PRICE = 4, SPECIAL_FUNCTION_PRICE = 8 };
enum { ROUTINE_PRICE = 24, INTEGER_DIVISION_PRICE = 32 };

enum {
    PASS_PRICE = 4,
    SHUFFLE_PRICE = PASS_PRICE,
    // Of the two barriers around a trip through shared memory, and the wait for it. Other resident programs can hide up
    // to two thirds of that, but the grid is not known.
    BARRIERS_PRICE = 64,
};

// An access pays for a pass for each line that its lanes touch. A load's sectors come from the first-level cache,
// whichever instruction asked first. A store or an atomic sends each of its own on. Before that it takes about four
// instructions of half rate for its address and predicate, which the benchmark leaves out.
enum { ACCESS_PRICE = 4 * SLOW_PRICE, WRITTEN_SECTOR_PRICE = 8 };

// An atomic that acquires holds its thread up until the second-level cache has answered. A thread with several waits
// once more, for the second or for a fence. This is the latency, which the benchmark leaves out.
enum { ROUND_TRIP_PRICE = 512 };

// A word that is spilled is stored and loaded.
enum { SPILL_PRICE = 4 * SHUFFLE_PRICE };

static inline int shared_price(int passes) {
    return 1 + PASS_PRICE * passes;
}

#endif
