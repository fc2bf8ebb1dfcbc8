// The table on stdout: a line for each point, with three columns for each provider.
#include <math.h>
#include <stdio.h>
#include <string.h>

#include "cli/benchmark/report.h"
#include "support/bits.h"

enum { GROUP_WIDTH = 24, MOST_REMARKS = 3 };

static const char *name_of(const json_t *results, size_t provider) {
    return json_string_value(json_array_get(json_object_get(results, "providers"), provider));
}

static bool is_timed(const json_t *results) {
    return json_object_get(results_provider(results, 0, 0), "median_us");
}

static void print_group(const json_t *results, size_t provider, const char *text) {
    printf("  %*s", max_int(is_timed(results) ? GROUP_WIDTH : 8, (int)strlen(name_of(results, provider))), text);
}

static void print_heading(Job *job, const json_t *results, int label_width) {
    printf("%s on %s: %s%s\n\n%*s", json_text_at(results, "kernel", ""), json_text_at(results, "device", ""),
           is_timed(results) ? "timed by " : "checked, but not timed",
           is_timed(results) ? json_text_at(results, "timer", "") : "", label_width,
           is_timed(results) ? "" : json_text_at(results, "sweep", ""));
    for (size_t i = 0; name_of(results, i); i++)
        print_group(results, i, name_of(results, i));
    putchar('\n');
    if (!is_timed(results))
        return;
    const char *unit = results_rate(results).unit;
    printf("%*s", label_width, json_text_at(results, "sweep", ""));
    for (size_t i = 0; name_of(results, i); i++)
        print_group(results, i, job_format(job, "us %7s %6s", unit ? unit : "", i ? "ratio" : unit ? "peak" : ""));
    putchar('\n');
}

static const char *three_digits(Job *job, double value) {
    return job_format(job, "%.*f", value >= 1000 ? 0 : value >= 100 ? 1 : 2, value);
}

static const char *describe_cells(Job *job, const json_t *provider, Rate rate, bool is_confirmed) {
    const char *status = json_text_at(provider, "status", "");
    if (!json_object_get(provider, "median_us"))
        return strcmp(status, "ok") == 0 && !is_confirmed ? "ran" : status;
    const char *last = "";
    if (json_object_get(provider, "ratio"))
        last = job_format(job, "%.3f", json_number_at(provider, "ratio", 0));
    else if (json_object_get(provider, "share_of_peak"))
        last = job_format(job, "%.0f%%", 100 * json_number_at(provider, "share_of_peak", 0));
    return job_format(job, "%s %7s %6s", three_digits(job, json_number_at(provider, "median_us", 0)),
                      rate.key ? three_digits(job, json_number_at(provider, rate.key, 0)) : "", last);
}

void table_print_row(Job *job, const json_t *results, int label_width) {
    const json_t *rows = json_object_get(results, "rows");
    size_t row = json_array_size(rows) - 1;
    if (row == 0)
        print_heading(job, results, label_width);
    printf("%*s", label_width, json_text_at(json_array_get(rows, row), "label", ""));
    bool is_confirmed = json_array_size(json_object_get(json_array_get(rows, row), "checked_against")) > 0;
    for (size_t i = 0; name_of(results, i); i++)
        print_group(results, i,
                    describe_cells(job, results_provider(results, row, i), results_rate(results), is_confirmed));
    putchar('\n');
    fflush(stdout);
}

static void print_mean_ratio(const json_t *results, size_t provider) {
    double sum = 0, least = INFINITY, count = 0;
    for (size_t row = 0; results_provider(results, row, provider); row++) {
        double ratio = json_number_at(results_provider(results, row, provider), "ratio", 0);
        if (ratio > 0) {
            sum += log(ratio);
            least = fmin(least, ratio);
            count++;
        }
    }
    if (count > 1)
        printf("tilec has %.3f times the speed of %s (geometric mean), and at least %.3f\n", exp(sum / count),
               name_of(results, provider), least);
    else if (count > 0)
        printf("tilec has %.3f times the speed of %s\n", least, name_of(results, provider));
}

// Each different text once, with the first point that has it.
static void print_remarks(Job *job, const json_t *results, size_t provider, const char *key) {
    json_t *firsts = json_keep(job, json_object()), *first = NULL;
    const json_t *entry = NULL;
    for (size_t row = 0; (entry = results_provider(results, row, provider)); row++) {
        const char *text = json_text_at(entry, key, NULL);
        if (text && !json_object_get(firsts, text))
            json_object_set_new(firsts, text, json_integer((json_int_t)row));
    }
    const char *text = NULL;
    size_t shown = 0, count = json_object_size(firsts);
    json_object_foreach(firsts, text, first) {
        size_t row = (size_t)json_integer_value(first);
        const char *label = json_text_at(json_array_get(json_object_get(results, "rows"), row), "label", "");
        const char *status = json_text_at(results_provider(results, row, provider), "status", "");
        bool is_reason = strcmp(key, "reason") == 0;
        if (shown++ < MOST_REMARKS)
            printf("%s%s%s%s%s: %s\n", name_of(results, provider), is_reason ? " is " : "", is_reason ? status : "",
                   count > 1 ? " at " : "", count > 1 ? label : "", text);
    }
    if (count > MOST_REMARKS)
        printf("%s: and %zu others, which --report keeps\n", name_of(results, provider), count - MOST_REMARKS);
}

static void print_checks(Job *job, const json_t *rows) {
    json_t *counts = json_keep(job, json_object()), *count = NULL;
    size_t unchecked = 0;
    for (size_t row = 0; row < json_array_size(rows); row++) {
        const json_t *judges = json_object_get(json_array_get(rows, row), "checked_against");
        unchecked += !json_array_size(judges);
        for (size_t i = 0; i < json_array_size(judges); i++) {
            const char *judge = json_string_value(json_array_get(judges, i));
            json_object_set_new(counts, judge, json_real(json_number_at(counts, judge, 0) + 1));
        }
    }
    const char *judge = NULL;
    json_object_foreach(counts, judge, count) {
        printf("%.0f of %zu results checked against %s\n", json_number_value(count), json_array_size(rows), judge);
    }
    if (unchecked)
        printf("%zu of %zu results NOT confirmed: that needs --check, or a rival that agrees\n", unchecked,
               json_array_size(rows));
}

void table_print_ending(Job *job, const json_t *results) {
    putchar('\n');
    for (size_t i = 1; name_of(results, i); i++)
        print_mean_ratio(results, i);
    print_checks(job, json_object_get(results, "rows"));
    for (size_t i = 0; name_of(results, i); i++) {
        print_remarks(job, results, i, "note");
        print_remarks(job, results, i, "reason");
    }
}
