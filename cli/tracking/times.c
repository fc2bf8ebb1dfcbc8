// Whether compile times changed, beyond the noise of their samples. docs/tracking.md states the test.
#include <math.h>
#include <stdlib.h>

#include "cli/tracking/comparer.h"
#include "support/bits.h"

static const double SIGNIFICANCE = 0.01;
// The most chance there may be that a time which is called the same has grown past the threshold.
static const double SAME_SIGNIFICANCE = 0.05;
// A single sample has no spread to judge by, so it counts only beyond this factor, on top of the threshold.
static const double LONE_SAMPLE_NOISE = 1.5;

static json_t *phases_of(const Comparer *comparer, const TrackedKernel *kernel) {
    json_t *phases = json_keep(comparer->job, json_object());
    json_object_update(phases, json_object_get(kernel->object, "phases"));
    if (comparer->time_kind == TIME_TO_CUBIN)
        json_object_set(phases, "assemble", json_object_get(kernel->object, "assemble_ms"));
    return phases;
}

// Adds each phase's growth in milliseconds. Phases are scaled to the totals that were compared, which are net of noise.
static void add_phase_growth(json_t *growth, json_t *phases, double signed_total) {
    double sum = 0;
    const char *phase = NULL;
    json_t *time = NULL;
    json_object_foreach(phases, phase, time) {
        sum += json_number_value(time);
    }
    json_object_foreach(phases, phase, time) {
        double part = sum > 0 ? signed_total * json_number_value(time) / sum : 0;
        json_object_set_new(growth, phase, json_real(json_number_at(growth, phase, 0) + part));
    }
}

static const char *most_grown(json_t *growth) {
    const char *phase = NULL, *most = NULL;
    json_t *time = NULL;
    json_object_foreach(growth, phase, time) {
        if (!most || json_number_value(time) > json_number_at(growth, most, 0))
            most = phase;
    }
    return most;
}

static Samples paced_logarithms(Job *job, const Samples *ms, const Samples *pace) {
    Samples logarithms = {0};
    double usual_pace = pace->count ? samples_median(job, pace) : 1;
    for (int i = 0; i < ms->count; i++)
        PUSH(job, logarithms, log(ms->items[i] / (pace->count == ms->count ? pace->items[i] : usual_pace)));
    return logarithms;
}

// What two paired samples share of the machine's noise drops out of their difference.
static Samples differences(Job *job, const Samples *samples, const Samples *subtracted) {
    Samples result = {0};
    for (int i = 0; i < samples->count && i < subtracted->count; i++)
        PUSH(job, result, samples->items[i] - subtracted->items[i]);
    return result;
}

// `are_samples` is false where a record gives only a median, which is then taken at its word.
static Change test_times(const Comparer *comparer, const char *name, const Samples *old, const Samples *new,
                         bool are_samples) {
    Job *job = comparer->job;
    Change change = {.name = name, .metric = TIME_METRICS[comparer->time_kind], .has_figures = true};
    change.lacks_spread = are_samples && (old->count == 1 || new->count == 1);
    change.old_value = exp(samples_trimmed_mean(job, old));
    Samples growth = differences(job, new, old), none = {(double[]){0}, 1, 1};
    if (comparer->criteria.are_paired) {
        new = &growth;
        old = &none;
    }
    double before = samples_trimmed_mean(job, old), after = samples_trimmed_mean(job, new);
    double margin = log1p(comparer->percent / 100);
    change.new_value = change.old_value * exp(after - before);
    if (change.lacks_spread) {
        double clear_margin = margin + log(LONE_SAMPLE_NOISE);
        change.p_grown = after - before > clear_margin ? 0 : 1;
        change.p_shrunk = before - after > clear_margin ? 0 : 1;
    } else {
        change.p_grown = samples_test_excess(job, new, old, margin);
        change.p_shrunk = samples_test_excess(job, old, new, margin);
    }
    // The test is one-sided, so the other tail is the chance of so little growth if the threshold had been reached.
    bool is_within = !change.lacks_spread && 1 - change.p_grown <= SAME_SIGNIFICANCE;
    change.verdict = is_within ? VERDICT_SAME : VERDICT_INCONCLUSIVE;
    return change;
}

// Makes `mean` the mean of `count` kernels, round by round, over the rounds that all of them have.
static void add_to_mean(Job *job, Samples *mean, const Samples *kernel, int count) {
    for (int i = 0; count == 1 && i < kernel->count; i++)
        PUSH(job, *mean, 0);
    if (kernel->count < mean->count)
        mean->count = kernel->count;
    for (int i = 0; i < mean->count; i++)
        mean->items[i] += (kernel->items[i] - mean->items[i]) / count;
}

static double smaller_p(const Change *change) {
    return fmin(change->p_grown, change->p_shrunk);
}

static int by_p(const void *a, const void *b) {
    double left = smaller_p(*(Change *const *)a), right = smaller_p(*(Change *const *)b);
    return (left > right) - (left < right);
}

