// The structs of tilec.h that may grow between versions.
#ifndef TILEC_RUNTIME_BASE_OPTIONS_H
#define TILEC_RUNTIME_BASE_OPTIONS_H

#include "runtime/base/error.h"

// Copies a host's struct that starts with its size, from an older or newer header, into ours. Null gives all zero.
tilec_error *read_options(void *ours, size_t our_size, const void *theirs, const char *type_name);

#endif
