// What a launcher that runs no decorators must check, so that their answer for one request holds for its launches too.
#ifndef TILEC_RUNTIME_BUNDLE_GUARDS_H
#define TILEC_RUNTIME_BUNDLE_GUARDS_H

#include "runtime/variant.h"

// For each parameter, the only value that it may take; absent where any value of its signature will do. Fails if the
// answer depends on something that a launcher cannot check, such as a buffer's shape.
const tilec_arg *variant_guards(Job *job, const tilec_variant *variant);

#endif
