#include "cli/check.h"

#include <stdio.h>

#include "support/phases.h"

static void print_verdict(void *host, const tilec_verdict *verdict) {
    Execution *execution = host;
    execution->has_verdict = true;
    if (!execution->is_quiet)
        printf("check %s: %s\n", verdict->name, verdict->summary);
}

static Strings list_scratch(const Launch *launch) {
    Strings names = {0};
    const tilec_parameter *parameter = NULL;
    for (int i = 0; (parameter = tilec_kernel_parameter(launch->kernel, i)); i++)
        if (launch_is_scratch(launch, parameter->name))
            PUSH(launch->job, names, parameter->name);
    return names;
}

static bool has_changed_a_buffer(const Execution *execution) {
    for (int i = 0; i < execution->buffers.count; i++)
        if (execution_has_changed(execution, execution->buffers.items[i]->host))
            return true;
    return false;
}

void check_against_reference(Execution *execution) {
    const Launch *launch = execution->launch;
    Session *session = launch->bindings.session;
    double rtol = option_number(session->options, OPTION_RTOL, -1),
           atol = option_number(session->options, OPTION_ATOL, -1);
    Strings scratch = list_scratch(launch);
    execution_rewind(execution);
    execution_list_uninitialised(execution);
    tilec_check_options options = {.size = sizeof options,
                                   .launch = &execution->options,
                                   .scratch = scratch.items,
                                   .scratch_count = scratch.count,
                                   .rtol = rtol >= 0 ? &rtol : NULL,
                                   .atol = atol >= 0 ? &atol : NULL,
                                   .host = execution,
                                   .report = print_verdict};
    session->is_quiet = true; // the check may compile the kernel again
    uint64_t start = clock_nanoseconds();
    tilec_error *error =
        tilec_check(execution->variant, execution->args, launch->request.arg_count, execution->grid, &options);
    trace_add(session->trace, tilec_kernel_name(launch->kernel), "run and check", start, clock_nanoseconds());
    require(launch->job, error);
    if (execution->is_quiet)
        return;
    if (!has_changed_a_buffer(execution))
        say("neither run changed any buffer, so the check shows little");
    bool is_itself = tilec_device_describe(execution->device)->kind == TILEC_DEVICE_REF;
    printf("check passed: the result matches the reference interpreter's%s\n", is_itself ? " on another schedule" : "");
}
