// How layouts pass through the operations that are recomputed.
#ifndef TILEC_COMPILER_PASSES_LAYOUT_RELABEL_H
#define TILEC_COMPILER_PASSES_LAYOUT_RELABEL_H

#include "compiler/ir/ir.h"

// The layout of `type`, with the element and shape of `bare`, which has as many elements.
const Type *relabel_same(Function *function, const Type *type, const Type *bare);

// The type that operand `index` of a load, an elementwise operation, a broadcast, a reshape or a permutation needs, for
// the result to have the layout of `result`.
const Type *relabel_backward(Function *function, const Op *op, int index, const Type *result);

#endif
