// Users' names and values as C.
#ifndef TILEC_RUNTIME_BUNDLE_SPELLING_H
#define TILEC_RUNTIME_BUNDLE_SPELLING_H

#include "runtime/arguments/arguments.h"
#include "support/table.h"

// Python's names may hold any letter, and C's may not.
char *c_identifier(Job *job, const char *name);

// The name, with a number after it if it is taken.
const char *c_unique_name(Job *job, Table *taken, const char *name);

// For a string or a `//` comment. Escapes all that could end either, or form a trigraph.
void c_add_escaped(Text *out, const char *bytes, size_t length);
const char *c_escaped(Job *job, const char *text);

// With each `$` replaced by the prefix.
void c_add_template(Text *out, const char *prefix, const char *text);

// Floats that C lacks are passed as their bits.
const char *c_type(Job *job, DType type);

const char *c_integer(Job *job, int64_t value);

// A number as a value of this type, or null if it is no number or C cannot compare it.
const char *c_number(Job *job, const tilec_arg *number, DType type);

#endif
