#include "compiler/passes/pipeline/prefetch_plan.h"

#include "compiler/ir/carried.h"
#include "compiler/ir/dot.h"
#include "compiler/passes/explain.h"
#include "compiler/passes/passes.h"

enum { FEEDS_DOT = 1, STAYS_BEHIND = 2, RUNS_AHEAD = 4 };
enum { NARROWEST_COPY = 4, MAX_STAGES = 64 };

PrefetchPlanner prefetch_planner(Function *function) {
    Use **uses = ir_find_uses(function);
    return (PrefetchPlanner){function, analyse_addresses(function), uses, find_origins(function, uses),
                             NEW_ARRAY(function->job, uint8_t, function->value_count)};
}

static int stages_of(const Function *function, const Op *loop) {
    return min_int(loop->attributes.loop.stages ? loop->attributes.loop.stages : function->target.num_stages,
                   MAX_STAGES);
}

// As in Triton: an innermost loop, with a dot or with stages of its own.
bool wants_prefetch(const Function *function, const Op *loop) {
    if (loop->code != OP_FOR || stages_of(function, loop) < 2)
        return false;
    bool is_asked = loop->attributes.loop.stages > 0;
    for (const Op *op = loop->blocks[0]->first; op; op = ir_walk_next(loop->blocks[0], op)) {
        if (is_loop(op) || orders_all_accesses(op) || op->code == OP_ACQUIRE)
            return false;
        is_asked |= op->code == OP_DOT;
    }
    return is_asked;
}

// Marks a value of the loop's body, and queues it if the mark is new.
static void mark(PrefetchPlanner *planner, const Op *loop, Value *value, uint8_t flag, ValueList *queue) {
    if (ir_home(value) == loop->blocks[0] && !(planner->marks[value->id] & flag)) {
        planner->marks[value->id] |= flag;
        PUSH(planner->function->job, *queue, value);
    }
}

static void mark_dot_feeders(PrefetchPlanner *planner, const Op *loop) {
    ValueList queue = {0};
    for (const Op *op = loop->blocks[0]->first; op; op = ir_walk_next(loop->blocks[0], op))
        for (int i = 0; op->code == OP_DOT && i < op->operand_count; i++)
            mark(planner, loop, op->operands[i], FEEDS_DOT, &queue);
    while (queue.count) {
        const Op *op = queue.items[--queue.count]->op;
        for (int i = 0; op && op->code != OP_LOAD && i < op->operand_count; i++)
            mark(planner, loop, op->operands[i], FEEDS_DOT, &queue);
    }
}

static Origins written_origins(const PrefetchPlanner *planner, const Block *block) {
    Origins written = 0;
    for (const Op *op = block->first; op; op = ir_walk_next(block, op))
        if (op->code == OP_STORE || op->code == OP_ATOMIC)
            written |= planner->origins[op->operands[ACCESS_POINTERS]->id];
    return written;
}

static bool can_run_ahead(const PrefetchPlanner *planner, const Op *op, Origins written) {
    if (op->code == OP_LOAD)
        return !(planner->origins[op->operands[ACCESS_POINTERS]->id] & written);
    return !ir_block_count(op) && !ir_own_effects(op) && op->code != OP_DOT && op->code != OP_SHARE;
}

// What cannot be known before its own iteration, and all that depends on it.
static void mark_those_behind(PrefetchPlanner *planner, const Op *loop) {
    const Block *body = loop->blocks[0];
    Origins written = written_origins(planner, body);
    ValueList queue = {0};
    FOR_EACH_OP (op, body)
        if (!can_run_ahead(planner, op, written))
            for (int i = 0; i < op->result_count; i++)
                mark(planner, loop, op->results[i], STAYS_BEHIND, &queue);
    while (queue.count) {
        for (const Use *use = planner->uses[queue.items[--queue.count]->id]; use; use = use->next) {
            if (use->op == body->last)
                mark(planner, loop, body->arguments.items[1 + use->operand], STAYS_BEHIND, &queue);
            for (int i = 0; i < use->op->result_count; i++)
                mark(planner, loop, use->op->results[i], STAYS_BEHIND, &queue);
        }
    }
}

