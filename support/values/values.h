// The VALUE of NAME=VALUE: a literal, a type, a buffer, or an expression over other arguments.
#ifndef TILEC_SUPPORT_VALUES_VALUES_H
#define TILEC_SUPPORT_VALUES_VALUES_H

#include "support/files.h"
#include "support/table.h"
#include "support/values/buffer.h"

typedef enum ValueKind {
    VALUE_NONE,
    VALUE_BOOL,
    VALUE_INTEGER,
    VALUE_FLOAT,
    VALUE_STRING,
    VALUE_TYPE,
    VALUE_TUPLE,
    VALUE_BUFFER,
    VALUE_FUNCTION,
    VALUE_MODULE,
} ValueKind;

typedef struct Value {
    ValueKind kind;
    __int128 integer; // and bool
    double real;
    const char *string;      // a module's name too, and a type's, as `*fp32`
    const ElementType *type; // what a type is, or points to
    int divisor;             // what a type's `:16` promises; 0 for nothing
    const struct Value *members;
    int member_count;
    Buffer *buffer; // two names for one buffer share it
    const tilec_function *function;
} Value;

// A name that was given a text. It is evaluated when it is first needed, so names may refer to one another in any
// order.
typedef struct Binding {
    const char *name, *text;
    Value value;
    bool is_evaluating, is_evaluated;
    bool is_fixed; // its value stays, whatever its text says
} Binding;

// What an expression stands in, and what its names mean.
typedef struct Scope {
    Job *job;
    const Table *bindings;  // from each name that was given to its Binding
    const char *label;      // comes before the text in messages: `n=`, `--grid `
    uint64_t seed;          // for generated buffers
    bool allows_open_sizes; // a buffer's size may be known only by type, as nothing will be launched
    bool (*look_up)(void *names, const char *name, Value *value); // for a name with no binding; may be null
    const char *(*suggest)(void *names, const char *unknown);     // `; did you mean ...?`, or nothing; may be null
    void *names;
    Bytes (*read_file)(Job *job, const char *path); // may be null
    const Binding *subject;                         // whose text this is; null for an expression that is no argument
    int depth;                                      // how many other bindings led here
    int nesting;                                    // of the expressions that did
} Scope;

// A bare word that names nothing is a string.
Value value_of_binding(const Scope *scope, Binding *binding);
// Every name must be known.
Value value_of_expression(const Scope *scope, const char *text);

// The same, for `keyword` of @tilec.launch, which must be a positive integer.
int value_of_count(const Scope *scope, const char *keyword, const char *text);

// What gives a number for each of a grid's one to three axes.
typedef struct Axes {
    const char *whole, *part; // their names in messages
    int64_t left_out;         // what an axis then has
} Axes;

#define GRID_AXES ((Axes){"grid", "size", .left_out = 1})

tilec_grid value_of_axes(const Scope *scope, Axes axes, const char *text);

// Whether the text, which may be null, has the name as a whole word.
bool text_mentions(const char *text, const char *name);

_Noreturn void fail_in_value(const Scope *scope, const char *text, const char *format, ...) PRINTF_LIKE(3, 4);

static inline Value integer_value(__int128 integer) {
    return (Value){.kind = VALUE_INTEGER, .integer = integer};
}

static inline bool value_is_integer(Value value) {
    return value.kind == VALUE_INTEGER || value.kind == VALUE_BOOL;
}

static inline bool value_is_number(Value value) {
    return value_is_integer(value) || value.kind == VALUE_FLOAT;
}

static inline double value_as_real(Value value) {
    return value.kind == VALUE_FLOAT ? value.real : (double)value.integer;
}

// With its article: "an integer".
const char *value_kind_name(Value value);

#endif
