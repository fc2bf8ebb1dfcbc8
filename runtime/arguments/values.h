// A host's arguments as the front end takes them, and as people and suites spell them.
#ifndef TILEC_RUNTIME_ARGUMENTS_VALUES_H
#define TILEC_RUNTIME_ARGUMENTS_VALUES_H

#include "runtime/arguments/arguments.h"

// As decorators see an argument: a scalar with its value, a buffer with its shape. Copies what it points to.
Argument value_for_decorators(Job *job, const tilec_arg *arg, bool is_constexpr);

// A member of a signature, as frontend_specialise takes it.
Argument value_for_kernel(Job *job, const tilec_arg *known, bool is_constexpr);

// What a decorator or a default supplied for the parameter `name`.
tilec_arg value_from_frontend(Job *job, const Argument *argument, const char *name);

// A member of a signature as on the command line: `*fp32:16`, `128`, `'relu'`, `(i32, None)`.
void value_spell(Text *out, const tilec_arg *known);
// The same, but a function too is spelt so that it reads back, and not just named.
void value_spell_whole(Text *out, const tilec_arg *known);

#endif
