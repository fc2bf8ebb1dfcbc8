#include "cli/command.h"
#include "cli/files.h"
#include "cli/measure.h"
#include "cli/tracking/interleave.h"
#include "cli/tracking/report.h"
#include "cli/tracking/series.h"

enum { DEFAULT_TURNS = 10 };

enum { OLD, NEW_RECORD };

static void check_usage(const Options *options) {
    Job *job = options->job;
    bool is_interleaved = option_text(options, OPTION_SUITE);
    if (options->operands.count > 2 && (is_interleaved || !option_text(options, OPTION_SVG)))
        job_fail(job, STATUS_USAGE, "compare takes OLD and NEW; only --svg takes a longer series of records");
    if (!is_interleaved && (option_text(options, OPTION_FILTER) || option_text(options, OPTION_RUNS)))
        job_fail(job, STATUS_USAGE, "--filter and --runs go with --suite");
}

static void read_last_two(const Options *options, Record *records[2]) {
    const char *const *paths = options->operands.items + options->operands.count - 2;
    if (option_text(options, OPTION_SUITE)) {
        track_interleaved(options, paths, (int)option_integer(options, OPTION_RUNS, 1, MAX_RUNS, DEFAULT_TURNS),
                          records);
        return;
    }
    options_have_no_effect(options, INTERLEAVED_OPTIONS, "on records, which are already made; it goes with --suite");
    records[OLD] = record_read(options->job, paths[OLD]);
    records[NEW_RECORD] = record_read(options->job, paths[NEW_RECORD]);
}

typedef struct EarlierRecord {
    Series *series;
    const char *path;
    int place;
} EarlierRecord;

static void add_earlier_record(Job *job, void *data) {
    const EarlierRecord *earlier = data;
    series_add(job, earlier->series, earlier->place, record_read(job, earlier->path));
}

static const char *draw_history(const Options *options, Record *const last[2]) {
    Job *job = options->job, *own = job_create_child(job);
    const Strings *paths = &options->operands, *metrics = &options->given[OPTION_METRIC];
    const char *metric = metrics->count ? metrics->items[0] : TIME_METRIC;
    if (metrics->count > 1)
        say("note: --svg draws only the first --metric, %s", metric);
    Series *series = series_create(job, last[NEW_RECORD], paths->items, paths->count, metric);
    for (int i = 0; i < paths->count - 2; i++) {
        if (job_run(own, add_earlier_record, &(EarlierRecord){series, paths->items[i], i}) != STATUS_OK)
            job_fail(job, own->status, "%s", own->message);
        job_release(own);
    }
    series_add(job, series, paths->count - 2, last[OLD]);
    series_add(job, series, paths->count - 1, last[NEW_RECORD]);
    return series_draw(job, series);
}

static void fail_unless_sound(Job *job, const Comparison *comparison) {
    static const char *const openings[VERDICT_COUNT] = {[VERDICT_REGRESSED] = "regressed",
                                                        [VERDICT_NEWLY_FAILS] = "newly fails to compile",
                                                        [VERDICT_STILL_FAILS] = "still fails to compile"};
    Text message = {.job = job};
    for (Verdict verdict = 0; verdict < VERDICT_COUNT; verdict++)
        if (verdict_fails(verdict) && comparison->counts[verdict])
            text_printf(&message, "%s%s: %s", message.length ? "; " : "", openings[verdict],
                        comparison_names(job, comparison, verdict));
    if (message.length)
        job_fail(job, STATUS_INVALID, "%s", text_string(&message));
}

static void compare(Session *session) {
    enum { TABLE, MARKDOWN, JSON };
    static const char *const formats[] = {"table", "markdown", "json", NULL};
    Job *job = session->job;
    const Options *options = session->options;
    int format = option_choice(options, OPTION_FORMAT, formats, TABLE);
    double threshold = option_number(options, OPTION_THRESHOLD, -1);
    check_usage(options);
    const char *picture = option_text(options, OPTION_SVG), *path = option_text(options, OPTION_OUTPUT);
    if (picture)
        output_claim(job, (Claim){.option = "--svg", .path = picture});
    FileKind kind = format == JSON ? FILE_JSON : FILE_OTHER;
    output_claim(job, (Claim){.option = path ? "-o" : "stdout", .path = path, .kind = kind});

    Record *records[2];
    read_last_two(options, records);
    Comparison comparison =
        compare_records(job, records[OLD], records[NEW_RECORD], options->given[OPTION_METRIC], threshold);
    if (picture)
        file_write_text(job, picture, draw_history(options, records));
    if (format == JSON)
        json_write(job, path, report_json(job, &comparison));
    else
        file_write_text(job, path, (format == TABLE ? report_table : report_markdown)(job, &comparison));
    for (int i = 0; i < comparison.warnings.count; i++)
        say("warning: %s", comparison.warnings.items[i]);
    if (comparison.counts[VERDICT_INCONCLUSIVE] && !path_is_stdout(path))
        say("inconclusive: %s", comparison_names(job, &comparison, VERDICT_INCONCLUSIVE));
    fail_unless_sound(job, &comparison);
}

const Command COMPARE_COMMAND = {
    .name = "compare",
    .operands = "OLD.json NEW.json",
    .summary = "find compile-time regressions between two records or two builds",
    .details =
        "Compares two records of `tilec track`, and exits 1 if a kernel or the whole suite got slower by more than\n"
        "the threshold and the noise, or if a kernel does not compile. Where the samples cannot tell, it says\n"
        "\"inconclusive\" and exits 0. Of a longer series, the last two are compared.\n\n"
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
