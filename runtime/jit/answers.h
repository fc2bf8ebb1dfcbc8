// The three ways to answer a query that the memory cache has missed. Each variant is held by the reading's job.
#ifndef TILEC_RUNTIME_JIT_ANSWERS_H
#define TILEC_RUNTIME_JIT_ANSWERS_H

#include "runtime/jit/query.h"

// Sets the query's `preferred`, if a tuner has chosen a configuration for its key.
void prefer_tuned(Reading *reading, Query *query);

// Compiles the configurations in order, until one fits.
tilec_variant *compile_first_fit(Reading *reading, Query *query);

// Under TILEC_NO_COMPILE: the best code that is ready. Fails with STATUS_NOT_READY if there is none.
tilec_variant *take_ready(Reading *reading, Query *query);

// The pinned code, with what the decorators supply for these arguments.
tilec_variant *take_pinned(Reading *reading, Query *query);

#endif
