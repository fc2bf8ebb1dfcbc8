// Takes an access's box to a tensor map and a corner in it.
#ifndef TILEC_COMPILER_PASSES_PIPELINE_TRANSFERS_H
#define TILEC_COMPILER_PASSES_PIPELINE_TRANSFERS_H

#include "compiler/passes/pipeline/schedule.h"

// Null if a map can move an access with this box; otherwise, why not.
const char *check_box_for_maps(Function *function, const AddressFacts *facts, const Op *access, const Box *box);

// The axis of the tile that is contiguous in memory, for a box that passed the check.
int box_column_axis(const Box *box);

// Builds in front of the access what a transfer in strips of this size takes.
Transfer build_transfer(Function *function, const AddressFacts *facts, Op *access, int rows, int row_bytes);

// A `produce` or a `box_store` in the access's place, after its own first two operands.
Op *build_transfer_op(Builder *builder, Opcode code, Value *buffer, Value *second, const Op *access,
                      const Transfer *transfer);

#endif
