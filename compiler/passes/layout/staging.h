// Which loads will be prefetched through shared memory, as far as tile IR tells. A wrong guess costs only speed.
#ifndef TILEC_COMPILER_PASSES_LAYOUT_STAGING_H
#define TILEC_COMPILER_PASSES_LAYOUT_STAGING_H

#include "compiler/analysis/addresses.h"

enum { NARROWEST_STAGED_BYTES = 4 };

// By operation id.
const bool *find_staged_loads(Function *function, const AddressFacts *facts);

#endif
