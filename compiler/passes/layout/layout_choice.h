// The first half of assign_layouts: which layout each tile should have. It changes no IR.
#ifndef TILEC_COMPILER_PASSES_LAYOUT_LAYOUT_CHOICE_H
#define TILEC_COMPILER_PASSES_LAYOUT_LAYOUT_CHOICE_H

#include "compiler/analysis/addresses.h"

typedef struct LayoutChoice {
    const AddressFacts *facts;
    // By value id. A recomputed tile comes from ranges, constants and broadcasts alone, so each user builds it anew
    // in the layout that it needs.
    bool *is_recomputed;
    // By value id: every tile's type, with the layout that its neighbours would like.
    const Type **wanted;
    // By operation id: the layout in which an access or a dot runs, as the type of its pointers or its result.
    const Type **anchored;
} LayoutChoice;

LayoutChoice choose_layouts(Function *function);

#endif
