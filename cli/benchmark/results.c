#include <string.h>

#include "cli/benchmark/report.h"
#include "cli/files.h"
#include "cli/svg.h"

enum { FORMAT = 1 };

json_t *results_create(const Launch *model, const Sweep *sweep, Recipes recipes) {
    Job *job = model->job;
    const Options *options = model->bindings.session->options;
    tilec_timing_options timing = timing_options(options);
    json_t *results =
        json_keep(job, json_pack("{ss si ss so so so ss so s[] s[] s[]}", "kind", "tilec bench", "format", FORMAT,
                                 "tilec", tilec_version(), "file", json_text(options->operands.items[0]), "kernel",
                                 json_text(tilec_kernel_name(model->kernel)), "device",
                                 json_text(tilec_device_describe(model->request.device)->name), "timer",
                                 timing_describe(job, &timing), "sweep", json_text(sweep_title(job, sweep)), "axes",
                                 "providers", "rows"));
    for (int i = 0; i < sweep->axes.count; i++)
        json_array_append_new(json_object_get(results, "axes"), json_text(sweep->axes.items[i].title));
    for (int i = 0; i < recipes.count; i++)
        json_array_append_new(json_object_get(results, "providers"), json_text(recipes.items[i].label));
    return results;
}

void results_add_row(json_t *results, json_t *row, const Sweep *sweep, int point, Job *job) {
    json_t *values = json_array();
    for (int i = 0; i < sweep->axes.count; i++)
        json_array_append_new(values, json_text(sweep_value(sweep, point, i)));
    json_t *whole = json_pack("{so so}", "label", json_text(sweep_label(job, sweep, point)), "point", values);
    json_object_update(whole, row);
    json_array_append_new(json_object_get(results, "rows"), whole);
}

const json_t *results_provider(const json_t *results, size_t row, size_t provider) {
    return json_array_get(json_object_get(json_array_get(json_object_get(results, "rows"), row), "providers"),
                          provider);
}

Rate results_rate(const json_t *results) {
    const json_t *subject = results_provider(results, 0, 0);
    bool has_flops = json_object_get(subject, "tflops");
    if (json_object_get(subject, "gbps") && (!has_flops || strcmp(json_text_at(subject, "peak", ""), "bandwidth") == 0))
        return (Rate){"gbps", "GB/s"};
    return has_flops ? (Rate){"tflops", "TFLOP/s"} : (Rate){0};
}

// A spreadsheet runs a cell that starts like a formula, unless an apostrophe comes first.
static void add_cell(Text *out, const json_t *value, char end) {
    const char *text = json_string_value(value);
    if (json_is_number(value))
        text_printf(out, "%.6g", json_number_value(value));
    if (text && *text) {
        bool is_number = text[strspn(text, "-.0123456789")] == '\0';
        bool needs_quotes = strpbrk(text, ",\"\r\n");
        text_add(out, needs_quotes ? "\"" : "");
        text_add(out, strchr("=+-@\t\r", *text) && !is_number ? "'" : "");
        for (; *text; text++)
            text_add_bytes(out, *text == '"' ? "\"\"" : text, 1 + (*text == '"'));
        text_add(out, needs_quotes ? "\"" : "");
    }
    text_add_bytes(out, &end, 1);
}

static void add_cells(Text *out, const json_t *values) {
    for (size_t i = 0; i < json_array_size(values); i++)
        add_cell(out, json_array_get(values, i), ',');
}

static const char *as_csv(Job *job, const json_t *results) {
    static const char *const columns[] = {"name",   "status", "timer", "median_us",     "p20_us", "p80_us", "launches",
                                          "tflops", "gbps",   "peak",  "share_of_peak", "ratio",  "note",   "reason"};
    Text out = {.job = job};
    add_cells(&out, json_object_get(results, "axes"));
    for (int i = 0; i < COUNT_OF(columns); i++)
        text_printf(&out, "%s%c", columns[i], i + 1 < COUNT_OF(columns) ? ',' : '\n');
    const json_t *rows = json_object_get(results, "rows"), *provider = NULL;
    for (size_t row = 0; row < json_array_size(rows); row++) {
        for (size_t p = 0; (provider = results_provider(results, row, p)); p++) {
            add_cells(&out, json_object_get(json_array_get(rows, row), "point"));
            for (int i = 0; i < COUNT_OF(columns); i++)
                add_cell(&out, json_object_get(provider, columns[i]), i + 1 < COUNT_OF(columns) ? ',' : '\n');
        }
    }
    return text_string(&out);
}

static const char *const JSON_NAME = "results.json", *const CSV_NAME = "results.csv", *const PLOT_NAME = "plot.svg";

void results_claim(Job *job, const char *folder, bool has_plot) {
    int problem = folder_create(job, folder, 0777);
    if (problem)
        job_fail(job, STATUS_INVALID, "cannot make the folder %s: %s", folder, system_error(job, problem));
    output_claim(job, (Claim){"--report", path_join(job, folder, JSON_NAME), .mark = "\"kind\": \"tilec bench\""});
    output_claim(job, (Claim){"--report", path_join(job, folder, CSV_NAME), .mark = "name,status,timer,median_us,"});
    if (has_plot)
        output_claim(job, (Claim){"--report", path_join(job, folder, PLOT_NAME), .mark = SVG_MARK});
}

void results_write(Job *job, const json_t *results, const char *folder) {
    const char *plot = plot_results(job, results), *plot_path = path_join(job, folder, PLOT_NAME);
    json_write(job, path_join(job, folder, JSON_NAME), results);
    file_write_text(job, path_join(job, folder, CSV_NAME), as_csv(job, results));
    if (plot)
        file_write_text(job, plot_path, plot);
    else
        file_remove_stale(job, plot_path, SVG_MARK); // an earlier run's would pass for this one's
}
