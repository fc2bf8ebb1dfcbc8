// Turns a loop's loads into asynchronous copies that fill a ring of buffers, stages - 1 iterations ahead:
//
//     copy iterations 0 .. stages - 2, a group each
//     for each iteration i:
//         wait for group i
//         start the dots that read stage i % stages
//         copy iteration i + stages - 1 into the stage that iteration i - 1 has finished with
//
// Every copy and load that runs ahead is masked by whether its iteration exists.
// Needs: layout IR. Leaves: dead address computations, and no barriers.
#include "compiler/ir/builder.h"
#include "compiler/ir/dot.h"
#include "compiler/passes/passes.h"
#include "compiler/passes/pipeline/overlap_dots.h"
#include "compiler/passes/pipeline/prefetch_plan.h"

// What the copies carry from one iteration to the next, before the plan's address slots.
enum { AHEAD_COUNTER, AHEAD_TRIPS_LEFT, AHEAD_STAGE, AHEAD_FIRST_SLOT };

typedef struct Pipeliner {
    Function *function;
    Use **uses;
    const PrefetchPlan *plan;
    Builder builder;
    ValueMap ahead;    // the body's values in the iteration being copied
    ValueMap replaced; // loads and shares, by what takes their place
    Value **rings;
} Pipeliner;

// Unsigned, and right even where stop - start overflows.
static Value *build_trip_count(Builder *builder, const Op *loop) {
    Value *start = loop->operands[FOR_START], *stop = loop->operands[FOR_STOP], *step = loop->operands[FOR_STEP];
    DType counted = dtype_integer(dtype_bits(step->type->element), false);
    Value *zero = build_constant(builder, step->type, 0);
    Value *rises = build_compare(builder, COMPARE_GT, step, zero);
    Value *low = build_select(builder, rises, start, stop), *high = build_select(builder, rises, stop, start);
    Value *stride = build_select(builder, rises, step, build_binary(builder, OP_SUB, zero, step));
    Value *runs = build_binary(builder, OP_AND, build_compare(builder, COMPARE_LT, low, high),
                               build_compare(builder, COMPARE_NE, step, zero));
    Value *span = build_cast(builder, build_binary(builder, OP_SUB, high, low), counted);
    Value *one = build_constant(builder, span->type, 1);
    Value *last =
        build_binary(builder, OP_DIV, build_binary(builder, OP_SUB, span, one), build_cast(builder, stride, counted));
    return build_select(builder, runs, build_binary(builder, OP_ADD, last, one), build_constant(builder, one->type, 0));
}

static Value *build_next_stage(Pipeliner *p, Value *stage) {
    Builder *builder = &p->builder;
    Value *is_last = build_compare(builder, COMPARE_EQ, stage, build_i32(builder, p->plan->stages - 1));
    Value *next = build_binary(builder, OP_ADD, stage, build_i32(builder, 1));
    return build_select(builder, is_last, build_i32(builder, 0), next);
}

static Value *build_stage(Pipeliner *p, int load, Value *stage) {
    return build(&p->builder, OP_STAGE, p->plan->loads.items[load].stage_type, (Value *[]){p->rings[load], stage}, 2,
                 NO_ATTRIBUTES);
}

static void build_wait(Builder *builder, int pending) {
    build_op(builder, OP_ASYNC_WAIT, NULL, 0)->attributes.pending = pending;
}

static Value *build_promise(Builder *builder, Value *value, Promise promise, int axis, int bits) {
    Attributes attributes = NO_ATTRIBUTES;
    attributes.hint.promise = promise;
    attributes.hint.axis = axis;
    attributes.hint.bits = bits;
    return build(builder, OP_HINT, value->type, &value, 1, attributes);
}

static Value *mask_ahead(Pipeliner *p, const Op *load, Value *exists) {
    Value *mask = ir_mapped(&p->ahead, load->operands[ACCESS_MASK]);
    return build_binary(&p->builder, OP_AND, mask, build_splat(&p->builder, exists, mask->type));
}

