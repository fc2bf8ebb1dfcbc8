// A host's arguments, beside the rules of the parameters that take them.
#ifndef TILEC_RUNTIME_ARGUMENTS_ARGUMENTS_H
#define TILEC_RUNTIME_ARGUMENTS_ARGUMENTS_H

#include "compiler/frontend/frontend.h"
#include "runtime/arguments/types.h"
#include "runtime/base/keep.h"

// How one parameter is specialised.
typedef struct Rule {
    const char *name;
    bool is_constexpr;
    unsigned char facts; // TILEC_SPECIALISE_ bits
    bool is_consulted;   // the decorators' answers have depended on its value or its shape
    bool is_tuning_key;  // @triton.autotune's `key` names it; set once the kernel `knows_tuning_key`
    tilec_type type;     // from an annotation, or TILEC_NO_TYPE
} Rule;

// One argument for each rule; those past `count` are absent.
typedef struct Arguments {
    const tilec_arg *items;
    int count;
    const Rule *rules;
    int rule_count;
} Arguments;

static inline const tilec_arg *argument_at(const Arguments *arguments, int index) {
    static const tilec_arg absent = {.kind = TILEC_ARG_ABSENT};
    return index < arguments->count ? &arguments->items[index] : &absent;
}

bool arguments_are_complete(const Arguments *arguments);

// Null is the same only as null.
bool is_same_string(const char *a, const char *b);

// A deep copy.
tilec_arg argument_keep(Keeper keeper, const tilec_arg *arg);

#endif