static bool reads_stage_in_place(const Prefetch *prefetch, const Op *user) {
    return user->code == OP_SHARE && ir_is_constant(prefetch->load->operands[ACCESS_VALUES], 0) &&
           types_agree(user->results[0]->type, prefetch->stage_type);
}

static bool is_dot_operand(const PrefetchPlanner *planner, const Prefetch *prefetch) {
    for (const Use *use = planner->uses[prefetch->load->results[0]->id]; use; use = use->next)
        if (reads_stage_in_place(prefetch, use->op))
            return true;
    return false;
}

static bool decline(const PrefetchPlanner *planner, const Op *load, const char *reason) {
    if (load->place)
        remark(planner->function, load->place, "not prefetched", reason);
    return false;
}

static bool can_prefetch(const PrefetchPlanner *planner, Op *load, Prefetch *prefetch) {
    if (load->code != OP_LOAD || !type_is_tile(load->results[0]->type))
        return false;
    if (planner->marks[load->results[0]->id] & STAYS_BEHIND)
        return decline(planner, load, "the loop writes through the same parameter, or computes its addresses late");
    const Type *type = load->results[0]->type;
    int bytes = dtype_bytes(type->element);
    Vector vector = vector_in_layout(planner->facts, load, &type->layout);
    if (type->element == DTYPE_I1 || bytes << vector.bits < NARROWEST_COPY)
        return decline(planner, load, "cp.async moves no booleans, and no less than 32 bits");
    Encoding encoding = encoding_shared(&type->shape, vector.axis, bytes);
    *prefetch = (Prefetch){load, vector, ir_buffer_type(planner->function, type->element, &type->shape, &encoding, 1)};
    return true;
}

// Operands that the tensor cores read in place are always prefetched. Other
// loads are prefetched only while that leaves room for whatever else the kernel keeps in shared memory.
static void choose_loads(PrefetchPlanner *planner, PrefetchPlan *plan) {
    Job *job = planner->function->job;
    bool takes_all = plan->loop->attributes.loop.stages > 0;
    bool has_wgmma = false; // its kernels seldom share a multiprocessor, so nothing else would hide a load
    int64_t room = 0;
    LIST(Prefetch) optional = {0};
    int64_t operand_bytes = 0;
    FOR_EACH_OP (op, plan->loop->blocks[0]) {
        Prefetch prefetch;
        if (op->code == OP_SHARE)
            room -= type_tile_bytes(op->results[0]->type);
        has_wgmma |= is_wgmma(op);
        if (!can_prefetch(planner, op, &prefetch))
            continue;
        if (is_dot_operand(planner, &prefetch)) {
            operand_bytes += type_tile_bytes(prefetch.stage_type);
            PUSH(job, plan->loads, prefetch);
        } else if (takes_all || planner->marks[op->results[0]->id] & FEEDS_DOT) {
            PUSH(job, optional, prefetch);
        }
    }
    int64_t limit = target_shared_limit(&planner->function->target);
    // Triton keeps one stage of mma.sync's operands in registers.
    plan->asks_too_much = (plan->stages - !has_wgmma) * operand_bytes > limit;
    room += limit * (takes_all || has_wgmma ? 3 : 2) / 4 - (plan->stages - 1) * operand_bytes;
    for (int i = 0; i < optional.count; i++) {
        int64_t bytes = (int64_t)plan->stages * type_tile_bytes(optional.items[i].stage_type);
        if (bytes <= room) {
            room -= bytes;
            PUSH(job, plan->loads, optional.items[i]);
        } else {
            decline(planner, optional.items[i].load, "its stages would take too much shared memory");
        }
    }
}

