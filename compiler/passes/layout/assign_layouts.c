// Rebuilds the function with the layouts that choose_layouts picked. Each operation asks for its operands in the
// layouts that it needs, and gets them recomputed, converted or shared on the spot.
// Needs: tile IR after prepare_dots. Leaves: layout IR, whose invariant conversions are still inside their loops.
#include "compiler/ir/builder.h"
#include "compiler/ir/carried.h"
#include "compiler/passes/layout/anchors.h"
#include "compiler/passes/layout/dot_operands.h"
#include "compiler/passes/layout/layout_choice.h"
#include "compiler/passes/layout/relabel.h"
#include "compiler/passes/memory/scratch.h"
#include "compiler/passes/passes.h"

typedef struct Request {
    Value *value;
    const Type *type;
} Request;

typedef struct Rebuilder {
    Function *function;
    LayoutChoice choice;
    Builder builder;
    ValueMap made;          // each old value that is not recomputed, as its operation gave it
    Table recomputed;       // from a Request to the latest answer
    LIST(Request) requests; // a stack: chains of recomputed tiles can be longer than the C stack allows
} Rebuilder;

static const Type *wanted_type(const Rebuilder *r, const Value *value) {
    return type_is_scalar(value->type) ? value->type : r->choice.wanted[value->id];
}

static bool is_in_scope(const Rebuilder *r, const Value *value) {
    const Block *home = ir_home(value), *block = r->builder.block;
    while (block != home && block->owner)
        block = block->owner->parent;
    return block == home;
}

// The value in the requested layout, or null if it has yet to be recomputed.
static Value *find_answer(Rebuilder *r, Request request) {
    if (r->choice.is_recomputed[request.value->id]) {
        Value *answer = table_get(&r->recomputed, &request, sizeof request);
        return answer && is_in_scope(r, answer) ? answer : NULL;
    }
    Value *made = ir_mapped(&r->made, request.value);
    return types_agree(made->type, request.type)
               ? made
               : build(&r->builder, OP_CONVERT, request.type, &made, 1, NO_ATTRIBUTES);
}

static Value *build_like(Rebuilder *r, const Op *old, const Type *type, Value *const *operands) {
    if (!old->text)
        return build(&r->builder, old->code, type, operands, old->operand_count, old->attributes);
    Op *op = build_op(&r->builder, old->code, operands, old->operand_count);
    op->attributes = old->attributes;
    op->text = old->text;
    return ir_add_result(r->function, op, type);
}

// Builds the request on top of the stack, or pushes the operands that it still lacks.
static void recompute_step(Rebuilder *r) {
    Job *job = r->function->job;
    int height = r->requests.count;
    Request request = r->requests.items[height - 1];
    const Op *old = request.value->op;
    if (!find_answer(r, request)) {
        Value **operands = NEW_ARRAY(job, Value *, old->operand_count);
        for (int i = 0; i < old->operand_count; i++) {
            Request operand = {old->operands[i], relabel_backward(r->function, old, i, request.type)};
            operands[i] = find_answer(r, operand);
            if (!operands[i])
                PUSH(job, r->requests, operand);
        }
        if (r->requests.count > height)
            return;
        const Place *user = r->builder.place;
        r->builder.place = old->place;
        *table_slot(job, &r->recomputed, &request, sizeof request) = build_like(r, old, request.type, operands);
        r->builder.place = user;
    }
    r->requests.count--;
}

// `like` has the value's shape, but may have another element type.
static Value *in_layout(Rebuilder *r, Value *value, const Type *like) {
    Request request = {value, relabel_same(r->function, like, value->type)};
    if (r->choice.is_recomputed[value->id])
        for (PUSH(r->function->job, r->requests, request); r->requests.count;)
            recompute_step(r);
    return find_answer(r, request);
}

static Value *in_any_layout(Rebuilder *r, Value *value) {
    return r->choice.is_recomputed[value->id] ? in_layout(r, value, wanted_type(r, value)) : ir_mapped(&r->made, value);
}

