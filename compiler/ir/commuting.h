// Whether a reduction may combine its elements out of order.
#ifndef TILEC_COMPILER_IR_COMMUTING_H
#define TILEC_COMPILER_IR_COMMUTING_H

#include "compiler/ir/ir.h"

// The one commutative operation that makes up a reduction's or scan's block, or null if it is anything else.
const Op *sole_combining_op(const Op *op);

// Whether the reduction's block is known to give the same results, but for rounding, when its two sides change places.
bool combiner_commutes(const Op *reduction);

#endif
