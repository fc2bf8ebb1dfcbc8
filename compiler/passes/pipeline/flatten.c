// A loop's first copies are started just before it, and it then waits for them. Within an outer loop they can start a
// whole epilogue earlier, as soon as the ring is free:
//
//     for each tile                          the first copies of the first tile
//         the first copies                   for each tile
//         the inner loop            becomes      the inner loop
//         the epilogue                           the first copies of the next tile, if there is one
//                                                the epilogue
//
// The rings then stay in use through the epilogue, and cannot share their bytes with it.
#include "compiler/passes/pipeline/flatten.h"

#include "compiler/ir/carried.h"
#include "compiler/passes/explain.h"
#include "compiler/passes/pipeline/lowering.h"
#include "compiler/target/occupancy.h"

// The values within an outer loop that some others are computed from.
typedef struct Sources {
    Job *job;
    const Op *outer;
    bool *has; // by value id
    ValueList values;
} Sources;

static Sources no_sources(Function *function, const Op *outer) {
    return (Sources){function->job, outer, .has = NEW_ARRAY(function->job, bool, function->value_count)};
}

static void add_values(Sources *sources, Value *const *values, int count) {
    for (int i = 0; i < count; i++) {
        if (sources->has[values[i]->id] || !ir_is_inside(ir_home(values[i]), sources->outer))
            continue;
        sources->has[values[i]->id] = true;
        PUSH(sources->job, sources->values, values[i]);
    }
}

static void add_their_sources(Sources *sources) {
    for (int next = 0; next < sources->values.count; next++) {
        const Value *value = sources->values.items[next];
        int index = 0;
        const Op *owner = slot_of_value(value, &index);
        Slot slot = owner ? slot_values(owner, index) : (Slot){0};
        add_values(sources, slot.values, slot.count);
        if (value->op && !owner)
            add_values(sources, value->op->operands, value->op->operand_count);
    }
}

// Fitting.

static const char *check_source(const Footprint *footprint, const Op *inner, const Value *value) {
    const Op *op = value->op;
    if (!op)
        return value->block->owner == inner || !value->index ? NULL : "its addresses come from the tile before";
    bool is_plain = !ir_block_count(op) && op->code != OP_DOT && !footprint->bytes[op->id];
    is_plain &= op->code == OP_LOAD || !ir_own_effects(op);
    return is_plain || op == inner ? NULL : "its addresses need a branch, a reduction or a conversion";
}

static const char *check_flattening(const Footprint *footprint, const Schedule *schedule, const Op *inner) {
    Function *function = footprint->function;
    const Op *outer = inner->parent->owner;
    const Block *body = outer->blocks[0];
    for (const Op *op = body->first; op; op = ir_walk_next(body, op))
        if (orders_all_accesses(op) || op->code == OP_AWAIT_PREREQUISITES)
            return "the outer loop has a barrier, an assertion, an ordered atomic or a volatile load";
    Sources sources = no_sources(function, outer);
    add_values(&sources, inner->operands, FOR_FIRST_CARRIED);
    for (int i = 0; i < schedule->loads.count; i++)
        if (schedule->loads.items[i].loop == inner)
            add_values(&sources, schedule->loads.items[i].load->results, 1);
    add_their_sources(&sources);
    const Origins *origins = find_origins(function, footprint->uses);
    Origins written = written_origins(body, origins);
    const char *fault = NULL;
    for (int i = 0; !fault && i < sources.values.count; i++) {
        const Op *load = ir_made_by(sources.values.items[i], OP_LOAD);
        if (load && origins[load->operands[ACCESS_POINTERS]->id] & written)
            return "the outer loop writes through a parameter that the inner one needs";
        fault = check_source(footprint, inner, sources.values.items[i]);
    }
    return fault;
}

static void mark_flattened(Schedule *schedule, const Op *inner, bool is_flattened) {
    for (int i = 0; i < schedule->loads.count; i++)
        if (schedule->loads.items[i].loop == inner)
            schedule->loads.items[i].is_flattened = is_flattened;
}

static const char *make_room(const Footprint *footprint, Schedule *schedule, const Op *inner) {
    const Target *target = &footprint->function->target;
    mark_flattened(schedule, inner, true);
    int64_t bytes = predict_shared_bytes(footprint, schedule);
    if (bytes > target_shared_limit(target)) {
        mark_flattened(schedule, inner, false);
        return "the rings would not fit in shared memory beside the epilogue";
    }
    schedule->shared_bytes = (int)bytes;
    return NULL;
}

// The first load that runs ahead in a loop within this one; or null.
static const StagedLoad *find_inner_load(const Schedule *schedule, const Op *outer) {
    const StagedLoad *found = NULL;
    for (const StagedLoad *staged = schedule->loads.items; staged < schedule->loads.items + schedule->loads.count;
         staged++)
        if (!found && staged->loop && ir_is_inside(staged->loop->parent, outer))
            found = staged;
    return found;
}

static const char *flatten_if_possible(const Footprint *footprint, Schedule *schedule, const Op *outer) {
    const StagedLoad *first = find_inner_load(schedule, outer);
    if (!first)
        return "it holds no loop that prefetches";
    if (is_by_producer(first->transport))
        return NULL;
    if (first->loop->parent->owner != outer)
        return "the loop that prefetches lies in a branch, or in another loop";
    const char *fault = check_flattening(footprint, schedule, first->loop);
    return fault ? fault : make_room(footprint, schedule, first->loop);
}

