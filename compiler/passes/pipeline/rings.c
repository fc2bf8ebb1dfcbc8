// Rings of buffers that a producer fills through tensor maps: the second lowering of a prefetch plan.
#include "compiler/passes/pipeline/rings.h"

#include "compiler/analysis/boxes.h"
#include "compiler/ir/carried.h"
#include "compiler/ir/dot.h"
#include "compiler/passes/explain.h"
#include "compiler/passes/passes.h"
#include "compiler/passes/pipeline/prefetch_plan.h"

// A shorter loop does not repay the producer's start.
enum { FEWEST_TRIPS = 4, MIN_BOX_ROWS = 8, MAX_BOX_ROWS = 256 };

typedef struct Feeder {
    Function *function;
    PrefetchPlanner planner;
    ValueList *rings;
    LIST(const Op *) last_loops; // for each ring, the last loop that took it
    ValueMap replaced;
} Feeder;

static bool is_short(const Op *loop) {
    int64_t range[FOR_FIRST_CARRIED];
    for (int i = 0; i < FOR_FIRST_CARRIED; i++) {
        const Op *constant = ir_made_by(loop->operands[i], OP_CONSTANT);
        if (!constant)
            return false;
        range[i] = sign_extend(constant->attributes.bits, 32);
    }
    return range[FOR_STEP] > 0 && range[FOR_STOP] - range[FOR_START] < FEWEST_TRIPS * range[FOR_STEP];
}

// The test of a `while` cannot hand a turn on.
static bool is_in_a_test(const Op *op) {
    for (const Block *block = op->parent; block->owner; block = block->owner->parent)
        if (block->owner->code == OP_WHILE && block == block->owner->blocks[0])
            return true;
    return false;
}

static bool wants_producer(const Function *function, const Op *loop) {
    if (!wants_prefetch(function, loop) || is_short(loop) || is_in_a_test(loop))
        return false;
    FOR_EACH_OP (op, loop->blocks[0])
        if (is_wgmma(op))
            return true;
    return false;
}

bool has_loop_for_a_producer(const Function *function) {
    for (const Op *op = function->body.first; op; op = ir_walk_next(&function->body, op))
        if (wants_producer(function, op))
            return true;
    return false;
}

// Rings last the whole kernel, so successive loops take turns on the same ones. A resident operand keeps its own.
static Value *ring_for(Feeder *feeder, const PrefetchPlan *plan, const Prefetch *prefetch) {
    Function *function = feeder->function;
    const Type *stage = prefetch->stage_type;
    const Type *type = ir_buffer_type(function, stage->element, &stage->shape, &stage->encoding, plan->stages);
    for (int i = 0; plan->stages > 1 && i < feeder->rings->count; i++)
        if (feeder->rings->items[i]->type == type &&
            !ir_is_inside(plan->loop->blocks[0], feeder->last_loops.items[i])) {
            feeder->last_loops.items[i] = plan->loop;
            return feeder->rings->items[i];
        }
    Op *allocation = ir_op(function, OP_ALLOCATE, NULL, 0);
    allocation->place = prefetch->load->place;
    PUSH(function->job, *feeder->rings, ir_add_result(function, allocation, type));
    PUSH(function->job, feeder->last_loops, plan->loop);
    return allocation->results[0];
}

// Null, or why the load is no box.
static const char *feed_load(Feeder *feeder, const PrefetchPlan *plan, const Prefetch *prefetch) {
    Function *function = feeder->function;
    Op *load = prefetch->load;
    Builder builder = builder_at(function, load->parent, load);
    builder.place = load->place;
    Box box;
    const char *fault = find_box(&builder, feeder->planner.facts, load, &box);
    if (fault)
        return fault;
    box.map.swizzle_bytes = prefetch->stage_type->encoding.shared.swizzle_bytes;
    box.map.box_columns = box.map.swizzle_bytes / box.map.element_bytes;
    box.map.box_rows = shape_extent(&prefetch->stage_type->shape, 1 - box.column_axis);
    if (box.map.box_rows < MIN_BOX_ROWS || box.map.box_rows > MAX_BOX_ROWS)
        return "a box has from 8 to 256 rows";
    int map = plan_tensor_map(function, &box.map);
    if (map < 0)
        return "the kernel would need too many tensor maps";
    Value *ring = ring_for(feeder, plan, prefetch), *turn = build_i32(&builder, 0);
    build_box_op(&builder, OP_PRODUCE, ring, turn, &box)->attributes.map = map;
    Op *acquire = build_op(&builder, OP_ACQUIRE, (Value *[]){ring, turn}, 2);
    Value *stage = ir_add_result(function, acquire, prefetch->stage_type);
    replace_load(&builder, feeder->planner.uses, prefetch, stage, &feeder->replaced);
    return NULL;
}

