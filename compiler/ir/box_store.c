#include "compiler/ir/box_store.h"

// Rows of 32 bytes fill a sector. Two pieces of 2 KiB a warp leave room for four stages of the largest tiles.
enum { NARROWEST_ROW_BITS = 5, WIDEST_ROW_BITS = 7, PIECE_BITS = 11, FEWEST_ROW_BITS = 3, STAGES = 2 };

// How many of an axis's low bits no warp column has.
static int bits_within_a_warp(const Type *tile, int axis) {
    uint32_t warps = layout_warp_mask(&tile->layout) & shape_axis_mask(&tile->shape, axis);
    return min_int(lowest_bit(warps >> shape_shift(&tile->shape, axis)), tile->shape.bits[axis]);
}

const Type *box_store_staging(Function *function, const Type *tile, int column_axis, TensorMap *map) {
    int bytes = dtype_bytes(tile->element), size_bits = lowest_bit((uint64_t)bytes), row_axis = 1 - column_axis;
    int column_bits = min_int(bits_within_a_warp(tile, column_axis), WIDEST_ROW_BITS - size_bits);
    int row_bits = min_int(bits_within_a_warp(tile, row_axis), PIECE_BITS - size_bits - column_bits);
    uint32_t piece = (uint32_t)(low_mask(column_bits) << shape_shift(&tile->shape, column_axis) |
                                low_mask(row_bits) << shape_shift(&tile->shape, row_axis));
    for (int lane = 0; lane < LANE_BITS; lane++)
        if (layout_thread_columns(&tile->layout)[lane] & ~piece)
            return NULL;
    if (layout_copy_mask(&tile->layout) || tile->element == DTYPE_I1 || column_bits + size_bits < NARROWEST_ROW_BITS ||
        row_bits < FEWEST_ROW_BITS)
        return NULL;
    map->swizzle_bytes = bytes << column_bits;
    map->box_columns = 1 << column_bits;
    map->box_rows = 1 << row_bits;
    Shape shape = {.rank = 2, .bits = {(uint8_t)(row_bits + ir_warp_bits(function)), (uint8_t)column_bits}};
    Encoding encoding = encoding_shared(&shape, 1, bytes);
    bool has_several_pieces = layout_register_mask(&tile->layout) & ~piece;
    return ir_buffer_type(function, tile->element, &shape, &encoding, has_several_pieces ? STAGES : 1);
}
