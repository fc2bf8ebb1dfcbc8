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

// loops.c

void build_for(Reader *r, const Node *node, const Object *range);
void build_while(Reader *r, const Node *node);
void replace_invariants(Reader *r);

#endif
