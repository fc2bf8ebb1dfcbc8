// Sizes each operation's scratch from the same plans that codegen follows.
#include "compiler/passes/memory/scratch.h"

#include "compiler/ir/commuting.h"
#include "compiler/ir/roles.h"
#include "layouts/collective.h"

Conversion plan_conversion(Function *function, const Layout *from, const Layout *to, DType element) {
    return layouts_conversion(function->layouts, from, to, dtype_bytes(element), store_direction(&function->target));
}

int scratch_part_bytes(const Conversion *conversion) {
    return (int)round_up(conversion_scratch_bytes(conversion), SCRATCH_ALIGNMENT);
}

// For converting all of an operation's operands at once.
static int operands_bytes(Function *function, const Op *op, const Layout *from, const Layout *to) {
    if (layout_equal(from, to))
        return 0;
    int bytes = 0;
    for (int i = 0; i < op->operand_count; i++) {
        Conversion conversion = plan_conversion(function, from, to, op->operands[i]->type->element);
        bytes += scratch_part_bytes(&conversion);
    }
    return bytes;
}

static int crossing_bytes(Function *function, const Op *op) {
    const Type *type = op->operands[0]->type;
    uint32_t axis = shape_axis_mask(&type->shape, op->attributes.axis);
    int bytes = 0;
    for (Layout layout = type->layout; axis & layout_warp_mask(&layout);) {
        Crossing crossing = op->code == OP_REDUCE ? reduction_crossing(&layout, axis, !combiner_commutes(op))
                                                  : scan_crossing(&layout, axis);
        bytes += operands_bytes(function, op, &crossing.partial, &crossing.gathered) +
                 operands_bytes(function, op, &crossing.combined, &crossing.final);
        layout = crossing.gathered;
        axis = crossing.axis;
    }
    return bytes;
}

static int gather_bytes(const Op *op) {
    const Type *source = op->operands[0]->type, *result = op->results[0]->type;
    bool shuffles =
        gathers_by_shuffles(&source->layout, &source->shape, &result->layout, &result->shape, op->attributes.axis);
    return shuffles ? 0 : type_tile_bytes(source);
}

// One thread makes the access for all that hold copies, and those in other warps get the result through scratch.
static int broadcast_bytes(const Function *function, const Op *op, Use *const *uses) {
    const Value *result = op->results[0];
    uint32_t copy_warps =
        layout_copy_mask(&result->type->layout) >> LANE_BITS & (uint32_t)low_mask(warp_bits_in(function, op->parent));
    return uses[result->id] && copy_warps ? type_tile_bytes(result->type) : 0;
}

int scratch_bytes(Function *function, const Op *op, Use *const *uses) {
    switch (op->code) {
    case OP_CONVERT: return operands_bytes(function, op, &op->operands[0]->type->layout, &op->results[0]->type->layout);
    case OP_REDUCE:
    case OP_SCAN: return crossing_bytes(function, op);
    case OP_GATHER: return gather_bytes(op);
    case OP_HISTOGRAM: return type_tile_bytes(op->results[0]->type);
    case OP_ATOMIC: return broadcast_bytes(function, op, uses);
    case OP_LOAD: return op->attributes.access.is_volatile ? broadcast_bytes(function, op, uses) : 0;
    default: return 0;
    }
}
