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

static bool lets_values_out(const Hoister *hoister, const Block *block) {
    const Op *loop = block->owner;
    return loop && is_loop(loop) && hoister->blocks_within[loop->id] <= MOST_BLOCKS;
}

// The outermost loop that `op` can go in front of; else `op` itself.
static Op *destination(const Hoister *hoister, Op *op) {
    Op *before = op;
    while (lets_values_out(hoister, before->parent) && !varies_in(op, before->parent))
        before = before->parent->owner;
    return before;
}

// A condition as the terms that its loop leaves alone, and those that it changes. Either may be null.
typedef struct Terms {
    Value *fixed, *varying;
} Terms;

static Terms terms_of(Value *condition, const Block *body) {
    if (ir_home(condition) != body)
        return (Terms){.fixed = condition};
    const Op *both = ir_made_by(condition, OP_AND);
    for (int i = 0; both && i < 2; i++)
        if (ir_home(both->operands[i]) != body)
            return (Terms){both->operands[i], both->operands[1 - i]};
    return (Terms){.varying = condition};
}

static Value *build_both(Builder *builder, Op *before, Value *left, Value *right) {
    builder->before = before;
    builder->block = before->parent;
    return left && right ? build_binary(builder, OP_AND, left, right) : left ? left : right;
}

// A box's conditions come mixed, as in `((a & x) & b) & y`, and each that stays apart takes a predicate throughout the
// loop. This gives `(a & b) & (x & y)`; or null, for another operation.
static Value *regroup_condition(Hoister *hoister, Op *op) {
    Builder *builder = &hoister->builder;
    Block *body = op->parent;
    if (op->code != OP_AND || !lets_values_out(hoister, body) || !varies_in(op, body) ||
        op->results[0]->type != ir_scalar_type(builder->function, DTYPE_I1))
        return NULL;
    Terms left = terms_of(op->operands[0], body), right = terms_of(op->operands[1], body);
    builder->place = op->place;
    Value *fixed = build_both(builder, body->owner, left.fixed, right.fixed);
    Value *varying = build_both(builder, op, left.varying, right.varying);
    return build_both(builder, op, fixed, varying);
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
        Value *regrouped = regroup_condition(hoister, op);
        if (regrouped) {
            hoister->map.to[op->results[0]->id] = regrouped;
        } else {
            builder->before = destination(hoister, op);
            builder->block = builder->before->parent;
            build_clone(builder, op, &hoister->map);
        }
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
