// Needs: layout IR. Leaves: function->plan, and each `tensor_map` with its index there.
#include "compiler/passes/plan_launch.h"

#include "compiler/analysis/addresses.h"
#include "compiler/ir/box.h"
#include "compiler/ir/evaluate.h"
#include "compiler/ir/roles.h"
#include "compiler/passes/passes.h"

// Once a plan is full, every step is this one.
enum { NO_ROOM = -1 };

static int add_step(LaunchPlan *plan, HostOperator operation, int64_t left, int right) {
    if ((operation != HOST_CONSTANT && left == NO_ROOM) || right == NO_ROOM)
        return NO_ROOM;
    const HostStep step = {left, right, operation};
    for (int i = 0; i < plan->step_count; i++)
        if (memcmp(&plan->steps[i], &step, sizeof step) == 0)
            return i;
    if (plan->step_count == MAX_HOST_STEPS)
        return NO_ROOM;
    plan->steps[plan->step_count] = step;
    return plan->step_count++;
}

static int add_constant(LaunchPlan *plan, int64_t constant) {
    return add_step(plan, HOST_CONSTANT, constant, 0);
}

static int add_scaled(LaunchPlan *plan, int step, int factor) {
    return factor == 1 ? step : add_step(plan, HOST_MUL, step, add_constant(plan, factor));
}

static HostOperator operator_of(Opcode code) {
    switch (code) {
    case OP_SUB: return HOST_SUB;
    case OP_MUL: return HOST_MUL;
    case OP_AND: return HOST_AND;
    case OP_DIV: return HOST_DIV;
    default: return HOST_ADD;
    }
}

// A step holds its value extended by the value's own signedness.
static int add_value(LaunchPlan *plan, const Value *value) {
    const Op *op = value->op;
    DType element = value->type->element;
    if (!op)
        return add_step(plan, HOST_PARAMETER, value->index, 0);
    if (op->code == OP_CONSTANT)
        return add_constant(plan, integer_value(element, op->attributes.bits));
    int step = add_value(plan, op->operands[0]);
    if (op->operand_count > 1) {
        int right = add_value(plan, op->operands[1]);
        right = op->code == OP_ADDPTR ? add_scaled(plan, right, dtype_bytes(dtype_pointee(element))) : right;
        step = add_step(plan, operator_of(op->code), step, right);
    }
    return element == DTYPE_I32 && op->code != OP_HINT ? add_step(plan, HOST_NARROW, step, 0) : step;
}

static void add_address_digits(LaunchPlan *plan, TensorMap *map) {
    for (int digit = 0; map->rank < NULL_BASED_RANK; digit++, map->rank++) {
        map->box[map->rank] = 1;
        map->extents[map->rank] = add_constant(plan, INT64_C(1) << ADDRESS_DIGIT_BITS);
        map->strides[map->rank - 1] =
            add_constant(plan, INT64_C(1) << (ADDRESS_UNIT_BITS + digit * ADDRESS_DIGIT_BITS));
    }
}

static TensorMap describe_map(LaunchPlan *plan, const Op *op) {
    TensorMap map = {map_rank(op), map_element_bytes(op), op->attributes.map.swizzle_bytes,
                     .box = {map_box_columns(op)}, .is_null_based = op->attributes.map.is_null_based};
    map.base = map.is_null_based ? add_constant(plan, 0) : add_value(plan, op->operands[MAP_BASE]);
    map.remainder = add_value(plan, op->operands[MAP_REMAINDER]);
    for (int dimension = 0; dimension < map.rank; dimension++)
        map.extents[dimension] = add_value(plan, map_extent(op, dimension));
    for (int dimension = 1; dimension < map.rank; dimension++) {
        map.box[dimension] = dimension == op->attributes.map.row_dimension ? op->attributes.map.rows : 1;
        map.strides[dimension - 1] = add_scaled(plan, add_value(plan, map_stride(op, dimension)), map.element_bytes);
    }
    map.fitted_dimension = op->attributes.map.is_fitted ? op->attributes.map.row_dimension : 0;
    if (map.is_null_based)
        add_address_digits(plan, &map);
    return map;
}

int plan_tensor_map(LaunchPlan *plan, const Op *op) {
    int old_steps = plan->step_count;
    TensorMap map = describe_map(plan, op);
    for (int i = 0; i < plan->tensor_map_count; i++)
        if (memcmp(&plan->tensor_maps[i], &map, sizeof map) == 0)
            return i;
    if (plan->tensor_map_count == MAX_TENSOR_MAPS || plan->step_count == MAX_HOST_STEPS) {
        plan->step_count = old_steps;
        return NO_ROOM;
    }
    plan->tensor_maps[plan->tensor_map_count] = map;
    return plan->tensor_map_count++;
}

// A thread's words go in vectors of four, and the last of them in one of two and one of one.
static int parked_bytes(const Function *function, const Op *op) {
    int words = 0;
    for (int i = op->code == OP_RESUME; i < op->operand_count; i++)
        words += layout_registers(&op->operands[i]->type->layout);
    int vectors = words / 4 + count_bits(words % 4);
    return max_int(vectors, 1) * WIDEST_VECTOR_BYTES * WARP_SIZE * function->target.num_warps;
}

int roomy_bytes(const Target *target, int shared_bytes) {
    enum { SWIZZLE_PERIOD = 1024 };
    int64_t bytes = 2 * round_up(shared_bytes, SWIZZLE_PERIOD);
    return bytes <= target_shared_limit(target) ? (int)bytes : 0;
}

void plan_guesses(LaunchPlan *plan, const Function *function) {
    for (int i = 0; i < function->parameters.count; i++) {
        const Parameter *parameter = &function->parameters.items[i];
        if (!parameter->is_guessed)
            continue;
        int odd =
            add_step(plan, HOST_AND, add_step(plan, HOST_PARAMETER, i, 0), add_constant(plan, parameter->divisor - 1));
        plan->remainder = plan->has_guesses ? add_step(plan, HOST_ADD, plan->remainder, odd) : odd;
        plan->has_guesses = true;
    }
}

void plan_launch(Function *function) {
    LaunchPlan *plan = NEW(function->job, LaunchPlan);
    function->plan = plan;
    const Op *specialise = ir_specialise(function);
    plan->extra_warps = specialise ? launched_warps(specialise) - function->target.num_warps : 0;
    plan->least_registers = specialise ? starting_registers(specialise) : 0;
    plan->is_persistent = function->is_persistent;
    plan->is_paired = function->is_paired;
    plan->max_programs = function->max_programs;
    plan_guesses(plan, function);
    for (Op *op = function->body.first; op; op = ir_walk_next(&function->body, op)) {
        if (op->code == OP_PARK || op->code == OP_RESUME)
            plan->parked_bytes = max_int(plan->parked_bytes, parked_bytes(function, op));
        if (op->code == OP_PROGRAM_ID && op->attributes.program_id.reverse && !function->is_persistent)
            plan->reversed_axes |= 1 << op->attributes.axis;
        if (op->code == OP_RING_COPIES)
            plan->roomy_bytes = roomy_bytes(&function->target, function->shared_bytes);
        if (op->code != OP_TENSOR_MAP)
            continue;
        op->attributes.map.index = plan_tensor_map(plan, op);
        if (op->attributes.map.index == NO_ROOM)
            fail_at(function->job, op->place, "a kernel may have %d tensor maps, whose fields take %d steps in all",
                    MAX_TENSOR_MAPS, MAX_HOST_STEPS - 1);
    }
}
