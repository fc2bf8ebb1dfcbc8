// Reductions: over a thread's registers, then over a warp's lanes, and both again once the warps' partial results
// have crossed. All copies of a result are equal to the bit, since later code may branch on any of them.
//
// A function that is not known to commute may only join neighbours. Its axis is then taken from the lowest bit up,
// wherever each bit lies, which costs more shuffles where a thread holds several stretches of the axis.
#include "codegen/elementwise.h"
#include "codegen/instructions.h"
#include "codegen/integers.h"
#include "codegen/piecewise.h"
#include "codegen/tiles.h"
#include "compiler/ir/commuting.h"
#include "layouts/collective.h"

// Registers are combined as a tree. Products first make short chains, in which every addition is part of an FMA.
enum { PRODUCT_CHAIN = 8 };

// The operands of LLVM's select.
enum { CONDITION, CHOSEN, FILLER };

// Whether two terms are masked alike, as neighbours in `tl.where(mask, x, 0)` are, and two fillers combine to one.
static bool share_a_mask(const Op *sole, LLVMValueRef a, LLVMValueRef b) {
    if (!sole || !is_instruction(a, LLVMSelect) || !is_instruction(b, LLVMSelect))
        return false;
    LLVMValueRef filler = LLVMGetOperand(a, FILLER);
    if (LLVMGetOperand(a, CONDITION) != LLVMGetOperand(b, CONDITION) || filler != LLVMGetOperand(b, FILLER))
        return false;
    return sole->code == OP_ADD ? LLVMIsNull(filler) : sole->code == OP_MIN || sole->code == OP_MAX;
}

static bool is_product(LLVMValueRef term) {
    return is_instruction(is_instruction(term, LLVMSelect) ? LLVMGetOperand(term, CHOSEN) : term, LLVMFMul);
}

// Within a thread, a sum may fuse with the products that it adds, and a mask that both terms have is applied once.
static void combine_registers(Emitter *e, const Tiles *tiles, uint32_t first, uint32_t second) {
    const Op *sole = sole_combining_op(tiles->op);
    LLVMValueRef terms[] = {tiles->values[first], tiles->values[second]};
    if (share_a_mask(sole, terms[0], terms[1])) {
        LLVMValueRef chosen[] = {LLVMGetOperand(terms[0], CHOSEN), LLVMGetOperand(terms[1], CHOSEN)};
        LLVMValueRef combined = emit_arithmetic(e, sole->code, sole->attributes, tiles_element(tiles, 0), chosen);
        tiles->values[first] =
            emit_select(e, LLVMGetOperand(terms[0], CONDITION), combined, LLVMGetOperand(terms[0], FILLER));
    } else if (sole && sole->code == OP_ADD) {
        tiles->values[first] = emit_arithmetic(e, OP_ADD, sole->attributes, tiles_element(tiles, 0), terms);
    } else {
        slot_combine(e, (Slot){tiles, first}, (Slot){tiles, first}, (Slot){tiles, second});
    }
}

// Makes the operand one element at a time, and combines each with those before it in its row.
static Tiles reduce_as_made(Emitter *e, const Tiles *tiles, uint32_t axis) {
    uint32_t along = gather_bits(axis, layout_register_mask(&tiles->layout));
    Layout layout = layout_drop_bits(&tiles->layout, axis);
    Tiles result = tiles_new(e, tiles->op, &layout);
    for (uint32_t r = 0; r < (uint32_t)layout_registers(&layout); r++) {
        uint32_t row = scatter_bits(r, ~along);
        for (uint32_t i = 0; i < 1U << count_bits(along); i++) {
            uint32_t term = row | scatter_bits(i, along);
            tiles->values[term] = emit_term(e, tiles->op, term);
            if (i)
                combine_registers(e, tiles, row, term);
        }
        slot_copy((Slot){&result, r}, (Slot){tiles, row});
    }
    return result;
}

static Tiles reduce_registers(Emitter *e, const Tiles *tiles, uint32_t axis) {
    uint32_t along = gather_bits(axis, layout_register_mask(&tiles->layout));
    uint32_t length = 1U << count_bits(along), chain = is_product(tiles->values[0]) ? PRODUCT_CHAIN : 1;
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

// Gives the lanes that may be left without the result; the first of the lanes always has it.
static uint32_t reduce_lanes(Emitter *e, const Tiles *tiles, uint32_t lanes) {
    const char *intrinsic = redux_intrinsic(tiles, lanes);
    if (intrinsic) {
        reduce_by_redux(e, tiles, intrinsic);
        return 0;
    }
    for (uint32_t rest = lanes; rest; rest &= rest - 1)
        butterfly_step(e, tiles, 1 << lowest_bit(rest));
    return is_symmetric(tiles) ? 0 : lanes;
}

static Tiles copy_from_first_lane(Emitter *e, const Tiles *tiles, uint32_t lanes) {
    uint32_t first_lane[MAX_THREAD_BITS] = {0};
    for (int bit = 0; bit < LANE_BITS; bit++)
        first_lane[bit] = 1U << bit & ~lanes;
    return tiles_shuffle_from(e, tiles, emit_thread_function(e, first_lane, 0));
}

typedef struct Reducer {
    Emitter *e;
    bool keeps_order;
    int scratch_used;
} Reducer;

// Which of these register and lane bits go next. They are of one kind.
static uint32_t next_step(const Reducer *reducer, const Layout *layout, uint32_t bits) {
    uint32_t lanes = bits & layout_lane_mask(layout), registers = bits & ~lanes;
    if (reducer->keeps_order && lanes) {
        lanes &= -lanes;
        registers &= lanes - 1;
    }
    return registers ? registers : lanes;
}

// Over register and lane bits. Overwrites `tiles`. Unless `fills_copies`, only the first copy is sure to be right.
static Tiles reduce_within_warps(const Reducer *reducer, Tiles tiles, uint32_t bits, bool fills_copies) {
    uint32_t unfilled = 0;
    while (bits) {
        uint32_t step = next_step(reducer, &tiles.layout, bits), lanes = layout_threads_along(&tiles.layout, step);
        if (lanes) {
            unfilled |= reduce_lanes(reducer->e, &tiles, lanes);
            tiles.layout = layout_drop_bits(&tiles.layout, step);
        } else {
            tiles = (tiles.values[0] ? reduce_registers : reduce_as_made)(reducer->e, &tiles, step);
        }
        bits = gather_bits(bits, ~step);
    }
    return fills_copies && unfilled ? copy_from_first_lane(reducer->e, &tiles, unfilled) : tiles;
}

static Tiles reduce_axis(Reducer *reducer, Tiles tiles, uint32_t axis) {
    uint32_t own = bits_before_crossing(&tiles.layout, axis, reducer->keeps_order);
    if (own == axis)
        return reduce_within_warps(reducer, tiles, axis, true);
    Crossing crossing = reduction_crossing(&tiles.layout, axis, reducer->keeps_order);
    tiles = reduce_within_warps(reducer, tiles, own, false);
    tiles = tiles_convert(reducer->e, &tiles, &crossing.gathered, &reducer->scratch_used);
    tiles = reduce_axis(reducer, tiles, crossing.axis);
    return tiles_convert(reducer->e, &tiles, &crossing.final, &reducer->scratch_used);
}

void emit_reduce(Emitter *e, const Op *op) {
    Reducer reducer = {.e = e, .keeps_order = !combiner_commutes(op)};
    uint32_t axis = shape_axis_mask(&op->operands[0]->type->shape, op->attributes.axis);
    Tiles tiles = reduce_axis(&reducer, tiles_of_operands(e, op), axis);
    tiles_define_results(e, &tiles);
}
