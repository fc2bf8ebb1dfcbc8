// The families of instructions that the self-test tells apart.
#ifndef TILEC_RUNTIME_DEVICES_SELFTEST_PATHS_H
#define TILEC_RUNTIME_DEVICES_SELFTEST_PATHS_H

#include "runtime/devices/device.h"

typedef struct Path {
    const char *name;
    Abilities needs;          // nothing, for a path that every card has
    const char *instructions; // a regular expression that finds them in PTX
} Path;

typedef LIST(const Path *) Paths;

// Null past the last.
const Path *path_at(int index);

bool path_is_taken(Job *job, const Path *path, const char *ptx);

// What has never run on a real card of this kind, or with a driver as new as this one.
Abilities card_unproven(const tilec_device_info *info);

bool path_is_proven(const Path *path, const tilec_device *device);

// Those that tilec would use on this GPU and its driver, if they passed.
Paths paths_of(Job *job, const tilec_device *device);

// A card that the table of architectures does not know runs the code of an older one.
static inline bool is_known_card(const tilec_device_info *info) {
    return info->compute_capability == info->sm;
}

#endif
