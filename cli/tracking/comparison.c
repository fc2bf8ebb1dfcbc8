#include "cli/tracking/comparison.h"

#include <math.h>
#include <stdlib.h>
#include <string.h>

#include "support/suggestion.h"

static const double DEFAULT_TIME_PERCENT = 5, SIGNIFICANCE = 0.01;
// The most chance there may be that a time which is called the same has grown past the threshold.
static const double SAME_SIGNIFICANCE = 0.05;
// A single sample has no spread to judge by, so it counts only beyond this factor, on top of the threshold.
static const double LONE_SAMPLE_NOISE = 1.5;

typedef struct Comparer {
    Job *job;
    const Record *old, *new;
    Comparison result;
    double percent;
    // Each round's share of the machine's slowness, for the two records; empty where it is unknown.
    Samples old_pace, new_pace;
} Comparer;

static bool differ(const json_t *old, const json_t *new, const char *key) {
    const json_t *before = json_object_get(old, key), *after = json_object_get(new, key);
    if (json_is_number(before) && json_is_number(after))
        return json_number_value(before) != json_number_value(after);
    return before && after && !json_equal(before, after);
}

// The same for any order of the words, since a suite's keys have none.
static uint64_t hash_arguments(const TrackedKernel *kernel) {
    uint64_t sum = 0;
    for (const char *word = json_text_at(kernel->object, "arguments", ""); *word;) {
        size_t length = strcspn(word, " ");
        sum += hash_bytes(word, length);
        word += length + (word[length] == ' ');
    }
    return sum;
}

static bool settings_differ(const TrackedKernel *old, const TrackedKernel *new) {
    static const char *const settings[] = {"arch", "num_warps", "num_stages", "configuration"};
    for (int i = 0; i < COUNT_OF(settings); i++)
        if (differ(old->object, new->object, settings[i]))
            return true;
    return differ(old->object, new->object, "arguments") && hash_arguments(old) != hash_arguments(new);
}

static const char *find_cause(const Comparer *comparer, const TrackedKernel *old, const TrackedKernel *new) {
    const char *kernel = old && new && settings_differ(old, new) ? "the kernel's arguments or target" : NULL;
    if (old && new && differ(old->object, new->object, "source_hash"))
        kernel = "the kernel's source";
    if (differ(comparer->old->root, comparer->new->root, "tilec"))
        return kernel ? job_format(comparer->job, "both %s and tilec changed", kernel) : "tilec changed";
    if (!old)
        return "tilec did not change";
    return kernel ? job_format(comparer->job, "%s changed", kernel) : "neither the kernel nor tilec changed";
}

static double sum_of_phases(const TrackedKernel *kernel) {
    double sum = 0;
    const char *phase = NULL;
    json_t *time = NULL;
    json_object_foreach(json_object_get(kernel->object, "phases"), phase, time) {
        sum += json_number_value(time);
    }
    return sum;
}

