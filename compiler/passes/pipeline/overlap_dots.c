// Lets wgmmas run while the threads issue copies and further wgmmas, and in a plain accumulating loop, across the back
// edge, so that the tensor cores never drain.
// Needs: pipelined layout IR. Leaves: async dots, each with a dot_wait before its result or its buffers are touched.
#include "compiler/passes/pipeline/overlap_dots.h"

#include "compiler/analysis/origins.h"
#include "compiler/ir/builder.h"
#include "compiler/ir/dot.h"
#include "compiler/passes/passes.h"

enum { MAX_IN_FLIGHT = 8 };

typedef struct Flight {
    Op *dots[MAX_IN_FLIGHT];
    int count;
    bool has_company; // something worth overlapping has been issued since the first dot
} Flight;

typedef struct Overlapper {
    Function *function;
    Use **uses;
    ValueMap waited;
} Overlapper;

static bool can_fly(const Op *op) {
    return is_wgmma(op) && !dot_sums_apart(op);
}

// Address work and copies. Anything with branches or many live registers would make ptxas serialise the wgmmas.
static bool is_light(const Op *op) {
    switch (op->code) {
    case OP_CONSTANT:
    case OP_ARANGE:
    case OP_PROGRAM_ID:
    case OP_NUM_PROGRAMS:
    case OP_BROADCAST:
    case OP_RESHAPE:
    case OP_PERMUTE:
    case OP_STAGE:
    case OP_ACQUIRE:
    case OP_ASYNC_COPY:
    case OP_ASYNC_COMMIT: return true;
    case OP_LIBDEVICE:
    case OP_ASM: return false;
    default:
        return (OP_INFO[op->code].traits & ELEMENTWISE || op->code == OP_LOAD || op->code == OP_CONVERT) &&
               !dtype_is_float(op->results[0]->type->element);
    }
}

static bool is_in_flight(const Flight *flight, const Value *value) {
    for (int i = 0; i < flight->count; i++)
        if (value->op == flight->dots[i])
            return true;
    return false;
}

// The depth of a wgmma follows from the size of its operands' elements, and the rest of its shape from the result's.
static bool have_one_shape(const Op *dot, const Op *other) {
    return dtype_bytes(dot->operands[DOT_LEFT]->type->element) == dtype_bytes(other->operands[DOT_LEFT]->type->element);
}

// One wgmma may accumulate onto the unfinished result of another, if that has the same shape.
static bool can_join(const Flight *flight, const Op *op) {
    if (can_fly(op) ? flight->count == MAX_IN_FLIGHT : !is_light(op))
        return false;
    for (int i = 0; i < op->operand_count; i++) {
        const Value *operand = op->operands[i];
        if (is_in_flight(flight, operand) &&
            !(op->code == OP_DOT && i == DOT_ACCUMULATOR && have_one_shape(op, operand->op)))
            return false;
    }
    return true;
}

Op *after_overlapped_dots(Op *dot) {
    Flight flight = {.dots = {dot}, .count = 1};
    for (Op *op = dot->next; can_join(&flight, op); op = op->next)
        if (op->code == OP_DOT)
            flight.dots[flight.count++] = op;
    return flight.dots[flight.count - 1]->next;
}

static bool has_one_use(const Overlapper *o, const Value *value) {
    return value->id < o->waited.count && o->uses[value->id] && !o->uses[value->id]->next;
}

// The dot of the flight that accumulates onto `value`, which nothing else uses; or null.
static const Op *accumulating_dot(const Overlapper *o, const Flight *flight, const Value *value) {
    const Use *use = has_one_use(o, value) ? o->uses[value->id] : NULL;
    bool accumulates = use && use->op->code == OP_DOT && use->operand == DOT_ACCUMULATOR;
    return accumulates && is_in_flight(flight, use->op->results[0]) ? use->op : NULL;
}

// A wait for the flight's buffers, which stay reserved until then.
static Op *build_wait(Overlapper *o, const Flight *flight, Block *block, Op *before, int pending) {
    Builder builder = builder_at(o->function, block, before);
    builder.place = flight->dots[0]->place;
    Op *wait = build_op(&builder, OP_DOT_WAIT, NULL, 0);
    wait->attributes.pending = pending;
    for (int i = 0; i < flight->count; i++) {
        flight->dots[i]->attributes.dot.async = true;
        for (int operand = DOT_LEFT; operand <= DOT_RIGHT; operand++) {
            Value *value = flight->dots[i]->operands[operand];
            if (!type_is_buffer(value->type))
                continue;
            value = buffer_origin(value)->results[0];
            ir_add_operand(o->function, wait, value);
            ir_add_result(o->function, wait, value->type);
        }
    }
    return wait;
}

static void pass_through(Overlapper *o, Op *wait, Value *value) {
    ir_add_operand(o->function, wait, value);
    o->waited.to[value->id] = ir_add_result(o->function, wait, value->type);
}

