// The GPUs that tilec compiles for, one row each. Code elsewhere asks a row for a feature or a limit, and never
// compares its number.
#ifndef TILEC_COMPILER_TARGET_ARCHITECTURES_H
#define TILEC_COMPILER_TARGET_ARCHITECTURES_H

#include <stdbool.h>

typedef enum Feature {
    FEATURE_FP8 = 1 << 0,              // cvt takes fp8
    FEATURE_FP8_MMA = 1 << 1,          // so does mma.sync, and not by way of fp16
    FEATURE_BF16_ATOMICS = 1 << 2,     // atom.add on bf16
    FEATURE_VECTOR_ATOMICS = 1 << 3,   // atom.add on 16 bytes of floats
    FEATURE_STMATRIX = 1 << 4,         // the store that mirrors ldmatrix
    FEATURE_TMA = 1 << 5,              // tensor maps, mbarriers that count bytes, and the async proxy
    FEATURE_NULL_BASED_MAPS = 1 << 6,  // TMA is known to take a map whose base is no address
    FEATURE_SETMAXNREG = 1 << 7,       // warpgroups can trade registers
    FEATURE_DEPENDENT_LAUNCH = 1 << 8, // griddepcontrol
    FEATURE_SCALED_MMA = 1 << 9,       // mma.sync takes a scale for each group of K
    FEATURE_PAIRS = 1 << 10,           // clusters of two programs are known to gain by multicast
} Feature;

// What can run a dot, the slowest first. An architecture has a set of these, and a later one need not have all of an
// earlier one's.
typedef enum DotUnit {
    UNIT_FMA = 1 << 0,
    UNIT_MMA_SYNC = 1 << 1,
    UNIT_WGMMA = 1 << 2,
    UNIT_TCGEN05 = 1 << 3,
} DotUnit;

// PTX versions are written as 84 for 8.4.
typedef struct Architecture {
    int sm;                    // its compute capability, 90 for 9.0, by which requests and stored files name it
    const char *name;          // as LLVM and ptxas spell it
    bool is_specific;          // its code runs on no later GPU
    int ptx_version;           // the oldest that tilec emits for it
    int fp8_ptx_version;       // the one that brought its fp8 conversions
    int shared_bytes;          // the most that one program may have
    int registers;             // of a multiprocessor
    int resident_warps;        // the most on a multiprocessor
    bool faults_on_small_maps; // unless the host mends what the driver encodes
    bool lacks_integer_tcgen05;
    unsigned features;
    unsigned dot_units;
    // What has run on real cards, beside mma.sync and plain arithmetic. A card must pass a self-test before it gets the
    // rest. An older card counts as proven in all that it shares with one that is.
    unsigned proven_features, proven_units;
} Architecture;

// Features and dot units together.
typedef struct Abilities {
    unsigned features, dot_units;
} Abilities;

static inline bool abilities_overlap(Abilities a, Abilities b) {
    return a.features & b.features || a.dot_units & b.dot_units;
}

// What it has that has never run on a real card of its kind.
static inline Abilities architecture_unproven(const Architecture *architecture) {
    unsigned proven_units = architecture->proven_units | UNIT_FMA | UNIT_MMA_SYNC;
    return (Abilities){architecture->features & ~architecture->proven_features,
                       architecture->dot_units & ~proven_units};
}

// In order of their numbers; null past the last.
const Architecture *architecture_at(int index);

// Null if there is no such row.
const Architecture *architecture_find(int sm);

// For when there is no GPU to ask.
const Architecture *architecture_default(void);

bool architecture_runs_on(const Architecture *architecture, int capability);

// The newest whose code runs on a GPU, or null.
const Architecture *architecture_best_for(int capability);

#endif
