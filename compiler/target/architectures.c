#include "compiler/target/architectures.h"

#include <stddef.h>

#include "support/job.h"

enum { KIB = 1024, DEFAULT_SM = 90 };

// Compute capabilities 10 and 12 have Ada's mma.sync, and much of what Hopper added around it, but no wgmma.
enum {
    FEATURES_OF_10 = FEATURE_FP8 | FEATURE_BF16_ATOMICS | FEATURE_VECTOR_ATOMICS | FEATURE_STMATRIX | FEATURE_TMA |
                     FEATURE_SETMAXNREG | FEATURE_DEPENDENT_LAUNCH,
    FEATURES_OF_12 = FEATURES_OF_10 | FEATURE_FP8_MMA | FEATURE_SCALED_MMA,
};

// Limits are from the CUDA Programming Guide's table of compute capabilities. Eviction priorities need PTX 7.4.
static const Architecture ARCHITECTURES[] = {
    {.sm = 80,
     .name = "sm_80",
     .ptx_version = 74,
     .shared_bytes = 163 * KIB,
     .registers = 64 * KIB,
     .resident_warps = 64,
     .dot_units = UNIT_FMA | UNIT_MMA_SYNC},
    {.sm = 86,
     .name = "sm_86",
     .ptx_version = 74,
     .shared_bytes = 99 * KIB,
     .registers = 64 * KIB,
     .resident_warps = 48,
     .dot_units = UNIT_FMA | UNIT_MMA_SYNC},
    {.sm = 87,
     .name = "sm_87",
     .ptx_version = 74,
     .shared_bytes = 163 * KIB,
     .registers = 64 * KIB,
     .resident_warps = 48,
     .dot_units = UNIT_FMA | UNIT_MMA_SYNC},
    {.sm = 89,
     .name = "sm_89",
     .ptx_version = 78,
     .fp8_ptx_version = 81,
     .shared_bytes = 99 * KIB,
     .registers = 64 * KIB,
     .resident_warps = 48,
     .features = FEATURE_FP8 | FEATURE_FP8_MMA,
     .dot_units = UNIT_FMA | UNIT_MMA_SYNC,
     .proven_features = FEATURE_FP8},
    {.sm = 90,
     .name = "sm_90a",
     .is_specific = true,
     .ptx_version = 80,
     .fp8_ptx_version = 78,
     .shared_bytes = 227 * KIB,
     .registers = 64 * KIB,
     .resident_warps = 64,
     .features = FEATURE_FP8 | FEATURE_BF16_ATOMICS | FEATURE_VECTOR_ATOMICS | FEATURE_STMATRIX | FEATURE_TMA |
                 FEATURE_NULL_BASED_MAPS | FEATURE_SETMAXNREG | FEATURE_DEPENDENT_LAUNCH | FEATURE_PAIRS,
     .dot_units = UNIT_FMA | UNIT_MMA_SYNC | UNIT_WGMMA,
     .proven_features = ~0U,
     .proven_units = ~0U},
    {.sm = 100,
     .name = "sm_100a",
     .is_specific = true,
     .ptx_version = 86,
     .fp8_ptx_version = 86,
     .shared_bytes = 227 * KIB,
     .registers = 64 * KIB,
     .resident_warps = 64,
     .faults_on_small_maps = true,
     .features = FEATURES_OF_10,
     .dot_units = UNIT_FMA | UNIT_MMA_SYNC | UNIT_TCGEN05,
     .proven_features = FEATURE_FP8},
    {.sm = 103,
     .name = "sm_103a",
     .is_specific = true,
     .ptx_version = 88,
     .fp8_ptx_version = 88,
     .shared_bytes = 227 * KIB,
     .registers = 64 * KIB,
     .resident_warps = 64,
     .faults_on_small_maps = true,
     .lacks_integer_tcgen05 = true,
     .features = FEATURES_OF_10,
     .dot_units = UNIT_FMA | UNIT_MMA_SYNC | UNIT_TCGEN05,
     .proven_features = FEATURE_FP8},
    {.sm = 120,
     .name = "sm_120a",
     .is_specific = true,
     .ptx_version = 87,
     .fp8_ptx_version = 87,
     .shared_bytes = 99 * KIB,
     .registers = 64 * KIB,
     .resident_warps = 48,
     .faults_on_small_maps = true,
     .features = FEATURES_OF_12,
     .dot_units = UNIT_FMA | UNIT_MMA_SYNC,
     .proven_features = FEATURE_FP8},
    {.sm = 121,
     .name = "sm_121a",
     .is_specific = true,
     .ptx_version = 88,
     .fp8_ptx_version = 88,
     .shared_bytes = 99 * KIB,
     .registers = 64 * KIB,
     .resident_warps = 48,
     .faults_on_small_maps = true,
     .features = FEATURES_OF_12,
     .dot_units = UNIT_FMA | UNIT_MMA_SYNC,
     .proven_features = FEATURE_FP8},
};

const Architecture *architecture_at(int index) {
    return index >= 0 && index < COUNT_OF(ARCHITECTURES) ? &ARCHITECTURES[index] : NULL;
}

const Architecture *architecture_find(int sm) {
    for (int i = COUNT_OF(ARCHITECTURES) - 1; i >= 0; i--)
        if (ARCHITECTURES[i].sm == sm)
            return &ARCHITECTURES[i];
    return NULL;
}

const Architecture *architecture_default(void) {
    return architecture_find(DEFAULT_SM);
}

bool architecture_runs_on(const Architecture *architecture, int capability) {
    return architecture->is_specific ? architecture->sm == capability : architecture->sm <= capability;
}

const Architecture *architecture_best_for(int capability) {
    for (int i = COUNT_OF(ARCHITECTURES) - 1; i >= 0; i--)
        if (architecture_runs_on(&ARCHITECTURES[i], capability))
            return &ARCHITECTURES[i];
    return NULL;
}
