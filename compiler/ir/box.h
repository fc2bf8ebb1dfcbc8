// The operands of `box`, of `tensor_map`, and of the operations that go through a map.
#ifndef TILEC_COMPILER_IR_BOX_H
#define TILEC_COMPILER_IR_BOX_H

#include "compiler/ir/builder.h"

typedef struct BoxAxis {
    int length;
    Value *offset, *extent, *stride;
} BoxAxis;

// A `box`, taken apart.
typedef struct Box {
    Value *holds, *remainder, *base;
    int rank;
    BoxAxis axes[MAX_MAP_RANK];
} Box;

enum { BOX_HOLDS, BOX_REMAINDER, BOX_BASE, BOX_FIRST_AXIS };
enum { AXIS_LENGTH, AXIS_OFFSET, AXIS_EXTENT, AXIS_STRIDE, OPERANDS_AN_AXIS };

Value *build_box(Builder *builder, const Box *box);

// The address of its first element.
Value *build_box_corner(Builder *builder, const Box *box);

// Whether a load or a store has one, and which.
static inline bool access_has_box(const Op *access) {
    return (access->code == OP_LOAD || access->code == OP_STORE) && access->operand_count > ACCESS_BOX;
}

Box box_of(const Op *access);

enum { MAP_BASE, MAP_REMAINDER, MAP_FIRST_EXTENT };

// `attributes` has the swizzle and the rows of the box. The stride is in elements.
Value *build_null_based_map(Builder *builder, const Type *pointer, Value *remainder, int columns, int rows,
                            Value *row_stride, Attributes attributes);

// The dimensions for which a `tensor_map` has operands.
static inline int map_rank(const Op *map) {
    return (map->operand_count - MAP_FIRST_EXTENT + 1) / 2;
}

static inline Value *map_extent(const Op *map, int dimension) {
    return map->operands[MAP_FIRST_EXTENT + dimension];
}

static inline Value *map_row_extent(const Op *map) {
    return map_extent(map, map->attributes.map.row_dimension);
}

// From dimension 1.
static inline Value *map_stride(const Op *map, int dimension) {
    return map->operands[MAP_FIRST_EXTENT + map_rank(map) + dimension - 1];
}

static inline int map_element_bytes(const Op *map) {
    return dtype_bytes(dtype_pointee(map->operands[MAP_BASE]->type->element));
}

static inline int map_box_columns(const Op *map) {
    return map->attributes.map.swizzle_bytes / map_element_bytes(map);
}

// Of `produce` and `box_store`. A pair's two operands and the slow way's three follow the corner, if they are there.
enum { STORED_TILE = 1, TRANSFER_MAP, TRANSFER_CORNER };
enum { PAIR_HAS_PARTNER, PAIR_IS_COMMON, PAIR_OPERANDS };
enum { SLOW_HOLDS, SLOW_POINTERS, SLOW_MASK, SLOW_OPERANDS };

static inline const Op *transfer_map(const Op *transfer) {
    return transfer->operands[TRANSFER_MAP]->op;
}

static inline int transfer_corner_end(const Op *transfer) {
    const Op *map = transfer_map(transfer);
    return TRANSFER_CORNER + map_rank(map) + (map->attributes.map.is_null_based != 0);
}

static inline bool is_paired_load(const Op *op) {
    return op->code == OP_PRODUCE && op->attributes.is_paired;
}

static inline int transfer_slow_start(const Op *transfer) {
    return transfer_corner_end(transfer) + (is_paired_load(transfer) ? PAIR_OPERANDS : 0);
}

// Null if the tile is always a box.
static inline Value *const *transfer_slow_way(const Op *transfer) {
    int first = transfer_slow_start(transfer);
    return transfer->operand_count > first ? transfer->operands + first : NULL;
}

// A value that has the origins of the addresses that an access reaches.
static inline Value *access_addresses(const Op *access) {
    if (is_pointer_access(access))
        return access->operands[ACCESS_POINTERS];
    bool is_null_based = transfer_map(access)->attributes.map.is_null_based;
    return access->operands[is_null_based ? transfer_corner_end(access) - 1 : TRANSFER_MAP];
}

// The axis of a transfer's tile that is contiguous in memory.
static inline int transfer_column_axis(const Op *transfer) {
    const Encoding *ring = &transfer->operands[RING_BUFFER]->type->encoding;
    return transfer->code == OP_PRODUCE ? ring->shared.contiguous_axis : transfer->attributes.column_axis;
}

enum { MIN_BOX_ROWS = 8, MAX_BOX_ROWS = 256 };

// A box store cuts its tile into pieces, each of which one warp holds whole.
typedef struct BoxPieces {
    // The buffer that they pass through, with every warp's piece of one stage below the last one's. Null if the tile's
    // layout has no such pieces.
    const Type *staging;
    int rows, row_bytes;
} BoxPieces;

BoxPieces box_store_pieces(Function *function, const Type *tile, int column_axis);

#endif
