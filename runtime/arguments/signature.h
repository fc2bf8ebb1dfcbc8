// A *signature* is a list of arguments with all that a variant does not depend on taken out. Constants stay; a
// run-time value becomes a TILEC_ARG_TYPE with its divisor; an integer known to be 1 stays a TILEC_ARG_INT, and gets
// its type.
#ifndef TILEC_RUNTIME_ARGUMENTS_SIGNATURE_H
#define TILEC_RUNTIME_ARGUMENTS_SIGNATURE_H

#include "runtime/arguments/arguments.h"

// Has a member for each rule. Fails on a faulty argument.
tilec_arg *signature_of(Keeper keeper, const Arguments *arguments);

// Whether code for the `general` signature gives the same results on every argument of the `special` one.
bool signature_covers(const Arguments *general, const tilec_arg *special);

// For sound arguments, taken as constants.
bool argument_is_same(const tilec_arg *a, const tilec_arg *b);

// `known` is from a signature, and is no tuple. `arg` may be faulty.
bool is_same_constant(const tilec_arg *known, const tilec_arg *arg);

#endif
