#include "compiler/target/target.h"

#include "support/bits.h"
#include "support/text.h"

enum { PTX_VECTOR_ATOMICS = 81, PTX_FP8_MMA = 84 };

int target_version_with(const Target *target, Feature feature) {
    const Architecture *architecture = target_architecture(target);
    switch (feature) {
    case FEATURE_FP8: return architecture->fp8_ptx_version;
    case FEATURE_FP8_MMA: return PTX_FP8_MMA;
    case FEATURE_VECTOR_ATOMICS: return PTX_VECTOR_ATOMICS;
    default: return architecture->ptx_version;
    }
}

bool target_has(const Target *target, Feature feature) {
    return target_architecture(target)->features & ~target->withheld.features & feature &&
           target_version_with(target, feature) <= target_ptx_version(target);
}

int target_shared_limit(const Target *target) {
    return target->shared_bytes ? target->shared_bytes : target_architecture(target)->shared_bytes;
}

void target_take_limit(Target *target, int device_sm, int device_shared_bytes) {
    int usual = target_architecture(target)->shared_bytes;
    int limit = target->sm == device_sm ? device_shared_bytes : min_int(usual, device_shared_bytes);
    target->shared_bytes = limit == usual ? 0 : limit;
}

const char *architecture_names(Job *job) {
    Text names = {.job = job};
    for (int i = 0; architecture_at(i); i++) {
        const char *separator = architecture_at(i + 1) ? ", " : " or ";
        text_printf(&names, "%s%s", i ? separator : "", architecture_at(i)->name);
    }
    return text_string(&names);
}
