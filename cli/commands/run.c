#include <inttypes.h>
#include <stdio.h>
#include <string.h>

#include "cli/check.h"
#include "cli/command.h"
#include "cli/files.h"
#include "cli/metrics.h"
#include "support/values/npy.h"

enum { PREVIEW_ELEMENTS = 6 };

typedef struct Save {
    const Buffer *buffer;
    const char *path;
} Save;

static Save resolve_save(Launch *launch, const char *text) {
    Job *job = launch->job;
    const char *equals = strchr(text, '=');
    if (!equals || equals == text || !equals[1])
        job_fail(job, STATUS_USAGE, "write --save NAME=PATH.npy, not --save %s", text);
    const char *name = job_copy(job, text, (size_t)(equals - text));
    Value value;
    if (tilec_kernel_parameter_index(launch->kernel, name) < 0)
        job_fail(job, STATUS_USAGE, "in --save %s: %s has no parameter '%s'%s", text, tilec_kernel_name(launch->kernel),
                 name, bindings_suggest(&launch->bindings, name));
    if (!bindings_value(&launch->bindings, name, &value) || value.kind != VALUE_BUFFER)
        job_fail(job, STATUS_USAGE, "in --save %s: %s is not a buffer", text, name);
    const char *option = job_format(job, "--save %s", name);
    output_claim(job, (Claim){.option = option, .path = equals + 1, .kind = FILE_ARRAY, .updates = value.buffer->path});
    return (Save){value.buffer, equals + 1};
}

static void preview(const Execution *execution, const DeviceBuffer *placed) {
    const Buffer *buffer = placed->host;
    const unsigned char *result = execution_result(execution, buffer);
    if (memcmp(result, buffer->content, buffer_bytes(buffer)) == 0)
        return;
    printf("%s: %s[", placed->name, buffer->type->name);
    for (int axis = 0; axis < buffer->rank; axis++)
        printf("%s%" PRId64, axis ? ", " : "", buffer->shape[axis]);
    printf("] =");
    for (size_t i = 0; i < buffer->count && i < PREVIEW_ELEMENTS; i++)
        printf(" %s", element_describe(execution->launch->job, buffer->type, element_load(buffer->type, result, i)));
    puts(buffer->count > PREVIEW_ELEMENTS ? " ..." : "");
}

static void ask_to_sanitize(Execution *execution) {
    tilec_arg *uninitialised = NEW_ARRAY(execution->launch->job, tilec_arg, execution->buffers.count);
    execution->options.sanitize = true;
    execution->options.uninitialised = uninitialised;
    for (int i = 0; i < execution->buffers.count; i++) {
        const DeviceBuffer *placed = execution->buffers.items[i];
        if (placed->host->is_uninitialised)
            uninitialised[execution->options.uninitialised_count++] =
                tilec_buffer(TILEC_U8, placed->address, buffer_bytes(placed->host));
    }
}

static void run(Session *session) {
    const Options *options = session->options;
    bool will_check = option_text(options, OPTION_CHECK);
    bool has_tolerance = option_number(options, OPTION_RTOL, -1) >= 0;
    has_tolerance |= option_number(options, OPTION_ATOL, -1) >= 0;
    if (has_tolerance && !will_check)
        job_fail(session->job, STATUS_USAGE, "--rtol and --atol mean nothing without --check");
    if (!will_check) {
        bool is_gpu = tilec_device_describe(session_device(session))->kind == TILEC_DEVICE_CUDA;
        options_have_no_effect(options, TAKES(SCRATCH), "without --check");
        options_have_no_effect(options, is_gpu ? TAKES(STEP_LIMIT) : 0, "on a GPU without --check");
    }
    Launch *launch = launch_from_operands(session, session_device(session));
    launch_compile(launch);
    const Strings *save_texts = &options->given[OPTION_SAVE];
    Save *saves = NEW_ARRAY(session->job, Save, save_texts->count);
    for (int i = 0; i < save_texts->count; i++)
        saves[i] = resolve_save(launch, save_texts->items[i]);

    Execution *execution = execution_create(launch);
    if (option_text(options, OPTION_SANITIZE))
        ask_to_sanitize(execution);
    session_announce_device(session);
    execution_run(execution);

    for (int i = 0; i < save_texts->count; i++)
        file_write(session->job, saves[i].path,
                   npy_encode(session->job, saves[i].buffer, execution_result(execution, saves[i].buffer)));
    json_t *metrics = metrics_describe(launch);
    if (tilec_device_describe(execution->device)->kind == TILEC_DEVICE_SIM)
        metrics_add_counts(metrics, &execution->counts);
    metrics_write(session, metrics);
    if (will_check)
        check_against_reference(execution);
    else if (!save_texts->count && !execution->has_printed)
        for (int i = 0; i < execution->buffers.count; i++)
            preview(execution, execution->buffers.items[i]);
}

const Command RUN_COMMAND = {
    .name = "run",
    .operands = "FILE [NAME=VALUE...]",
    .summary = "run a kernel, save its buffers, check its result",
    .details =
        "Runs a kernel once. With neither --save nor --check, shows the start of each buffer that it changed.\n\n"
        "  tilec run add.py x=x.npy y=x out='zeros(fp32,n)' n='size(x)' BLOCK=1024 --grid 'cdiv(n,BLOCK)' "
        "--check\n\n" VALUE_HELP,
    .least_operands = 1,
    .most_operands = ANY_NUMBER,
    .options = KERNEL_OPTIONS | LAUNCH_OPTIONS | TAKES(SAVE) | TAKES(SANITIZE) | TAKES(LINE_INFO),
    .run = run,
};
