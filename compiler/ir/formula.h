// A *formula* is a tile whose elements follow from their index and from scalars, as `base + rows[:, None] * stride`
// does. Any thread can work out any of its elements, whatever the layout. That is what lets a fast way of moving a tile
// rest on a guess: when the guess fails, a small loop moves the elements one by one, each at its own address.
#ifndef TILEC_COMPILER_IR_FORMULA_H
#define TILEC_COMPILER_IR_FORMULA_H

#include "compiler/ir/ir.h"

// A pass relies on formulas of up to the first size. Later passes may repeat their parts, up to the second.
enum { USUAL_FORMULA_VALUES = 256, MAX_FORMULA_VALUES = 4096 };

// Whether its result is a formula when its operands are formulas or scalars.
bool is_formula_step(const Op *op);

// Lists, once each, the tiles and scalars that an access's pointers and mask are made of. `operands` are those two.
// False unless both are formulas, of at most `limit` values together.
bool collect_formulas(Job *job, Value *const *operands, int limit, ValueList *values);

// Whether an integer or pointer scalar follows from the parameters alone, by steps that a LaunchPlan has.
bool is_host_value(const Value *scalar);

#endif
