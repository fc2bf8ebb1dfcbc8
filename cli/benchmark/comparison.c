#include "cli/benchmark/comparison.h"

#include <stdio.h>
#include <string.h>
#include <unistd.h>

#include "cli/benchmark/report.h"
#include "cli/metrics.h"
#include "cli/stopwatch.h"
#include "support/bits.h"
#include "support/phases.h"

enum { BAR_WIDTH = 30 };

typedef struct Comparison {
    Launch *model;
    Sweep sweep;
    Recipes recipes;
    json_t *results;
    int point, label_width;
    bool shows_progress;
    uint64_t started;
} Comparison;

static void show_progress(const Comparison *comparison) {
    int done = comparison->point, total = comparison->sweep.point_count;
    if (!comparison->shows_progress)
        return;
    fputs("[", stderr);
    for (int i = 0; i < BAR_WIDTH; i++)
        fputc(i < BAR_WIDTH * done / total ? '#' : ' ', stderr);
    fprintf(stderr, "] %d of %d, %.0f s\r", done, total,
            milliseconds_between(comparison->started, clock_nanoseconds()) / 1e3);
}

static void hide_progress(const Comparison *comparison) {
    if (comparison->shows_progress)
        fputs("\r\033[K", stderr);
}

static void run_point(Job *job, void *data) {
    Comparison *comparison = data;
    Launch *launch = sweep_launch(job, &comparison->sweep, comparison->point, comparison->model);
    json_t *row = contest_run(launch, comparison->recipes);
    results_add_row(comparison->results, row, &comparison->sweep, comparison->point, job);
    const char *folder = option_text(launch->bindings.session->options, OPTION_REPORT);
    if (folder)
        results_write(job, comparison->results, folder);
    hide_progress(comparison);
    table_print_row(job, comparison->results, comparison->label_width);
}

// Each point has a job of its own, which frees its buffers.
static void run_points(Job *job, Comparison *comparison) {
    Job *own = job_create_child(job);
    for (; comparison->point < comparison->sweep.point_count; comparison->point++) {
        show_progress(comparison);
        Status status = job_run(own, run_point, comparison);
        const char *message = status == STATUS_OK ? NULL : job_format(job, "%s", own->message);
        job_release(own);
        hide_progress(comparison);
        if (message && comparison->sweep.axes.count)
            job_fail(job, status, "%s\nnote: at %s = %s", message, sweep_title(job, &comparison->sweep),
                     sweep_label(job, &comparison->sweep, comparison->point));
        if (message)
            job_fail(job, status, "%s", message);
    }
}

// A gate cannot pass on a rival that was not timed.
static void judge(Job *job, const Comparison *comparison, double least) {
    const char *wrong = NULL, *slow = NULL, *missing = NULL;
    for (int point = comparison->sweep.point_count - 1; point >= 0; point--) {
        const char *label = sweep_label(job, &comparison->sweep, point);
        for (int i = comparison->recipes.count - 1; i > 0; i--) {
            const json_t *rival = results_provider(comparison->results, (size_t)point, (size_t)i);
            const char *place =
                job_format(job, "%s%s%s", comparison->recipes.items[i].label, *label ? " at " : "", label);
            double ratio = json_number_at(rival, "ratio", -1);
            if (strcmp(json_text_at(rival, "status", ""), "wrong") == 0)
                wrong = place;
            else if (ratio < 0)
                missing = place;
            else if (ratio < least)
                slow = job_format(job, "%.3f times the speed of %s", ratio, place);
        }
    }
    if (wrong)
        job_fail(job, STATUS_INVALID, "tilec's result and that of %s disagree", wrong);
    if (slow)
        job_fail(job, STATUS_INVALID, "tilec has %s, which is below --min-ratio %g", slow, least);
    if (missing && least > 0)
        job_fail(job, STATUS_UNAVAILABLE, "--min-ratio cannot be judged, since %s was not timed", missing);
}

void run_comparison(Session *session) {
    Job *job = session->job;
    const Options *options = session->options;
    double least = option_number(options, OPTION_MIN_RATIO, 0);
    if (least > 0 && !option_text(options, OPTION_AGAINST))
        job_fail(job, STATUS_USAGE, "--min-ratio needs a rival: --against");
    // The programs start first, and load their libraries meanwhile.
    Comparison comparison = {.recipes = recipes_from_options(session), .started = clock_nanoseconds()};
    comparison.model = launch_from_operands(session, session_device(session));
    comparison.sweep = sweep_parse(comparison.model);
    comparison.results = results_create(comparison.model, &comparison.sweep, comparison.recipes);
    comparison.shows_progress = isatty(STDERR_FILENO) && comparison.sweep.point_count > 1;
    comparison.label_width = (int)strlen(sweep_title(job, &comparison.sweep));
    for (int point = 0; point < comparison.sweep.point_count; point++)
        comparison.label_width =
            max_int(comparison.label_width, (int)strlen(sweep_label(job, &comparison.sweep, point)));
    session_announce_device(session);
    session->is_quiet = true; // the table says which configurations were taken
    run_points(job, &comparison);
    table_print_ending(job, comparison.results);
    metrics_write(session, comparison.results);
    judge(job, &comparison, least);
}
