// Packed assembly takes elements with consecutive flat indices. Under Triton a pack is what lay side by side in memory,
// and kernels that unpack weights rely on that. So this pass follows each loaded tile's index bits through transposes
// and reshapes. Where assembly would not get neighbours, it works on the tile with those bits moved lowest.
// Needs: tile IR, as the front end made it. Leaves: tile IR, which a second run would not change.
#include "compiler/analysis/addresses.h"
#include "compiler/ir/builder.h"
#include "compiler/passes/passes.h"

// All the bits of a tile's flat index, from the one that moves least far in memory.
typedef struct BitOrder {
    int count; // zero for a tile that does not come from a load
    uint8_t bits[MAX_TILE_BITS];
} BitOrder;

static BitOrder order_of_load(const AddressFacts *facts, const Op *load) {
    const Shape *shape = &load->results[0]->type->shape;
    uint32_t contiguous = shape_axis_mask(shape, widest_vector(facts, load).axis);
    BitOrder order = {0};
    FOR_EACH_BIT (bit, contiguous)
        order.bits[order.count++] = (uint8_t)bit;
    FOR_EACH_BIT (bit, low_mask(shape_bits(shape)) & ~contiguous)
        order.bits[order.count++] = (uint8_t)bit;
    return order;
}

static int bit_after_permute(const Op *permute, int bit) {
    const Shape *from = &permute->operands[0]->type->shape, *to = &permute->results[0]->type->shape;
    int axis = 0;
    while (!(shape_axis_mask(from, permute->attributes.order[axis]) >> bit & 1))
        axis++;
    return shape_shift(to, axis) + bit - shape_shift(from, permute->attributes.order[axis]);
}

static BitOrder order_of_result(const BitOrder *orders, const Op *op) {
    BitOrder source = {0}, order = {0};
    for (int i = 0; i < op->operand_count && !source.count; i++)
        source = orders[op->operands[i]->id];
    if (op->code == OP_RESHAPE || OP_INFO[op->code].traits & ELEMENTWISE)
        return source;
    if (op->code == OP_JOIN && source.count)
        order.bits[order.count++] = 0;
    for (int i = 0; i < source.count; i++) {
        int bit = source.bits[i];
        if (op->code == OP_PERMUTE)
            order.bits[order.count++] = (uint8_t)bit_after_permute(op, bit);
        else if (op->code == OP_JOIN)
            order.bits[order.count++] = (uint8_t)(bit + 1);
        else if (op->code == OP_SPLIT && bit > 0)
            order.bits[order.count++] = (uint8_t)(bit - 1);
    }
    return order;
}

static bool takes_neighbours(const Op *assembly, const BitOrder *order) {
    for (int i = 0; i < order->count && 1 << i < assembly->attributes.assembly.pack; i++)
        if (order->bits[i] != i)
            return false;
    return true;
}

// As a tile with an axis for each bit, the first for the highest.
static Value *build_bit_permutation(Builder *builder, Value *tile, const uint8_t *axes) {
    const Shape *shape = &tile->type->shape;
    Shape binary = {.rank = (uint8_t)shape_bits(shape)};
    memset(binary.bits, 1, binary.rank);
    return build_reshape(builder, build_permute(builder, build_reshape(builder, tile, &binary), axes), shape);
}

static void work_in_order(Function *function, Op *op, const BitOrder *order, ValueMap *replaced) {
    uint8_t there[MAX_RANK] = {0}, back[MAX_RANK] = {0};
    for (int i = 0, last = order->count - 1; i <= last; i++) {
        there[last - i] = (uint8_t)(last - order->bits[i]);
        back[last - order->bits[i]] = (uint8_t)(last - i);
    }
    Builder builder = builder_at(function, op->parent, op);
    builder.place = op->place;
    for (int i = 0; i < op->operand_count; i++)
        op->operands[i] = build_bit_permutation(&builder, op->operands[i], there);
    Op *reordered = build_op(&builder, OP_ASM, op->operands, op->operand_count);
    reordered->attributes = op->attributes;
    reordered->text = op->text;
    for (int i = 0; i < op->result_count; i++) {
        Value *result = ir_add_result(function, reordered, op->results[i]->type);
        replaced->to[op->results[i]->id] = build_bit_permutation(&builder, result, back);
    }
    ir_unlink(op);
}

void align_packs(Function *function) {
    if (function->has_layouts || !ir_has_op(function, OP_ASM))
        return;
    Block *body = &function->body;
    const AddressFacts *facts = analyse_addresses(function);
    BitOrder *orders = NEW_ARRAY(function->job, BitOrder, function->value_count);
    LIST(Op *) scattered = {0};
    for (Op *op = body->first; op; op = ir_walk_next(body, op)) {
        for (int i = 0; i < op->result_count; i++)
            orders[op->results[i]->id] = op->code == OP_LOAD ? order_of_load(facts, op) : order_of_result(orders, op);
        if (op->code == OP_ASM && !takes_neighbours(op, &orders[op->results[0]->id]))
            PUSH(function->job, scattered, op);
    }
    ValueMap replaced = ir_value_map(function);
    for (int i = 0; i < scattered.count; i++)
        work_in_order(function, scattered.items[i], &orders[scattered.items[i]->results[0]->id], &replaced);
    ir_apply_map(body, &replaced);
}
