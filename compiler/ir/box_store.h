// How a box store cuts a tile into pieces, each of which one warp holds whole.
#ifndef TILEC_COMPILER_IR_BOX_STORE_H
#define TILEC_COMPILER_IR_BOX_STORE_H

#include "compiler/ir/ir.h"

// The type of the buffer that the pieces pass through, with every warp's piece of one stage below the last one's.
// Sets the swizzle and the box of `map` to one piece. Null if the tile's layout has no such pieces.
const Type *box_store_staging(Function *function, const Type *tile, int column_axis, TensorMap *map);

// Of a `produce` or a `box_store`: the axis of its tile that is contiguous in memory.
static inline int box_column_axis(const Op *op) {
    const Encoding *ring = &op->operands[RING_BUFFER]->type->encoding;
    return op->code == OP_PRODUCE ? ring->shared.contiguous_axis : op->attributes.box.column_axis;
}

#endif
