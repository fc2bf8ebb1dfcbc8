// The layouts that an access or a dot would like, from which the search starts.
#ifndef TILEC_COMPILER_PASSES_LAYOUT_ANCHORS_H
#define TILEC_COMPILER_PASSES_LAYOUT_ANCHORS_H

#include "compiler/analysis/addresses.h"

// The layout of so many warps that gives each thread whole vectors, and lays the lanes along them first.
const Type *vector_layout(Function *function, const Type *bare, Vector vector, int warp_bits);

// Row-major, one element a thread at a time: for tiles that nothing cares about.
const Type *plain_layout(Function *function, const Type *bare);

// The type of an access's pointers in the layout that moves the fewest cache lines with the widest vectors.
const Type *coalesced_layout(Function *function, const AddressFacts *facts, const Op *access);

// The layout from which a buffer with this contiguous axis is filled by the widest vectors.
const Type *sharing_layout(Function *function, const Type *bare, int axis);

// The type of a dot's result. `keeps_rows_whole` favours kernels that reduce results or feed them to other dots.
const Type *accumulator_layout(Function *function, const AddressFacts *facts, const Op *dot, bool keeps_rows_whole);

// The type of an operand in the registers of a dot with this result; null if that dot reads it only from a buffer.
const Type *fragment_layout(Function *function, const Op *dot, int operand, const Type *result);

#endif
