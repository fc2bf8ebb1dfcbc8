// Running Python: expressions, statements, definitions and calls.
#ifndef TILEC_COMPILER_FRONTEND_INTERPRETER_H
#define TILEC_COMPILER_FRONTEND_INTERPRETER_H

#include "compiler/frontend/frames.h"

// Arguments of a call; `names` is null, or has null for each positional one.
typedef struct Arguments {
    const Object *items;
    const char *const *names;
    int count;
} Arguments;

// evaluate.c

Object evaluate(Reader *r, const Node *node);

// As `evaluate`, but a fault makes the value unknown, with all that the expression may change.
Object evaluate_gently(Reader *r, const Node *node);

// For an operand that the host evaluates only if `condition` has one value.
Object evaluate_in_doubt(Reader *r, const Node *node, Object condition);

// A bool, an i1 tensor of one element, or outside jit code an unknown.
Object evaluate_condition(Reader *r, const Node *node);

// `apply_binary`, and the hazards and reach of an unknown result.
Object operate(Reader *r, Operator op, Object left, Object right);

// comprehensions.c

Frame *make_comprehension_frame(Reader *r);
Object evaluate_display(Reader *r, const Node *node);
Object evaluate_comprehension(Reader *r, const Node *node);

// Adds an element, a pair or a spread to a list or dict. Gives the unknown that kept it from doing so, or unbound.
Object add_element(Reader *r, Object container, const Node *element);

// iterators.c

Object make_iterator(Reader *r, Object iterable);
Object make_generator(Reader *r, const Node *comprehension, Object first_iterable);

// Unbound at the end.
Object next_item(Reader *r, Object iterator);

// The same in a loop over `iterable`. Nothing else can see the iterator of a list, so no doubt spoils it.
Object next_own_item(Reader *r, Object iterator, Object iterable);

// execute.c

typedef enum Flow { FLOW_NEXT, FLOW_BREAK, FLOW_CONTINUE, FLOW_RETURN } Flow;

Flow execute_statement(Reader *r, const Node *statement);
Flow execute_body(Reader *r, const Node *definition);
void assign(Reader *r, const Node *target, Object value);

// Whether a statement holds a `return`; or else a `break` or `continue` whose loop is outside it.
bool may_leave(const Node *node, bool by_return);

// Binds what a kernel assigns, with its numbers as run-time values.
void assign_in_kernel(Reader *r, const Node *target, Object value);

// For host code. A fault makes all that it may change unknown.
Flow execute_leniently(Reader *r, const Node *statement);

// For a statement that is not run: all that it may change is unknown, and so is the result if it may return.
Flow skip_statement(Reader *r, const Node *statement, Object cause);

// definitions.c

const Node *body_of(Reader *r, const Node *definition);
bool is_builtin_named(Object object, const char *name);
bool is_jit_function(Object object);

// Whether this is what a call of triton.jit, autotune, heuristics or tilec.launch gives.
bool is_decorator(Object object);
Object apply_decorator(Reader *r, Object decorator, Object function);

// A fault makes the result unknown.
Object call_gently(Reader *r, Object function, Arguments arguments);
Object define_function(Reader *r, const Node *node);

// Runs a `def` or a `class`, decorators included.
Object run_definition(Reader *r, const Node *node);

// calls.c

Object call_object(Reader *r, Object callee, Arguments arguments);
Object call_with(Reader *r, Object callee, const Object *items, int count);

// Runs a function whose parameters have been given one object each.
Object run_routine(Reader *r, const Routine *routine, const Object *values);

// One object a parameter; unbound where none was given.
typedef struct Signature {
    const char *function;
    const char *const *names;
    int count, positional, rest, keywords; // the last two are positions, or -1
} Signature;

Object *match_arguments(Reader *r, const Signature *signature, Arguments arguments);

#endif