// Judging one loop takes a walk over the whole kernel, so only the first few are judged.
void fit_flattening(const Footprint *footprint, Schedule *schedule) {
    enum { MOST_LOOPS = 8 };
    Function *function = footprint->function;
    int asked = 0;
    for (const Op *op = function->body.first; op; op = ir_walk_next(&function->body, op)) {
        if (op->code != OP_FOR || !op->attributes.loop.flatten)
            continue;
        const char *fault = ++asked > MOST_LOOPS ? "only a kernel's first eight such loops are flattened"
                                                 : flatten_if_possible(footprint, schedule, op);
        if (fault)
            remark(function, NULL, "no prefetching across the loop with `flatten`", fault);
    }
}

// Lowering.

// What starts the inner loop's first copies, with all that it needs of the outer loop's body.
typedef struct Prologue {
    OpList ops, commits;
} Prologue;

static Prologue find_prologue(Function *function, const Op *inner) {
    Sources sources = no_sources(function, inner->parent->owner);
    for (const Op *op = inner->parent->first; op != inner; op = op->next)
        if (op->code == OP_ASYNC_COPY)
            add_values(&sources, op->operands, op->operand_count);
    add_their_sources(&sources);
    Prologue prologue = {0};
    for (Op *op = inner->parent->first; op != inner; op = op->next) {
        bool is_needed = op->code == OP_ASYNC_COPY || op->code == OP_ASYNC_COMMIT;
        for (int i = 0; i < op->result_count; i++)
            is_needed |= sources.has[op->results[i]->id];
        if (is_needed)
            PUSH(function->job, prologue.ops, op);
        if (op->code == OP_ASYNC_COMMIT)
            PUSH(function->job, prologue.commits, op);
    }
    return prologue;
}

// Runs the prologue for the outer loop's trip with this counter, unless no trips are left. Gives its tokens.
static Value **build_prologue_for(Builder *builder, const Prologue *prologue, const Op *outer, Value *counter,
                                  Value *trips_left) {
    Function *function = builder->function;
    Value *exists = build_compare(builder, COMPARE_NE, trips_left, build_constant(builder, trips_left->type, 0));
    Op *branch = build_op(builder, OP_IF, &exists, 1);
    Builder taken = builder_at(function, branch->blocks[0], NULL),
            passed = builder_at(function, branch->blocks[1], NULL);
    ValueMap map = ir_value_map(function);
    map.to[outer->blocks[0]->arguments.items[0]->id] = counter;
    for (int i = 0; i < prologue->ops.count; i++)
        build_clone(&taken, prologue->ops.items[i], &map);
    Value *nothing = build_token(&passed);
    Op *yields[] = {build_op(&taken, OP_YIELD, NULL, 0), build_op(&passed, OP_YIELD, NULL, 0)};
    for (int i = 0; i < prologue->commits.count; i++) {
        ir_add_operand(function, yields[0], ir_mapped(&map, prologue->commits.items[i]->results[0]));
        ir_add_operand(function, yields[1], nothing);
        ir_add_result(function, branch, &TOKEN_TYPE);
    }
    return branch->results;
}

static void hoist_rings(Op *inner) {
    Op *outer = inner->parent->owner;
    FOR_EACH_OP (op, inner->parent) {
        Op *ring = op->code == OP_ASYNC_COPY ? op->operands[ACCESS_VALUES]->op->operands[0]->op : NULL;
        if (op == inner)
            return;
        if (ring && ring->parent == inner->parent) {
            ir_unlink(ring);
            ir_insert(outer->parent, outer, ring);
        }
    }
}

void flatten_around(Function *function, Op *loop) {
    Op *outer = loop->parent->owner;
    Block *body = outer->blocks[0];
    hoist_rings(loop);
    Prologue prologue = find_prologue(function, loop);
    Op *last_wait = loop->next;
    while (last_wait->code != OP_ASYNC_WAIT)
        last_wait = last_wait->next;
    Builder before = builder_at(function, outer->parent, outer), after = builder_at(function, body, last_wait->next);
    before.place = after.place = outer->place;
    Value *trips = build_trip_count(&before, outer);
    Value **first_tokens = build_prologue_for(&before, &prologue, outer, outer->operands[FOR_START], trips);
    Value *one = build_constant(&after, trips->type, 1);
    Value *left = build_binary(&after, OP_SUB, loop_carry(function, outer, trips), one);
    ir_add_operand(function, body->last, left);
    Value *next = build_binary(&after, OP_ADD, body->arguments.items[0], outer->operands[FOR_STEP]);
    Value **next_tokens = build_prologue_for(&after, &prologue, outer, next, left);

    ValueMap carried = ir_value_map(function);
    for (int i = 0; i < prologue.commits.count; i++) {
        carried.to[prologue.commits.items[i]->results[0]->id] = loop_carry(function, outer, first_tokens[i]);
        ir_add_operand(function, body->last, next_tokens[i]);
    }
    ir_apply_map(body, &carried);
    // The last trip starts no copies, but only a wait tells later passes that the rings are free.
    before.before = outer->next;
    build_op(&before, OP_ASYNC_WAIT, &outer->results[outer->result_count - 1], 1);
    for (int i = 0; i < prologue.ops.count; i++)
        if (ir_own_effects(prologue.ops.items[i]) & WRITES)
            ir_unlink(prologue.ops.items[i]);
}
