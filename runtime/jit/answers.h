// The three ways to answer a query that the memory cache has missed. Each variant is held by the reading's job.
#ifndef TILEC_RUNTIME_JIT_ANSWERS_H
#define TILEC_RUNTIME_JIT_ANSWERS_H

#include "runtime/jit/query.h"

// Compiles the configurations in order, until one fits.
tilec_variant *compile_first_fit(Reading *reading, Query *query);

// Under TILEC_NO_COMPILE: the best code that is ready, or null.
tilec_variant *take_ready(Reading *reading, Query *query);

// The pinned code, with what the decorators supply for these arguments.
tilec_variant *take_pinned(Reading *reading, Query *query);

#endif
