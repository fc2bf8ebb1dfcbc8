// Moves pure operations out of the loops in which they do not vary, folding and sharing them on the way. None of
// them can trap, so a loop may make no trips. Nothing leaves an `if`, and dots stay. Takes tile IR or layout IR.
#include "compiler/ir/builder.h"
#include "compiler/ir/carried.h"
#include "compiler/passes/passes.h"

// A hoisted value lives through every block of its loop, and LLVM takes time for each pair of the two. So nothing
// leaves a loop with more blocks than this, where the values would not stay in registers anyway.
enum { MOST_BLOCKS = 256 };

typedef struct Hoister {
    Builder builder;
    ValueMap map;
    int *blocks_within; // by operation id, at any depth
} Hoister;

static int count_blocks(Hoister *hoister, const Block *block) {
    int count = 1;
    for (const Op *op = block->first; op; op = op->next)
        for (int i = 0; i < ir_block_count(op); i++) {
            int inner = count_blocks(hoister, op->blocks[i]);
            hoister->blocks_within[op->id] += inner;
            count += inner;
        }
    return count;
}

static bool can_move(const Op *op) {
    return op->result_count > 0 && ir_block_count(op) == 0 && op->code != OP_DOT && !ir_own_effects(op);
}

static bool varies_in(const Op *op, const Block *block) {
    for (int i = 0; i < op->operand_count; i++)
        if (ir_home(op->operands[i]) == block)
            return true;
    return false;
}

static bool can_leave(const Hoister *hoister, const Op *op, const Block *block) {
    const Op *loop = block->owner;
    return loop && is_loop(loop) && hoister->blocks_within[loop->id] <= MOST_BLOCKS && !varies_in(op, block);
}

// The outermost loop that `op` can go in front of; else `op` itself.
static Op *destination(const Hoister *hoister, Op *op) {
    Op *before = op;
    while (can_leave(hoister, op, before->parent))
        before = before->parent->owner;
    return before;
}

static void hoist_from(Hoister *hoister, Block *block) {
    Builder *builder = &hoister->builder;
    FOR_EACH_OP (op, block) {
        for (int i = 0; i < op->operand_count; i++)
            op->operands[i] = ir_mapped(&hoister->map, op->operands[i]);
        for (int i = 0; i < ir_block_count(op); i++)
            hoist_from(hoister, op->blocks[i]);
        if (!can_move(op))
            continue;
        builder->before = destination(hoister, op);
        builder->block = builder->before->parent;
        build_clone(builder, op, &hoister->map);
        ir_unlink(op);
    }
}

void hoist_invariants_within(Function *function, Block *block) {
    Hoister hoister = {builder_at(function, block, NULL), ir_value_map(function),
                       NEW_ARRAY(function->job, int, function->op_count)};
    count_blocks(&hoister, block);
    hoist_from(&hoister, block);
}

void hoist_invariants(Function *function) {
    hoist_invariants_within(function, &function->body);
}
