#include "runtime/plan.h"

#include <string.h>

#include "runtime/code.h"

static void mark_steps(const LaunchPlan *plan, const TensorMap *map, bool *is_used) {
    MapCondition conditions[MAX_MAP_CONDITIONS]; // every step that the map names has one
    for (int i = 0, count = tensor_map_conditions(map, conditions); i < count; i++)
        is_used[conditions[i].step] = true;
    for (int i = plan->step_count - 1; i >= 0; i--) {
        const HostStep *step = &plan->steps[i];
        if (is_used[i] && step->operation >= HOST_NARROW)
            is_used[step->left] = true;
        if (is_used[i] && step->operation > HOST_NARROW)
            is_used[step->right] = true;
    }
}

static void start_recent_maps(Keeper keeper, const LaunchPlan *plan, const TensorMap *map, RecentMaps *recent) {
    bool is_used[MAX_HOST_STEPS] = {false};
    mark_steps(plan, map, is_used);
    int parameters[MAX_HOST_STEPS], count = 0;
    for (int i = 0; i < plan->step_count; i++)
        if (is_used[i] && plan->steps[i].operation == HOST_PARAMETER)
            parameters[count++] = (int)plan->steps[i].left;
    recent->parameters = keep_bytes(keeper, parameters, (size_t)count * sizeof *parameters);
    recent->parameter_count = count;
    recent->values = keep_array(keeper, (size_t)count * REMEMBERED_MAPS, sizeof *recent->values);
}

RecentMaps *plan_keep_room_for_maps(Keeper keeper, const LaunchPlan *plan) {
    RecentMaps *recent = keep_array(keeper, (size_t)plan->tensor_map_count, sizeof *recent);
    for (int i = 0; i < plan->tensor_map_count; i++)
        start_recent_maps(keeper, plan, &plan->tensor_maps[i], &recent[i]);
    return recent;
}

static bool is_slot_for(const RecentMaps *recent, size_t slot, const Packed *packed) {
    const uint64_t *values = &recent->values[slot * (size_t)recent->parameter_count];
    for (int i = 0; i < recent->parameter_count; i++)
        if (values[i] != packed->values[recent->parameters[i]])
            return false;
    return true;
}

static bool recall(const RecentMaps *recent, const Packed *packed, unsigned char *bytes) {
    for (size_t slot = 0; slot < REMEMBERED_MAPS && slot < recent->made; slot++)
        if (is_slot_for(recent, slot, packed)) {
            memcpy(bytes, recent->bytes[slot], TENSOR_MAP_BYTES);
            return true;
        }
    return false;
}

// Gives a bit for each map that is not remembered.
static unsigned recall_all(MapCache *cache, int count, const Packed *packed, Hidden *hidden) {
    if (!count)
        return 0;
    unsigned missing = 0;
    pthread_mutex_lock(&cache->lock);
    for (int i = 0; i < count; i++)
        missing |= (unsigned)!recall(&cache->recent[i], packed, hidden->maps[i]) << i;
    pthread_mutex_unlock(&cache->lock);
    return missing;
}

static void remember(MapCache *cache, int map, const Packed *packed, const unsigned char *bytes) {
    pthread_mutex_lock(&cache->lock);
    RecentMaps *recent = &cache->recent[map];
    size_t slot = recent->made++ % REMEMBERED_MAPS;
    uint64_t *values = &recent->values[slot * (size_t)recent->parameter_count];
    for (int i = 0; i < recent->parameter_count; i++)
        values[i] = packed->values[recent->parameters[i]];
    memcpy(recent->bytes[slot], bytes, TENSOR_MAP_BYTES);
    pthread_mutex_unlock(&cache->lock);
}

bool plan_evaluate(Code *code, const Packed *packed, int64_t programs, Hidden *hidden) {
    const LaunchPlan *plan = &code->binary.plan;
    hidden->missing = recall_all(&code->maps, plan->tensor_map_count, packed, hidden);
    if (hidden->missing || plan->has_guesses)
        launch_plan_evaluate(plan, packed->values, hidden->values);
    if (plan->has_guesses && hidden->values[plan->remainder])
        return false;
    for (int i = 0; hidden->missing >> i; i++)
        if (hidden->missing >> i & 1 && !tensor_map_suits(&plan->tensor_maps[i], hidden->values))
            return false;
    return !plan->is_persistent || programs <= INT32_MAX;
}

static MapGeometry geometry_of(const TensorMap *map, const int64_t *values) {
    MapGeometry geometry = {.base = (uint64_t)values[map->base],
                            .rank = map->rank,
                            .element_bytes = map->element_bytes,
                            .swizzle_bytes = map->swizzle_bytes};
    for (int i = 0; i < map->rank; i++) {
        geometry.box[i] = (uint32_t)map->box[i];
        geometry.extents[i] = (uint64_t)values[map->extents[i]];
        if (i)
            geometry.strides[i - 1] = (uint64_t)values[map->strides[i - 1]];
        if (i && i == map->fitted_dimension && geometry.extents[i] < geometry.box[i])
            geometry.box[i] = (uint32_t)geometry.extents[i];
    }
    return geometry;
}

static void make_persistent(Launch *launch, Hidden *hidden) {
    uint32_t programs = 1;
    if (launch->code->binary.plan.parked_bytes) {
        hidden->workspace = 0;
        launch->packed->addresses[launch->packed->count++] = launch->workspace = &hidden->workspace;
    }
    for (int axis = 0; axis < 3; axis++) {
        hidden->grid[axis] = launch->grid[axis];
        launch->packed->addresses[launch->packed->count++] = &hidden->grid[axis];
        programs *= launch->grid[axis];
        launch->grid[axis] = 1;
    }
    launch->programs = programs;
    launch->grid[0] =
        persistent_grid(&launch->code->binary.plan, programs, (uint32_t)launch->code->persistent_programs);
}

tilec_error *plan_apply(Launch *launch, Hidden *hidden, MapEncoder *encode) {
    Code *code = launch->code;
    const LaunchPlan *plan = &code->binary.plan;
    for (int i = 0; i < plan->tensor_map_count; i++) {
        if (hidden->missing >> i & 1) {
            MapGeometry geometry = geometry_of(&plan->tensor_maps[i], hidden->values);
            tilec_error *error = encode(code->settings.device, &geometry, hidden->maps[i]);
            if (error)
                return error;
            remember(&code->maps, i, launch->packed, hidden->maps[i]);
        }
        launch->packed->addresses[launch->packed->count++] = hidden->maps[i];
    }
    if (plan->is_persistent)
        make_persistent(launch, hidden);
    return NULL;
}
