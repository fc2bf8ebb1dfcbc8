// The first half of assign_layouts: which layout each tile should have. It changes no IR. All answers are types with
// the value's own element and shape.
#ifndef TILEC_COMPILER_PASSES_LAYOUT_LAYOUT_CHOICE_H
#define TILEC_COMPILER_PASSES_LAYOUT_LAYOUT_CHOICE_H

#include "compiler/passes/layout/graph.h"

typedef struct LayoutChoice {
    LayoutGraph *graph;
    Table types; // by placement and bare type
} LayoutChoice;

LayoutChoice *choose_layouts(Function *function);

// Whether a tile is built anew in each layout in which it is read. If not, it is made once and converted.
bool is_recomputed(const LayoutChoice *choice, const Value *value);

// The type of a result or block argument that is not recomputed.
const Type *made_type(LayoutChoice *choice, const Value *value);

// The type in which an operation that is not recomputed reads a tile. Null for a dot's operand that is loaded, which
// goes to its buffer as it is.
const Type *operand_type(LayoutChoice *choice, const Op *op, int index);

// For a dot's operand that has such a type: the contiguous axis of its buffer, or -1 if it stays in registers.
int operand_axis(const LayoutChoice *choice, const Op *dot, int index);

// The types in which a recomputed load is read.
typedef LIST(const Type *) TypeList;
TypeList reloaded_types(LayoutChoice *choice, const Value *value);

const Type *type_in(LayoutChoice *choice, Choice layout, const Type *bare);

#endif
