// Lets wgmmas run while the threads issue copies and further wgmmas. A *flight* is a run of dots with only light work
// between them; one wait, for the last dot's token, lands it. A plain accumulating loop waits only for the previous
// trip's dots, so that the tensor cores never drain:
//
//     for (sums, last) ...
//         next, token = dot a, b, sums async
//         dot_wait last                           the previous trip's stage is now free to be filled again
//         yield next, token
//
// Needs: a lowered schedule. Leaves: async dots, each with a dot_wait before its result or its buffers are touched.
#include "compiler/ir/buffers.h"
#include "compiler/ir/carried.h"
#include "compiler/ir/dot.h"
#include "compiler/passes/memory/scratch.h"
#include "compiler/passes/passes.h"
#include "compiler/passes/pipeline/lowering.h"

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
static bool is_light(Function *function, const Op *op) {
    switch (op->code) {
    case OP_CONSTANT:
    case OP_ARANGE:
    case OP_PROGRAM_ID:
    case OP_NUM_PROGRAMS:
    case OP_BROADCAST:
    case OP_RESHAPE:
    case OP_PERMUTE:
    case OP_STAGE:
    case OP_TOKEN:
    case OP_TENSOR_MAP:
    case OP_ACQUIRE:
    case OP_ASYNC_COPY:
    case OP_ASYNC_COMMIT: return true;
    case OP_LIBDEVICE:
    case OP_ASM: return false;
    case OP_CONVERT: return !dtype_is_float(op->results[0]->type->element) && !scratch_bytes(function, op, NULL);
    default:
        return (OP_INFO[op->code].traits & ELEMENTWISE || (op->code == OP_LOAD && !orders_all_accesses(op))) &&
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
static bool can_join(Function *function, const Flight *flight, const Op *op) {
    if (can_fly(op) ? flight->count == MAX_IN_FLIGHT : !is_light(function, op))
        return false;
    for (int i = 0; i < op->operand_count; i++) {
        const Value *operand = op->operands[i];
        if (is_in_flight(flight, operand) &&
            !(op->code == OP_DOT && i == DOT_ACCUMULATOR && have_one_shape(op, operand->op)))
            return false;
    }
    return true;
}

Op *after_overlapped_dots(Function *function, Op *dot) {
    Flight flight = {.dots = {dot}, .count = 1};
    for (Op *op = dot->next; can_join(function, &flight, op); op = op->next)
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

// Returns the last dot's token.
static Value *take_off(Overlapper *o, const Flight *flight) {
    Value *token = NULL;
    for (int i = 0; i < flight->count; i++) {
        flight->dots[i]->attributes.dot.async = true;
        token = ir_add_result(o->function, flight->dots[i], &TOKEN_TYPE);
    }
    return token;
}

static Value *pass_through(Overlapper *o, Op *wait, Value *value) {
    ir_add_operand(o->function, wait, value);
    return ir_add_result(o->function, wait, value->type);
}

// The flight's buffers stay reserved until the wait, and later users of `sums` get them from it.
static Op *build_wait(Overlapper *o, const Flight *flight, Block *block, Op *before, ValueList sums, Value *token) {
    Builder builder = builder_at(o->function, block, before);
    builder.place = flight->dots[0]->place;
    Op *wait = build_op(&builder, OP_DOT_WAIT, NULL, 0);
    for (int i = 0; i < flight->count; i++)
        for (int operand = DOT_LEFT; operand <= DOT_RIGHT; operand++)
            if (type_is_buffer(flight->dots[i]->operands[operand]->type))
                pass_through(o, wait, buffer_maker(flight->dots[i]->operands[operand])->results[0]);
    for (int i = 0; i < sums.count; i++)
        o->waited.to[sums.items[i]->id] = pass_through(o, wait, sums.items[i]);
    ir_add_operand(o->function, wait, token);
    return wait;
}

static void land(Overlapper *o, Flight *flight, Block *block, Op *before) {
    if (flight->has_company) {
        ValueList sums = {0};
        for (int i = 0; i < flight->count; i++)
            if (!accumulating_dot(o, flight, flight->dots[i]->results[0]))
                PUSH(o->function->job, sums, flight->dots[i]->results[0]);
        build_wait(o, flight, block, before, sums, take_off(o, flight));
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

// The next trip must not rewrite what the dots read: no registers, and no buffer that the body shares.
static bool can_cross_back_edge(const Overlapper *o, const Flight *flight, const Op *loop) {
    for (int i = 0; i < flight->count; i++)
        for (int operand = DOT_LEFT; operand <= DOT_RIGHT; operand++) {
            const Value *value = flight->dots[i]->operands[operand];
            if (!type_is_buffer(value->type) || ir_is_inside(buffer_maker(value)->parent, loop))
                return false;
        }
    int chained = 0;
    for (int slot = 0; slot < loop->result_count; slot++)
        chained += chain_length(o, flight, loop, slot);
    return chained == flight->count;
}

// Releases the previous trip's stage in place of this one's, and the last stage after the loop.
static void delay_release(Overlapper *o, Op *release, Op *loop, Op *last_wait) {
    Function *function = o->function;
    Block *body = loop->blocks[0];
    Builder builder = builder_at(function, loop->parent, loop);
    Value *previous = loop_carry(function, loop, build_i32(&builder, -1));
    ir_add_operand(function, body->last, release->operands[RING_PHASE]);
    release->operands[RING_PHASE] = previous;
    ir_unlink(release);
    ir_insert(body, body->last, release);
    builder.before = last_wait->next;
    builder.place = release->place;
    build_op(&builder, OP_RELEASE, (Value *[]){release->operands[RING_BUFFER], loop->results[loop->result_count - 1]},
             2);
}

// Returns the wait after the loop.
static Op *wait_a_trip_late(Overlapper *o, const Flight *flight, Op *loop, Op *before) {
    ValueList sums = {0};
    for (int slot = 0; slot < loop->result_count; slot++)
        if (chain_length(o, flight, loop, slot))
            PUSH(o->function->job, sums, loop->results[slot]);
    Builder builder = builder_at(o->function, loop->parent, loop);
    Value *previous = loop_carry(o->function, loop, build_token(&builder));
    ir_add_operand(o->function, loop->blocks[0]->last, take_off(o, flight));
    build_wait(o, flight, loop->blocks[0], before, (ValueList){0}, previous);
    return build_wait(o, flight, loop->parent, loop->next, sums, loop->results[loop->result_count - 1]);
}

// A body of nothing but dots, then copies or releases, waits only for the previous trip's dots, whose stage is the
// one to refill.
static bool overlap_trips(Overlapper *o, Op *loop) {
    Block *body = loop->blocks[0];
    Flight flight = {0};
    Op *first_copy = NULL;
    OpList releases = {0};
    for (Op *op = body->first; op != body->last; op = op->next) {
        if (op->code == OP_RELEASE)
            PUSH(o->function->job, releases, op);
        else if (op->code != OP_ASYNC_WAIT &&
                 (!can_join(o->function, &flight, op) || (op->code == OP_DOT && first_copy)))
            return false;
        if (op->code == OP_DOT)
            flight.dots[flight.count++] = op;
        if (op->code == OP_ASYNC_COPY && !first_copy)
            first_copy = op;
    }
    if (!flight.count || (!first_copy && !releases.count) || !can_cross_back_edge(o, &flight, loop))
        return false;
    Op *last_wait = wait_a_trip_late(o, &flight, loop, first_copy ? first_copy : body->last);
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
        if (flight.count && (forks || !can_join(o->function, &flight, op)))
            land(o, &flight, block, op);
        flight.has_company |= flight.count && (op->code == OP_DOT || op->code == OP_ASYNC_COPY);
        if (can_fly(op))
            flight.dots[flight.count++] = op;
        if (op->code != OP_FOR || !overlap_trips(o, op))
            for (int i = 0; i < ir_block_count(op); i++)
                overlap_in_block(o, op->blocks[i]);
    }
    land(o, &flight, block, NULL);
}

void overlap_dots(Function *function) {
    if (!target_has_unit(&function->target, UNIT_WGMMA) || !ir_has_op(function, OP_DOT))
        return;
    Overlapper o = {function, ir_find_uses(function), ir_value_map(function)};
    overlap_in_block(&o, &function->body);
    for (int id = 0; id < o.waited.count; id++)
        for (const Use *use = o.waited.to[id] ? o.uses[id] : NULL; use; use = use->next)
            use->op->operands[use->operand] = o.waited.to[id];
}
