#include "runtime/plan.h"

#include <string.h>

#include "runtime/device.h"

// Zero, which suits nothing, stands for all that is out of range.
static int64_t evaluate(const LaunchValue *value, const Packed *packed) {
    int64_t product = value->constant;
    for (int i = 0; i < value->count; i++) {
        uint64_t bits = packed->values[value->parameters[i]];
        bool is_huge = packed->types[value->parameters[i]] == DTYPE_U64 && bits > INT64_MAX;
        if (is_huge || __builtin_mul_overflow(product, (int64_t)bits, &product))
            return 0;
    }
    return product > 0 && product <= INT32_MAX ? product : 0;
}

bool plan_evaluate(const LaunchPlan *plan, const Packed *packed, int64_t programs, MapSize *sizes) {
    for (int i = 0; i < plan->tensor_map_count; i++) {
        const TensorMap *map = &plan->tensor_maps[i];
        MapSize size = {evaluate(&map->columns, packed), evaluate(&map->rows, packed),
                        evaluate(&map->row_bytes, packed)};
        if (!size.columns || !size.rows || !size.row_bytes || size.row_bytes % (1 << ADDRESS_UNIT_BITS))
            return false;
        sizes[i] = size;
    }
    return !plan->is_persistent || programs <= INT32_MAX;
}

static MapGeometry geometry_of(const TensorMap *map, MapSize size) {
    const uint64_t digit = UINT64_C(1) << ADDRESS_DIGIT_BITS, unit = UINT64_C(1) << ADDRESS_UNIT_BITS;
    return (MapGeometry){.extents = {(uint64_t)size.columns, (uint64_t)size.rows, digit, digit},
                         .strides = {(uint64_t)size.row_bytes, unit, unit * digit},
                         .box = {(uint32_t)map->box_columns, (uint32_t)map->box_rows, 1, 1},
                         .element_bytes = map->element_bytes,
                         .swizzle_bytes = map->swizzle_bytes};
}

static bool recall(MapCache *cache, int map, MapSize size, unsigned char *bytes) {
    bool is_found = false;
    pthread_mutex_lock(&cache->lock);
    for (int i = 0; !is_found && i < REMEMBERED_SIZES; i++) {
        is_found = memcmp(&cache->slots[map][i].size, &size, sizeof size) == 0;
        if (is_found)
            memcpy(bytes, cache->slots[map][i].bytes, TENSOR_MAP_BYTES);
    }
    pthread_mutex_unlock(&cache->lock);
    return is_found;
}

static void remember(MapCache *cache, int map, MapSize size, const unsigned char *bytes) {
    pthread_mutex_lock(&cache->lock);
    EncodedMap *slot = &cache->slots[map][cache->oldest[map]++ % REMEMBERED_SIZES];
    slot->size = size;
    memcpy(slot->bytes, bytes, TENSOR_MAP_BYTES);
    pthread_mutex_unlock(&cache->lock);
}

static void make_persistent(Launch *launch, Hidden *hidden) {
    uint32_t programs = 1, most = (uint32_t)launch->code->persistent_programs;
    for (int axis = 0; axis < 3; axis++) {
        hidden->grid[axis] = launch->grid[axis];
        launch->packed->addresses[launch->packed->count++] = &hidden->grid[axis];
        programs *= launch->grid[axis];
        launch->grid[axis] = 1;
    }
    launch->grid[0] = programs < most ? programs : most;
}

tilec_error *plan_apply(Launch *launch, Hidden *hidden) {
    Code *code = launch->code;
    const LaunchPlan *plan = &code->binary.plan;
    for (int i = 0; i < plan->tensor_map_count; i++) {
        if (!recall(&code->maps, i, hidden->sizes[i], hidden->maps[i])) {
            tilec_device *device = code->settings.device;
            MapGeometry geometry = geometry_of(&plan->tensor_maps[i], hidden->sizes[i]);
            tilec_error *error = device->methods->encode_map(device, &geometry, hidden->maps[i]);
            if (error)
                return error;
            remember(&code->maps, i, hidden->sizes[i], hidden->maps[i]);
        }
        launch->packed->addresses[launch->packed->count++] = hidden->maps[i];
    }
    if (plan->is_persistent)
        make_persistent(launch, hidden);
    return NULL;
}