static void land(Overlapper *o, Flight *flight, Block *block, Op *before) {
    if (flight->has_company) {
        Op *wait = build_wait(o, flight, block, before, 0);
        for (int i = 0; i < flight->count; i++)
            if (!accumulating_dot(o, flight, flight->dots[i]->results[0]))
                pass_through(o, wait, flight->dots[i]->results[0]);
    }
    *flight = (Flight){0};
}

// Whether a carried value only runs through dots of the flight and back into its own slot.
static int chain_length(const Overlapper *o, const Flight *flight, const Op *loop, int slot) {
    const Block *body = loop->blocks[0];
    const Value *value = body->arguments.items[1 + slot];
    int length = 0;
    for (const Op *dot; (dot = accumulating_dot(o, flight, value)); length++)
        value = dot->results[0];
    return has_one_use(o, value) && body->last->operands[slot] == value ? length : 0;
}

// The next iteration must not rewrite what the dots read: no registers, and no buffer that the body shares.
static bool can_cross_back_edge(const Overlapper *o, const Flight *flight, const Op *loop) {
    for (int i = 0; i < flight->count; i++)
        for (int operand = DOT_LEFT; operand <= DOT_RIGHT; operand++) {
            const Value *value = flight->dots[i]->operands[operand];
            if (!type_is_buffer(value->type) || ir_is_inside(buffer_origin(value)->parent, loop))
                return false;
        }
    int chained = 0;
    for (int slot = 0; slot < loop->result_count; slot++)
        chained += chain_length(o, flight, loop, slot);
    return chained == flight->count;
}

// Releases the previous iteration's stage in place of this one's, and the last stage after the loop.
static void delay_release(Overlapper *o, Op *release, Op *loop, Op *last_wait) {
    Function *function = o->function;
    Block *body = loop->blocks[0];
    Builder builder = builder_at(function, loop->parent, loop);
    Value *none = build_i32(&builder, -1);
    ir_add_operand(function, loop, none);
    ir_add_operand(function, body->last, release->operands[RING_TURN]);
    release->operands[RING_TURN] = ir_add_argument(function, body, none->type);
    ir_unlink(release);
    ir_insert(body, body->last, release);
    builder.before = last_wait->next;
    builder.place = release->place;
    build_op(&builder, OP_RELEASE,
             (Value *[]){release->operands[RING_BUFFER], ir_add_result(function, loop, none->type)}, 2);
}

// A body of nothing but dots, then copies or releases, waits only for the previous iteration's dots, whose stage is the
// one to refill.
static bool overlap_iterations(Overlapper *o, Op *loop) {
    Block *body = loop->blocks[0];
    Flight flight = {0};
    Op *first_copy = NULL;
    LIST(Op *) releases = {0};
    for (Op *op = body->first; op != body->last; op = op->next) {
        if (op->code == OP_RELEASE)
            PUSH(o->function->job, releases, op);
        else if (op->code != OP_ASYNC_WAIT && (!can_join(&flight, op) || (op->code == OP_DOT && first_copy)))
            return false;
        if (op->code == OP_DOT)
            flight.dots[flight.count++] = op;
        if (op->code == OP_ASYNC_COPY && !first_copy)
            first_copy = op;
    }
    if (!flight.count || (!first_copy && !releases.count) || !can_cross_back_edge(o, &flight, loop))
        return false;
    build_wait(o, &flight, body, first_copy ? first_copy : body->last, flight.count);
    Op *last_wait = build_wait(o, &flight, loop->parent, loop->next, 0);
    for (int slot = 0; slot < loop->result_count; slot++)
        if (chain_length(o, &flight, loop, slot))
            pass_through(o, last_wait, loop->results[slot]);
    for (int i = 0; i < releases.count; i++)
        delay_release(o, releases.items[i], loop, last_wait);
    return true;
}

static void overlap_in_block(Overlapper *o, Block *block) {
    Flight flight = {0};
    FOR_EACH_OP (op, block) {
        // A result that is also used elsewhere may not be accumulated onto in flight.
        bool forks = op->code == OP_DOT && is_in_flight(&flight, op->operands[DOT_ACCUMULATOR]) &&
                     !has_one_use(o, op->operands[DOT_ACCUMULATOR]);
        if (flight.count && (forks || !can_join(&flight, op)))
            land(o, &flight, block, op);
        flight.has_company |= flight.count && (op->code == OP_DOT || op->code == OP_ASYNC_COPY);
        if (can_fly(op))
            flight.dots[flight.count++] = op;
        if (op->code != OP_FOR || !overlap_iterations(o, op))
            for (int i = 0; i < ir_block_count(op); i++)
                overlap_in_block(o, op->blocks[i]);
    }
    land(o, &flight, block, NULL);
}

void overlap_dots(Function *function) {
    if (!target_has_unit(&function->target, UNIT_WGMMA))
        return;
    Overlapper o = {function, ir_find_uses(function), ir_value_map(function)};
    overlap_in_block(&o, &function->body);
    for (int id = 0; id < o.waited.count; id++)
        for (const Use *use = o.waited.to[id] ? o.uses[id] : NULL; use; use = use->next)
            use->op->operands[use->operand] = o.waited.to[id];
}