static void collect_address_work(PrefetchPlanner *planner, PrefetchPlan *plan) {
    Job *job = planner->function->job;
    const Block *body = plan->loop->blocks[0];
    ValueList queue = {0};
    for (int i = 0; i < plan->loads.count; i++) {
        mark(planner, plan->loop, plan->loads.items[i].load->operands[ACCESS_POINTERS], RUNS_AHEAD, &queue);
        mark(planner, plan->loop, plan->loads.items[i].load->operands[ACCESS_MASK], RUNS_AHEAD, &queue);
    }
    while (queue.count) {
        const Value *value = queue.items[--queue.count];
        for (int i = 0; value->op && i < value->op->operand_count; i++)
            mark(planner, plan->loop, value->op->operands[i], RUNS_AHEAD, &queue);
        if (!value->op && value->index > 0) {
            PUSH(job, plan->address_slots, value->index - 1);
            mark(planner, plan->loop, body->last->operands[value->index - 1], RUNS_AHEAD, &queue);
        }
    }
    FOR_EACH_OP (op, body) {
        bool is_needed = false;
        for (int i = 0; i < op->result_count; i++)
            is_needed |= (planner->marks[op->results[i]->id] & RUNS_AHEAD) != 0;
        if (is_needed)
            PUSH(job, plan->address_ops, op);
    }
}

PrefetchPlan plan_prefetch(PrefetchPlanner *planner, Op *loop, int spared_stages) {
    PrefetchPlan plan = {.loop = loop, .stages = stages_of(planner->function, loop) - spared_stages};
    if (plan.stages < 2)
        return plan;
    mark_dot_feeders(planner, loop);
    mark_those_behind(planner, loop);
    choose_loads(planner, &plan);
    collect_address_work(planner, &plan);
    return plan;
}

void replace_load(Builder *builder, Use *const *uses, const Prefetch *prefetch, Value *buffer, ValueMap *replaced) {
    Op *load = prefetch->load;
    Value *loaded = load->results[0];
    bool needs_registers = false;
    for (const Use *use = uses[loaded->id]; use; use = use->next) {
        if (reads_stage_in_place(prefetch, use->op)) {
            replaced->to[use->op->results[0]->id] = buffer;
            ir_unlink(use->op);
        } else if (use->op->code == OP_CONVERT && ir_is_constant(load->operands[ACCESS_VALUES], 0)) {
            use->op->code = OP_FETCH;
            use->op->operands[0] = buffer;
        } else {
            needs_registers = true;
        }
    }
    if (needs_registers) {
        Value *tile = ir_add_result(builder->function, build_op(builder, OP_FETCH, &buffer, 1), loaded->type);
        if (!ir_is_constant(load->operands[ACCESS_VALUES], 0))
            tile = build_select(builder, load->operands[ACCESS_MASK], tile, load->operands[ACCESS_VALUES]);
        replaced->to[loaded->id] = tile;
    }
    ir_unlink(load);
}

PrefetchPlan plan_residents(PrefetchPlanner *planner, Op *loop) {
    PrefetchPlan plan = {.loop = loop, .stages = 1};
    FOR_EACH_OP (dot, loop->blocks[0])
        for (int i = DOT_LEFT; dot->code == OP_DOT && i <= DOT_RIGHT; i++) {
            const Op *share = type_is_buffer(dot->operands[i]->type) ? buffer_origin(dot->operands[i]) : NULL;
            Op *load = share && share->code == OP_SHARE ? ir_made_by(share->operands[0], OP_LOAD) : NULL;
            if (!load || load->parent != &planner->function->body || planner->marks[load->results[0]->id] & RUNS_AHEAD)
                continue;
            planner->marks[load->results[0]->id] |= RUNS_AHEAD;
            Prefetch prefetch;
            if (can_prefetch(planner, load, &prefetch) && reads_stage_in_place(&prefetch, share))
                PUSH(planner->function->job, plan.loads, prefetch);
        }
    return plan;
}

PrefetchPlan plan_epilogue(PrefetchPlanner *planner, Op *loop) {
    PrefetchPlan plan = {.loop = loop, .stages = 1};
    const Block *body = &planner->function->body;
    Origins written = written_origins(planner, body);
    for (Op *op = loop->parent == body ? loop->next : NULL; op && !orders_all_accesses(op); op = op->next) {
        Prefetch prefetch;
        if (op->code == OP_LOAD && can_run_ahead(planner, op, written) && can_prefetch(planner, op, &prefetch) &&
            type_tile_bytes(prefetch.stage_type) > SMALL_LOAD_BYTES)
            PUSH(planner->function->job, plan.loads, prefetch);
    }
    return plan;
}
