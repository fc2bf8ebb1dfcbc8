// The leeway that a kernel's roundings allow its results.
#ifndef TILEC_RUNTIME_CHECK_LEEWAY_H
#define TILEC_RUNTIME_CHECK_LEEWAY_H

#include "runtime/variant.h"

// `function` is from code_specialise. Gives what tilec_variant_leeway does.
void find_leeways(const Code *code, Function *function, double *leeways);

#endif