// The vector was proved for the loop's own counter, whose range the analysis knows; so hand the proof on.
static void build_copy_ahead(Pipeliner *p, int index, Value *exists, Value *stage) {
    Builder *builder = &p->builder;
    const Op *load = p->plan->loads.items[index].load;
    Vector vector = p->plan->loads.items[index].vector;
    int size_bits = lowest_bit((uint64_t)dtype_bytes(load->results[0]->type->element));
    builder->place = load->place;
    Value *pointers = ir_mapped(&p->ahead, load->operands[ACCESS_POINTERS]), *mask = mask_ahead(p, load, exists);
    if (vector.bits) {
        pointers = build_promise(builder, pointers, PROMISE_CONTIGUOUS, vector.axis, vector.bits);
        pointers = build_promise(builder, pointers, PROMISE_DIVISIBLE, vector.axis, vector.bits + size_bits);
        mask = build_promise(builder, mask, PROMISE_CONSTANT, vector.axis, vector.bits);
    }
    build_op(builder, OP_ASYNC_COPY, (Value *[]){pointers, mask, build_stage(p, index, stage)}, 3)->attributes =
        load->attributes;
}

// Starts one iteration's copies, and moves `state` on to the next.
static void build_copies(Pipeliner *p, Value **state) {
    Builder *builder = &p->builder;
    const PrefetchPlan *plan = p->plan;
    const Block *body = plan->loop->blocks[0];
    p->ahead.to[body->arguments.items[0]->id] = state[AHEAD_COUNTER];
    for (int i = 0; i < plan->address_slots.count; i++)
        p->ahead.to[body->arguments.items[1 + plan->address_slots.items[i]]->id] = state[AHEAD_FIRST_SLOT + i];
    Value *left = state[AHEAD_TRIPS_LEFT];
    Value *exists = build_compare(builder, COMPARE_NE, left, build_constant(builder, left->type, 0));
    for (int i = 0; i < plan->address_ops.count; i++) {
        const Op *op = plan->address_ops.items[i];
        Value *mask = op->code == OP_LOAD ? mask_ahead(p, op, exists) : NULL;
        build_clone(builder, op, &p->ahead);
        if (mask)
            ir_mapped(&p->ahead, op->results[0])->op->operands[ACCESS_MASK] = mask;
    }
    for (int i = 0; i < plan->loads.count; i++)
        build_copy_ahead(p, i, exists, state[AHEAD_STAGE]);
    builder->place = plan->loop->place;
    build_op(builder, OP_ASYNC_COMMIT, NULL, 0);

    state[AHEAD_COUNTER] = build_binary(builder, OP_ADD, state[AHEAD_COUNTER], plan->loop->operands[FOR_STEP]);
    state[AHEAD_TRIPS_LEFT] = build_binary(builder, OP_SUB, left, build_cast(builder, exists, left->type->element));
    state[AHEAD_STAGE] = build_next_stage(p, state[AHEAD_STAGE]);
    for (int i = 0; i < plan->address_slots.count; i++)
        state[AHEAD_FIRST_SLOT + i] = ir_mapped(&p->ahead, body->last->operands[plan->address_slots.items[i]]);
}

static void move_to(Pipeliner *p, Block *block, Op *before) {
    p->builder = builder_at(p->function, block, before);
    p->builder.place = p->plan->loop->place;
}

// The caller adds what the loop yields for it.
static Value *carry(Pipeliner *p, Value *initial) {
    Op *loop = p->plan->loop;
    ir_add_operand(p->function, loop, initial);
    ir_add_result(p->function, loop, initial->type);
    return ir_add_argument(p->function, loop->blocks[0], initial->type);
}

static void read_from_ring(Pipeliner *p, int index, Value *stage) {
    const Prefetch *prefetch = &p->plan->loads.items[index];
    move_to(p, prefetch->load->parent, prefetch->load);
    p->builder.place = prefetch->load->place;
    replace_load(&p->builder, p->uses, prefetch, build_stage(p, index, stage), &p->replaced);
}

