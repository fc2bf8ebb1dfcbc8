#include "runtime/jit/grids.h"

#include <string.h>

#include "runtime/base/call.h"
#include "support/values/passing.h"

enum { STACK_BYTES = 4096 };

typedef struct Evaluation {
    Job *job;
    const GridExpression *expression;
    const tilec_arg *args;
    const tilec_variant_info *variant;
    tilec_grid *grid;
} Evaluation;

static bool look_up(void *data, const char *name, Value *value) {
    const Evaluation *evaluation = data;
    int index = tilec_kernel_parameter_index(evaluation->expression->kernel, name);
    if (index >= 0)
        *value = value_of_argument(evaluation->job, &evaluation->args[index]);
    else if (strcmp(name, "SMS") == 0)
        *value = integer_value(tilec_device_describe(evaluation->expression->device)->multiprocessors);
    else if (strcmp(name, "RESIDENT") == 0)
        *value = integer_value(evaluation->variant->resident_programs);
    else
        return false;
    return true;
}

static void evaluate(Job *job, void *data) {
    Evaluation *evaluation = data;
    evaluation->job = job;
    Scope scope = {.job = job, .bindings = &(Table){0}, .label = "the grid ", .look_up = look_up, .names = evaluation};
    *evaluation->grid = value_of_axes(&scope, GRID_AXES, evaluation->expression->text);
}

// Integers mean the same in every locale and floating-point mode, and changing those would cost more than the rest.
static bool evaluate_quickly(Evaluation *evaluation) {
    _Alignas(16) char stack[STACK_BYTES];
    Job job = {.arena = {.next = stack, .left = sizeof stack}};
    Status status = job_run(&job, evaluate, evaluation);
    job_release(&job);
    return status == STATUS_OK;
}

tilec_error *grid_of_expression(void *expression, const tilec_arg *args, const tilec_variant_info *variant,
                                tilec_grid *grid) {
    Evaluation evaluation = {.expression = expression, .args = args, .variant = variant, .grid = grid};
    bool has_fractions = strchr(evaluation.expression->text, '.');
    return !has_fractions && evaluate_quickly(&evaluation) ? NULL : call(evaluate, &evaluation);
}
