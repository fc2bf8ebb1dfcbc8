#include "compiler/passes/layout/relabel.h"

static const Type *with_layout(Function *function, const Layout *layout, const Type *related, const Type *bare) {
    if (type_is_scalar(bare))
        return bare;
    Encoding encoding = encoding_describe(layout, &bare->shape, &related->encoding);
    return ir_tile_type(function, bare->element, &bare->shape, &encoding);
}

const Type *relabel_same(Function *function, const Type *type, const Type *bare) {
    if (shape_equal(&type->shape, &bare->shape))
        return type->element == bare->element ? type : ir_with_element(function, type, bare->element);
    return with_layout(function, &type->layout, type, bare);
}

static const Type *dropping(Function *function, const Type *type, uint32_t dropped, const Type *bare) {
    Layout layout = layout_drop_bits(&type->layout, dropped);
    return with_layout(function, &layout, type, bare);
}

static const Type *permuting(Function *function, const Type *type, const uint8_t *order, const Type *bare) {
    Layout layout = layout_permute(&type->layout, &type->shape, order);
    return with_layout(function, &layout, type, bare);
}

const Type *relabel_backward(Function *function, const Op *op, int index, const Type *result) {
    const Type *bare = op->operands[index]->type;
    if (type_is_scalar(bare))
        return bare;
    switch (op->code) {
    case OP_BROADCAST: {
        uint32_t grown = 0;
        for (int axis = 0; axis < bare->shape.rank; axis++)
            grown |= bare->shape.bits[axis] ? 0 : shape_axis_mask(&result->shape, axis);
        return dropping(function, result, grown, bare);
    }
    case OP_PERMUTE: {
        uint8_t inverse[MAX_RANK];
        for (int axis = 0; axis < bare->shape.rank; axis++)
            inverse[op->attributes.order[axis]] = (uint8_t)axis;
        return permuting(function, result, inverse, bare);
    }
    default: return relabel_same(function, result, bare);
    }
}
