#include "cli/tracking/comparison.h"

#include <stdlib.h>
#include <string.h>

#include "cli/tracking/comparer.h"
#include "support/suggestion.h"

static const double DEFAULT_TIME_PERCENT = 5;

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

const char *cause_in_words(Job *job, const char *kernel, bool has_tilec_changed) {
    if (has_tilec_changed)
        return kernel ? job_format(job, "both %s and tilec changed", kernel) : "tilec changed";
    return kernel ? job_format(job, "%s changed", kernel) : "neither the kernel nor tilec changed";
}

const char *find_cause(const Comparer *comparer, const TrackedKernel *old, const TrackedKernel *new) {
    bool has_tilec_changed = differ(comparer->old->root, comparer->new->root, "tilec");
    if (!old)
        return has_tilec_changed ? "tilec changed" : "tilec did not change";
    const char *kernel = settings_differ(old, new) ? "the kernel's arguments or target" : NULL;
    if (differ(old->object, new->object, "source_hash"))
        kernel = "the kernel's source";
    return cause_in_words(comparer->job, kernel, has_tilec_changed);
}

// From the start of a diagnostic: `FILE:LINE:COLUMN: error: `.
static Location locate_error(Job *job, const char *message) {
    char *place = job_copy(job, message, strcspn(message, "\n")), *end = strstr(place, ": error: ");
    for (int numbers = 0; end && numbers < 2; numbers++) {
        *end = '\0';
        end = strrchr(place, ':');
    }
    if (!end)
        return (Location){0};
    *end = '\0';
    return (Location){place, (int)strtol(end + 1, NULL, 10)};
}

Location locate_kernel(Job *job, const TrackedKernel *kernel) {
    if (kernel->error)
        return locate_error(job, kernel->error);
    const json_t *line = json_object_get(kernel->object, "line");
    return (Location){json_text_at(kernel->object, "path", NULL), line ? (int)json_integer_value(line) : 1};
}

const TrackedKernel *sound_counterpart(const Comparer *comparer, const TrackedKernel *new) {
    const TrackedKernel *old = record_find(comparer->old, new->name);
    return old && !old->error && !new->error ? old : NULL;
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

Verdict verdict_on_counts(double before, double after, double percent) {
    double limit = 100 + percent;
    if (100 * after > limit * before)
        return VERDICT_REGRESSED;
    return 100 * before > limit * after ? VERDICT_IMPROVED : VERDICT_SAME;
}

static void compare_counts(Comparer *comparer, const char *metric) {
    Job *job = comparer->job;
    for (int i = 0; i < comparer->new->kernels.count; i++) {
        const TrackedKernel *new = comparer->new->kernels.items[i], *old = sound_counterpart(comparer, new);
        if (!old)
            continue;
        double before = read_count(job, comparer->old, old, metric),
               after = read_count(job, comparer->new, new, metric);
        Verdict verdict = verdict_on_counts(before, after, comparer->percent);
        Change change = {new->name, metric, verdict, .has_figures = true, .old_value = before, .new_value = after};
        change.cause = find_cause(comparer, old, new);
        change.location = locate_kernel(job, new);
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
        Change change = {new->name, .verdict = verdict, .error = new->error, .location = locate_kernel(job, new)};
        PUSH(job, comparer->result.changes, change);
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

double criteria_threshold(Criteria criteria, const char *metric) {
    if (criteria.percent >= 0)
        return criteria.percent;
    return time_kind_named(metric) == NO_TIME ? 0 : DEFAULT_TIME_PERCENT;
}

static bool has_times(const Record *record, TimeKind kind) {
    for (int i = 0; i < record->kernels.count; i++)
        if (record->kernels.items[i]->times[kind].ms.count)
            return true;
    return false;
}

static Strings choose_metrics(Comparer *comparer) {
    Job *job = comparer->job;
    Strings given = comparer->criteria.metrics, metrics = {0};
    for (int i = 0; i < given.count; i++)
        if (!strings_have(metrics, given.items[i]))
            PUSH(job, metrics, given.items[i]);
    if (given.count)
        return metrics;
    PUSH(job, metrics, TIME_METRICS[TIME_TO_PTX]);
    bool old_has_cubins = has_times(comparer->old, TIME_TO_CUBIN);
    if (old_has_cubins != has_times(comparer->new, TIME_TO_CUBIN))
        PUSH(job, comparer->result.warnings, "only one record has times to a cubin, so those are not compared");
    else if (old_has_cubins)
        PUSH(job, metrics, TIME_METRICS[TIME_TO_CUBIN]);
    return metrics;
}

Comparison compare_records(Job *job, const Record *old, const Record *new, Criteria criteria) {
    Comparer comparer = {.job = job, .old = old, .new = new, .criteria = criteria};
    Comparison *result = &comparer.result;
    warn_of_differences(&comparer, "machine", "the machines differ");
    warn_of_differences(&comparer, "settings", "the settings differ");
    warn_of_other_variants(&comparer);
    Strings metrics = choose_metrics(&comparer);
    for (int i = 0; i < metrics.count; i++)
        comparer.time_count += time_kind_named(metrics.items[i]) != NO_TIME;
    if (comparer.time_count)
        find_paces(&comparer);
    Text method = {.job = job};
    for (int i = 0; i < metrics.count; i++) {
        comparer.time_kind = time_kind_named(metrics.items[i]);
        comparer.percent = criteria_threshold(criteria, metrics.items[i]);
        text_printf(&method, "%s%s may grow by %g%%", i ? "; " : "", metrics.items[i], comparer.percent);
        if (comparer.time_kind == NO_TIME)
            compare_counts(&comparer, metrics.items[i]);
        else
            compare_times(&comparer);
    }
    if (comparer.time_count)
        text_add(&method, time_test_in_words(&comparer));
    compare_presence(&comparer);
    result->method = text_string(&method);
    for (int i = 0; i < result->changes.count; i++)
        result->counts[result->changes.items[i].verdict]++;
    return *result;
}
