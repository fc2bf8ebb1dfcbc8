#include "cli/benchmark/contest.h"
#include "cli/benchmark/timing.h"
#include "cli/benchmark/tuning.h"
#include "cli/command.h"
#include "cli/files.h"
#include "support/bits.h"

enum { MOST_CONFIGURATIONS = 2, MOST_SIMULATED_PROGRAMS = 16 };

// The kernel's own count, or else each buffer once.
static double bytes_moved(const Execution *execution) {
    double bytes = launch_amount(execution->launch, "--bytes ", execution->launch->bytes);
    for (int i = 0; !execution->launch->bytes && i < execution->buffers.count; i++)
        bytes += (double)buffer_bytes(execution->buffers.items[i]->host);
    return bytes;
}

static const tilec_report_timing *time_on_gpu(Launch *launch) {
    Job *job = launch->job;
    Execution *execution = execution_create(launch);
    execution->options = (tilec_launch_options){.size = sizeof execution->options};
    execution_run(execution);
    tilec_timing_options options = timing_options(launch->bindings.session->options);
    Samples ms = time_work(job, execution->device, execution_queue, execution, &options);
    Peaks peaks = peaks_for(execution);
    tilec_report_timing timing = {.device = tilec_device_describe(execution->device)->name,
                                  .ms = samples_median(job, &ms),
                                  .flops = launch_amount(launch, "--flops ", launch->flops),
                                  .bytes = bytes_moved(execution),
                                  .flops_per_second = peaks.arithmetic,
                                  .bytes_per_second = peaks.bandwidth};
    return job_copy(job, &timing, sizeof timing);
}

// A program from the middle is neither at a ragged edge nor, where their lengths differ, the shortest.
static void simulate(Job *job, void *data) {
    Execution *execution = execution_create(data);
    tilec_grid grid = execution->grid, middle = {grid.x / 2, grid.y / 2, grid.z / 2};
    bool is_large = (double)grid.x * (double)grid.y * (double)grid.z > MOST_SIMULATED_PROGRAMS;
    if (!execution->options.program && is_large && !tilec_variant_describe(execution->variant)->is_cooperative)
        execution->options.program = job_copy(job, &middle, sizeof middle);
    execution->options.print = NULL;
    execution_run(execution);
}

// The same code, in the simulator.
static void move_to_simulator(Launch *launch) {
    tilec_context *context = session_context(launch->bindings.session);
    require(launch->job, tilec_device_open(context, TILEC_DEVICE_SIM, 0, &launch->request.device));
    launch_compile(launch);
}

typedef struct Entries {
    LIST(tilec_report_entry) list;
    const char *fault; // that the simulator found
} Entries;

static void add_entry(Entries *entries, Session *session, tilec_device *device, const char *configuration) {
    Launch *launch = launch_from_operands(session, device);
    if (configuration)
        launch_apply_config(launch, configuration);
    tilec_report_entry entry = {.label = configuration};
    if (device && tilec_device_describe(device)->kind == TILEC_DEVICE_CUDA) {
        launch_compile(launch);
        entry.timing = time_on_gpu(launch);
    }
    (device ? move_to_simulator : launch_compile)(launch);
    Status status = device ? job_run(launch->job, simulate, launch) : STATUS_OK;
    if (status == STATUS_INVALID)
        entries->fault = launch->job->message;
    else if (status == STATUS_DOES_NOT_FIT)
        say("note: the page has no counts, since in the simulator %s", launch->job->message);
    else if (status != STATUS_OK)
        job_fail_again(launch->job);
    entry.variant = launch->variant;
    PUSH(session->job, entries->list, entry);
}

// With no grid the kernel is only compiled, and its arguments may be types.
static tilec_device *choose_device(Session *session) {
    tilec_device *device = launch_from_operands(session, NULL)->grid ? session_device(session) : NULL;
    if (!device) {
        say("note: with no --grid the kernel is not run, and the page has no counts");
        options_have_no_effect(session->options, TAKES(PROGRAM) | TAKES(SEED) | TAKES(STEP_LIMIT) | TAKES(ALLOW_RACES),
                               "with no grid");
    }
    if (!device || tilec_device_describe(device)->kind != TILEC_DEVICE_CUDA)
        options_have_no_effect(session->options, TIMING_OPTIONS | TAKES(FLOPS) | TAKES(BYTES), "with no run on a GPU");
    return device;
}

static void report(Session *session) {
    Job *job = session->job;
    const Strings *configurations = &session->options->given[OPTION_CONFIG];
    const char *path = option_text(session->options, OPTION_OUTPUT);
    if (configurations->count > MOST_CONFIGURATIONS)
        job_fail(job, STATUS_USAGE, "a page shows one --config or two, not %d", configurations->count);
    output_claim(job, (Claim){.option = "-o", .path = path});
    session->says_notes_once = true;
    tilec_device *device = choose_device(session);
    Entries entries = {0};
    for (int i = 0; i < max_int(configurations->count, 1); i++)
        add_entry(&entries, session, device, configurations->count ? configurations->items[i] : NULL);

    tilec_report_options options = {
        .size = sizeof options, .entries = entries.list.items, .entry_count = entries.list.count};
    char *page = NULL;
    require(job, tilec_report(&options, &page));
    job_defer(job, tilec_free, page);
    file_write_text(job, path, page);
    if (entries.fault)
        job_fail(job, STATUS_INVALID, "%s\nnote: the page is written, but has no counts", entries.fault);
}

const Command REPORT_COMMAND = {
    .name = "report",
    .operands = "FILE [NAME=VALUE...]",
    .summary = "write a page that links each line to its code, layouts and costs",
    .details = "Writes one HTML page that needs no network. The costs are counted in the simulator, for one program\n"
               "if the grid is large. With a GPU the page also has the time. Two --config are shown side by side.\n\n"
               "  tilec report matmul.py -o page.html --config BN=128 --config BN=256,num_warps=8\n\n" VALUE_HELP,
    .least_operands = 1,
    .most_operands = ANY_NUMBER,
    .options = TAKES(KERNEL) | SOURCE_OPTIONS | TARGET_OPTIONS | CACHE_OPTIONS | TAKES(OUTPUT) | TAKES(GRID) |
               TAKES(PROGRAM) | TAKES(CONFIG) | TAKES(SEED) | TAKES(STEP_LIMIT) | TAKES(ALLOW_RACES) | TIMING_OPTIONS |
               TAKES(FLOPS) | TAKES(BYTES),
    .run = report,
};
