#include "runtime/suites/recorded_choice.h"

#include "runtime/arguments/signature.h"
#include "runtime/devices/device.h"
#include "runtime/jit/request.h"
#include "runtime/jit/tuned.h"

typedef struct Adoption {
    tilec_kernel *kernel;
    const tilec_request *request;
    const SuiteTuning *tuning;
} Adoption;

// The candidate's arguments, as they were before its configuration set some.
static Arguments arguments_before(Job *job, const Adoption *adoption) {
    const tilec_request *request = adoption->request;
    tilec_arg *args = job_copy(job, request->args, (size_t)request->arg_count * sizeof *args);
    for (int i = 0; i < adoption->tuning->parameters.count; i++) {
        int index = tilec_kernel_parameter_index(adoption->kernel, adoption->tuning->parameters.items[i]);
        if (index >= 0)
            args[index].kind = TILEC_ARG_ABSENT;
    }
    Arguments given;
    job_require(job, arguments_for(adoption->kernel, args, request->arg_count, &given));
    signature_of((Keeper){job, &job->arena}, &given); // refuses faulty ones
    return given;
}

static bool is_candidate(const tilec_request *request, const Arguments *given, const tilec_arg *completed,
                         Target target) {
    for (int i = 0; i < given->count; i++)
        if (given->items[i].kind == TILEC_ARG_ABSENT && !argument_is_same(&completed[i], &request->args[i]))
            return false;
    return target.num_warps == request->num_warps && target.num_stages == request->num_stages &&
           target.max_registers == request->max_registers;
}

static void adopt(Job *job, void *data) {
    const Adoption *adoption = data;
    tilec_kernel *kernel = adoption->kernel;
    Arguments given = arguments_before(job, adoption);
    Target open;
    job_require(job, request_target(kernel, adoption->request, &open));
    open.num_warps = open.num_stages = open.max_registers = 0;
    Reading *reading = NEW(job, Reading);
    *reading = (Reading){.job = job, .kernel = kernel};
    tilec_arg *completed = NEW_ARRAY(job, tilec_arg, given.rule_count);
    tilec_choice choice = {.card = adoption->request->device->info.name, .kernel = kernel->name, .sm = open.sm};
    Target target;
    int index = 0;
    do {
        target = open;
        if (!reading_complete(reading, &given, index++, completed, &target, &choice.candidate) || !choice.candidate)
            job_fail(job, STATUS_INVALID, "`%s` has no such configuration", kernel->name);
    } while (!is_candidate(adoption->request, &given, completed, target));
    choice.key = tuning_key_of(reading, &given, open.sm);
    choices_put(job, &kernel->module->context->choices, NULL, &choice);
}

tilec_error *adopt_recorded_choice(tilec_kernel *kernel, const tilec_request *request, const SuiteTuning *tuning) {
    return call_deep(adopt, &(Adoption){kernel, request, tuning});
}
