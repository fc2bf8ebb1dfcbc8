// The heuristics of layout assignment: what an access or a dot would like, and what it will put up with.
#ifndef TILEC_COMPILER_PASSES_LAYOUT_ANCHORS_H
#define TILEC_COMPILER_PASSES_LAYOUT_ANCHORS_H

#include "compiler/analysis/addresses.h"

// Row-major, one element a thread at a time: for tiles that nothing cares about.
const Type *plain_layout(Function *function, const Type *bare);

// The type of an access's pointers in the layout that moves the fewest cache lines with the widest vectors.
const Type *coalesced_layout(Function *function, const AddressFacts *facts, const Op *access);

// Whether running the access in `layout` costs less than running it coalesced and converting.
bool access_accepts(const AddressFacts *facts, const Op *access, const Layout *layout, const Layout *coalesced);

// The layout nearest to `wanted` in which each thread holds whole packs of the assembly.
const Type *packed_layout(Function *function, const Op *assembly, const Type *wanted);

// The type of a dot's result. `keeps_rows_whole` favours kernels that reduce results or feed them to other dots.
const Type *accumulator_layout(Function *function, const AddressFacts *facts, const Op *dot, bool keeps_rows_whole);

// The type of the left operand in the registers of a tensor-core dot with this result.
const Type *left_operand_layout(Function *function, const Op *dot, const Type *result);

#endif
