// A variant is the answer to one kind of request: the code, and what decorators and defaults supplied.
#ifndef TILEC_RUNTIME_VARIANT_H
#define TILEC_RUNTIME_VARIANT_H

#include "runtime/code.h"

struct tilec_variant {
    atomic_int references;
    Code *code;
    tilec_variant_info info;
    const bool *is_rewritten; // for each parameter: a heuristic replaced what was given; null if none did
    // The signature of what was given, where heuristics were applied to it; else null.
    const tilec_arg *before_heuristics;
    bool is_decorated;            // heuristics or configurations had their say
    const tilec_arg *given;       // the request's arguments, kept only if it asked for a launcher in C
    _Atomic(Bytes *) c_stages[2]; // the header and the source, which differ between variants of one code
    Target asked;                 // zero where the request left it open
    Code **too_large;             // of earlier configurations; held, so that other requests need not compile them again
    int too_large_count;
    Arena arena;
};

static inline tilec_variant *variant_retain(tilec_variant *variant) {
    atomic_fetch_add_explicit(&variant->references, 1, memory_order_relaxed);
    return variant;
}

// The variant for a request, as if its arguments suited any launch plan.
tilec_error *variant_for(tilec_kernel *kernel, const tilec_request *request, tilec_variant **variant);

// As tilec_compile, in the job of a reading that may have served other requests for its kernel. The caller sets the
// reading's job and kernel, and has a deep stack.
tilec_error *variant_compile_through(Reading *reading, const tilec_request *request, tilec_variant **variant);

// Replaces the request's variant if the arguments do not suit its launch plan.
tilec_error *variant_make_suit(tilec_kernel *kernel, const tilec_request *request, tilec_variant **variant);

// The variant of `pinned`'s code that has what the heuristics supply for these arguments. Fails if they call for other
// code.
tilec_error *variant_recheck(const tilec_variant *pinned, const Arguments *given, tilec_variant **variant);

// The values that a launch of `pinned` would pass, one for each parameter. They last as long as `variant`, which
// supplied some of them, and which the caller must release.
tilec_error *variant_complete(tilec_variant *pinned, const Arguments *given, tilec_arg *completed,
                              tilec_variant **variant);

// Checks a host's list against the kernel.
tilec_error *arguments_for(const tilec_kernel *kernel, const tilec_arg *args, int count, Arguments *arguments);

// Says that `problem`, from argument_pack, keeps the code from taking an argument.
tilec_error *error_for_argument(const Code *code, int index, const char *problem);

#endif