bool feed_dots_from_rings(Function *function, ProducerForm form, ValueList *rings) {
    Feeder feeder = {function, prefetch_planner(function), rings, .replaced = ir_value_map(function)};
    LIST(PrefetchPlan) plans = {0};
    for (Op *op = function->body.first; op; op = ir_walk_next(&function->body, op))
        if (wants_producer(function, op))
            PUSH(function->job, plans, plan_prefetch(&feeder.planner, op, 0));
    int loops = plans.count;
    for (int i = 0; form.fetches_residents && i < loops; i++) {
        PrefetchPlan residents = plan_residents(&feeder.planner, plans.items[i].loop);
        PUSH(function->job, plans, residents);
    }
    if (form.fetches_epilogue && loops) {
        PrefetchPlan epilogue = plan_epilogue(&feeder.planner, plans.items[loops - 1].loop);
        PUSH(function->job, plans, epilogue);
    }
    for (int i = 0; i < plans.count; i++)
        for (int load = 0; load < plans.items[i].loads.count; load++) {
            const Prefetch *prefetch = &plans.items[i].loads.items[load];
            const char *fault = feed_load(&feeder, &plans.items[i], prefetch);
            // What is loaded once, or is small, may stay an ordinary load.
            if (fault && plans.items[i].stages > 1 && type_tile_bytes(prefetch->stage_type) > SMALL_LOAD_BYTES) {
                remark(function, prefetch->load->place, "not TMA, and so no load of this kernel is", fault);
                return false;
            }
        }
    ir_apply_map(&function->body, &feeder.replaced);
    return rings->count > 0;
}

static bool uses_ring(const Op *op, const Value *ring) {
    for (int i = 0; i < op->operand_count; i++)
        if (type_is_buffer(op->operands[i]->type) && buffer_origin(op->operands[i]) == ring->op)
            return true;
    for (int i = 0; i < ir_block_count(op); i++)
        FOR_EACH_OP (inner, op->blocks[i])
            if (uses_ring(inner, ring))
                return true;
    return false;
}

// Turns count twice round the ring, as a barrier tells only odd rounds from even ones.
static Value *take_turn(Function *function, Op *produce, Value *turn) {
    Op *acquire = produce->next;
    Value *ring = acquire->operands[RING_BUFFER];
    acquire->operands[RING_TURN] = produce->operands[RING_TURN] = turn;
    // Waiting is a branch, which ptxas schedules nothing across, so it comes as late as it can.
    Op *first_user = acquire->next, *last_user = acquire->parent->last;
    while (!uses_ring(first_user, ring))
        first_user = first_user->next;
    ir_unlink(acquire);
    ir_insert(first_user->parent, first_user, acquire);
    while (!uses_ring(last_user, ring))
        last_user = last_user->previous;
    Builder builder = builder_at(function, acquire->parent, last_user->next);
    builder.place = acquire->place;
    build_op(&builder, OP_RELEASE, acquire->operands, 2);
    Value *is_last = build_compare(&builder, COMPARE_EQ, turn, build_i32(&builder, 2 * ring->type->stages - 1));
    Value *next = build_binary(&builder, OP_ADD, turn, build_i32(&builder, 1));
    return build_select(&builder, is_last, build_i32(&builder, 0), next);
}

static bool fills_ring(const Op *op, const Value *ring) {
    for (int i = 0; i < ir_block_count(op); i++)
        FOR_EACH_OP (inner, op->blocks[i])
            if (fills_ring(inner, ring))
                return true;
    return op->code == OP_PRODUCE && op->operands[RING_BUFFER] == ring;
}

static Value *carry_turn(Function *function, Block *block, const Value *ring, Value *turn) {
    for (Op *op = block->first; op; op = op->next) {
        if (op->code == OP_PRODUCE && op->operands[RING_BUFFER] == ring)
            turn = take_turn(function, op, turn);
        if (!is_control_flow(op) || !fills_ring(op, ring))
            continue;
        if (is_loop(op))
            ir_add_operand(function, op, turn);
        for (int i = 0; i < ir_block_count(op); i++) {
            Block *inner = op->blocks[i];
            Value *first = is_loop(op) ? ir_add_argument(function, inner, turn->type) : turn;
            if (op->code != OP_WHILE || i > 0)
                ir_add_operand(function, inner->last, carry_turn(function, inner, ring, first));
        }
        turn = ir_add_result(function, op, turn->type);
    }
    return turn;
}

void take_turns(Function *function, const ValueList *rings) {
    Builder builder = builder_at(function, &function->body, function->body.first);
    Value *first = build_i32(&builder, 0);
    for (int i = 0; i < rings->count; i++)
        carry_turn(function, &function->body, rings->items[i], first);
}
