#include "compiler/ir/tensor_dot.h"

#include "compiler/ir/dot.h"
#include "compiler/target/occupancy.h"

enum { FEWEST_ROWS = 64, FEWEST_COLUMNS = 8, NARROWEST_ROW_BYTES = 16 };

static int instruction_rows(const Shape *matrix) {
    return min_int(shape_extent(matrix, 0), TENSOR_LANES);
}

const Type *tensor_buffer_type(Function *function, const Type *matrix) {
    Encoding encoding = encoding_tensor(instruction_rows(&matrix->shape));
    return ir_buffer_type(function, matrix->element, &matrix->shape, &encoding, 1);
}

int columns_for_sums(const Shape *sums) {
    int columns = shape_elements(sums) / instruction_rows(sums);
    bool fits = sums->rank == 2 && instruction_rows(sums) >= FEWEST_ROWS && columns <= TENSOR_COLUMNS;
    return fits ? (int)round_up(columns, TENSOR_COLUMN_UNIT) : 0;
}

int tensor_columns(const Type *buffer) {
    int bytes = layout_registers(&buffer->layout) * dtype_bytes(buffer->element);
    return (int)round_up(max_int(bytes / TENSOR_COLUMN_BYTES, 1), TENSOR_COLUMN_UNIT);
}

TensorAccess plan_tensor_move(Function *function, const Type *buffer, const Type *tile) {
    return layouts_tensor_access(function->layouts, &buffer->layout, &tile->layout, dtype_bytes(tile->element));
}

const Type *tensor_register_type(Function *function, const Type *matrix, TensorSpread spread) {
    const Shape *shape = &matrix->shape;
    Layout layout = tensor_register_layout(shape, instruction_rows(shape), ir_warp_bits(function), spread);
    Encoding encoding = encoding_linear(&layout);
    const Type *tile = ir_tile_type(function, matrix->element, shape, &encoding);
    return plan_tensor_move(function, tensor_buffer_type(function, matrix), tile).is_possible ? tile : NULL;
}

static const char *check_elements(const Target *target, const Op *dot) {
    bool is_integer = dtype_is_integer(dot->operands[DOT_ACCUMULATOR]->type->element);
    return is_integer && target_architecture(target)->lacks_integer_tcgen05 ? "it takes no integers on this card"
                                                                            : NULL;
}

static const char *check_scaled_operands(const Op *dot) {
    if (shape_extent(&dot->operands[DOT_ACCUMULATOR]->type->shape, 0) < TENSOR_LANES)
        return "with scales it needs at least 128 rows";
    for (int i = DOT_LEFT; i <= DOT_RIGHT && dot->code != OP_DOT_SCALED; i++)
        if (is_spread_operand(dot, i) && !is_padded_operand(dot, i))
            return "e2m1 beside fp8 must be padded";
    return NULL;
}

const char *check_dot_for_tcgen05(const Function *function, const Op *dot) {
    const Target *target = &function->target;
    const Shape *shape = &dot->results[0]->type->shape;
    if (target->num_warps < WARPGROUP_WARPS)
        return "it needs at least 4 warps";
    if (shape->rank > 2)
        return "it takes no batch";
    if (shape_extent(shape, 0) < FEWEST_ROWS || shape_extent(shape, 1) < FEWEST_COLUMNS)
        return "it needs at least 64 rows and 8 columns";
    if (shape_elements(shape) < WARP_SIZE * target->num_warps)
        return "it needs a sum for each thread";
    if (!columns_for_sums(shape))
        return "its sums would not fit in tensor memory";
    if (dot_sums_apart(dot))
        return "its products are to be summed apart";
    return dot_has_scales(dot) ? check_scaled_operands(dot) : check_elements(target, dot);
}

// Transposing tf32 takes a swizzle of its own, and e2m1 cannot be transposed.
bool tcgen05_needs_depth_major(const Op *dot, int operand) {
    const Type *type = dot->operands[operand]->type;
    int bytes = dtype_bytes(type->element), across = shape_extent(&type->shape, 1 - dot_depth_axis(dot, operand));
    return bytes > 2 || is_packed_operand(dot, operand) || across * bytes < NARROWEST_ROW_BYTES;
}

bool are_of_one_kind(const Op *a, const Op *b) {
    return a->operands[DOT_LEFT]->type->element == b->operands[DOT_LEFT]->type->element &&
           scaled_dot_kind(a) == scaled_dot_kind(b);
}

static const char *check_shared_operand(const Op *dot, int operand) {
    const Type *type = dot->operands[operand]->type;
    const SharedEncoding *shared = &type->encoding.shared;
    if (!encoding_suits_hardware(&type->encoding))
        return "an operand needs a `shared` encoding that is not skewed, or for the left one a `tensor` encoding";
    if (shape_extent(&type->shape, shared->contiguous_axis) * shared->element_bytes < shared->swizzle_bytes)
        return "an operand's contiguous axis must be at least as long as its swizzle";
    if (shared->contiguous_axis != dot_depth_axis(dot, operand) && tcgen05_needs_depth_major(dot, operand))
        return "K must be the contiguous axis of an operand of 32-bit or e2m1 elements";
    return NULL;
}

static bool holds_scales(const Type *buffer) {
    Layout wanted = scales_shared_layout(&buffer->shape);
    return layout_equal(&buffer->layout, &wanted);
}

static const char *check_scales(const Op *dot) {
    if (!holds_scales(dot->operands[DOT_LEFT_SCALES]->type) || !holds_scales(dot->operands[DOT_RIGHT_SCALES]->type))
        return "its scales must be in shared memory, in blocks as tcgen05.cp takes them";
    if (dot->operands[DOT_ACCUMULATOR]->type->encoding.tensor.rows != TENSOR_LANES ||
        type_is_in_tensor_memory(dot->operands[DOT_LEFT]->type))
        return "with scales it sums 128 rows at a time, and takes its left operand from shared memory";
    return check_scaled_operands(dot);
}

const char *check_tensor_dot(const Function *function, const Op *dot) {
    const Type *left = dot->operands[DOT_LEFT]->type, *sums = dot->operands[DOT_ACCUMULATOR]->type;
    if (!type_is_in_tensor_memory(sums) || dtype_bytes(sums->element) != TENSOR_COLUMN_BYTES)
        return "its sums must be fp32 or i32, in tensor memory";
    if (shape_extent(&sums->shape, 1) < FEWEST_COLUMNS || dot_depth(dot) * dtype_bytes(left->element) < DOT_STEP_BYTES)
        return "it needs at least 8 columns, and 32 bytes of K";
    const char *fault = dot_has_scales(dot) ? check_scales(dot) : check_elements(&function->target, dot);
    fault = fault ? fault : check_shared_operand(dot, DOT_RIGHT);
    if (fault || !type_is_in_tensor_memory(left))
        return fault ? fault : check_shared_operand(dot, DOT_LEFT);
    return left->encoding.tensor.rows == sums->encoding.tensor.rows
               ? NULL
               : "a left operand in tensor memory must have the `rows` of the sums";
}
