// The functions that are written in C. Each is a row of a table, and asks for its arguments by name.
#ifndef TILEC_COMPILER_FRONTEND_BUILTINS_BUILTINS_H
#define TILEC_COMPILER_FRONTEND_BUILTINS_BUILTINS_H

#include <string.h>

#include "compiler/frontend/reader.h"

enum {
    BUILDS_IR = 1,     // may only be called in a kernel
    TAKES_UNKNOWN = 2, // otherwise an unknown argument makes the result unknown, or is an error in a kernel
};

// A builtin's arguments, matched with its parameters.
typedef struct Call {
    const Builtin *builtin;
    const char *const *names;
    const Object *values;
    int count;
} Call;

// `signature` names the parameters as in "pointer mask= *rest **keywords"; an absent `mask=` is None. `variant` tells
// apart the builtins that share a function. Tables end with a null name.
//
// For a function of the language, the signature goes on as in "x y -> None\nWhat it does.": the result's type, unless
// that is a tensor, and a docstring. scripts/write_reference.py makes the stubs and the reference page from these.
struct Builtin {
    const char *module, *name, *signature; // `module` as users spell it; empty for Python's own
    Object (*call)(Reader *r, const Call *call);
    int flags, variant;
};

extern const Builtin PYTHON_BUILTINS[], HOST_BUILTINS[], NATIVE_BUILTINS[], ITERATOR_BUILTINS[], CLASS_BUILTINS[],
    AGGREGATE_BUILTINS[], EXTERN_BUILTINS[], TYPE_BUILTINS[], CONTROL_BUILTINS[], SHAPE_BUILTINS[], MEMORY_BUILTINS[],
    MATH_BUILTINS[], COMBINE_BUILTINS[];

static inline size_t builtin_parameters_length(const Builtin *builtin) {
    return strcspn(builtin->signature, "-\n");
}

// The argument for a parameter of the signature.
Object argument(const Call *call, const char *name);

static inline bool is_given(const Call *call, const char *name) {
    return !is_none(argument(call, name));
}

// checks.c: each fails in the name of the builtin being called and its parameter `what`.

_Noreturn void fail_argument(Reader *r, const char *what, const char *wanted, Object given);
const char *builtin_title(Reader *r, const Builtin *builtin);
const char *called_title(Reader *r);
int64_t need_integer(Reader *r, Object object, const char *what);
bool need_flag(Reader *r, Object object, const char *what);
const char *need_string(Reader *r, Object object, const char *what);
DType need_dtype(Reader *r, Object object, const char *what);
Value *need_tensor(Reader *r, Object object, const char *what);
Value *need_tile(Reader *r, Object object, const char *what);
Value *need_mask(Reader *r, Object object); // true for None
int need_axis(Reader *r, Object object, int rank);
Shape need_shape(Reader *r, Object extents, const char *what);
int extent_bits(Reader *r, int64_t extent);
void check_shape(Reader *r, const Shape *shape);

// One of the strings that a parameter takes. Tables end with a null spelling.
typedef struct Choice {
    const char *spelling;
    int value;
} Choice;

// None and "" give `absent`.
int need_choice(Reader *r, Object object, const char *what, const Choice *choices, int absent);

// A tuple's items; anything else as the only item.
const Sequence *one_or_many(Reader *r, Object object);

// The same checks, of an argument by its name.

static inline int64_t integer_argument(Reader *r, const Call *call, const char *name) {
    return need_integer(r, argument(call, name), name);
}

static inline bool flag_argument(Reader *r, const Call *call, const char *name) {
    return need_flag(r, argument(call, name), name);
}

static inline const char *string_argument(Reader *r, const Call *call, const char *name) {
    return need_string(r, argument(call, name), name);
}

static inline DType dtype_argument(Reader *r, const Call *call, const char *name) {
    return need_dtype(r, argument(call, name), name);
}

static inline Value *tensor_argument(Reader *r, const Call *call, const char *name) {
    return need_tensor(r, argument(call, name), name);
}

static inline Value *tile_argument(Reader *r, const Call *call, const char *name) {
    return need_tile(r, argument(call, name), name);
}

static inline int choice_argument(Reader *r, const Call *call, const char *name, const Choice *choices, int absent) {
    return need_choice(r, argument(call, name), name, choices, absent);
}

// libdevice.c

Object libdevice_function(Reader *r, const char *name);
void suggest_from_libdevice(Suggestion *suggestion);
void catalogue_libdevice(Catalogue *catalogue);

// control.c

// From the arguments of Python's `range`, of which the last two may be None.
Object make_range(Reader *r, Object first, Object second, Object step, bool is_static);
Object first_argument(Reader *r, const Call *call);
Object plain_effect(Reader *r, const Call *call);

// An operation that touches memory or the outside.
Op *build_effect(Reader *r, Opcode code, Value *const *operands, int count);

// combine.c

// Calls a function of single elements, whose branches become selections.
Object call_elementwise(Reader *r, Object function, const Object *items, int count);

// memory.c

Object box_access(Reader *r, const Call *call);
Object scaled_product(Reader *r, const Call *call);

// types.c

Object only_a_class(Reader *r, const Call *call);

#endif
