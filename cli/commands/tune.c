#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include "cli/benchmark/idle_options.h"
#include "cli/benchmark/timing.h"
#include "cli/benchmark/tuning.h"
#include "cli/command.h"
#include "cli/files.h"
#include "cli/metrics.h"
#include "cli/tracking/suite.h"

enum { FORMAT = 1 };

// The work is a suite's entries, or the points of one kernel's sweep.
typedef struct Plan {
    Session *session;
    Suite suite;
    Launch *model;
    Sweep sweep;
    int item;
    json_t *entries;
} Plan;

static void print_trial(const json_t *trial) {
    const char *reason = json_text_at(trial, "reason", NULL);
    if (reason)
        printf("  %12s", "");
    else
        printf("  %9.2f us", json_number_at(trial, "median_us", 0));
    printf("  %-8s  %s%s\n", json_text_at(trial, "outcome", ""), json_text_at(trial, "candidate", ""),
           json_is_true(json_object_get(trial, "recalled")) ? "  (from its record)" : "");
    if (reason)
        printf("%26s%.*s\n", "", (int)strcspn(reason, "\n"), reason);
}

static void tune_item(Job *job, void *data) {
    const Plan *plan = data;
    const SuiteEntry *entry = plan->model ? NULL : &plan->suite.items[plan->item];
    Launch *launch = entry ? suite_launch(plan->session, job, entry, session_device(plan->session))
                           : sweep_launch(job, &plan->sweep, plan->item, plan->model);
    const char *name = entry ? entry->name : tilec_kernel_name(launch->kernel);
    if (plan->sweep.axes.count)
        name = job_format(job, "%s at %s = %s", name, sweep_title(job, &plan->sweep),
                          sweep_label(job, &plan->sweep, plan->item));
    if (!launch_has_candidates(launch) && !entry)
        job_fail(job, STATUS_USAGE, "%s has no @triton.autotune; give its candidates with --config", name);
    if (!launch_has_candidates(launch)) {
        printf("%s: nothing to tune\n", name);
        return;
    }
    json_t *trials = json_keep(job, json_array());
    double seconds = 0;
    execution_create_tuned(launch, NULL, trials, &seconds);
    tilec_timing_options timing = timing_options(plan->session->options);
    printf("%s: %zu candidates in %.2f s, timed by %s\n", name, json_array_size(trials), seconds,
           timing_describe(job, &timing));
    for (size_t i = 0; i < json_array_size(trials); i++)
        print_trial(json_array_get(trials, i));
    fflush(stdout);
    json_array_append_new(plan->entries, json_pack("{so ss sf sO}", "name", json_text(name), "timer",
                                                   TIMER_NAMES[timing.timer], "seconds", seconds, "tuning", trials));
}

typedef struct Shard {
    long index, count;
} Shard;

static Shard read_shard(const Options *options) {
    const char *text = option_text(options, OPTION_SHARD);
    if (!text)
        return (Shard){1, 1};
    char *end = NULL;
    Shard shard = {strtol(text, &end, 10), 0};
    shard.count = *end == '/' ? strtol(end + 1, &end, 10) : 0;
    if (*end || shard.index < 1 || shard.index > shard.count)
        job_fail(options->job, STATUS_USAGE, "--shard needs I/N, with I from 1 to N, not '%s'", text);
    return shard;
}

static Plan read_plan(Session *session) {
    const Options *options = session->options;
    Plan plan = {.session = session, .entries = json_keep(session->job, json_array())};
    if (option_text(options, OPTION_NO_CHECK))
        options_have_no_effect(options, TOLERANCE_OPTIONS, "with --no-check");
    if (!has_suffix(options->operands.items[0], ".json")) {
        options_have_no_effect(options, TAKES(FILTER), "without a suite");
        plan.model = launch_from_operands(session, session_device(session));
        plan.sweep = sweep_parse(plan.model);
        name_replaced_values(plan.model, &plan.sweep);
        return plan;
    }
    if (options->operands.count > 1 || option_text(options, OPTION_SWEEP) || option_text(options, OPTION_KERNEL))
        job_fail(session->job, STATUS_USAGE,
                 "a suite gives its own kernels and arguments, and takes neither NAME=VALUE, --sweep nor -k; --filter "
                 "picks among its entries");
    plan.suite = suite_read(session, options->operands.items[0]);
    return plan;
}

static void tune(Session *session) {
    Job *job = session->job;
    const Options *options = session->options;
    Shard shard = read_shard(options);
    timing_options(options);
    const tilec_device_info *device = tilec_device_describe(session_device(session));
    if (device->kind != TILEC_DEVICE_CUDA)
        job_fail(job, STATUS_UNAVAILABLE, "cannot time without a GPU, and so cannot tune: the device is the %s",
                 device->name);
    Plan plan = read_plan(session);
    session->says_notes_once = true;
    int count = plan.model ? plan.sweep.point_count : plan.suite.count;
    if (shard.index > count)
        say("note: --shard %ld/%ld has nothing to tune, since the whole has only %d", shard.index, shard.count, count);
    Job *own = job_create_child(job);
    for (; plan.item < count; plan.item++) {
        if (plan.item % shard.count == shard.index - 1 && job_run(own, tune_item, &plan) != STATUS_OK)
            job_fail(job, own->status, "%s", own->message);
        job_release(own);
    }
    metrics_write(session, json_keep(job, json_pack("{ss si so sO}", "kind", "tilec tune", "format", FORMAT, "device",
                                                    json_text(device->name), "entries", plan.entries)));
}

const Command TUNE_COMMAND = {
    .name = "tune",
    .operands = "FILE|SUITE.json [NAME=VALUE...]",
    .summary = "find a kernel's fastest configuration on this GPU",
    .details =
        "Compiles the configurations of @triton.autotune, checks them against one another, and times them. Records\n"
        "go to the disk cache, where `bench` and later runs find them; `tilec cache export` and `import` merge those\n"
        "of several machines.\n\n"
        "  tilec tune examples/matmul.tile --config BM=128,BN=256,num_warps=8 --config BM=64,BN=64,num_warps=4\n"
        "  tilec tune suite.json --shard 2/8\n\n" VALUE_HELP,
    .least_operands = 1,
    .most_operands = ANY_NUMBER,
    .options = KERNEL_OPTIONS | TIMING_OPTIONS | TUNING_OPTIONS | TAKES(GRID) | TAKES(SEED) | TOLERANCE_OPTIONS |
               TAKES(NO_CHECK) | TAKES(SWEEP) | TAKES(FILTER) | TAKES(SHARD),
    .run = tune,
};
