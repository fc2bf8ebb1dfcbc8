// Moves pure operations out of the loops in which they do not vary, folding and sharing them on the way. None of
// them can trap, so a loop may make no trips. Nothing leaves an `if`, and dots stay. Takes tile IR or layout IR.
#include "compiler/ir/builder.h"
#include "compiler/ir/carried.h"
#include "compiler/passes/passes.h"

static bool can_move(const Op *op) {
    return op->result_count > 0 && ir_block_count(op) == 0 && op->code != OP_DOT && !ir_own_effects(op);
}

static bool varies_in(const Op *op, const Block *block) {
    for (int i = 0; i < op->operand_count; i++)
        if (ir_home(op->operands[i]) == block)
            return true;
    return false;
}

// The outermost loop that `op` can go in front of; else `op` itself.
static Op *destination(Op *op) {
    Op *before = op;
    while (before->parent->owner && is_loop(before->parent->owner) && !varies_in(op, before->parent))
        before = before->parent->owner;
    return before;
}

static void hoist_from(Builder *builder, ValueMap *map, Block *block) {
    FOR_EACH_OP (op, block) {
        for (int i = 0; i < op->operand_count; i++)
            op->operands[i] = ir_mapped(map, op->operands[i]);
        for (int i = 0; i < ir_block_count(op); i++)
            hoist_from(builder, map, op->blocks[i]);
        if (!can_move(op))
            continue;
        builder->before = destination(op);
        builder->block = builder->before->parent;
        build_clone(builder, op, map);
        ir_unlink(op);
    }
}

void hoist_invariants_within(Function *function, Block *block) {
    Builder builder = builder_at(function, block, NULL);
    ValueMap map = ir_value_map(function);
    hoist_from(&builder, &map, block);
}

void hoist_invariants(Function *function) {
    hoist_invariants_within(function, &function->body);
}
