// One variant as C: the smallest bundle, whose symbols start with its kernel's name.
#ifndef TILEC_RUNTIME_BUNDLE_EMIT_C_H
#define TILEC_RUNTIME_BUNDLE_EMIT_C_H

#include "runtime/variant.h"

// The header, or the source.
Bytes emit_c(Job *job, const tilec_variant *variant, bool is_source);

#endif