// The axis, of the last two, along which a buffer is cheapest to fill.
static int natural_axis(const OperandSource *source, const Type *type) {
    if (source->memory_axis >= 0)
        return source->memory_axis;
    int other = transposition(type->shape.rank).order[source->depth_axis];
    uint32_t registers = layout_register_mask(&type->layout);
    uint32_t depth = shape_axis_mask(&type->shape, source->depth_axis), across = shape_axis_mask(&type->shape, other);
    return !(registers & depth & -depth) && (registers & across & -across) ? other : source->depth_axis;
}

static Value *share_operand(Rebuilder *r, const OperandSource *source, bool needs_depth_major) {
    Value *tile = in_any_layout(r, source->tile);
    const Type *type = tile->type;
    int axis = needs_depth_major ? source->depth_axis : natural_axis(source, type), bytes = dtype_bytes(type->element);
    Encoding encoding = encoding_shared(&type->shape, axis, bytes);
    const Type *buffer_type = ir_buffer_type(r->function, type->element, &type->shape, &encoding, 1);
    Value *buffer = build(&r->builder, OP_SHARE, buffer_type, &tile, 1, NO_ATTRIBUTES);
    if (!source->is_transposed)
        return buffer;
    Attributes swap = transposition(type->shape.rank);
    Shape shape = shape_permuted(&type->shape, swap.order);
    encoding = encoding_shared(&shape, swap.order[axis], bytes);
    return build(&r->builder, OP_PERMUTE, ir_buffer_type(r->function, type->element, &shape, &encoding, 1), &buffer, 1,
                 swap);
}

// The left operand stays in registers if it is computed there and needs nothing from other warps.
static Value *dot_operand(Rebuilder *r, const Op *dot, int operand) {
    DotUnit unit = dot_best_unit(r->function, dot);
    Value *value = dot->operands[operand];
    OperandSource source = find_operand_source(r->choice.facts, dot, operand);
    bool needs_depth_major = unit == UNIT_WGMMA && dtype_bytes(value->type->element) != 2;
    if (operand == DOT_RIGHT || unit == UNIT_FMA)
        return share_operand(r, &source, needs_depth_major);
    const Type *fragments = left_operand_layout(r->function, dot, r->choice.anchored[dot->id]);
    if (r->choice.is_recomputed[value->id] ||
        (!source.load && converts_within_warps(r->function, in_any_layout(r, value)->type, fragments)))
        return in_layout(r, value, fragments);
    // What lies across K in memory stays so, to be prefetched, and is read through registers.
    return share_operand(r, &source, needs_depth_major && source.memory_axis < 0);
}

// The layout that a slot keeps: inside a loop, where a conversion would cost most.
static const Type *slot_type(const Rebuilder *r, const Op *owner, int slot) {
    if (owner->code == OP_IF)
        return wanted_type(r, owner->results[slot]);
    return wanted_type(r, owner->blocks[0]->arguments.items[slot + (owner->code == OP_FOR)]);
}

// Where the wanted layout would split packs, that of a loaded operand mostly does not.
static const Type *assembly_type(const Rebuilder *r, const Op *assembly) {
    const Type *wanted = wanted_type(r, assembly->results[0]), *nearest = packed_layout(r->function, assembly, wanted);
    for (int i = 0; nearest != wanted && i < assembly->operand_count; i++) {
        if (r->choice.is_recomputed[assembly->operands[i]->id])
            continue;
        const Type *own = ir_mapped(&r->made, assembly->operands[i])->type;
        if (packed_layout(r->function, assembly, own) == own)
            return own;
    }
    return nearest;
}

