// Packed assembly takes elements with consecutive flat indices. Under Triton a pack is what lay side by side in memory,
// and kernels that unpack weights rely on that. So where a loaded operand does not run along its last axis, this pass
// has the assembly work on the tile with that axis moved last.
// Needs: tile IR, as the front end made it. Leaves: tile IR, which a second run would not change.
#include "compiler/ir/builder.h"
#include "compiler/passes/addresses.h"
#include "compiler/passes/passes.h"

enum { NOT_LOADED = -1 };

static bool is_packed(const Op *op) {
    return op->code == OP_ASM && op->attributes.assembly.pack > 1 && op->results[0]->type->shape.rank > 1;
}

static int axis_with_bit(const Shape *shape, int bit) {
    int axis = shape->rank - 1;
    while (axis > 0 && !(shape_axis_mask(shape, axis) >> bit & 1))
        axis--;
    return axis;
}

// The bit of the result's flat index along which its elements were neighbours in memory. `bits` has the operands'.
static int neighbour_bit(const AddressFacts *facts, const int *bits, const Op *op) {
    const Shape *shape = &op->results[0]->type->shape;
    if (op->code == OP_LOAD)
        return shape_shift(shape, widest_vector(facts, op).axis);
    int bit = NOT_LOADED;
    for (int i = 0; i < op->operand_count && bit == NOT_LOADED; i++)
        bit = bits[op->operands[i]->id];
    if (bit == NOT_LOADED || op->code == OP_RESHAPE || OP_INFO[op->code].traits & ELEMENTWISE)
        return bit;
    if (op->code == OP_SPLIT)
        return max_int(bit - 1, 0);
    if (op->code != OP_PERMUTE)
        return op->code == OP_JOIN ? 0 : NOT_LOADED;
    const Shape *source = &op->operands[0]->type->shape;
    int source_axis = axis_with_bit(source, bit), axis = 0;
    while (op->attributes.order[axis] != source_axis)
        axis++;
    return shape_shift(shape, axis) + bit - shape_shift(source, source_axis);
}

// Swapping two axes is its own inverse.
static void work_on_swapped_axes(Function *function, Op *op, int axis, ValueMap *replaced) {
    const Shape *shape = &op->results[0]->type->shape;
    uint8_t order[MAX_RANK] = {0};
    for (int i = 0; i < shape->rank; i++)
        order[i] = (uint8_t)(i == axis ? shape->rank - 1 : i == shape->rank - 1 ? axis : i);
    Builder builder = builder_at(function, op->parent, op);
    builder.place = op->place;
    for (int i = 0; i < op->operand_count; i++)
        op->operands[i] = build_permute(&builder, ir_mapped(replaced, op->operands[i]), order);
    Op *swapped = build_op(&builder, OP_ASM, op->operands, op->operand_count);
    swapped->attributes = op->attributes;
    swapped->text = op->text;
    Shape swapped_shape = shape_permuted(shape, order);
    for (int i = 0; i < op->result_count; i++) {
        const Type *type = ir_tile_type(function, op->results[i]->type->element, &swapped_shape, NULL);
        replaced->to[op->results[i]->id] = build_permute(&builder, ir_add_result(function, swapped, type), order);
    }
    ir_unlink(op);
}

void align_packs(Function *function) {
    Block *body = &function->body;
    LIST(Op *) packed = {0};
    for (Op *op = body->first; op && !function->has_layouts; op = ir_walk_next(body, op))
        if (is_packed(op))
            PUSH(function->job, packed, op);
    if (!packed.count)
        return;

    const AddressFacts *facts = analyse_addresses(function);
    int *bits = NEW_ARRAY(function->job, int, function->value_count);
    for (int id = 0; id < function->value_count; id++)
        bits[id] = NOT_LOADED;
    for (const Op *op = body->first; op; op = ir_walk_next(body, op))
        for (int i = 0; i < op->result_count && type_is_tile(op->results[0]->type); i++)
            bits[op->results[i]->id] = neighbour_bit(facts, bits, op);

    ValueMap replaced = ir_value_map(function);
    for (int i = 0; i < packed.count; i++) {
        const Value *result = packed.items[i]->results[0];
        if (bits[result->id] > 0)
            work_on_swapped_axes(function, packed.items[i], axis_with_bit(&result->type->shape, bits[result->id]),
                                 &replaced);
    }
    ir_apply_map(body, &replaced);
}
