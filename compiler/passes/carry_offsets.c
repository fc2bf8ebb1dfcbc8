// A tile of pointers or integers that a loop only moves as a whole becomes its initial tile plus one carried scalar.
// It can then be computed in whichever layout needs it, and for any trip. Needs simplified IR, where splats show.
#include "compiler/ir/builder.h"
#include "compiler/ir/carried.h"
#include "compiler/passes/passes.h"

// A tile that is `base` with the scalar `offset` added to each element.
typedef struct Shifted {
    Value *base, *offset;
} Shifted;

typedef struct Pass {
    Builder builder;
    ValueMap origins; // the tile that each one is a shift of; a loop's arguments are their own origins
    bool *is_steady;  // by the id of a loop's result: each trip only shifts it
    bool found_any;
    Shifted *shifted; // by value id, for steady values and shifts of them
    ValueMap replacements;
} Pass;

// Which operand `op` only shifts, or -1.
static int shifted_operand(const Op *op) {
    if (op->result_count != 1 || !type_is_tile(op->results[0]->type) || dtype_is_float(op->results[0]->type->element))
        return -1;
    switch (op->code) {
    case OP_HINT: return 0;
    case OP_ADD: return ir_is_splat(op->operands[1]) ? 0 : ir_is_splat(op->operands[0]) ? 1 : -1;
    case OP_SUB:
    case OP_ADDPTR: return ir_is_splat(op->operands[1]) ? 0 : -1;
    default: return -1;
    }
}

static bool is_choice(const Op *op) {
    return op->code == OP_IF || (op->code == OP_SELECT && ir_is_splat(op->operands[0]));
}

static Value *alternative(const Op *choice, int result, int which) {
    return choice->code == OP_IF ? choice->blocks[which]->last->operands[result] : choice->operands[1 + which];
}

static Block *loop_body(const Op *loop) {
    return loop->blocks[ir_block_count(loop) - 1];
}

static void find_steady_values(Pass *pass, const Op *loop) {
    const Block *body = loop_body(loop);
    int count = loop->result_count;
    for (int i = 0; i < count; i++) {
        const Value *result = loop->results[i];
        Value *argument = body->arguments.items[body->arguments.count - count + i];
        if (!type_is_tile(result->type) || dtype_is_float(result->type->element) ||
            ir_mapped(&pass->origins, body->last->operands[i]) != argument)
            continue;
        pass->is_steady[result->id] = pass->found_any = true;
        pass->origins.to[result->id] = ir_mapped(&pass->origins, loop->operands[loop->operand_count - count + i]);
    }
}

static void find_origins(Pass *pass, const Block *block) {
    ValueMap *origins = &pass->origins;
    for (const Op *op = block->first; op; op = op->next) {
        for (int i = 0; i < ir_block_count(op); i++)
            find_origins(pass, op->blocks[i]);
        int shifted = shifted_operand(op);
        if (shifted >= 0)
            origins->to[op->results[0]->id] = ir_mapped(origins, op->operands[shifted]);
        if (is_loop(op))
            find_steady_values(pass, op);
        for (int i = 0; is_choice(op) && i < op->result_count; i++)
            if (ir_mapped(origins, alternative(op, i, 0)) == ir_mapped(origins, alternative(op, i, 1)))
                origins->to[op->results[i]->id] = ir_mapped(origins, alternative(op, i, 0));
    }
}

// The rewrite jumps back and forth within blocks, so each step has a builder of its own.
static Builder *builder_before(Pass *pass, Block *block, Op *before, const Op *cause) {
    pass->builder = builder_at(pass->builder.function, block, before);
    pass->builder.place = cause->place;
    return &pass->builder;
}

static void replace_by_shift(Pass *pass, const Value *tile, Shifted shifted) {
    Builder *builder = &pass->builder;
    Opcode code = dtype_is_pointer(tile->type->element) ? OP_ADDPTR : OP_ADD;
    Value *offsets = build_splat(builder, shifted.offset, tile->type);
    pass->shifted[tile->id] = shifted;
    pass->replacements.to[tile->id] = build_binary(builder, code, shifted.base, offsets);
}

