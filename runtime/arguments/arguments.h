// From a host's arguments to what a variant may assume of them, to its key, and to the bytes that a launch passes.
//
// A *signature* is a list of arguments with all that a variant does not depend on taken out. Constants stay; a
// run-time value becomes a TILEC_ARG_TYPE with its divisor; an integer known to be 1 stays a TILEC_ARG_INT, and gets
// its type.
#ifndef TILEC_RUNTIME_ARGUMENTS_ARGUMENTS_H
#define TILEC_RUNTIME_ARGUMENTS_ARGUMENTS_H

#include <string.h>

#include "compiler/frontend/frontend.h"
#include "runtime/base/call.h"

enum { KEY_CAPACITY = 32 << 10, MAX_HIDDEN_PARAMETERS = MAX_TENSOR_MAPS + 3 };

// How one parameter is specialised.
typedef struct Rule {
    const char *name;
    bool is_constexpr;
    unsigned char facts; // TILEC_SPECIALISE_ bits
    bool is_consulted;   // the decorators' answers have depended on its value or its shape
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

// Only `length` needs setting to start one.
typedef struct Key {
    size_t length; // past KEY_CAPACITY once it has overflowed
    unsigned char bytes[KEY_CAPACITY];
} Key;

static inline void key_add(Key *key, const void *bytes, size_t size) {
    if (key->length + size <= KEY_CAPACITY)
        memcpy(key->bytes + key->length, bytes, size);
    key->length += size;
}

// Adds the arguments' signature and, if they are for decorators, what else those can tell of them: the values and
// shapes of the consulted ones. False if an argument is faulty or the key is full; signature_of says why. Does not
// allocate.
bool key_add_arguments(Key *key, const Arguments *arguments, bool for_decorators);

// Has a member for each rule. Fails on a faulty argument.
tilec_arg *signature_of(Keeper keeper, const Arguments *arguments);

// Whether code for the `general` signature gives the same results on every argument of the `special` one.
bool signature_covers(const Arguments *general, const tilec_arg *special);

// For sound arguments, taken as constants.
bool argument_is_same(const tilec_arg *a, const tilec_arg *b);
// Null is the same only as null.
bool is_same_string(const char *a, const char *b);

// A deep copy.
tilec_arg argument_keep(Keeper keeper, const tilec_arg *arg);

// The values of a kernel's run-time parameters, as cuLaunchKernel takes them. The first two members need setting.
typedef struct Packed {
    int count;
    bool allows_types; // nothing will be launched, so a well-aligned value stands in for one that is known by type
    uint64_t values[MAX_PARAMETERS]; // signed integers are extended
    unsigned char types[MAX_PARAMETERS];
    void *addresses[MAX_PARAMETERS + MAX_HIDDEN_PARAMETERS];
} Packed;

// Adds the run-time values in `arg`. Gives null, or how it breaks `assumed`, its member of the variant's signature.
const char *argument_pack(Packed *packed, const tilec_arg *arg, const tilec_arg *assumed, const Rule *rule);

#endif