// Copies are issued in the shadow of the first wgmmas, or with none of those, as early as can be.
static Op *place_for_copies(const Op *wait) {
    Op *op = wait->next;
    while (op && op->code != OP_DOT)
        op = op->next;
    return op && is_wgmma(op) ? after_overlapped_dots(op) : wait->next;
}

// Copies run ahead of a wait for the previous kernel that the loop holds. Waiting sooner is always safe.
static void await_before_copying(Pipeliner *p) {
    const Block *body = p->plan->loop->blocks[0];
    const Op *op = body->first;
    while (op && op->code != OP_AWAIT_PREREQUISITES)
        op = ir_walk_next(body, op);
    if (op)
        build_op(&p->builder, OP_AWAIT_PREREQUISITES, NULL, 0);
}

static void pipeline(Pipeliner *p) {
    Function *function = p->function;
    const PrefetchPlan *plan = p->plan;
    Op *loop = plan->loop;
    Block *body = loop->blocks[0];
    int state_count = AHEAD_FIRST_SLOT + plan->address_slots.count;
    Value **state = NEW_ARRAY(function->job, Value *, state_count);

    move_to(p, loop->parent, loop);
    await_before_copying(p);
    p->rings = NEW_ARRAY(function->job, Value *, plan->loads.count);
    for (int i = 0; i < plan->loads.count; i++) {
        const Type *stage = plan->loads.items[i].stage_type;
        Op *allocation = build_op(&p->builder, OP_ALLOCATE, NULL, 0);
        allocation->place = plan->loads.items[i].load->place;
        p->rings[i] =
            ir_add_result(function, allocation,
                          ir_buffer_type(function, stage->element, &stage->shape, &stage->encoding, plan->stages));
    }
    state[AHEAD_COUNTER] = loop->operands[FOR_START];
    state[AHEAD_TRIPS_LEFT] = build_trip_count(&p->builder, loop);
    Value *first_stage = state[AHEAD_STAGE] = build_i32(&p->builder, 0);
    for (int i = 0; i < plan->address_slots.count; i++)
        state[AHEAD_FIRST_SLOT + i] = loop->operands[FOR_FIRST_CARRIED + plan->address_slots.items[i]];
    for (int i = 0; i < plan->stages - 1; i++)
        build_copies(p, state);
    for (int i = 0; i < state_count; i++)
        state[i] = carry(p, state[i]);
    Value *stage = carry(p, first_stage);

    move_to(p, body, body->first);
    build_wait(&p->builder, plan->stages - 2);
    for (int i = 0; i < plan->loads.count; i++)
        read_from_ring(p, i, stage);
    move_to(p, body, place_for_copies(body->first));
    build_copies(p, state);
    for (int i = 0; i < state_count; i++)
        ir_add_operand(function, body->last, state[i]);
    ir_add_operand(function, body->last, build_next_stage(p, stage));

    // The last groups copy nothing, but still write their zeros.
    move_to(p, loop->parent, loop->next);
    build_wait(&p->builder, 0);
}

bool pipeline_loops(Function *function, int spared) {
    bool asks_too_much = false;
    LIST(PrefetchPlan) plans = {0};
    PrefetchPlanner planner = {0};
    for (Op *op = function->body.first; op; op = ir_walk_next(&function->body, op)) {
        if (!wants_prefetch(function, op))
            continue;
        if (!planner.function)
            planner = prefetch_planner(function);
        PrefetchPlan plan = plan_prefetch(&planner, op, spared);
        asks_too_much |= plan.asks_too_much;
        if (plan.loads.count)
            PUSH(function->job, plans, plan);
    }
    if (!plans.count)
        return false;
    Pipeliner p = {.function = function,
                   .uses = planner.uses,
                   .ahead = ir_value_map(function),
                   .replaced = ir_value_map(function)};
    for (int i = 0; i < plans.count; i++) {
        p.plan = &plans.items[i];
        pipeline(&p);
    }
    ir_apply_map(&function->body, &p.replaced);
    hoist_invariants(function);
    remove_dead_code(function);
    return !asks_too_much;
}
