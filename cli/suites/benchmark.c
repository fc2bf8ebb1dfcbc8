#include "cli/suites/benchmark.h"

#include <stdio.h>
#include <string.h>

#include "cli/benchmark/comparison.h"
#include "cli/benchmark/contest.h"
#include "cli/benchmark/idle_options.h"
#include "cli/benchmark/tuning.h"
#include "cli/check.h"
#include "cli/metrics.h"
#include "cli/tracking/suite.h"
#include "support/bits.h"

enum { FORMAT = 1 };

typedef struct Report {
    Session *session;
    int width;
    bool is_timed;
    SuiteEntry entry; // at the size that is being run
    int64_t launches; // of that size, in the recorded program
    json_t *rows;
    int failed;
    Status status; // of the first failure
} Report;

static json_t *count_instructions(Launch *launch) {
    launch_take_first_candidate(launch);
    launch_compile(launch);
    Execution *execution = execution_create(launch);
    execution->is_quiet = true;
    execution_run(execution);
    if (option_text(launch->bindings.session->options, OPTION_CHECK))
        check_against_reference(execution);
    json_t *row = json_keep(launch->job, json_object());
    metrics_add_counts(row, &execution->counts);
    return row;
}

static void run_size(Job *job, void *data) {
    const Report *report = data;
    Session *session = report->session;
    Launch *launch = suite_launch(session, job, &report->entry, session_device(session));
    json_t *row = NULL;
    if (report->is_timed)
        row = json_array_get(json_object_get(contest_run(launch, recipes_from_options(session)), "providers"), 0);
    else
        row = count_instructions(launch);
    json_object_set_new(row, "name", json_text(report->entry.name));
    json_object_set_new(row, "recorded_launches", json_integer(report->launches));
    json_array_append(report->rows, row);
    printf("%-*s  %9lld", report->width, report->entry.name, (long long)report->launches);
    double us = json_number_at(row, "median_us", 0);
    if (report->is_timed)
        printf("  %10.2f  %10.3f\n", us, us * (double)report->launches / 1e3);
    else
        printf("  %17.0f\n", json_number_at(json_object_get(row, "simulator"), "warp_instructions", 0));
    fflush(stdout);
}

static void try_size(Report *report, SuiteEntry entry, int64_t launches) {
    Job *job = report->session->job;
    const char *obstacle = suite_why_not_runnable(job, entry.item);
    report->entry = entry;
    report->launches = launches;
    Job own = {0};
    Status status = obstacle ? STATUS_OK : job_run(&own, run_size, report);
    const char *message = status == STATUS_OK ? NULL : job_format(job, "%s", own.message);
    job_release(&own);
    if (obstacle || status == STATUS_USAGE) // which is for an entry of types, or with no grid
        say("note: %s is not run%s %s", entry.name, obstacle ? ", since" : ":", obstacle ? obstacle : message);
    else if (status == STATUS_DRIVER_STICKY)
        job_fail(job, status, "%s: %s", entry.name, message);
    else if (message)
        say("%s fails:\n%s", entry.name, message);
    if (message && status != STATUS_USAGE && !report->failed++)
        report->status = status;
}

static void run_entry(Report *report, const SuiteEntry *entry) {
    const SuiteItems *sizes = &entry->item->sizes;
    int64_t own_launches = entry->item->launches;
    for (int i = 0; i < sizes->count; i++)
        own_launches -= sizes->items[i].launches;
    try_size(report, *entry, own_launches);
    for (int i = 0; i < sizes->count; i++)
        try_size(report, suite_entry_as(entry, &sizes->items[i]), sizes->items[i].launches);
}

static void check_options(Session *session) {
    const Options *options = session->options;
    bool is_for_one_kernel = options->operands.count > 1;
    for (Option option = 0; option < OPTION_COUNT; option++)
        is_for_one_kernel |= (COMPARISON_OPTIONS | TAKES(KERNEL)) >> option & 1 && option_text(options, option);
    if (is_for_one_kernel)
        job_fail(session->job, STATUS_USAGE,
                 "a suite gives its own kernels and arguments, and takes no NAME=VALUE, -k, sweep, rival or report; "
                 "--filter picks among its entries");
    options_have_no_effect(options, TAKES(RUNS), "on a suite; `tilec track` times its compiles");
    name_idle_bench_options(session, false);
}

void suite_benchmark(Session *session) {
    Job *job = session->job;
    check_options(session);
    session->says_notes_once = true;
    Suite suite = suite_read(session, session->options->operands.items[0]);
    Report report = {session, .is_timed = contests_are_timed(session), .rows = json_keep(job, json_array())};
    for (const SuiteEntry *entry = suite.items; entry < suite.items + suite.count; entry++) {
        const SuiteItems *sizes = &entry->item->sizes;
        report.width =
            max_int(report.width, (int)strlen(sizes->count ? sizes->items[sizes->count - 1].name : entry->name));
    }
    report.width = max_int(report.width, (int)strlen("entry"));
    session_announce_device(session);
    printf("%-*s  %9s  %s\n", report.width, "entry", "launches",
           report.is_timed ? "median, us  in all, ms" : "warp instructions");
    for (int i = 0; i < suite.count; i++)
        run_entry(&report, &suite.items[i]);
    const char *device = tilec_device_describe(session_device(session))->name;
    metrics_write(session, json_keep(job, json_pack("{ss si so sO}", "kind", "tilec bench suite", "format", FORMAT,
                                                    "device", json_text(device), "entries", report.rows)));
    if (report.failed)
        job_fail(job, report.status, "%d of the suite's launches failed", report.failed);
    if (!json_array_size(report.rows))
        job_fail(job, STATUS_INVALID, "none of the suite's entries can be run");
}
