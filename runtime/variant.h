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

// What a launch passes for a parameter: the host's argument, unless a decorator or a default supplies it.
static inline const tilec_arg *variant_argument(const tilec_variant *variant, const Arguments *given, int index) {
    const tilec_arg *arg = argument_at(given, index);
    bool is_supplied = arg->kind == TILEC_ARG_ABSENT || (variant->is_rewritten && variant->is_rewritten[index]);
    return is_supplied ? &variant->info.args[index] : arg;
}

// The request's arguments, under the rules that the variant was compiled by.
static inline Arguments variant_given(const tilec_variant *variant, const tilec_request *request) {
    const Arguments *signature = &variant->code->signature;
    return (Arguments){request->args, request->arg_count, signature->rules, signature->rule_count};
}

// `is_looked_up` says that the variant was found by these very arguments, so that its constants need no check.
tilec_error *variant_pack(const tilec_variant *variant, const Arguments *given, bool is_looked_up, Packed *packed);

// Says that `problem`, from argument_pack, keeps the code from taking an argument.
tilec_error *error_for_argument(const Code *code, int index, const char *problem);

#endif
