// The configuration of @triton.autotune that a tuner chose for a request's key.
#ifndef TILEC_RUNTIME_JIT_TUNED_H
#define TILEC_RUNTIME_JIT_TUNED_H

#include "runtime/reading.h"

// As in Triton: the values that the decorator's `key` names, and every buffer's type. From then on the kernel's rules,
// which `given` gets, have the memory cache tell those values apart.
const char *tuning_key_of(Reading *reading, Arguments *given, int sm);

#endif
