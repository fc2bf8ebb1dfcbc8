// Gives a kernel's wgmma loops a producer: one more warp, which runs the scalar skeleton of the whole program ahead of
// the others and fills their rings through tensor maps. The loops then need no barrier.
// Needs: layout IR. Leaves: that with a `specialise` at its end; or, where it fails, a function only fit to discard.
#include "compiler/analysis/origins.h"
#include "compiler/ir/builder.h"
#include "compiler/ir/carried.h"
#include "compiler/ir/dot.h"
#include "compiler/ir/formula.h"
#include "compiler/passes/explain.h"
#include "compiler/passes/passes.h"
#include "compiler/passes/pipeline/rings.h"
#include "compiler/target/occupancy.h"

// With a ninth warp a thread may have 168 registers; a whole producer warpgroup can hand over its share instead.
enum { MOST_SUMS_BESIDE_A_WARP = 64 };

// Unlinks the produce operations, or else every other effect that gives nothing to the rest. Both roles touch memory,
// so both wait for the previous kernel.
static void keep_role(Block *block, bool is_producer, Use *const *uses) {
    FOR_EACH_OP (op, block) {
        for (int i = 0; i < ir_block_count(op); i++)
            keep_role(op->blocks[i], is_producer, uses);
        bool is_used = op->code == OP_AWAIT_PREREQUISITES;
        for (int i = 0; i < op->result_count; i++)
            is_used |= uses[op->results[i]->id] != NULL;
        if (ir_own_effects(op) & WRITES && !is_used && (op->code == OP_PRODUCE) != is_producer)
            ir_unlink(op);
    }
}

static void split_roles(Function *function, const ValueList *rings) {
    Block *body = &function->body;
    Op *roles = ir_op(function, OP_SPECIALISE, rings->items, rings->count);
    roles->place = function->place;
    build_clones(function, body->first, roles->blocks[ROLE_PRODUCER]);
    FOR_EACH_OP (op, body) {
        ir_unlink(op);
        ir_insert(roles->blocks[ROLE_CONSUMERS], NULL, op);
    }
    for (int i = 0; i < rings->count; i++)
        ir_insert(body, NULL, rings->items[i]->op);
    ir_insert(body, NULL, roles);
    Use **uses = ir_find_uses(function);
    for (int role = 0; role < 2; role++) {
        ir_insert(roles->blocks[role], NULL, ir_op(function, OP_YIELD, NULL, 0));
        keep_role(roles->blocks[role], role == ROLE_PRODUCER, uses);
    }
    remove_dead_code(function);
}

// The producer must need nothing that the consumers compute, and read nothing that they write.
static bool producer_stands_alone(Function *function) {
    const Origins *origins = find_origins(function, ir_find_uses(function));
    const Block *producer = function->body.last->blocks[ROLE_PRODUCER];
    const Block *consumers = function->body.last->blocks[ROLE_CONSUMERS];
    Origins written = 0;
    for (const Op *op = consumers->first; op; op = ir_walk_next(consumers, op))
        if (op->code == OP_STORE || op->code == OP_ATOMIC)
            written |= origins[op->operands[ACCESS_POINTERS]->id];
    for (const Op *op = producer->first; op; op = ir_walk_next(producer, op)) {
        for (int i = 0; i < op->result_count; i++)
            if (!type_is_scalar(op->results[i]->type) && !is_formula_step(op))
                return false;
        for (int i = 0; i < op->operand_count; i++)
            if (type_is_tile(op->operands[i]->type) && !is_formula_step(op) && op->code != OP_PRODUCE)
                return false;
        if (op->code == OP_ATOMIC || op->code == OP_ASM || orders_all_accesses(op))
            return false;
        if ((op->code == OP_LOAD || op->code == OP_PRODUCE) &&
            origins[op->operands[op->code == OP_LOAD ? ACCESS_POINTERS : RING_CORNER]->id] & written)
            return false;
    }
    return true;
}