// Adds each phase's growth in milliseconds. Phases are scaled to the totals that were compared, which are net of noise.
static void add_phase_growth(json_t *growth, const TrackedKernel *kernel, double signed_total) {
    double sum = sum_of_phases(kernel);
    const char *phase = NULL;
    json_t *time = NULL;
    json_object_foreach(json_object_get(kernel->object, "phases"), phase, time) {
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

// `are_samples` is false where a record gives only a median, which is then taken at its word.
static Change test_times(const Comparer *comparer, const char *name, const Samples *old, const Samples *new,
                         bool are_samples) {
    Job *job = comparer->job;
    double before = samples_trimmed_mean(job, old), after = samples_trimmed_mean(job, new);
    double margin = log1p(comparer->percent / 100);
    Change change = {
        .name = name, .metric = TIME_METRIC, .has_figures = true, .old_value = exp(before), .new_value = exp(after)};
    change.lacks_spread = are_samples && (old->count == 1 || new->count == 1);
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
static void decide_by_holm(Job *job, Change *changes, int count) {
    Change **order = NEW_ARRAY(job, Change *, count);
    for (int i = 0; i < count; i++)
        order[i] = &changes[i];
    qsort(order, (size_t)count, sizeof *order, by_p);
    for (int i = 0; i < count && smaller_p(order[i]) <= SIGNIFICANCE / (count - i); i++)
        order[i]->verdict = order[i]->p_grown < order[i]->p_shrunk ? VERDICT_REGRESSED : VERDICT_IMPROVED;
}

// Times are stated at the old record's usual pace.
static void find_paces(Comparer *comparer) {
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

static const TrackedKernel *sound_counterpart(const Comparer *comparer, const TrackedKernel *new) {
    const TrackedKernel *old = record_find(comparer->old, new->name);
    return old && !old->error && !new->error ? old : NULL;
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
    if (!old->ms.count || !new->ms.count)
        job_fail(job, STATUS_INVALID, "%s has no %s for %s", (old->ms.count ? comparer->new : comparer->old)->label,
                 TIME_METRIC, new->name);
    Samples before = paced_logarithms(job, &old->ms, &comparer->old_pace);
    Samples after = paced_logarithms(job, &new->ms, &comparer->new_pace);
    bool are_samples = old->has_samples || new->has_samples;
    Change change = test_times(comparer, new->name, &before, &after, are_samples);
    json_t *growth = json_keep(job, json_object());
    add_phase_growth(growth, new, change.new_value);
    add_phase_growth(growth, old, -change.old_value);
    change.phase = most_grown(growth);
    change.cause = find_cause(comparer, old, new);
    PUSH(job, comparer->result.changes, change);

    totals->kernels++;
    totals->are_samples |= are_samples;
    add_phase_growth(totals->growth, new, change.new_value / change.old_value);
    add_phase_growth(totals->growth, old, -1);
    add_to_mean(job, &totals->old, &before, totals->kernels);
    add_to_mean(job, &totals->new, &after, totals->kernels);
}

static void compare_times(Comparer *comparer) {
    Job *job = comparer->job;
    Comparison *result = &comparer->result;
    int first = result->changes.count;
    Totals totals = {.growth = json_keep(job, json_object())};
    find_paces(comparer);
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
    decide_by_holm(job, result->changes.items + first, result->changes.count - first);
    if (!totals.are_samples)
        PUSH(job, result->warnings, "the records have no samples, so only the threshold applies");
    else if (totals.old.count == 1 || totals.new.count == 1)
        PUSH(job, result->warnings, "one sample cannot tell noise from any but a large change; track with more --runs");
}

static _Noreturn void fail_for_metric(Job *job, const Record *record, const TrackedKernel *kernel, const char *metric) {
    Suggestion suggestion = {.misspelt = metric};
    const char *key = NULL;
    json_t *value = NULL;
    json_object_foreach(kernel->object, key, value) {
        if (json_is_number(value))
            suggestion_consider(&suggestion, key);
    }
    job_fail(job, STATUS_USAGE, "%s has no number '%s' for %s%s", record->label, metric, kernel->name,
             suggestion_text(job, &suggestion));
}

static double read_count(Job *job, const Record *record, const TrackedKernel *kernel, const char *metric) {
    const json_t *count = record_member(job, kernel->object, metric);
    if (!json_is_number(count))
        fail_for_metric(job, record, kernel, metric);
    return json_number_value(count);
}

static void compare_counts(Comparer *comparer, const char *metric) {
    Job *job = comparer->job;
    for (int i = 0; i < comparer->new->kernels.count; i++) {
        const TrackedKernel *new = comparer->new->kernels.items[i], *old = sound_counterpart(comparer, new);
        if (!old)
            continue;
        double before = read_count(job, comparer->old, old, metric),
               after = read_count(job, comparer->new, new, metric);
        double limit = 100 + comparer->percent;
        Verdict verdict = 100 * after > limit * before   ? VERDICT_REGRESSED
                          : 100 * before > limit * after ? VERDICT_IMPROVED
                                                         : VERDICT_SAME;
        Change change = {new->name, metric, verdict, .has_figures = true, .old_value = before, .new_value = after};
        change.cause = find_cause(comparer, old, new);
        PUSH(job, comparer->result.changes, change);
    }
}

// The kernels that have no figures to compare.
static void compare_presence(Comparer *comparer) {
    Job *job = comparer->job;
    int shared = 0;
    bool fails = false;
    for (int i = 0; i < comparer->new->kernels.count; i++) {
        const TrackedKernel *new = comparer->new->kernels.items[i], *old = record_find(comparer->old, new->name);
        shared += old != NULL;
        if (sound_counterpart(comparer, new))
            continue;
        Verdict verdict = old ? VERDICT_FIXED : VERDICT_ADDED;
        if (new->error)
            verdict = old && old->error ? VERDICT_STILL_FAILS : VERDICT_NEWLY_FAILS;
        fails |= new->error != NULL;
        PUSH(job, comparer->result.changes, ((Change){.name = new->name, .verdict = verdict, .error = new->error}));
    }
    for (int i = 0; i < comparer->old->kernels.count; i++) {
        const char *name = comparer->old->kernels.items[i]->name;
        if (!record_find(comparer->new, name))
            PUSH(job, comparer->result.changes, ((Change){.name = name, .verdict = VERDICT_MISSING}));
    }
    if (!shared && !fails) // a failure is the better explanation
        job_fail(job, STATUS_INVALID, "%s and %s have no kernel in common", comparer->old->label, comparer->new->label);
}

static void warn_of_differences(Comparer *comparer, const char *section, const char *warning) {
    json_t *old = json_object_get(comparer->old->root, section), *new = json_object_get(comparer->new->root, section);
    Text keys = {.job = comparer->job};
    const char *key = NULL;
    json_t *value = NULL;
    json_object_foreach(old, key, value) {
        if (differ(old, new, key))
            text_printf(&keys, "%s%s", keys.length ? ", " : "", key);
    }
    if (keys.length)
        PUSH(comparer->job, comparer->result.warnings, job_format(comparer->job, "%s in %s", warning, keys.bytes));
}

static void warn_of_other_variants(Comparer *comparer) {
    int count = 0;
    const char *first = NULL;
    for (int i = 0; i < comparer->new->kernels.count; i++) {
        const TrackedKernel *new = comparer->new->kernels.items[i], *old = sound_counterpart(comparer, new);
        if (old && settings_differ(old, new) && count++ == 0)
            first = new->name;
    }
    const char *others = count > 1 ? job_format(comparer->job, " and %d more", count - 1) : "";
    if (count)
        PUSH(comparer->job, comparer->result.warnings,
             job_format(comparer->job, "the arguments or the target differ for %s%s", first, others));
}

const char *comparison_names(Job *job, const Comparison *comparison, Verdict verdict) {
    enum { MOST_NAMED = 20 };
    Text names = {.job = job};
    int count = 0;
    for (int i = 0; i < comparison->changes.count; i++) {
        const Change *change = &comparison->changes.items[i];
        if (change->verdict != verdict || count++ >= MOST_NAMED)
            continue;
        text_printf(&names, "%s%s", names.length ? ", " : "", change->name);
        if (verdict == VERDICT_REGRESSED)
            text_printf(&names, " (%s)", change->phase ? change->phase : change->metric);
    }
    if (count > MOST_NAMED)
        text_printf(&names, " and %d more", count - MOST_NAMED);
    return text_string(&names);
}

Comparison compare_records(Job *job, const Record *old, const Record *new, Strings metrics, double threshold_percent) {
    Comparer comparer = {.job = job, .old = old, .new = new};
    Comparison *result = &comparer.result;
    warn_of_differences(&comparer, "machine", "the machines differ");
    warn_of_differences(&comparer, "settings", "the settings differ");
    warn_of_other_variants(&comparer);
    Text method = {.job = job};
    if (!metrics.count)
        PUSH(job, metrics, TIME_METRIC);
    for (int i = 0; i < metrics.count; i++) {
        if (strings_have((Strings){metrics.items, i, i}, metrics.items[i]))
            continue;
        bool is_time = strcmp(metrics.items[i], TIME_METRIC) == 0;
        comparer.percent = threshold_percent >= 0 ? threshold_percent : is_time ? DEFAULT_TIME_PERCENT : 0;
        text_printf(&method, "%s%s may grow by %g%%", i ? "; " : "", metrics.items[i], comparer.percent);
        if (is_time) {
            text_printf(&method, " (Yuen's test on logarithms, Holm's correction, p < %g)", SIGNIFICANCE);
            compare_times(&comparer);
        } else {
            compare_counts(&comparer, metrics.items[i]);
        }
    }
    compare_presence(&comparer);
    result->method = text_string(&method);
    for (int i = 0; i < result->changes.count; i++)
        result->counts[result->changes.items[i].verdict]++;
    return *result;
}
