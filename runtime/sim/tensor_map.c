#include "runtime/sim/tensor_map.h"

#include <string.h>

#include "support/bits.h"

// In capitals, bit 85 is clear, as a host may leave it for Blackwell.
static const char SIGNATURE[] = "SIMULATED MAP 1";
_Static_assert(sizeof SIGNATURE + sizeof(SimTensorMap) <= SIM_TENSOR_MAP_BYTES, "the encoding must fit");

static const char *broken_rule(const SimTensorMap *map) {
    if (map->rank < 1 || map->rank > SIM_MAX_TENSOR_RANK)
        return "the rank must be from 1 to 5";
    if (!is_power_of_two(map->element_bytes) || map->element_bytes > 8)
        return "an element must have 1, 2, 4 or 8 bytes";
    if (!is_power_of_two(map->swizzle_bytes) || map->swizzle_bytes < 16)
        return "the swizzle must span 16, 32, 64 or 128 bytes";
    if (map->base % 16)
        return "the base must be aligned to 16 bytes";
    for (int i = 0; i < map->rank; i++) {
        if (map->extents[i] < 1 || map->extents[i] > UINT64_C(1) << 32)
            return "each extent must be from 1 to 2^32";
        if (i && (map->strides[i - 1] % 16 || map->strides[i - 1] >> 40))
            return "each stride must be a multiple of 16 below 2^40";
        if (map->box[i] < 1 || map->box[i] > 256)
            return "each side of the box must be from 1 to 256";
    }
    int row_bytes = map->box[0] * map->element_bytes;
    if (row_bytes % 16 || (map->swizzle_bytes > 16 && row_bytes > map->swizzle_bytes))
        return "a row of the box must be a multiple of 16 bytes, and no wider than the swizzle";
    return NULL;
}

const char *sim_encode_tensor_map(void *encoded, const SimTensorMap *map) {
    memset(encoded, 0, SIM_TENSOR_MAP_BYTES);
    memcpy(mempcpy(encoded, SIGNATURE, sizeof SIGNATURE), map, sizeof *map);
    return broken_rule(map);
}

bool sim_decode_tensor_map(const void *encoded, SimTensorMap *map) {
    memcpy(map, (const char *)encoded + sizeof SIGNATURE, sizeof *map);
    return memcmp(encoded, SIGNATURE, sizeof SIGNATURE) == 0 && !broken_rule(map);
}
