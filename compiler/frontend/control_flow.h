// Branches and loops whose conditions are known only when the kernel runs.
#ifndef TILEC_COMPILER_FRONTEND_CONTROL_FLOW_H
#define TILEC_COMPILER_FRONTEND_CONTROL_FLOW_H

#include "compiler/frontend/interpreter.h"

// branches.c

// Opens a run-time `if` and its first arm; moves to the second; ends it, merging the variables that the arms set.
Branch *branch_open(Reader *r, Value *condition);
void branch_switch(Reader *r, Branch *branch);
void branch_close(Reader *r, Branch *branch);
Flow execute_branches(Reader *r, const Node *node, Value *condition);

// Ends the branches that early returns left open above `branch`.
void close_guards(Reader *r, const Branch *branch);

// In a function of single elements: for which of them the code at this point runs. True elsewhere.
Object selected_elements(Reader *r);

// assertions.c

typedef struct Assertion {
    const char *message;
    const Place *place;
} Assertion;

// The function of a reduction or scan, while it is built.
struct Combiner {
    Block *block;
    LIST(Assertion) assertions;
    Value *failure; // which of them failed in this call, from 1; null if there are none
};

void build_assertion(Reader *r, Value *holds, const char *message);
void assert_after_combining(Reader *r, const Combiner *combiner, Value *failures);

// `tensor_binary`, which under `debug` asserts that an integer result did not wrap.
Object checked_binary(Reader *r, Operator op, Object left, Object right);

// loops.c

void build_for(Reader *r, const Node *node, const Object *range);
void build_while(Reader *r, const Node *node);
void replace_invariants(Reader *r);

#endif
