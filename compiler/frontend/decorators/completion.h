// Completing a launch's arguments from its decorators: what completion.c, heuristics.c and autotune.c share.
#ifndef TILEC_COMPILER_FRONTEND_DECORATORS_COMPLETION_H
#define TILEC_COMPILER_FRONTEND_DECORATORS_COMPLETION_H

#include "compiler/frontend/decorators/decorators.h"

typedef struct Completion {
    const KernelInfo *kernel;
    const Routine *routine;
    Object given, values; // dicts of the arguments and options: the caller's, and all so far
    Object doubt;         // why a decorator could not supply what it might have; defaults then do not hold
    const char *description;
    int doubts;
    const Argument *arguments;
    Witness *witness; // may be null
} Completion;

Object find_named(Reader *r, Object dict, const char *name);

bool is_kernel_parameter(const Completion *completion, const char *name);

bool is_launch_option(const char *name);

void note_on_kernel(Reader *r, const Completion *completion, const char *message);

void add_doubt(Reader *r, Completion *completion, Object value, const char *otherwise);

// Sets a parameter or one of Triton's launch options.
void supply_value(Reader *r, Completion *completion, Object key, Object value);

Object call_rule(Reader *r, Object rule, Object values);

// Its cause is told, but the only advice is how to skip it.
_Noreturn void fail_to_follow(Reader *r, Object unknown, const char *what, const char *skip);

// What a rule gives for the witness, to which its formula is added; unbound if it is none.
Object follow_by_formula(Reader *r, const Completion *completion, Object rule);

void apply_heuristics(Reader *r, Completion *completion, Object decorator);

// False if `choice` is too large.
bool apply_autotune(Reader *r, Completion *completion, const Decoration *decoration, int choice);

#endif
