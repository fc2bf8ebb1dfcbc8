#include <inttypes.h>
#include <stdio.h>
#include <string.h>

#include "cli/check.h"
#include "cli/command.h"
#include "cli/dumps.h"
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

static size_t first_change(const Buffer *buffer, const unsigned char *result) {
    size_t at = 0;
    while (result[at] == buffer->content[at])
        at++;
    return at / (size_t)buffer->type->bytes;
}

// One program writes a small part of a buffer, so then the preview starts there.
static void preview(const Execution *execution, const DeviceBuffer *placed) {
    const Buffer *buffer = placed->host;
    const unsigned char *result = execution_result(execution, buffer);
    if (!execution_has_changed(execution, buffer))
        return;
    printf("%s: %s[", placed->name, buffer->type->name);
    for (int axis = 0; axis < buffer->rank; axis++)
        printf("%s%" PRId64, axis ? ", " : "", buffer->shape[axis]);
    printf("] =");
    size_t first = execution->options.program ? first_change(buffer, result) : 0;
    if (first)
        printf(" ... from %s:", buffer_describe_index(execution->launch->job, buffer, first));
    for (size_t i = first; i < buffer->count && i < first + PREVIEW_ELEMENTS; i++)
        printf(" %s", element_describe(execution->launch->job, buffer->type, element_load(buffer->type, result, i)));
    puts(buffer->count > first + PREVIEW_ELEMENTS ? " ..." : "");
}

// Only a check follows each store. Without one, what `empty` left is the sign, and in an integer that is just -1.
static void point_out_unwritten(const Execution *execution, const DeviceBuffer *placed) {
    const Buffer *buffer = placed->host;
    if (!buffer->is_uninitialised || buffer->type->kind != ELEMENT_FLOAT || !execution_has_changed(execution, buffer))
        return;
    const unsigned char *result = execution_result(execution, buffer);
    size_t kept = 0;
    for (size_t i = 0; i < buffer->count; i++)
        kept += element_load(buffer->type, result, i) == element_load(buffer->type, buffer->content, i);
    if (kept)
        say("note: %zu of the %zu elements of %s seem never to have been written", kept, buffer->count, placed->name);
}

static void write_outputs(const Execution *execution, const Save *saves, int save_count) {
    Session *session = execution->launch->bindings.session;
    for (int i = 0; i < save_count; i++)
        file_write(session->job, saves[i].path,
                   npy_encode(session->job, saves[i].buffer, execution_result(execution, saves[i].buffer)));
    json_t *metrics = metrics_describe(execution->launch);
    if (tilec_device_describe(execution->device)->kind == TILEC_DEVICE_SIM)
        metrics_add_counts(metrics, &execution->counts);
    metrics_write(session, metrics);
}

static void print_costs(const Execution *execution) {
    tilec_report_options options = {.size = sizeof options,
                                    .entries = &(tilec_report_entry){.variant = execution->variant},
                                    .entry_count = 1,
                                    .as_text = true};
    char *text = NULL;
    require(execution->launch->job, tilec_report(&options, &text));
    fputs(text, stdout);
    tilec_free(text);
}

static void run_checked(Job *job, void *execution) {
    (void)job;
    check_against_reference(execution);
}

static void run_unchecked(Job *job, void *execution) {
    (void)job;
    execution_run(execution);
}

static void name_idle_options(const Options *options, const tilec_device *device) {
    if (option_text(options, OPTION_CHECK))
        return;
    if (option_number(options, OPTION_RTOL, -1) >= 0 || option_number(options, OPTION_ATOL, -1) >= 0)
        job_fail(options->job, STATUS_USAGE, "--rtol and --atol mean nothing without --check");
    options_have_no_effect(options, TAKES(SCRATCH), "without --check");
    tilec_device_kind kind = tilec_device_describe(device)->kind;
    if (kind == TILEC_DEVICE_CUDA)
        options_have_no_effect(options, TAKES(STEP_LIMIT), "on a GPU without --check");
    if (kind != TILEC_DEVICE_SIM)
        options_have_no_effect(options, TAKES(ALLOW_RACES), "without --check or the simulator");
}

static void run(Session *session) {
    const Options *options = session->options;
    bool will_check = option_text(options, OPTION_CHECK), will_count = option_text(options, OPTION_COSTS);
    if (will_count && tilec_device_describe(session_device(session))->kind != TILEC_DEVICE_SIM)
        job_fail(session->job, STATUS_USAGE, "only the simulator counts costs; leave out --device");
    name_idle_options(options, session_device(session));
    Launch *launch = launch_from_operands(session, session_device(session));
    launch_compile(launch);
    const Strings *save_texts = &options->given[OPTION_SAVE];
    Save *saves = NEW_ARRAY(session->job, Save, save_texts->count);
    for (int i = 0; i < save_texts->count; i++)
        saves[i] = resolve_save(launch, save_texts->items[i]);

    Execution *execution = execution_create(launch);
    execution->options.sanitize = option_text(options, OPTION_SANITIZE);
    execution->options.traps_nan = option_text(options, OPTION_TRAP_NAN);
    execution_list_uninitialised(execution);
    dumps_request(execution);
    session_announce_device(session);
    Status status = job_run(session->job, will_check ? run_checked : run_unchecked, execution);
    const char *failure = session->job->message;

    // A variable from before a fault is still worth a look, and so is a result that fails its check.
    if (status == STATUS_OK || status == STATUS_INVALID)
        dumps_write(execution, status != STATUS_OK);
    if (status == STATUS_OK || execution->has_verdict)
        write_outputs(execution, saves, save_texts->count);
    if (status != STATUS_OK)
        job_fail(session->job, status, "%s", failure);
    if (will_count)
        print_costs(execution);
    bool has_said_enough = save_texts->count || execution->has_printed || execution->options.dumped_count || will_count;
    for (int i = 0; !will_check && i < execution->buffers.count; i++) {
        if (!has_said_enough)
            preview(execution, execution->buffers.items[i]);
        if (!execution->options.program)
            point_out_unwritten(execution, execution->buffers.items[i]);
    }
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
    .options = KERNEL_OPTIONS | LAUNCH_OPTIONS | TAKES(SAVE) | DEBUGGING_OPTIONS | TAKES(LINE_INFO),
    .run = run,
};
