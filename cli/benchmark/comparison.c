#include "cli/benchmark/comparison.h"

#include <stdio.h>
#include <string.h>
#include <unistd.h>

#include "cli/benchmark/idle_options.h"
#include "cli/benchmark/report.h"
#include "cli/metrics.h"
#include "cli/stopwatch.h"
#include "support/bits.h"
#include "support/phases.h"

enum { BAR_WIDTH = 30 };

// A report is rewritten whole, so doing that after every point of a long sweep would take quadratic time.
enum { ROWS_ALWAYS_REPORTED = 100, WORK_PER_REPORTING = 10 };

typedef struct Comparison {
    Launch *model;
    Sweep sweep;
    Recipes recipes;
    json_t *results;
    int point, label_width;
    bool shows_progress;
    uint64_t started, report_due; // by clock_nanoseconds
    size_t reported_rows;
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

static size_t row_count(const Comparison *comparison) {
    return json_array_size(json_object_get(comparison->results, "rows"));
}

static void write_report(Job *job, Comparison *comparison) {
    const char *folder = option_text(comparison->model->bindings.session->options, OPTION_REPORT);
    if (!folder || comparison->reported_rows == row_count(comparison))
        return;
    uint64_t start = clock_nanoseconds();
    comparison->reported_rows = row_count(comparison);
    results_write(job, comparison->results, folder);
    uint64_t end = clock_nanoseconds();
    comparison->report_due = end + WORK_PER_REPORTING * (end - start);
}

static void run_point(Job *job, void *data) {
    Comparison *comparison = data;
    Launch *launch = sweep_launch(job, &comparison->sweep, comparison->point, comparison->model);
    json_t *row = contest_run(launch, comparison->recipes);
    results_add_row(comparison->results, row, &comparison->sweep, comparison->point, job);
    if (row_count(comparison) <= ROWS_ALWAYS_REPORTED || clock_nanoseconds() >= comparison->report_due)
        write_report(job, comparison);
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
        if (message || comparison->point + 1 == comparison->sweep.point_count)
            write_report(job, comparison);
        if (message && comparison->sweep.axes.count)
            job_fail(job, status, "%s\nnote: at %s = %s", message, sweep_title(job, &comparison->sweep),
                     sweep_label(job, &comparison->sweep, comparison->point));
        if (message)
            job_fail(job, status, "%s", message);
    }
}

static const char *place_of(Job *job, const Comparison *comparison, int point, int rival) {
    const char *label = sweep_label(job, &comparison->sweep, point);
    return job_format(job, "%s%s%s", comparison->recipes.items[rival].label, *label ? " at " : "", label);
}

// Under --check-only the rivals are there to judge, so the check cannot pass with no judge, or a misspelt one.
static void require_judges(Job *job, const Comparison *comparison) {
    for (int i = 1; i < comparison->recipes.count; i++) {
        const Recipe *recipe = &comparison->recipes.items[i];
        if (recipe->outside && outside_is_missing(recipe->outside))
            job_fail(job, STATUS_UNAVAILABLE, "the program of %s was not found", recipe->label);
    }
    const json_t *rows = json_object_get(comparison->results, "rows");
    for (int point = 0; comparison->recipes.count > 1 && point < comparison->sweep.point_count; point++)
        if (!json_array_size(json_object_get(json_array_get(rows, (size_t)point), "checked_against")))
            job_fail(job, STATUS_UNAVAILABLE, "nothing confirmed the result, not even %s",
                     place_of(job, comparison, point, 1));
}

static void judge_results(Job *job, const Comparison *comparison) {
    const char *failure = NULL;
    for (int point = 0; point < comparison->sweep.point_count; point++) {
        for (int i = 1; i < comparison->recipes.count; i++) {
            const json_t *rival = results_provider(comparison->results, (size_t)point, (size_t)i);
            if (strcmp(json_text_at(rival, "status", ""), "wrong") == 0)
                job_fail(job, STATUS_INVALID, "tilec's result and that of %s disagree",
                         place_of(job, comparison, point, i));
            if (!failure && json_object_get(rival, "failed"))
                failure = job_format(job, "%s failed: %s", place_of(job, comparison, point, i),
                                     json_text_at(rival, "reason", ""));
        }
    }
    if (failure)
        job_fail(job, STATUS_INVALID, "the rival %s", failure);
    if (option_text(comparison->model->bindings.session->options, OPTION_CHECK_ONLY))
        require_judges(job, comparison);
}

// A gate cannot pass on a rival that was not timed.
static void judge_speed(Job *job, const Comparison *comparison, double least) {
    const char *untimed = NULL;
    for (int point = 0; least > 0 && point < comparison->sweep.point_count; point++) {
        for (int i = 1; i < comparison->recipes.count; i++) {
            double ratio = json_number_at(results_provider(comparison->results, (size_t)point, (size_t)i), "ratio", -1);
            if (ratio >= 0 && ratio < least)
                job_fail(job, STATUS_INVALID, "tilec has %.3f times the speed of %s, which is below --min-ratio %g",
                         ratio, place_of(job, comparison, point, i), least);
            if (ratio < 0 && !untimed)
                untimed = place_of(job, comparison, point, i);
        }
    }
    if (untimed)
        job_fail(job, STATUS_UNAVAILABLE, "--min-ratio cannot be judged, since %s was not timed", untimed);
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
    name_replaced_values(comparison.model, &comparison.sweep);
    if (option_text(options, OPTION_REPORT))
        results_claim(job, option_text(options, OPTION_REPORT), contests_are_timed(session));
    comparison.results = results_create(comparison.model, &comparison.sweep, comparison.recipes);
    comparison.shows_progress = isatty(STDERR_FILENO) && comparison.sweep.point_count > 1;
    comparison.label_width = (int)strlen(sweep_title(job, &comparison.sweep));
    for (int point = 0; point < comparison.sweep.point_count; point++)
        comparison.label_width =
            max_int(comparison.label_width, (int)strlen(sweep_label(job, &comparison.sweep, point)));
    session_announce_device(session);
    session->says_notes_once = true;
    run_points(job, &comparison);
    table_print_ending(job, comparison.results);
    metrics_write(session, comparison.results);
    judge_results(job, &comparison);
    judge_speed(job, &comparison, least);
}
