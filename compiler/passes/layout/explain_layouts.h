// Tells a kernel's author which layout each region got, at what price, and what came nearest.
#ifndef TILEC_COMPILER_PASSES_LAYOUT_EXPLAIN_LAYOUTS_H
#define TILEC_COMPILER_PASSES_LAYOUT_EXPLAIN_LAYOUTS_H

#include "compiler/ir/ir.h"

// Says nothing of a function that came with its layouts.
void explain_layouts(Text *out, Function *function);

#endif