static void follow_shift(Pass *pass, Op *op, int operand) {
    Shifted shifted = pass->shifted[op->operands[operand]->id];
    if (shifted.base && op->code != OP_HINT) {
        Builder *builder = builder_before(pass, op->parent, op, op);
        Value *amount = build_unsplat(builder, op->operands[1 - operand]);
        amount = build_cast(builder, amount, shifted.offset->type->element);
        shifted.offset = build_binary(builder, op->code == OP_SUB ? OP_SUB : OP_ADD, shifted.offset, amount);
    }
    pass->shifted[op->results[0]->id] = shifted;
}

static void follow_choice(Pass *pass, Op *op, int index) {
    Function *function = pass->builder.function;
    Shifted first = pass->shifted[alternative(op, index, 0)->id], second = pass->shifted[alternative(op, index, 1)->id];
    if (!first.base || first.base != second.base)
        return;
    Builder *builder = builder_before(pass, op->parent, op->next, op);
    Value *offset = NULL;
    if (op->code == OP_IF) {
        ir_add_operand(function, op->blocks[0]->last, first.offset);
        ir_add_operand(function, op->blocks[1]->last, second.offset);
        offset = ir_add_result(function, op, first.offset->type);
    } else {
        offset = build_select(builder, build_unsplat(builder, op->operands[0]), first.offset, second.offset);
    }
    replace_by_shift(pass, op->results[index], (Shifted){first.base, offset});
}

// Adds the scalar to all but the yield. The tile stays behind, unused.
static void carry_scalar(Pass *pass, Op *loop, int index) {
    Function *function = pass->builder.function;
    int from_end = loop->result_count - index;
    Value *initial = loop->operands[loop->operand_count - from_end];
    Shifted start = pass->shifted[initial->id];
    if (!start.base) {
        DType element = initial->type->element;
        const Type *type = ir_scalar_type(function, dtype_is_pointer(element) ? DTYPE_I64 : element);
        start = (Shifted){initial, build_constant(builder_before(pass, loop->parent, loop, loop), type, 0)};
    }
    ir_add_operand(function, loop, start.offset);
    for (int i = 0; i < ir_block_count(loop); i++) {
        Block *block = loop->blocks[i];
        const Value *tile = block->arguments.items[block->arguments.count - from_end];
        builder_before(pass, block, block->first, loop);
        replace_by_shift(pass, tile, (Shifted){start.base, ir_add_argument(function, block, start.offset->type)});
    }
    builder_before(pass, loop->parent, loop->next, loop);
    Value *offset = ir_add_result(function, loop, start.offset->type);
    replace_by_shift(pass, loop->results[index], (Shifted){start.base, offset});
}

static void rewrite_block(Pass *pass, Block *block);

static void rewrite_op(Pass *pass, Op *op) {
    int count = op->result_count;
    for (int i = 0; i < count; i++)
        if (pass->is_steady[op->results[i]->id])
            carry_scalar(pass, op, i);
    for (int i = 0; i < ir_block_count(op); i++)
        rewrite_block(pass, op->blocks[i]);
    for (int i = 0; i < count; i++) {
        if (is_choice(op))
            follow_choice(pass, op, i);
        if (pass->is_steady[op->results[i]->id]) {
            Op *yield = loop_body(op)->last;
            ir_add_operand(pass->builder.function, yield, pass->shifted[yield->operands[i]->id].offset);
        }
    }
    int shifted = shifted_operand(op);
    if (shifted >= 0)
        follow_shift(pass, op, shifted);
}

static void rewrite_block(Pass *pass, Block *block) {
    FOR_EACH_OP (op, block) {
        bool is_new = op->result_count && op->results[0]->id >= pass->origins.count;
        if (!is_new)
            rewrite_op(pass, op);
    }
}

void carry_offsets(Function *function) {
    Pass pass = {.builder = builder_at(function, &function->body, NULL), .origins = ir_value_map(function)};
    pass.is_steady = NEW_ARRAY(function->job, bool, function->value_count);
    find_origins(&pass, &function->body);
    if (!pass.found_any)
        return;
    pass.shifted = NEW_ARRAY(function->job, Shifted, function->value_count);
    pass.replacements = ir_value_map(function);
    rewrite_block(&pass, &function->body);
    ir_apply_map(&function->body, &pass.replacements);
    remove_dead_code(function);
}
