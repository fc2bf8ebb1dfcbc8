// tilec_report: examines each variant, and writes them as text or into the page.
#include "runtime/report/report.h"

#include <math.h>
#include <string.h>

#include "runtime/base/call.h"
#include "runtime/base/options.h"

enum { MOST_ENTRIES = 2 };

// The files of page/. The scripts share one scope, and main.js comes last.
extern const char embedded_page_html[], embedded_page_css[];
extern const char embedded_elements_js[], embedded_summary_js[], embedded_source_js[], embedded_listings_js[],
    embedded_layout_js[], embedded_charts_js[], embedded_main_js[];

typedef struct Request {
    const tilec_report_options *given;
    tilec_report_options options;
    Report reports[MOST_ENTRIES];
    Text out;
    char **text;
} Request;

static void check_entry(Job *job, const tilec_report_entry *entry) {
    if (!entry->variant || entry->variant->code->settings.until != TILEC_STAGE_DEFAULT)
        job_fail(job, STATUS_USAGE, "a report needs a variant that was compiled to the end");
    const tilec_report_timing *timing = entry->timing;
    if (timing && !(timing->ms > 0 && isfinite(timing->ms + timing->flops + timing->bytes + timing->flops_per_second +
                                               timing->bytes_per_second)))
        job_fail(job, STATUS_USAGE, "a report's timing needs finite figures, and a time above zero");
}

static Report examine(Job *job, const tilec_report_entry *entry, bool is_for_page) {
    check_entry(job, entry);
    Report report = {.job = job, .entry = *entry, .code = entry->variant->code};
    if (!entry->label)
        report.entry.label = entry->variant->info.configuration;
    report_list_stages(&report, is_for_page);
    report_list_sources(&report);
    report_count(&report);
    report_advise(&report);
    return report;
}

// The user's text reaches the page only here. With no `<`, it cannot end the element that holds it.
static void write_data(Text *out, const Request *request) {
    json_t *reports = json_array();
    for (int i = 0; i < request->options.entry_count; i++)
        json_array_append(reports, report_data(&request->reports[i]));
    for (const char *json = json_dumps(reports, JSON_COMPACT | JSON_ENSURE_ASCII); *json;) {
        size_t length = strcspn(json, "<");
        text_add_bytes(out, json, length);
        text_add(out, json[length] ? "\\u003c" : "");
        json += length + (json[length] != 0);
    }
}

// Copies the template as far as a mark, and returns what follows that.
static const char *copy_up_to(Text *out, const char *template, const char *mark) {
    const char *at = strstr(template, mark);
    JOB_REQUIRE(out->job, at);
    text_add_bytes(out, template, (size_t)(at - template));
    return at + strlen(mark);
}

static void write_page(Job *job, void *data) {
    (void)job;
    const char *const scripts[] = {embedded_elements_js, embedded_summary_js, embedded_source_js, embedded_listings_js,
                                   embedded_layout_js,   embedded_charts_js,  embedded_main_js};
    Request *request = data;
    Text *out = &request->out;
    const char *rest = copy_up_to(out, embedded_page_html, "/* STYLE */");
    text_add(out, embedded_page_css);
    rest = copy_up_to(out, rest, "/* DATA */");
    write_data(out, request);
    rest = copy_up_to(out, rest, "/* SCRIPTS */");
    for (int i = 0; i < COUNT_OF(scripts); i++)
        text_add(out, scripts[i]);
    text_add(out, rest);
}

static void write_report(Job *job, void *data) {
    Request *request = data;
    const tilec_report_options *options = &request->options;
    job_require(job, read_options(&request->options, sizeof *options, request->given, "tilec_report_options"));
    if (options->entry_count < 1 || options->entry_count > MOST_ENTRIES || !options->entries)
        job_fail(job, STATUS_USAGE, "a report shows one variant or two, not %d", options->entry_count);
    request->out = (Text){.job = job};
    for (int i = 0; i < options->entry_count; i++)
        request->reports[i] = examine(job, &options->entries[i], !options->as_text);
    for (int i = 0; options->as_text && i < options->entry_count; i++) {
        text_add(&request->out, i ? "\n" : "");
        report_write_text(&request->out, &request->reports[i]);
    }
    if (!options->as_text)
        json_in_arena(job, write_page, request);
    *request->text =
        memcpy(heap_allocate(job, request->out.length + 1), text_string(&request->out), request->out.length + 1);
}

tilec_error *tilec_report(const tilec_report_options *options, char **text) {
    *text = NULL;
    return call_deep(write_report, &(Request){.given = options, .text = text});
}
