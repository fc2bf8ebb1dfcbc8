// Raises an access through pointers to a box: one that is strided, and unmasked or masked by rectangular bounds.
#ifndef TILEC_COMPILER_ANALYSIS_BOXES_H
#define TILEC_COMPILER_ANALYSIS_BOXES_H

#include "compiler/analysis/addresses.h"
#include "compiler/ir/box.h"

// Builds the box's scalars where the builder stands. Returns null, or why the access is no box.
const char *raise_to_box(Builder *builder, const AddressFacts *facts, const Op *access, Box *box);

// How many of `length` numbers from `start` up are below `limit`, as an i32.
Value *build_count_below(Builder *builder, Value *start, Value *limit, int length);

#endif
