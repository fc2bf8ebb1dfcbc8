#include "runtime/plan.h"

#include <string.h>

#include "runtime/code.h"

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

bool plan_evaluate(const LaunchPlan *plan, const Packed *packed, int64_t programs, int64_t *row_bytes) {
    for (int i = 0; i < plan->tensor_map_count; i++) {
        row_bytes[i] = evaluate(&plan->tensor_maps[i].row_bytes, packed);
        if (!row_bytes[i] || row_bytes[i] % (1 << ADDRESS_UNIT_BITS))
            return false;
    }
    return !plan->is_persistent || programs <= INT32_MAX;
}

MapGeometry plan_geometry(const TensorMap *map, int64_t row_bytes) {
    const uint64_t digit = UINT64_C(1) << ADDRESS_DIGIT_BITS, unit = UINT64_C(1) << ADDRESS_UNIT_BITS;
    return (MapGeometry){.extents = {(uint64_t)map->columns, (uint64_t)map->rows, digit, digit},
                         .strides = {(uint64_t)row_bytes, unit, unit * digit},
                         .box = {(uint32_t)map->box_columns, (uint32_t)map->box_rows, 1, 1},
                         .element_bytes = map->element_bytes,
                         .swizzle_bytes = map->swizzle_bytes};
}

static bool recall(MapCache *cache, int map, int64_t row_bytes, unsigned char *bytes) {
    bool is_found = false;
    pthread_mutex_lock(&cache->lock);
    for (int i = 0; !is_found && i < REMEMBERED_STRIDES; i++) {
        is_found = cache->slots[map][i].row_bytes == row_bytes;
        if (is_found)
            memcpy(bytes, cache->slots[map][i].bytes, TENSOR_MAP_BYTES);
    }
    pthread_mutex_unlock(&cache->lock);
    return is_found;
}

static void remember(MapCache *cache, int map, int64_t row_bytes, const unsigned char *bytes) {
    pthread_mutex_lock(&cache->lock);
    EncodedMap *slot = &cache->slots[map][cache->oldest[map]++ % REMEMBERED_STRIDES];
    slot->row_bytes = row_bytes;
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

tilec_error *plan_apply(Launch *launch, Hidden *hidden, MapEncoder *encode) {
    Code *code = launch->code;
    const LaunchPlan *plan = &code->binary.plan;
    for (int i = 0; i < plan->tensor_map_count; i++) {
        if (!recall(&code->maps, i, hidden->row_bytes[i], hidden->maps[i])) {
            MapGeometry geometry = plan_geometry(&plan->tensor_maps[i], hidden->row_bytes[i]);
            tilec_error *error = encode(code->settings.device, &geometry, hidden->maps[i]);
            if (error)
                return error;
            remember(&code->maps, i, hidden->row_bytes[i], hidden->maps[i]);
        }
        launch->packed->addresses[launch->packed->count++] = hidden->maps[i];
    }
    if (plan->is_persistent)
        make_persistent(launch, hidden);
    return NULL;
}
