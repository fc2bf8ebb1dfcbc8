// The slow and exact ways of moving a tile, for when the guess behind a fast one fails.
#ifndef TILEC_CODEGEN_SLOW_COPIES_H
#define TILEC_CODEGEN_SLOW_COPIES_H

#include "codegen/emitter.h"
#include "compiler/ir/formula.h"

// formulas.c

// `index` is a flat index, as an i32.
LLVMValueRef emit_formula(Emitter *e, const Value *formula, LLVMValueRef index);
// All that the pointers and the mask at `first_operand` are made of. Fails unless they are formulas.
ValueList formula_values(const Emitter *e, const Op *op, int first_operand);

// slow_accesses.c

// Whether the guesses hold on which the vectors of a load, store or copy rest, for this thread. Null if they rest on
// none. Where they fail, the access's own instructions must do nothing, and the calls below take their place.
LLVMValueRef emit_guesses_hold(Emitter *e, const Op *access);
// `units` has MAX_UNITS for each piece. A load replaces those that it reads, and leaves the others as they are.
void emit_slow_load(Emitter *e, const Op *load, LLVMValueRef holds, int piece_count, LLVMValueRef *units);
void emit_slow_store(Emitter *e, const Op *store, LLVMValueRef holds, int piece_count, const LLVMValueRef *units);
void emit_slow_copy(Emitter *e, const Op *copy, LLVMValueRef holds);

// slow_boxes.c

// For a `produce` or a `box_store` with a slow way: starts filling `bytes` of whole strips at `buffer`, or stores them.
// They lie at this row and column of the tile.
void emit_slow_box(Emitter *e, const Op *op, LLVMValueRef buffer, int bytes, LLVMValueRef row, LLVMValueRef column);

#endif
