// Ahead of time: a variant as C, with a typed launcher that needs only the driver.
#ifndef TILEC_RUNTIME_BUNDLE_EMIT_C_H
#define TILEC_RUNTIME_BUNDLE_EMIT_C_H

#include "runtime/variant.h"

// The header, or the source, which repeats the header's declarations and embeds the binary's PTX.
Bytes emit_c(Job *job, const tilec_variant *variant, const Binary *binary, bool is_source);

#endif
