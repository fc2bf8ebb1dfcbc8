// Which values are a program's own. What all programs load from one address, such as a row of weights, is in the
// caches.
#ifndef TILEC_COMPILER_ANALYSIS_OWN_VALUES_H
#define TILEC_COMPILER_ANALYSIS_OWN_VALUES_H

#include "compiler/ir/ir.h"

// By value id: whether it may differ from one program to the next. A kernel that never asks for its program's id is
// taken to run as one program.
const bool *find_own_values(Function *function);

#endif
