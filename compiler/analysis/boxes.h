// Finds the accesses that the tensor memory accelerator can make: a strided box, unmasked or with rectangular bounds.
#ifndef TILEC_COMPILER_ANALYSIS_BOXES_H
#define TILEC_COMPILER_ANALYSIS_BOXES_H

#include "compiler/analysis/addresses.h"
#include "compiler/ir/builder.h"

// Columns run along the axis that is contiguous in memory.
typedef struct Box {
    int column_axis;
    TensorMap map;          // but for the swizzle and the size of one copy
    Value *corner[3];       // the first element's pointer, and its row and column in the map
    Value *is_box;          // an i1 scalar: whether those say what the access does
    Value *pointers, *mask; // the access's own
} Box;

// Builds the corner where the builder stands. Returns null, or why the access is no box.
const char *find_box(Builder *builder, const AddressFacts *facts, const Op *access, Box *box);

// A `produce` or a `box_store` of the box, after its own first two operands.
Op *build_box_op(Builder *builder, Opcode code, Value *buffer, Value *second, const Box *box);

// The map's index in the function's plan, or -1 if the plan is full.
int plan_tensor_map(Function *function, const TensorMap *map);

#endif
