#include "cli/tracking/comparison.h"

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

const char *find_cause(const Comparer *comparer, const TrackedKernel *old, const TrackedKernel *new) {
    const char *kernel = old && new && settings_differ(old, new) ? "the kernel's arguments or target" : NULL;
    if (old && new && differ(old->object, new->object, "source_hash"))
        kernel = "the kernel's source";
    if (differ(comparer->old->root, comparer->new->root, "tilec"))
        return kernel ? job_format(comparer->job, "both %s and tilec changed", kernel) : "tilec changed";
    if (!old)
        return "tilec did not change";
    return kernel ? job_format(comparer->job, "%s changed", kernel) : "neither the kernel nor tilec changed";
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
            text_add(&method, time_test_in_words(job));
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
