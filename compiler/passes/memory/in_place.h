// Parameters may alias, and a kernel such as `rope(q, q)` is often called in place. Triton has a barrier between the
// loads and the stores of any tile that changes threads on its way, because it converts the layout through shared
// memory. tilec often needs no conversion there, and so must place that barrier on purpose.
#ifndef TILEC_COMPILER_PASSES_MEMORY_IN_PLACE_H
#define TILEC_COMPILER_PASSES_MEMORY_IN_PLACE_H

#include "compiler/analysis/addresses.h"

// By operation id: the loads whose tile is transposed or regrouped and then stored, be that by operations or by the
// store's addresses. Every thread must finish these before any store, through whatever pointer.
const bool *find_regrouped_loads(Function *function, const AddressFacts *facts);

#endif
