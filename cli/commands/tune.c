#include <string.h>

#include "cli/benchmark/idle_options.h"
#include "cli/benchmark/timing.h"
#include "cli/benchmark/tuning.h"
#include "cli/command.h"
#include "cli/metrics.h"
#include "cli/suites/ray.h"
#include "cli/suites/tuning.h"

enum { FORMAT = 1 };

// The points of one kernel's sweep.
typedef struct Plan {
    Launch *model;
    Sweep sweep;
    int point;
    json_t *results;
} Plan;

static void tune_point(Job *job, void *data) {
    const Plan *plan = data;
    Launch *launch = sweep_launch(job, &plan->sweep, plan->point, plan->model);
    const char *name = tilec_kernel_name(launch->kernel);
    if (plan->sweep.axes.count)
        name = job_format(job, "%s at %s = %s", name, sweep_title(job, &plan->sweep),
                          sweep_label(job, &plan->sweep, plan->point));
    if (!launch_has_candidates(launch))
        job_fail(job, STATUS_USAGE, "%s has no @triton.autotune; give its candidates with --config", name);
    json_t *result = launch_tune(launch, name);
    tuning_print(launch, result);
    json_array_append(plan->results, result);
}

static void tune_kernel(Session *session, json_t *results) {
    Job *job = session->job;
    options_have_no_effect(session->options, TAKES(FILTER) | TAKES(OUTPUT), "without a suite");
    Plan plan = {.model = launch_from_operands(session, session_device(session)), .results = results};
    plan.sweep = sweep_parse(plan.model);
    name_replaced_values(plan.model, &plan.sweep);
    Shard shard = shard_from_options(session->options);
    shard_check(shard, plan.sweep.point_count);
    Job *own = job_create_child(job);
    for (; plan.point < plan.sweep.point_count; plan.point++) {
        if (shard_has(shard, plan.point) && job_run(own, tune_point, &plan) != STATUS_OK)
            job_fail(job, own->status, "%s", own->message);
        job_release(own);
    }
}

static void check_options(const Options *options, bool is_suite) {
    shard_from_options(options);
    timing_options(options);
    if (is_suite &&
        (options->operands.count > 1 || option_text(options, OPTION_SWEEP) || option_text(options, OPTION_KERNEL)))
        job_fail(options->job, STATUS_USAGE,
                 "a suite gives its own kernels and arguments, and takes neither NAME=VALUE, --sweep nor -k; --filter "
                 "picks among its entries");
    if (option_text(options, OPTION_NO_CHECK))
        options_have_no_effect(options, TOLERANCE_OPTIONS, "with --no-check");
}

static void tune(Session *session) {
    Job *job = session->job;
    const Options *options = session->options;
    const char *path = options->operands.items[0], *card = NULL;
    bool is_suite = has_suffix(path, ".json"), is_worker = strcmp(path, "-") == 0;
    check_options(options, is_suite || is_worker);
    if (is_on_ray(options) && (!is_suite || option_text(options, OPTION_NO_CACHE)))
        job_fail(job, STATUS_USAGE, "Ray takes a suite, whose name ends in .json, and needs the disk cache");
    if (!is_on_ray(options)) {
        const tilec_device_info *device = tilec_device_describe(session_device(session));
        card = device->name;
        if (device->kind != TILEC_DEVICE_CUDA)
            job_fail(job, STATUS_UNAVAILABLE, "cannot time without a GPU, and so cannot tune: the device is the %s",
                     card);
    }
    session->says_notes_once = true;
    json_t *results = json_keep(job, json_array());
    if (is_worker)
        tune_suites_from_input(session);
    else if (is_suite)
        card = suite_tune(session, path, results);
    else
        tune_kernel(session, results);
    metrics_write(session, json_keep(job, json_pack("{ss si so sO}", "kind", "tilec tune", "format", FORMAT, "device",
                                                    json_text(card), "entries", results)));
}

const Command TUNE_COMMAND = {
    .name = "tune",
    .operands = "FILE|SUITE.json [NAME=VALUE...]",
    .summary = "find the fastest configurations, on this machine's GPUs or on Ray",
    .details =
        "Compiles the configurations of @triton.autotune, checks them against one another, and times them. Records\n"
        "go to the disk cache, where `bench`, later runs and programs find them. A suite is tuned on all cores and\n"
        "cards. One that was recorded also gets the choices, for `warm` and `bundle`, and a second run resumes it.\n\n"
        "  tilec tune examples/matmul.tile --config BM=128,BN=256,num_warps=8 --config BM=64,BN=64,num_warps=4\n"
        "  tilec tune model.json\n"
        "  tilec tune model.json --ray-address head:6379\n\n" VALUE_HELP,
    .least_operands = 1,
    .most_operands = ANY_NUMBER,
    .options = KERNEL_OPTIONS | TIMING_OPTIONS | TUNING_OPTIONS | TAKES(GRID) | TAKES(SEED) | TOLERANCE_OPTIONS |
               TAKES(NO_CHECK) | TAKES(SWEEP) | TAKES(FILTER) | TAKES(SHARD) | TAKES(OUTPUT) | TAKES(JOBS) |
               RAY_OPTIONS,
    .run = tune,
};
