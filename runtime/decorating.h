// What a kernel's decorators make of a request's arguments, and which of those arguments they depend on.
#ifndef TILEC_RUNTIME_DECORATING_H
#define TILEC_RUNTIME_DECORATING_H

#include "runtime/reading.h"

// One way to complete a request.
typedef struct Completion {
    tilec_arg *args; // one for each parameter
    Target target;
    const char *configuration;
} Completion;

// Lends one of the module's evaluators until the job is released.
Evaluator *evaluator_borrow(Job *job, tilec_kernel *kernel);
void evaluators_free(Evaluator *idle);

// As reading_complete, but it gives no notes and parses nothing twice. Afterwards `given` has rules in which every
// parameter whose value decided the answer is consulted.
bool evaluator_complete(Job *job, Evaluator *evaluator, Arguments *given, int choice, Completion *completion);

// Whether the decorators put something else in the place of an argument.
bool is_replaced(const tilec_arg *given, const tilec_arg *completed);

#endif
