// From a request to its variant: through the memory cache, else by way of the decorators to code.
#ifndef TILEC_RUNTIME_JIT_QUERY_H
#define TILEC_RUNTIME_JIT_QUERY_H

#include "runtime/variant.h"

typedef struct Query {
    tilec_kernel *kernel;
    Arguments given;
    Settings settings; // with zero warps and stages where decorators are to choose
    unsigned flags;
    int configuration;           // as in the request
    int preferred;               // the tuned configuration, counting from 1, which is tried first; or zero
    const tilec_variant *pinned; // only its code will do
    unsigned generation;         // of the kernel, before anything was looked up
    unsigned choices;            // the generation of the context's, likewise
    Evaluator *evaluator;        // null where the compile's own reading completes the request
    Reading *reading;            // the caller's, or null
    tilec_variant *answer;
    bool is_provisional; // a compile might give a better one
} Query;

static inline bool query_is_decorated(const Query *query) {
    return (query->kernel->has_heuristics || query->kernel->has_configurations) && !(query->flags & TILEC_COMPLETED);
}

static inline bool query_is_tuned(const Query *query) {
    return query->flags & TILEC_TUNED && query->kernel->has_configurations && query_is_decorated(query) &&
           !query->configuration;
}

static inline bool query_is_complete(const Query *query) {
    const Target *target = &query->settings.target;
    return query->kernel->ir_signature ||
           (target->num_warps && target->num_stages && arguments_are_complete(&query->given));
}

tilec_error *query_ask(Query *query, tilec_variant **variant);

#endif