// Holm's method: the smallest p must pass the strictest bound, the next a slightly easier one, until one fails.
static void decide_by_holm(const Comparer *comparer, Change *changes, int change_count) {
    double significance = SIGNIFICANCE / comparer->time_count / max_int(comparer->criteria.looks, 1);
    Change **order = NEW_ARRAY(comparer->job, Change *, change_count);
    int count = 0;
    for (int i = 0; i < change_count; i++)
        if (!changes[i].is_unchanged)
            order[count++] = &changes[i];
    qsort(order, (size_t)count, sizeof *order, by_p);
    for (int i = 0; i < count && smaller_p(order[i]) <= significance / (count - i); i++)
        order[i]->verdict = order[i]->p_grown < order[i]->p_shrunk ? VERDICT_REGRESSED : VERDICT_IMPROVED;
}

// Times are stated at the old record's usual pace.
void find_paces(Comparer *comparer) {
    Job *job = comparer->job;
    const Samples *old = &comparer->old->yardstick_ms, *new = &comparer->new->yardstick_ms;
    if (!old->count || !new->count)
        return;
    double usual = samples_median(job, old), ratio = samples_median(job, new) / usual;
    for (int i = 0; i < old->count; i++)
        PUSH(job, comparer->old_pace, old->items[i] / usual);
    for (int i = 0; i < new->count; i++)
        PUSH(job, comparer->new_pace, new->items[i] / usual);
    if (fabs(log(ratio)) > log(1.1))
        PUSH(job, comparer->result.warnings,
             job_format(job, "a fixed task took %.2f times as long in the new run; times are corrected for that",
                        ratio));
}

// The whole suite as one more kernel: each round's mean logarithm.
typedef struct Totals {
    Samples old, new;
    json_t *growth; // of each phase
    int kernels;
    bool are_samples;
} Totals;

static void compare_time(Comparer *comparer, const TrackedKernel *old, const TrackedKernel *new, Totals *totals) {
    Job *job = comparer->job;
    const Times *old_times = &old->times[comparer->time_kind], *new_times = &new->times[comparer->time_kind];
    if (!old_times->ms.count || !new_times->ms.count)
        job_fail(job, STATUS_INVALID, "%s has no %s for %s",
                 (old_times->ms.count ? comparer->new : comparer->old)->label, TIME_METRICS[comparer->time_kind],
                 new->name);
    Samples before = paced_logarithms(job, &old_times->ms, &comparer->old_pace);
    Samples after = paced_logarithms(job, &new_times->ms, &comparer->new_pace);
    bool are_samples = old_times->has_samples || new_times->has_samples;
    Change change = test_times(comparer, new->name, &before, &after, are_samples);
    json_t *growth = json_keep(job, json_object());
    json_t *old_phases = phases_of(comparer, old), *new_phases = phases_of(comparer, new);
    add_phase_growth(growth, new_phases, change.new_value);
    add_phase_growth(growth, old_phases, -change.old_value);
    change.phase = most_grown(growth);
    change.cause = find_cause(comparer, old, new);
    change.location = locate_kernel(job, new);
    change.is_unchanged = new->is_unchanged;
    change.verdict = change.is_unchanged ? VERDICT_SAME : change.verdict;
    PUSH(job, comparer->result.changes, change);
    if (change.is_unchanged)
        return;

    totals->kernels++;
    totals->are_samples |= are_samples;
    add_phase_growth(totals->growth, new_phases, change.new_value / change.old_value);
    add_phase_growth(totals->growth, old_phases, -1);
    add_to_mean(job, &totals->old, &before, totals->kernels);
    add_to_mean(job, &totals->new, &after, totals->kernels);
}

void compare_times(Comparer *comparer) {
    Job *job = comparer->job;
    Comparison *result = &comparer->result;
    int first = result->changes.count;
    Totals totals = {.growth = json_keep(job, json_object())};
    for (int i = 0; i < comparer->new->kernels.count; i++) {
        const TrackedKernel *new = comparer->new->kernels.items[i], *old = sound_counterpart(comparer, new);
        if (old)
            compare_time(comparer, old, new, &totals);
    }
    if (!totals.kernels)
        return;
    if (totals.kernels > 1) {
        Change suite = test_times(comparer, "whole suite", &totals.old, &totals.new, totals.are_samples);
        suite.is_suite = true;
        suite.phase = most_grown(totals.growth);
        suite.cause = find_cause(comparer, NULL, NULL);
        PUSH(job, result->changes, suite);
    }
    decide_by_holm(comparer, result->changes.items + first, result->changes.count - first);
    const char *warning = NULL;
    if (!totals.are_samples)
        warning = "the records have no samples, so only the threshold applies";
    else if (totals.old.count == 1 || totals.new.count == 1)
        warning = "one sample cannot tell noise from any but a large change; track with more --runs";
    if (warning && !strings_have(result->warnings, warning))
        PUSH(job, result->warnings, warning);
}

const char *time_test_in_words(const Comparer *comparer) {
    return job_format(comparer->job, " (Yuen's test on %slogarithms, Holm's correction, p < %g)",
                      comparer->criteria.are_paired ? "paired " : "", SIGNIFICANCE);
}
