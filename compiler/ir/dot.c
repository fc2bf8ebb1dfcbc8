#include "compiler/ir/dot.h"

#include "compiler/ir/tensor_dot.h"
#include "compiler/target/occupancy.h"

enum { WGMMA_ROWS = 64, WGMMA_LEAST_COLUMNS = 8 };

int dot_depth_axis(const Op *dot, int operand) {
    return dot->operands[operand]->type->shape.rank - (operand == DOT_LEFT ? 1 : 2);
}

int dot_depth(const Op *dot) {
    return shape_extent(&dot->operands[DOT_LEFT]->type->shape, dot_depth_axis(dot, DOT_LEFT));
}

bool dot_sums_apart(const Op *dot) {
    int imprecise = dot->attributes.dot.imprecise;
    return dtype_is_fp8(dot->operands[DOT_LEFT]->type->element) && imprecise > 0 && imprecise <= dot_depth(dot);
}

unsigned dot_units(const Function *function, const Op *dot) {
    if (dot_has_scales(dot))
        return scaled_dot_units(function, dot);
    const Target *target = &function->target;
    DType element = dot->operands[DOT_LEFT]->type->element;
    const Shape *shape = &dot->results[0]->type->shape;
    bool is_exact = element == DTYPE_FP64 || (element == DTYPE_FP32 && dot->attributes.dot.precision == PRECISION_IEEE);
    bool is_short = dot_depth(dot) * dtype_bytes(element) < DOT_STEP_BYTES;
    if (is_exact || is_short || (dtype_is_fp8(element) && !target_has(target, FEATURE_FP8)))
        return UNIT_FMA;
    bool fills_a_warpgroup = target->num_warps >= WARPGROUP_WARPS && shape->rank == 2 &&
                             shape_extent(shape, 0) >= WGMMA_ROWS && shape_extent(shape, 1) >= WGMMA_LEAST_COLUMNS;
    unsigned units = target_units(target);
    if (units & UNIT_TCGEN05 && check_dot_for_tcgen05(function, dot))
        units &= ~(unsigned)UNIT_TCGEN05;
    return fills_a_warpgroup ? units : units & ~(unsigned)UNIT_WGMMA;
}

DotUnit dot_best_unit(const Function *function, const Op *dot) {
    unsigned units = dot_units(function, dot);
    return units ? (DotUnit)(1U << highest_bit(units)) : UNIT_FMA;
}

DotUnit dot_unit(const Op *dot) {
    const Encoding *encoding = &dot->results[0]->type->encoding;
    DotUnit chosen = (DotUnit)(1U << dot->attributes.dot.unit >> 1);
    if (chosen == UNIT_TCGEN05 || (chosen && encoding->kind == ENCODING_NONE))
        return chosen;
    if (encoding->kind != ENCODING_MMA || encoding->sliced)
        return UNIT_FMA;
    return encoding->mma.is_wgmma ? UNIT_WGMMA : UNIT_MMA_SYNC;
}

// Each thread takes the rows, or the columns, of its own results, with all of K.
static Layout whole_depth_layout(const Op *dot, int operand, int warp_bits) {
    const Type *result = dot->results[0]->type;
    const Shape *shape = &dot->operands[operand]->type->shape;
    int depth_axis = dot_depth_axis(dot, operand);
    uint32_t from = ~shape_axis_mask(&result->shape, depth_axis), to = ~shape_axis_mask(shape, depth_axis);
    uint32_t columns[MAX_THREAD_BITS];
    for (int i = 0; i < LANE_BITS + warp_bits; i++)
        columns[i] = scatter_bits(gather_bits(layout_thread_columns(&result->layout)[i], from), to);
    return layout_distribute(shape_bits(shape), columns, warp_bits);
}

// The four elements of a word come from two bytes of a spread operand, as they do from two elements of 16 bits.
Encoding dot_fragment_encoding(const Op *dot, int operand, const Encoding *result) {
    int bytes = is_spread_operand(dot, operand) ? 2 : dtype_bytes(dot->operands[operand]->type->element);
    return encoding_operand(result, operand == DOT_RIGHT, bytes);
}

Layout dot_operand_layout(const Op *dot, int operand) {
    if (operand >= DOT_LEFT_SCALES)
        return scales_layout(dot, operand, &dot->results[0]->type->layout);
    if (dot_unit(dot) == UNIT_FMA)
        return whole_depth_layout(dot, operand, dot->results[0]->type->layout.warp_bits);
    Encoding encoding = dot_fragment_encoding(dot, operand, &dot->results[0]->type->encoding);
    return encoding_layout(&encoding, &dot->operands[operand]->type->shape);
}

static const char *check_wgmma_reads(const Op *dot, int operand) {
    const Type *type = dot->operands[operand]->type;
    if (!encoding_suits_hardware(&type->encoding) || type->encoding.shared.element_bytes != dtype_bytes(type->element))
        return "wgmma reads only buffers with a `shared` encoding of their element's size, not skewed";
    const SharedEncoding *shared = &type->encoding.shared;
    if (shape_extent(&type->shape, shared->contiguous_axis) * shared->element_bytes < shared->swizzle_bytes)
        return "wgmma needs a buffer's contiguous axis to be at least as long as its swizzle";
    if (shared->element_bytes != 2 && shared->contiguous_axis != dot_depth_axis(dot, operand))
        return "wgmma needs K to be the contiguous axis of its right operand, unless the elements have 16 bits";
    return NULL;
}

bool dot_streams_left(const Op *dot) {
    return is_wgmma(dot) && type_is_buffer(dot->operands[DOT_LEFT]->type) &&
           (dot->results[0]->type->encoding.mma.row_order || check_wgmma_reads(dot, DOT_LEFT));
}

bool dot_runs_in_halves(const Op *dot) {
    int depth_bytes = dot_depth(dot) * dtype_bytes(dot->operands[DOT_LEFT]->type->element);
    return dot->attributes.dot.async && dot_streams_left(dot) && depth_bytes > DOT_STEP_BYTES;
}

static const char *check_operand(const Op *dot, int operand) {
    const Type *type = dot->operands[operand]->type;
    bool is_warpgroup = dot_unit(dot) == UNIT_WGMMA;
    if (!type_is_buffer(type)) {
        if (is_warpgroup && operand == DOT_RIGHT)
            return "wgmma takes its right operand from a buffer: insert a share";
        Layout wanted = dot_operand_layout(dot, operand);
        return layout_equal(&wanted, &type->layout)
                   ? NULL
                   : "an operand in registers needs the operand encoding of the result: insert a convert or a share";
    }
    if (type->stages != 1)
        return "an operand must be one stage of a buffer";
    return is_warpgroup && operand == DOT_RIGHT ? check_wgmma_reads(dot, operand) : NULL;
}

const char *dot_check_layouts(Function *function, const Op *dot) {
    DotUnit unit = dot_unit(dot);
    const Type *result = dot->results[0]->type;
    if (!(unit & dot_units(function, dot)))
        return "the tensor cores that the result's encoding names cannot do this dot on this target";
    if (unit != UNIT_FMA && (result->element == DTYPE_FP16 || dot->attributes.dot.precision == PRECISION_TF32X3))
        return "tensor cores take neither an fp16 accumulator nor tf32x3 in layout IR";
    if (dot->attributes.dot.async && (unit != UNIT_WGMMA || dot_sums_apart(dot)))
        return "only wgmma that sums straight into its accumulator can be async";
    if (unit == UNIT_TCGEN05)
        return NULL;
    const char *fault = check_operand(dot, DOT_LEFT);
    return fault ? fault : check_operand(dot, DOT_RIGHT);
}
