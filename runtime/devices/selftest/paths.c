#include "runtime/devices/selftest/paths.h"

#include <regex.h>

#include "runtime/devices/assembling.h"

// The first are the safe ones, to which the others fall back.
static const Path PATHS[] = {
    {"reductions", .instructions = "shfl\\.sync"},
    {"atomics", .instructions = "(atom|red)\\."},
    {"grid_sync", .instructions = "%envreg"},
    {"cp.async", .instructions = "cp\\.async\\.c[ag]"},
    {"mma.sync", .instructions = "mma\\.sync"},
    {"fp8", {.features = FEATURE_FP8}, "cvt[.[:alnum:]]*e[45]m[23]x2"},
    {"fp8-mma", {.features = FEATURE_FP8_MMA}, "mma\\.sync[.[:alnum:]]*\\.e[45]m[23]"},
    {"scaled-mma", {.features = FEATURE_SCALED_MMA}, "mma\\.sync[.:[:alnum:]]*\\.block_scale"},
    {"bf16-atomics", {.features = FEATURE_BF16_ATOMICS}, "(atom|red)\\.[.[:alnum:]]*bf16"},
    {"vector-atomics", {.features = FEATURE_VECTOR_ATOMICS}, "(atom|red)\\.[.[:alnum:]]*\\.v[248]\\."},
    {"stmatrix", {.features = FEATURE_STMATRIX}, "stmatrix\\."},
    {"dependent-launch", {.features = FEATURE_DEPENDENT_LAUNCH}, "griddepcontrol\\."},
    {"wgmma", {.dot_units = UNIT_WGMMA}, "wgmma\\.mma_async"},
    {"tcgen05", {.dot_units = UNIT_TCGEN05}, "tcgen05\\.mma"},
    {"scaled-tcgen05", {.dot_units = UNIT_TCGEN05}, "tcgen05\\.mma[._:[:alnum:]]*\\.block_scale"},
    {"tma", {.features = FEATURE_TMA}, "cp\\.async\\.bulk\\.tensor"},
    {"null-based-tma", {.features = FEATURE_TMA | FEATURE_NULL_BASED_MAPS}, "cp\\.async\\.bulk\\.tensor\\.4d"},
    {"setmaxnreg", {.features = FEATURE_TMA | FEATURE_SETMAXNREG}, "setmaxnreg\\."},
};

const Path *path_at(int index) {
    return index < COUNT_OF(PATHS) ? &PATHS[index] : NULL;
}

bool path_is_taken(Job *job, const Path *path, const char *ptx) {
    regex_t pattern;
    int outcome = regcomp(&pattern, path->instructions, REG_EXTENDED | REG_NOSUB);
    if (outcome == 0) {
        outcome = regexec(&pattern, ptx, 0, NULL, 0);
        regfree(&pattern);
    }
    if (outcome == REG_ESPACE)
        job_fail(job, STATUS_NO_MEMORY, "out of memory");
    JOB_REQUIRE(job, outcome == 0 || outcome == REG_NOMATCH);
    return outcome == 0;
}

// cuda.h does not promise that null-based maps work, so a new driver may encode one and yet load the wrong bytes.
Abilities card_unproven(const tilec_device_info *info) {
    enum { NEWEST_PROVEN_DRIVER = 13000 };
    const Architecture *architecture = architecture_find(info->sm);
    Abilities unproven = architecture_unproven(architecture);
    if (info->driver_version > NEWEST_PROVEN_DRIVER)
        unproven.features |= architecture->features & FEATURE_NULL_BASED_MAPS;
    return unproven;
}

bool path_is_proven(const Path *path, const tilec_device *device) {
    return !abilities_overlap(path->needs, card_unproven(&device->info));
}

static bool has_all(const Target *target, Abilities needs) {
    for (unsigned left = needs.features; left; left &= left - 1)
        if (!target_has(target, (Feature)(1U << lowest_bit(left))))
            return false;
    return (target_units(target) & needs.dot_units) == needs.dot_units;
}

Paths paths_of(Job *job, const tilec_device *device) {
    Settings settings = {(tilec_device *)device, .target = {.sm = device->info.sm}};
    Target *target = &settings.target;
    target->ptx_version = assembler_ptx_version(job, &settings);
    if (!is_known_card(&device->info))
        target->withheld = card_unproven(&device->info);
    if (device->refuses_tensor_maps)
        target->withheld.features |= FEATURE_TMA;
    Paths paths = {0};
    for (const Path *path = PATHS; path < PATHS + COUNT_OF(PATHS); path++)
        if (has_all(target, path->needs))
            PUSH(job, paths, path);
    return paths;
}
