// What a launcher that runs no decorators must check, so that their answer for one request holds for its launches too.
#ifndef TILEC_RUNTIME_BUNDLE_GUARDS_H
#define TILEC_RUNTIME_BUNDLE_GUARDS_H

#include "runtime/variant.h"

typedef struct Guards {
    // For each parameter, the only value that it may take; absent where any value of its signature will do.
    const tilec_arg *values;
    LIST(const char *) formulas; // conditions on the other values, as formula.h reads them
} Guards;

// `given` are the request's arguments, one for each parameter, or null if they were not kept. Fails if the answer
// depends on something that a launcher cannot check, such as a buffer's shape.
Guards variant_guards(Job *job, const tilec_variant *variant, const tilec_arg *given);

#endif
