// What a kernel is compiled for: an architecture with its limits, and the options of one launch.
#ifndef TILEC_COMPILER_TARGET_TARGET_H
#define TILEC_COMPILER_TARGET_TARGET_H

#include <stdint.h>

#include "compiler/target/architectures.h"
#include "support/bits.h"
#include "support/job.h"

// How a kernel computes and checks. Each has the value of the request flag that asks for it.
typedef enum Mode {
    MODE_NO_FP_FUSION = 1 << 16,
    MODE_KEEP_SUBNORMALS = 1 << 17,
    MODE_DEBUG = 1 << 18,
    MODE_NO_OVERFLOW_CHECKS = 1 << 19,
    ALL_MODES = MODE_NO_FP_FUSION | MODE_KEEP_SUBNORMALS | MODE_DEBUG | MODE_NO_OVERFLOW_CHECKS,
} Mode;

// It is hashed as bytes for the disk cache's key, so it has no padding, and names its architecture by number.
typedef struct Target {
    // The card.
    int sm;
    int shared_bytes;   // the device's own limit for one program; 0 where that is the architecture's
    int ptx_version;    // the newest that the assembler reads, 84 for 8.4; 0 stands for USUAL_PTX_VERSION
    Abilities withheld; // the architecture has them, but this card is not trusted with them

    // The options.
    int num_warps, num_stages;
    int max_registers; // of a thread; 0 leaves that to the assembler
    unsigned modes;
    int16_t avoids_tensor_maps; // for arguments that do not suit a LaunchPlan
    // It may start before the previous kernel of its stream ends, so it waits for that one before it touches memory.
    int16_t is_dependent;
} Target;

// What is taken where no assembler is at hand, unless the architecture is newer.
enum { USUAL_PTX_VERSION = 87 };

static inline const Architecture *target_architecture(const Target *target) {
    return architecture_find(target->sm);
}

static inline const char *target_name(const Target *target) {
    return target_architecture(target)->name;
}

static inline int target_ptx_version(const Target *target) {
    if (target->ptx_version)
        return target->ptx_version;
    return max_int(USUAL_PTX_VERSION, target_architecture(target)->ptx_version);
}

// Whether the architecture has the feature, and the assembler knows its instructions.
bool target_has(const Target *target, Feature feature);

// The PTX version that a kernel must declare to use the feature.
int target_version_with(const Target *target, Feature feature);

static inline unsigned target_units(const Target *target) {
    return target_architecture(target)->dot_units & ~target->withheld.dot_units;
}

static inline bool target_has_unit(const Target *target, DotUnit unit) {
    return target_units(target) & unit;
}

// The most shared memory that one program may have.
int target_shared_limit(const Target *target);

// Takes a device's limit on shared memory. Code for another architecture than the device's own keeps to both.
void target_take_limit(Target *target, int device_sm, int device_shared_bytes);

// "sm_80, sm_86 or sm_89", for messages.
const char *architecture_names(Job *job);

#endif
