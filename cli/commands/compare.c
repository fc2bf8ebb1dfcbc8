#include "cli/command.h"
#include "cli/files.h"
#include "cli/measure.h"
#include "cli/tracking/interleave.h"
#include "cli/tracking/report.h"

enum { DEFAULT_TURNS = 10 };

static Record **read_records(const Options *options) {
    Job *job = options->job;
    const Strings *operands = &options->operands;
    bool is_interleaved = option_text(options, OPTION_SUITE);
    if (operands->count > 2 && (is_interleaved || !option_text(options, OPTION_SVG)))
        job_fail(job, STATUS_USAGE, "compare takes OLD and NEW; only --svg takes a longer series of records");
    if (!is_interleaved && (option_text(options, OPTION_FILTER) || option_text(options, OPTION_RUNS)))
        job_fail(job, STATUS_USAGE, "--filter and --runs go with --suite");
    Record **records = NEW_ARRAY(job, Record *, operands->count);
    if (is_interleaved)
        track_interleaved(options, operands->items,
                          (int)option_integer(options, OPTION_RUNS, 1, MAX_RUNS, DEFAULT_TURNS), records);
    else
        for (int i = 0; i < operands->count; i++)
            records[i] = record_read(job, operands->items[i]);
    return records;
}

static _Noreturn void fail_for_regressions(Job *job, const Comparison *comparison) {
    Text names = {.job = job};
    for (int i = 0; i < comparison->changes.count; i++) {
        const Change *change = &comparison->changes.items[i];
        const char *where = change->phase ? change->phase : change->metric ? change->metric : "fails";
        if (verdict_is_regression(change->verdict))
            text_printf(&names, "%s%s (%s)", names.length ? ", " : "", change->name, where);
    }
    job_fail(job, STATUS_INVALID, "regressed: %s", text_string(&names));
}

static void compare(Session *session) {
    enum { TABLE, MARKDOWN, JSON };
    static const char *const formats[] = {"table", "markdown", "json", NULL};
    Job *job = session->job;
    const Options *options = session->options;
    int format = option_choice(options, OPTION_FORMAT, formats, TABLE), count = options->operands.count;
    double threshold = option_number(options, OPTION_THRESHOLD, -1);
    const char *picture = option_text(options, OPTION_SVG), *path = option_text(options, OPTION_OUTPUT);
    if (picture)
        output_claim(job, (Claim){.option = "--svg", .path = picture});
    output_claim(
        job, (Claim){.option = path ? "-o" : "stdout", .path = path, .kind = format == JSON ? FILE_JSON : FILE_OTHER});
    Record **records = read_records(options);
    Strings metrics = options->given[OPTION_METRIC];
    Comparison comparison = compare_records(job, records[count - 2], records[count - 1], metrics, threshold);

    if (picture)
        file_write_text(job, picture,
                        report_series(job, records, count, metrics.count ? metrics.items[0] : TIME_METRIC));
    if (format == JSON)
        json_write(job, path, report_json(job, &comparison));
    else
        file_write_text(job, path, (format == TABLE ? report_table : report_markdown)(job, &comparison));
    for (int i = 0; i < comparison.warnings.count; i++)
        say("warning: %s", comparison.warnings.items[i]);
    if (comparison.regressions)
        fail_for_regressions(job, &comparison);
}

const Command COMPARE_COMMAND = {
    .name = "compare",
    .operands = "OLD.json NEW.json",
    .summary = "find compile-time regressions between two records or two builds",
    .details =
        "Compares two records of `tilec track`, and exits 1 if a kernel or the whole suite got slower by more than\n"
        "the threshold and the noise, or if a kernel newly fails. Of a longer series, the last two are compared.\n\n"
        "  tilec compare old.json new.json --format markdown\n"
        "  tilec compare old.json new.json --metric ptx_bytes --metric layout_cache.lookups\n"
        "  tilec compare old/tilec new/tilec --suite suite.json\n"
        "  tilec compare records/*.json --svg history.svg\n",
    .least_operands = 2,
    .most_operands = ANY_NUMBER,
    .options = TAKES(THRESHOLD) | TAKES(METRIC) | TAKES(FORMAT) | TAKES(OUTPUT) | TAKES(SVG) | TAKES(SUITE) |
               TAKES(RUNS) | INTERLEAVED_OPTIONS,
    .run = compare,
};
