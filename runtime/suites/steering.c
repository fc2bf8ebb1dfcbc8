// Starts from every address, mask, bound and condition, and walks back through what they are computed from. A load that
// is met marks the parameters that it may read. In
//
//     row = tl.load(indices + i)
//     tl.store(out + row * n, tl.load(x + i))
//
// the store's address leads to `row`, and so marks `indices`; nothing leads to the load from `x`.
//
// The walk does not pass from a comparison or an argmax to its floats, since any numbers are sound there. Nor does it
// pass through atomics: locks and counters start at zero, as a suite's integers do.
#include "runtime/suites/steering.h"

#include "compiler/analysis/origins.h"
#include "compiler/ir/carried.h"

typedef struct Walk {
    Job *job;
    const Origins *origins;
    Steering *reached; // by value
    Origins steering, holding;
    LIST(const Value *) pending;
} Walk;

static bool is_pointer(const Value *value) {
    return dtype_is_pointer(value->type->element);
}

static bool is_float(const Value *value) {
    return dtype_is_float(value->type->element);
}

static void reach(Walk *walk, const Value *value, Steering role) {
    if (role == HOLDS_ADDRESSES && (is_pointer(value) || dtype_bits(value->type->element) != 64))
        role = STEERS_ACCESSES;
    if (walk->reached[value->id] >= role)
        return;
    walk->reached[value->id] = role;
    PUSH(walk->job, walk->pending, value);
}

static void mark_source(Walk *walk, const Op *load, const Value *result) {
    Origins read = walk->origins[load->operands[0]->id];
    walk->steering |= read;
    if (is_pointer(result) || walk->reached[result->id] == HOLDS_ADDRESSES)
        walk->holding |= read;
}

static void follow(Walk *walk, const Value *value) {
    Steering role = walk->reached[value->id];
    int slot = 0;
    const Op *owner = slot_of_value(value, &slot), *op = value->op;
    if (owner) {
        Slot carried = slot_values(owner, slot);
        for (int i = 0; i < carried.count; i++)
            reach(walk, carried.values[i], role);
    } else if (op && OP_INFO[op->code].traits & READS) {
        if (op->code != OP_ATOMIC)
            mark_source(walk, op, value);
    } else if (op) {
        bool converts = op->code == OP_CAST || op->code == OP_BITCAST;
        for (int i = 0; i < op->operand_count; i++)
            if (converts || is_float(value) || !is_float(op->operands[i]))
                reach(walk, op->operands[i], converts && is_pointer(value) ? HOLDS_ADDRESSES : role);
    }
}

// Whether the operand says where, whether or how often, and not what.
static bool directs(const Op *op, int operand) {
    switch (op->code) {
    case OP_LOAD:
    case OP_STORE:
    case OP_ATOMIC: return operand < ACCESS_VALUES;
    case OP_FOR: return operand < FOR_FIRST_CARRIED;
    case OP_IF:
    case OP_ASSERT: return true;
    case OP_PRINT: return false;
    default: return OP_INFO[op->code].traits & (READS | WRITES) && type_is_scalar(op->operands[operand]->type);
    }
}

static void start_from(Walk *walk, const Op *op) {
    if (op->code == OP_WHILE)
        reach(walk, op->blocks[0]->last->operands[0], STEERS_ACCESSES);
    for (int i = 0; i < op->operand_count; i++)
        if (directs(op, i) && !is_float(op->operands[i]))
            reach(walk, op->operands[i], STEERS_ACCESSES);
}

const Steering *find_steering(Function *function) {
    Job *job = function->job;
    Walk walk = {.job = job,
                 .origins = find_origins(function, ir_find_uses(function)),
                 .reached = NEW_ARRAY(job, Steering, function->value_count)};
    for (const Op *op = function->body.first; op; op = ir_walk_next(&function->body, op))
        start_from(&walk, op);
    while (walk.pending.count)
        follow(&walk, walk.pending.items[--walk.pending.count]);
    Steering *steering = NEW_ARRAY(job, Steering, function->parameters.count);
    for (int i = 0; i < function->parameters.count; i++) {
        const Value *parameter = function->body.arguments.items[i];
        Origins own = is_pointer(parameter) ? walk.origins[parameter->id] : 0;
        if (walk.holding & own || walk.reached[parameter->id] == HOLDS_ADDRESSES)
            steering[i] = HOLDS_ADDRESSES;
        else if (walk.steering & own)
            steering[i] = STEERS_ACCESSES;
    }
    return steering;
}
