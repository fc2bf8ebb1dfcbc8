#include "compiler/passes/layout/anchors.h"

#include "compiler/passes/layout/dot_operands.h"

// Costs are in cycles of the pipe that serves both global and shared memory, for one warp.
enum { LINE_BITS = 7, BARRIER_COST = 24 };

static const Type *blocked_layout(Function *function, const Type *bare, Vector vector) {
    uint8_t order[MAX_RANK] = {(uint8_t)vector.axis};
    for (int axis = bare->shape.rank - 1, next = 1; axis >= 0; axis--)
        if (axis != vector.axis)
            order[next++] = (uint8_t)axis;
    // Idle threads cost more than narrow vectors.
    int warp_bits = ir_warp_bits(function), spare_bits = max_int(0, shape_bits(&bare->shape) - LANE_BITS - warp_bits);
    Encoding encoding = encoding_blocked(&bare->shape, order, min_int(vector.bits, spare_bits), warp_bits);
    return ir_tile_type(function, bare->element, &bare->shape, &encoding);
}

const Type *plain_layout(Function *function, const Type *bare) {
    return blocked_layout(function, bare, (Vector){bare->shape.rank - 1, 0});
}

const Type *coalesced_layout(Function *function, const AddressFacts *facts, const Op *access) {
    return blocked_layout(function, access->operands[ACCESS_POINTERS]->type, widest_vector(facts, access));
}

static int element_bytes(const Op *access) {
    return dtype_bytes(dtype_pointee(access->operands[ACCESS_POINTERS]->type->element));
}

// An instruction costs one cycle, and one more for each cache line that its lanes touch.
static int64_t access_cost(const AddressFacts *facts, const Op *access, const Layout *layout) {
    const Value *pointers = access->operands[ACCESS_POINTERS];
    const Shape *shape = &pointers->type->shape;
    int adjacent_axis = widest_vector(facts, access).axis;
    uint32_t in_one_line = 0;
    for (int axis = 0; axis < shape->rank; axis++) {
        int bits = address_facts(facts, pointers, axis).constant;
        if (axis == adjacent_axis)
            bits = max_int(bits, LINE_BITS - lowest_bit((uint64_t)element_bytes(access)));
        in_one_line |= (uint32_t)low_mask(min_int(bits, shape->bits[axis])) << shape_shift(shape, axis);
    }
    int64_t lines = 1;
    for (int lane = 0; lane < LANE_BITS; lane++)
        lines <<= (layout_thread_columns(layout)[lane] & ~in_one_line) != 0;
    return (1 + lines) * (layout_registers(layout) >> vector_in_layout(facts, access, layout).bits);
}

bool access_accepts(const AddressFacts *facts, const Op *access, const Layout *layout, const Layout *coalesced) {
    int64_t bytes = (int64_t)(layout_registers(layout) + layout_registers(coalesced)) * element_bytes(access);
    int64_t conversion_cost = bytes / 4 + bytes / 16 + BARRIER_COST;
    return access_cost(facts, access, layout) <= access_cost(facts, access, coalesced) + conversion_cost;
}

// Threads that hold parts of one pack trade those bits for the lowest that their registers span, or else hold copies.
const Type *packed_layout(Function *function, const Op *assembly, const Type *wanted) {
    uint32_t pack = (uint32_t)assembly->attributes.assembly.pack, held = layout_register_mask(&wanted->layout);
    uint32_t within = (pack - 1) & (uint32_t)low_mask(shape_bits(&wanted->shape)), spare = held & ~within;
    if (!is_power_of_two(pack) || !(within & ~held))
        return wanted;
    uint32_t columns[MAX_THREAD_BITS] = {0};
    for (int bit = 0; bit < LANE_BITS + wanted->layout.warp_bits; bit++) {
        columns[bit] = layout_thread_columns(&wanted->layout)[bit];
        if (columns[bit] & within) {
            columns[bit] = spare & -spare;
            spare &= spare - 1;
        }
    }
    Layout layout = layout_distribute(shape_bits(&wanted->shape), columns, wanted->layout.warp_bits);
    Encoding encoding = encoding_describe(&layout, &wanted->shape, &wanted->encoding);
    return ir_tile_type(function, wanted->element, &wanted->shape, &encoding);
}

// Hands out warp bits one at a time. Those that the tile has no room for go to M, where they hold copies.
static MmaEncoding spread_warps(const Shape *shape, int warp_bits, bool is_wgmma, bool keeps_rows_whole) {
    MmaEncoding mma = {.is_wgmma = is_wgmma};
    int batch_room = shape->rank == 3 ? shape->bits[0] : 0;
    int row_room = shape->bits[shape->rank - 2] - 4, column_room = shape->bits[shape->rank - 1] - 3;
    for (int i = 0; i < warp_bits; i++) {
        int rows_left = row_room - mma.warps_m, columns_left = column_room - mma.warps_n;
        // A square share needs the fewest operand loads.
        bool prefers_rows = is_wgmma || keeps_rows_whole || rows_left + 1 >= columns_left;
        if (mma.warps_batch < batch_room)
            mma.warps_batch++;
        else if (columns_left > 0 && (rows_left <= 0 || !prefers_rows))
            mma.warps_n++;
        else
            mma.warps_m++;
    }
    return mma;
}

static RowOrder row_order_for(const AddressFacts *facts, const Op *dot) {
    OperandSource left = find_operand_source(facts, dot, DOT_LEFT);
    int bytes = dtype_bytes(left.tile->type->element);
    if (bytes == 2 || left.memory_axis < 0 || left.memory_axis == left.depth_axis)
        return ROWS_PLAIN;
    return bytes == 1 ? ROWS_PAIRED : ROWS_SPREAD;
}

const Type *accumulator_layout(Function *function, const AddressFacts *facts, const Op *dot, bool keeps_rows_whole) {
    const Type *bare = dot->results[0]->type;
    DotUnit unit = dot_best_unit(function, dot);
    int last = bare->shape.rank - 1;
    if (unit == UNIT_FMA)
        return blocked_layout(function, bare, (Vector){last, min_int(2, bare->shape.bits[last])});
    MmaEncoding mma = spread_warps(&bare->shape, ir_warp_bits(function), unit == UNIT_WGMMA, keeps_rows_whole);
    // Dots that must agree on a layout keep the plain order.
    if (unit == UNIT_WGMMA && !keeps_rows_whole)
        mma.row_order = (uint8_t)row_order_for(facts, dot);
    Encoding encoding = encoding_mma(bare->shape.rank, mma);
    return ir_tile_type(function, bare->element, &bare->shape, &encoding);
}

const Type *left_operand_layout(Function *function, const Op *dot, const Type *result) {
    const Type *bare = dot->operands[DOT_LEFT]->type;
    Encoding encoding = encoding_operand(&result->encoding, false, dtype_bytes(bare->element));
    return ir_tile_type(function, bare->element, &bare->shape, &encoding);
}