// The layout that the operation runs in, for those whose tiles all have one; else null.
static const Type *common_type(const Rebuilder *r, const Op *old) {
    if (r->choice.anchored[old->id])
        return r->choice.anchored[old->id];
    if (old->code == OP_REDUCE || old->code == OP_HISTOGRAM)
        return wanted_type(r, old->operands[0]);
    if (old->code == OP_ASM)
        return assembly_type(r, old);
    bool follows_result = OP_INFO[old->code].traits & ELEMENTWISE || old->code == OP_SCAN || old->code == OP_GATHER;
    return follows_result ? wanted_type(r, old->results[0]) : NULL;
}

static Value *rebuild_operand(Rebuilder *r, const Op *old, int index) {
    Value *value = old->operands[index];
    if (type_is_scalar(value->type))
        return ir_mapped(&r->made, value);
    int slot = 0;
    const Op *owner = slot_of_use(old, index, &slot);
    if (owner)
        return in_layout(r, value, slot_type(r, owner, slot));
    if (old->code == OP_DOT && index != DOT_ACCUMULATOR)
        return dot_operand(r, old, index);
    if (old->code == OP_JOIN || old->code == OP_SPLIT)
        return in_layout(r, value, relabel_backward(r->function, old, index, wanted_type(r, old->results[0])));
    const Type *common = old->code == OP_GATHER && index == 0 ? NULL : common_type(r, old);
    return common ? in_layout(r, value, common) : in_any_layout(r, value);
}

static const Type *result_type(const Rebuilder *r, const Op *old, int index, Value *const *operands) {
    const Value *result = old->results[index];
    if (type_is_scalar(result->type))
        return result->type;
    if (is_control_flow(old))
        return slot_type(r, old, index);
    if (old->code == OP_HISTOGRAM)
        return wanted_type(r, result);
    const Type *common = common_type(r, old);
    return relabel_forward(r->function, old, index, common ? common : operands[0]->type);
}

static void rebuild_block(Rebuilder *r, Op *first);

static void rebuild_blocks(Rebuilder *r, const Op *old, Op *op) {
    for (int i = 0; i < ir_block_count(old); i++) {
        const ValueList *arguments = &old->blocks[i]->arguments;
        for (int j = 0; j < arguments->count; j++) {
            int slot = 0;
            const Value *argument = arguments->items[j];
            const Type *type = slot_of_value(argument, &slot) ? slot_type(r, old, slot) : argument->type;
            r->made.to[argument->id] = ir_add_argument(r->function, op->blocks[i], type);
        }
        r->builder.block = op->blocks[i];
        rebuild_block(r, old->blocks[i]->first);
    }
    r->builder.block = op->parent;
}

static void rebuild_op(Rebuilder *r, const Op *old) {
    r->builder.place = old->place;
    Value **operands = NEW_ARRAY(r->function->job, Value *, old->operand_count);
    for (int i = 0; i < old->operand_count; i++)
        operands[i] = rebuild_operand(r, old, i);
    if (old->result_count == 1 && !ir_block_count(old) && !ir_own_effects(old)) {
        r->made.to[old->results[0]->id] = build_like(r, old, result_type(r, old, 0, operands), operands);
        return;
    }
    Op *op = build_op(&r->builder, old->code, operands, old->operand_count);
    op->attributes = old->attributes;
    op->text = old->text;
    for (int i = 0; i < old->result_count; i++)
        r->made.to[old->results[i]->id] = ir_add_result(r->function, op, result_type(r, old, i, operands));
    rebuild_blocks(r, old, op);
}

static void rebuild_block(Rebuilder *r, Op *first) {
    for (const Op *old = first; old; old = old->next)
        if (old->result_count != 1 || !r->choice.is_recomputed[old->results[0]->id])
            rebuild_op(r, old);
}

void assign_layouts(Function *function) {
    Rebuilder r = {.function = function,
                   .choice = choose_layouts(function),
                   .builder = builder_at(function, &function->body, NULL),
                   .made = ir_value_map(function)};
    Op *first = function->body.first;
    function->body.first = function->body.last = NULL;
    function->has_layouts = true;
    rebuild_block(&r, first);
}
