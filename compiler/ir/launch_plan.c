#include "compiler/ir/launch_plan.h"

#include "support/bits.h"

enum { MAX_WARPS = 32, MAX_BOX_EXTENT = 256 };

static bool is_index(int64_t index, int count) {
    return index >= 0 && index < count;
}

static bool step_is_sound(const LaunchPlan *plan, int index, int parameter_count) {
    const HostStep *step = &plan->steps[index];
    if (step->operation == HOST_CONSTANT || step->operation == HOST_PARAMETER)
        return step->operation == HOST_CONSTANT || is_index(step->left, parameter_count);
    if (!is_index(step->operation, HOST_OPERATOR_COUNT) || !is_index(step->left, index) ||
        !is_index(step->right, index))
        return false;
    const HostStep *right = &plan->steps[step->right];
    return step->operation != HOST_DIV || (right->operation == HOST_CONSTANT && right->left > 0);
}

static bool is_power_of_two_within(int value, int least, int most) {
    return value >= least && value <= most && is_power_of_two((uint64_t)value);
}

static bool map_is_sound(const TensorMap *map, int step_count) {
    bool is_sound = is_index(map->rank - 1, MAX_MAP_RANK) && is_power_of_two_within(map->element_bytes, 1, 8) &&
                    is_power_of_two_within(map->swizzle_bytes, 16, 128) && is_index(map->base, step_count) &&
                    is_index(map->remainder, step_count);
    for (int i = 0; is_sound && i < map->rank; i++)
        is_sound = is_power_of_two_within(map->box[i], 1, MAX_BOX_EXTENT) && is_index(map->extents[i], step_count) &&
                   (i == 0 || is_index(map->strides[i - 1], step_count));
    return is_sound;
}

bool launch_plan_is_sound(const LaunchPlan *plan, int parameter_count) {
    bool is_sound = is_index(plan->extra_warps, MAX_WARPS) && (plan->extra_warps || !plan->is_persistent) &&
                    is_index(plan->step_count, MAX_HOST_STEPS + 1) &&
                    is_index(plan->tensor_map_count, MAX_TENSOR_MAPS + 1);
    for (int i = 0; is_sound && i < plan->step_count; i++)
        is_sound = step_is_sound(plan, i, parameter_count);
    for (int i = 0; is_sound && i < plan->tensor_map_count; i++)
        is_sound = map_is_sound(&plan->tensor_maps[i], plan->step_count);
    return is_sound;
}

static uint64_t evaluate_step(const HostStep *step, const uint64_t *arguments, const int64_t *values) {
    if (step->operation == HOST_CONSTANT || step->operation == HOST_PARAMETER)
        return step->operation == HOST_CONSTANT ? (uint64_t)step->left : arguments[step->left];
    uint64_t left = (uint64_t)values[step->left], right = (uint64_t)values[step->right];
    switch (step->operation) {
    case HOST_NARROW: return (uint64_t)sign_extend(left, 32);
    case HOST_ADD: return left + right;
    case HOST_SUB: return left - right;
    case HOST_MUL: return left * right;
    case HOST_AND: return left & right;
    default: return (uint64_t)((int64_t)left / (int64_t)right);
    }
}

void launch_plan_evaluate(const LaunchPlan *plan, const uint64_t *arguments, int64_t *values) {
    for (int i = 0; i < plan->step_count; i++)
        values[i] = (int64_t)evaluate_step(&plan->steps[i], arguments, values);
}

bool tensor_map_suits(const TensorMap *map, const int64_t *values) {
    bool suits = values[map->remainder] == 0 && values[map->base] % MAP_ALIGNMENT == 0;
    for (int i = 0; i < map->rank; i++)
        suits &= values[map->extents[i]] >= 1 && values[map->extents[i]] <= MAX_MAP_EXTENT;
    for (int i = 0; i < map->rank - 1; i++) {
        int64_t stride = values[map->strides[i]];
        suits &= stride > 0 && stride < map_stride_limit(map, i) && stride % MAP_ALIGNMENT == 0;
    }
    return suits;
}
