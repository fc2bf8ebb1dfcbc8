#include "compiler/passes/layout/anchors.h"

#include "compiler/ir/tensor_dot.h"
#include "compiler/passes/layout/dot_operands.h"

const Type *vector_layout(Function *function, const Type *bare, Vector vector, int warp_bits) {
    uint8_t order[MAX_RANK] = {(uint8_t)vector.axis};
    for (int axis = bare->shape.rank - 1, next = 1; axis >= 0; axis--)
        if (axis != vector.axis)
            order[next++] = (uint8_t)axis;
    Encoding encoding = encoding_blocked(&bare->shape, order, vector.bits, warp_bits);
    return ir_tile_type(function, bare->element, &bare->shape, &encoding);
}

// Idle threads cost more than narrow vectors, so a small tile gets no more than `least_bits` of its vector.
static const Type *blocked_layout(Function *function, const Type *bare, Vector vector, int least_bits) {
    int warp_bits = ir_warp_bits(function);
    int spare_bits = max_int(least_bits, shape_bits(&bare->shape) - LANE_BITS - warp_bits);
    return vector_layout(function, bare, (Vector){vector.axis, min_int(vector.bits, spare_bits)}, warp_bits);
}

const Type *plain_layout(Function *function, const Type *bare) {
    return blocked_layout(function, bare, (Vector){bare->shape.rank - 1, 0}, 0);
}

// How many bits of an index these bytes take.
static int bits_for_bytes(int bytes, DType element) {
    return max_int(0, lowest_bit((uint64_t)bytes) - lowest_bit((uint64_t)dtype_bytes(element)));
}

const Type *coalesced_layout(Function *function, const AddressFacts *facts, const Op *access) {
    const Type *pointers = access->operands[ACCESS_POINTERS]->type;
    // Copies need some width. A producer lays its own out afresh, with the vector that it finds here.
    Transport transport = is_staged_load(access) ? access->attributes.access.transport : TRANSPORT_REGISTERS;
    int least_bytes = transport == TRANSPORT_COPY ? NARROWEST_COPY : transport ? WIDEST_VECTOR_BYTES : 1;
    int least_bits = bits_for_bytes(least_bytes, dtype_pointee(pointers->element));
    return blocked_layout(function, pointers, widest_vector(facts, access), least_bits);
}

const Type *sharing_layout(Function *function, const Type *bare, int axis) {
    return blocked_layout(function, bare, (Vector){axis, bits_for_bytes(WIDEST_VECTOR_BYTES, bare->element)}, 0);
}

// The logarithm of what an element of the operand costs each warp that needs it, where reading it from a buffer is 1.
static int operand_weight(const AddressFacts *facts, const Op *dot, int operand) {
    enum { COMPUTED_WEIGHT = 2, BYTE_BY_BYTE_WEIGHT = 2 };
    OperandSource source = find_operand_source(facts, dot, operand);
    if (source.memory_axis >= 0 && source.memory_axis != source.depth_axis &&
        dtype_bytes(source.tile->type->element) == 1)
        return BYTE_BY_BYTE_WEIGHT;
    const Op *maker = source.tile->op;
    return maker && maker->parent == dot->parent && OP_INFO[maker->code].traits & ELEMENTWISE ? COMPUTED_WEIGHT : 0;
}

// Hands out warp bits one at a time, each to the axis whose operand costs a warp more. Those that the tile has no room
// for go to M, where they hold copies.
static MmaEncoding spread_warps(const AddressFacts *facts, const Op *dot, int warp_bits, bool keeps_rows_whole) {
    const Shape *shape = &dot->results[0]->type->shape;
    bool is_wgmma = dot_unit(dot) == UNIT_WGMMA;
    int left_weighs_more = operand_weight(facts, dot, DOT_LEFT) - operand_weight(facts, dot, DOT_RIGHT);
    MmaEncoding mma = {.is_wgmma = is_wgmma};
    int batch_room = shape->rank == 3 ? shape->bits[0] : 0;
    int row_room = shape->bits[shape->rank - 2] - 4, column_room = shape->bits[shape->rank - 1] - 3;
    for (int i = 0; i < warp_bits; i++) {
        int rows_left = row_room - mma.warps_m, columns_left = column_room - mma.warps_n;
        bool prefers_rows = is_wgmma || keeps_rows_whole || rows_left + 1 + left_weighs_more >= columns_left;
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
    DotUnit unit = dot_unit(dot);
    int last = bare->shape.rank - 1;
    if (unit == UNIT_FMA)
        return blocked_layout(function, bare, (Vector){last, min_int(2, bare->shape.bits[last])}, 0);
    if (unit == UNIT_TCGEN05)
        return tensor_register_type(function, bare, keeps_rows_whole ? SPREAD_ROWS : SPREAD_FRAGMENTS);
    MmaEncoding mma = spread_warps(facts, dot, ir_warp_bits(function), keeps_rows_whole);
    // Dots that must agree on a layout keep the plain order.
    if (unit == UNIT_WGMMA && !keeps_rows_whole)
        mma.row_order = (uint8_t)row_order_for(facts, dot);
    Encoding encoding = encoding_mma(bare->shape.rank, mma);
    return ir_tile_type(function, bare->element, &bare->shape, &encoding);
}

const Type *fragment_layout(Function *function, const Op *dot, int operand, const Type *result) {
    if (is_tcgen05(dot))
        return operand == DOT_LEFT && !dot_has_scales(dot)
                   ? tensor_register_type(function, dot->operands[operand]->type, SPREAD_ROWS)
                   : NULL;
    if (result->encoding.kind != ENCODING_MMA || (operand == DOT_RIGHT && result->encoding.mma.is_wgmma))
        return NULL;
    const Type *bare = dot->operands[operand]->type;
    Encoding encoding = dot_fragment_encoding(dot, operand, &result->encoding);
    return ir_tile_type(function, bare->element, &bare->shape, &encoding);
}
