#include "compiler/passes/layout/dot_operands.h"
#include "compiler/ir/tensor_dot.h"

Attributes transposition(int rank) {
    Attributes attributes = NO_ATTRIBUTES;
    for (int axis = 0; axis < rank; axis++)
        attributes.order[axis] = (uint8_t)(axis < rank - 2 ? axis : 2 * rank - 3 - axis);
    return attributes;
}

OperandSource find_operand_source(const AddressFacts *facts, const Op *dot, int operand) {
    OperandSource source = {.tile = dot->operands[operand], .depth_axis = dot_depth_axis(dot, operand)};
    int rank = source.tile->type->shape.rank;
    Attributes swap = transposition(rank);
    const Op *permute = ir_made_by(source.tile, OP_PERMUTE);
    if (permute && memcmp(permute->attributes.order, swap.order, (size_t)rank) == 0) {
        source.tile = permute->operands[0];
        source.is_transposed = true;
        source.depth_axis = swap.order[source.depth_axis];
    }
    source.load = ir_made_by(source.tile, OP_LOAD);
    Vector vector = source.load ? widest_vector(facts, source.load) : (Vector){0};
    source.memory_axis = vector.bits > 0 && vector.axis >= rank - 2 ? vector.axis : -1;
    return source;
}

bool needs_depth_major(const Function *function, const Op *dot, int operand) {
    DotUnit unit = dot_best_unit(function, dot);
    if (unit == UNIT_TCGEN05)
        return tcgen05_needs_depth_major(dot, operand);
    return unit == UNIT_WGMMA && dtype_bytes(dot->operands[operand]->type->element) != 2;
}

unsigned skewed_element_sizes(const Function *function) {
    unsigned sizes = sizeof(uint8_t) | sizeof(uint32_t);
    for (const Op *op = function->body.first; op; op = ir_walk_next(&function->body, op)) {
        if (op->code == OP_LOAD && op->attributes.access.transport == TRANSPORT_TMA)
            sizes &= ~(unsigned)dtype_bytes(op->results[0]->type->element);
        if (op->code == OP_DOT && dot_unit(op) != UNIT_MMA_SYNC)
            sizes &= ~(unsigned)dtype_bytes(op->operands[DOT_LEFT]->type->element);
    }
    return sizes;
}
