// How layouts pass through operations that move no data. Each function takes a type that has a layout, and a type
// `bare` whose element and shape the answer gets. A scalar `bare` comes back as it is.
#ifndef TILEC_COMPILER_PASSES_LAYOUT_RELABEL_H
#define TILEC_COMPILER_PASSES_LAYOUT_RELABEL_H

#include "compiler/ir/ir.h"

// The same layout: for an elementwise operation, or across a reshape.
const Type *relabel_same(Function *function, const Type *type, const Type *bare);

// The layout that operand `index` of an elementwise operation, broadcast, reshape, permute, join or split needs for
// its results to have the layout of `result`. A join's operands then give it only if its last axis lies in registers.
const Type *relabel_backward(Function *function, const Op *op, int index, const Type *result);

// The layout of result `index` of any of those but a broadcast, or of a reduction or scan, from an operand's.
const Type *relabel_forward(Function *function, const Op *op, int index, const Type *operand);

#endif