// Nor may it run ahead of anything that orders all accesses, be that earlier in the program or in a common loop.
static bool nothing_holds_producer_back(const Function *function) {
    bool has_ordered = false;
    FOR_EACH_OP (top, &function->body) {
        bool produces = false;
        for (const Op *op = top; op != top->next; op = ir_walk_next(&function->body, op)) {
            if (op->code == OP_GRID_SYNC)
                return false;
            has_ordered |= orders_all_accesses(op);
            produces |= op->code == OP_PRODUCE;
        }
        if (produces && has_ordered)
            return false;
    }
    return true;
}

// The most registers that a thread gives to one loop's dots: to their sums, and if asked, to the operands that it
// streams.
static int registers_for_dots(Function *function, bool with_fragments) {
    int most = 0;
    for (const Op *op = function->body.first; op; op = ir_walk_next(&function->body, op)) {
        int count = 0;
        for (const Op *dot = op->code == OP_FOR ? op->blocks[0]->first : NULL; dot; dot = dot->next) {
            if (dot->code != OP_DOT)
                continue;
            count += layout_registers(&dot->results[0]->type->layout) << dot_sums_apart(dot);
            if (with_fragments && dot_streams_left(dot)) {
                Layout fragments = dot_operand_layout(function, dot, DOT_LEFT);
                count += layout_registers(&fragments) * dtype_bytes(dot->operands[DOT_LEFT]->type->element) / 4;
            }
        }
        most = max_int(most, count);
    }
    return most;
}

static int producer_warps_for(Function *function) {
    bool needs_more = registers_for_dots(function, false) > MOST_SUMS_BESIDE_A_WARP;
    return function->target.num_warps > WARPGROUP_WARPS && needs_more ? WARPGROUP_WARPS : 1;
}

bool producer_crowds_out_a_program(Function *function) {
    enum { FOR_ADDRESSES = 26 }; // what ptxas adds in a plain product
    int needed = registers_for_dots(function, true) + FOR_ADDRESSES, warps = function->target.num_warps;
    return needed <= register_budget(&function->target, warps, 2) &&
           needed > register_budget(&function->target, warps + function->plan.producer_warps, 2);
}

static Specialised give_up(Function *function, const char *reason) {
    remark(function, NULL, "no producer warp", reason);
    return SPECIALISED_IN_NO_FORM;
}

bool wants_a_producer(Function *function) {
    const Target *target = &function->target;
    if (!target_has(target, FEATURE_NULL_BASED_MAPS) || !has_loop_for_a_producer(function))
        return false;
    if (target->avoids_tensor_maps)
        give_up(function, "tensor maps are turned off, or cannot take these arguments");
    else if (target->num_warps > 2 * WARPGROUP_WARPS)
        give_up(function, "there are registers for one beside at most 8 warps");
    else if (target->max_registers && producer_warps_for(function) > 1)
        give_up(function, "warpgroups cannot trade registers under maxnreg");
    else
        return true;
    return false;
}

Specialised specialise_warps(Function *function, ProducerForm form) {
    ValueList rings = {0};
    if (!feed_dots_from_rings(function, form, &rings))
        return SPECIALISED_IN_NO_FORM;
    if (!nothing_holds_producer_back(function))
        return give_up(function,
                       "its loads would overtake a barrier, an assertion, an ordered atomic or a volatile load");
    if ((form.persists && !make_persistent(function)) || (form.stores_boxes && !store_through_maps(function)))
        return SPECIALISED_NOT_IN_THIS_FORM;
    take_turns(function, &rings);
    function->plan.producer_warps = producer_warps_for(function);
    split_roles(function, &rings);
    hoist_invariants_within(function, function->body.last->blocks[ROLE_PRODUCER]);
    if (!producer_stands_alone(function))
        return give_up(function, "its loads depend on a tile, or on memory that the kernel writes");
    return SPECIALISED;
}
