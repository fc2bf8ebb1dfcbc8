// Reductions: over a thread's registers, then over a warp's lanes, and both again once the warps' partial results
// have crossed. All copies of a result are equal to the bit, since later code may branch on any of them.
#include "codegen/state.h"
#include "codegen/tiles.h"
#include "layouts/collective.h"

// Registers are combined as a tree. Products first make short chains, in which every addition is part of an FMA.
enum { PRODUCT_CHAIN = 8 };

// Within a thread, a sum may fuse with the products that it adds.
static void combine_registers(Emitter *e, const Tiles *tiles, uint32_t first, uint32_t second) {
    const Op *sole = sole_combining_op(tiles->op);
    if (sole && sole->code == OP_ADD)
        tiles->values[first] = emit_arithmetic(e, OP_ADD, sole->attributes, tiles_element(tiles, 0),
                                               (LLVMValueRef[]){tiles->values[first], tiles->values[second]});
    else
        slot_combine(e, (Slot){tiles, first}, (Slot){tiles, first}, (Slot){tiles, second});
}

static Tiles reduce_registers(Emitter *e, const Tiles *tiles, uint32_t axis) {
    uint32_t along = gather_bits(axis, layout_register_mask(&tiles->layout));
    uint32_t length = 1U << count_bits(along), chain = is_instruction(tiles->values[0], LLVMFMul) ? PRODUCT_CHAIN : 1;
    Layout layout = layout_drop_bits(&tiles->layout, axis & layout_register_mask(&tiles->layout));
    Tiles result = tiles_new(e, tiles->op, &layout);
    for (uint32_t r = 0; r < (uint32_t)layout_registers(&layout); r++) {
        uint32_t row = scatter_bits(r, ~along);
        for (uint32_t i = 0; i < length; i++)
            if (i % chain)
                combine_registers(e, tiles, row | scatter_bits(i - i % chain, along), row | scatter_bits(i, along));
        for (uint32_t step = chain; step < length; step *= 2)
            for (uint32_t i = 0; i < length; i += 2 * step)
                combine_registers(e, tiles, row | scatter_bits(i, along), row | scatter_bits(i + step, along));
        slot_copy((Slot){&result, r}, (Slot){tiles, row});
    }
    return result;
}

// The redux.sync that reduces over these lanes, if there is one. With part of a warp it would run once for each part.
static const char *redux_intrinsic(const Tiles *tiles, uint32_t lanes) {
    const Op *sole = sole_combining_op(tiles->op);
    DType element = tiles_element(tiles, 0);
    if (!sole || !dtype_is_integer(element) || dtype_bits(element) > 32)
        return NULL;
    bool ignores_copies = sole->code != OP_ADD && sole->code != OP_XOR;
    if (((lanes | (ignores_copies ? layout_copy_mask(&tiles->layout) : 0)) & (WARP_SIZE - 1)) != WARP_SIZE - 1)
        return NULL;
    switch (sole->code) {
    case OP_ADD: return "llvm.nvvm.redux.sync.add";
    case OP_AND: return "llvm.nvvm.redux.sync.and";
    case OP_OR: return "llvm.nvvm.redux.sync.or";
    case OP_XOR: return "llvm.nvvm.redux.sync.xor";
    case OP_MIN: return dtype_is_signed(element) ? "llvm.nvvm.redux.sync.min" : "llvm.nvvm.redux.sync.umin";
    case OP_MAX: return dtype_is_signed(element) ? "llvm.nvvm.redux.sync.max" : "llvm.nvvm.redux.sync.umax";
    default: return NULL;
    }
}

static void reduce_by_redux(Emitter *e, const Tiles *tiles, const char *intrinsic) {
    DType element = tiles_element(tiles, 0);
    for (int r = 0; r < layout_registers(&tiles->layout); r++) {
        LLVMValueRef value = emit_resize(e, tiles->values[r], e->i32, dtype_is_signed(element));
        value = emit_intrinsic(e, intrinsic, e->i32, (LLVMValueRef[]){value, emit_i32(e, -1)}, 2);
        tiles->values[r] = emit_resize(e, value, emit_element_type(e, element), false);
    }
}

// Whether two lanes get the same bits from the same pair, each taking its own value first. An fp64 NaN keeps the
// payload of one operand.
static bool is_symmetric(const Tiles *tiles) {
    return sole_combining_op(tiles->op) && tiles_element(tiles, 0) != DTYPE_FP64;
}

// An inlined block fuses nothing with its arguments, so neither lane rounds its own term differently.
static void butterfly_step(Emitter *e, const Tiles *tiles, int lane_bit) {
    Tiles other = tiles_shuffle_xor(e, tiles, lane_bit);
    for (uint32_t r = 0; r < (uint32_t)layout_registers(&tiles->layout); r++)
        slot_combine(e, (Slot){tiles, r}, (Slot){tiles, r}, (Slot){&other, r});
}

// Unless `fills_copies`, only the first of the lanes is sure to get the result.
static void reduce_lanes(Emitter *e, Tiles *tiles, uint32_t lanes, bool fills_copies) {
    const char *intrinsic = redux_intrinsic(tiles, lanes);
    if (intrinsic) {
        reduce_by_redux(e, tiles, intrinsic);
        return;
    }
    for (uint32_t rest = lanes; rest; rest &= rest - 1)
        butterfly_step(e, tiles, 1 << lowest_bit(rest));
    if (!fills_copies || is_symmetric(tiles))
        return;
    uint32_t first_lane[MAX_THREAD_BITS] = {0};
    for (int bit = 0; bit < LANE_BITS; bit++)
        first_lane[bit] = 1U << bit & ~lanes;
    *tiles = tiles_shuffle_from(e, tiles, emit_thread_function(e, first_lane, 0));
}

// Over the axis's register and lane bits. Overwrites `tiles`.
static Tiles reduce_within_warps(Emitter *e, const Tiles *tiles, uint32_t axis, bool fills_copies) {
    Tiles result = reduce_registers(e, tiles, axis);
    uint32_t lanes = layout_threads_along(&tiles->layout, axis) & (WARP_SIZE - 1);
    if (lanes)
        reduce_lanes(e, &result, lanes, fills_copies);
    result.layout = layout_drop_bits(&tiles->layout, axis & ~layout_warp_mask(&tiles->layout));
    return result;
}

void emit_reduce(Emitter *e, const Op *op) {
    const Type *type = op->operands[0]->type;
    uint32_t axis = shape_axis_mask(&type->shape, op->attributes.axis);
    bool crosses_warps = axis & layout_warp_mask(&type->layout);
    Tiles tiles = tiles_of_operands(e, op);
    tiles = reduce_within_warps(e, &tiles, axis, !crosses_warps);
    if (crosses_warps) {
        int scratch_used = 0;
        Crossing crossing = reduction_crossing(&type->layout, axis);
        tiles = tiles_convert(e, &tiles, &crossing.gathered, &scratch_used);
        tiles = reduce_within_warps(e, &tiles, crossing.axis, true);
        tiles = tiles_convert(e, &tiles, &crossing.final, &scratch_used);
    }
    tiles_define_results(e, &tiles);
}
