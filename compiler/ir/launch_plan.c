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
                    is_index(map->remainder, step_count) && is_index(map->fitted_dimension, map->rank);
    for (int i = 0; is_sound && i < map->rank; i++)
        is_sound = is_power_of_two_within(map->box[i], 1, MAX_BOX_EXTENT) && is_index(map->extents[i], step_count) &&
                   (i == 0 || is_index(map->strides[i - 1], step_count));
    return is_sound;
}

bool launch_plan_is_sound(const LaunchPlan *plan, int parameter_count) {
    bool is_sound = is_index(plan->extra_warps, MAX_WARPS) && (plan->extra_warps || !plan->is_persistent) &&
                    (plan->is_persistent || !plan->is_paired) && plan->max_programs >= 0 && plan->roomy_bytes >= 0 &&
                    is_index(plan->step_count, MAX_HOST_STEPS + 1) &&
                    (plan->is_persistent ? plan->parked_bytes >= 0 : !plan->parked_bytes) &&
                    is_index(plan->tensor_map_count, MAX_TENSOR_MAPS + 1);
    is_sound &= !plan->has_guesses || is_index(plan->remainder, plan->step_count);
    for (int i = 0; is_sound && i < plan->step_count; i++)
        is_sound = step_is_sound(plan, i, parameter_count);
    for (int i = 0; is_sound && i < plan->tensor_map_count; i++)
        is_sound = map_is_sound(&plan->tensor_maps[i], plan->step_count);
    return is_sound;
}

// clang-format off
#define FOR_EACH_OPERATOR(DEFINE)                         \
    DEFINE(HOST_NARROW, (uint64_t)(int32_t)left)          \
    DEFINE(HOST_ADD, left + right)                        \
    DEFINE(HOST_SUB, left - right)                        \
    DEFINE(HOST_MUL, left * right)                        \
    DEFINE(HOST_AND, left & right)                        \
    DEFINE(HOST_DIV, (uint64_t)((int64_t)left / (int64_t)right))
// clang-format on

const char *host_operator_spelling(HostOperator operation) {
#define SPELL(name, expression) [name] = #expression,
    static const char *const spellings[HOST_OPERATOR_COUNT] = {FOR_EACH_OPERATOR(SPELL)};
    return spellings[operation];
}

static uint64_t evaluate_step(const HostStep *step, const uint64_t *arguments, const int64_t *values) {
    if (step->operation == HOST_CONSTANT || step->operation == HOST_PARAMETER)
        return step->operation == HOST_CONSTANT ? (uint64_t)step->left : arguments[step->left];
    uint64_t left = (uint64_t)values[step->left], right = (uint64_t)values[step->right];
#define EVALUATE(name, expression)                                                                                     \
    case name: return expression;
    switch (step->operation) {
        FOR_EACH_OPERATOR(EVALUATE)
    default: return 0;
    }
}

void launch_plan_evaluate(const LaunchPlan *plan, const uint64_t *arguments, int64_t *values) {
    for (int i = 0; i < plan->step_count; i++)
        values[i] = (int64_t)evaluate_step(&plan->steps[i], arguments, values);
}

int tensor_map_conditions(const TensorMap *map, MapCondition conditions[MAX_MAP_CONDITIONS]) {
    int count = 0;
    conditions[count++] = (MapCondition){map->remainder, .multiple = 1, .least = 0, .most = 0};
    conditions[count++] = (MapCondition){map->base, MAP_ALIGNMENT, INT64_MIN, INT64_MAX};
    for (int i = 0; i < map->rank; i++)
        conditions[count++] = (MapCondition){map->extents[i], .multiple = 1, .least = 1, .most = MAX_MAP_EXTENT};
    for (int i = 0; i < map->rank - 1; i++) {
        int least = map->box[i + 1] > 1; // a batch may repeat one matrix
        conditions[count++] = (MapCondition){map->strides[i], MAP_ALIGNMENT, least, map_stride_limit(map, i) - 1};
    }
    return count;
}

bool tensor_map_suits(const TensorMap *map, const int64_t *values) {
    MapCondition conditions[MAX_MAP_CONDITIONS];
    int count = tensor_map_conditions(map, conditions);
    bool suits = true;
    for (const MapCondition *condition = conditions; condition < conditions + count; condition++) {
        int64_t value = values[condition->step];
        suits &= value >= condition->least && value <= condition->most && (value & (condition->multiple - 1)) == 0;
    }
    return suits;
}
