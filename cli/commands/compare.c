#include <string.h>

#include "cli/command.h"
#include "cli/files.h"
#include "cli/targets.h"
#include "cli/tracking/interleave.h"
#include "cli/tracking/report.h"
#include "cli/tracking/series.h"
#include "cli/tracking/steps.h"
#include "cli/tracking/tracker.h"
#include "cli/tracking/trees.h"

enum { DEFAULT_TURNS = 10 };

typedef enum Operands { RECORDS, TREES, PROGRAMS } Operands;

enum { TABLE, MARKDOWN, JSON, JUNIT, GITHUB };
const char *const FORMAT_NAMES[] = {"table", "markdown", "json", "junit", "github", NULL};
static const char *(*const WRITERS[])(Job *job, const Comparison *comparison) = {
    report_table, report_markdown, report_json, report_junit, report_github};

typedef struct Report {
    int format;
    const char *path; // null for stdout
} Report;

typedef LIST(Report) Reports;

// Each is `FORMAT=PATH`, or a bare FORMAT, which goes where -o says.
static Reports claim_reports(const Options *options) {
    Job *job = options->job;
    const char *usual_path = option_text(options, OPTION_OUTPUT);
    Strings given = options->given[OPTION_FORMAT];
    Reports reports = {0};
    bool is_usual_path_taken = false;
    for (int i = 0; i < given.count; i++) {
        const char *word = given.items[i], *end = strchrnul(word, '=');
        if (strings_have((Strings){given.items, i, i}, word))
            continue;
        int format = word_choice(job, "--format", job_copy(job, word, (size_t)(end - word)), FORMAT_NAMES);
        if (*end && !end[1])
            job_fail(job, STATUS_USAGE, "the path in --format %s is empty", word);
        if (!*end && is_usual_path_taken)
            job_fail(job, STATUS_USAGE, "--format is given twice with no path; write --format %s=PATH", word);
        is_usual_path_taken |= !*end;
        PUSH(job, reports, ((Report){format, *end ? end + 1 : usual_path}));
    }
    if (!is_usual_path_taken)
        PUSH(job, reports, ((Report){TABLE, usual_path}));
    for (const Report *report = reports.items; report < reports.items + reports.count; report++) {
        const char *option = report->path != usual_path ? "--format" : usual_path ? "-o" : "stdout";
        output_claim(job, (Claim){option, report->path, .kind = report->format == JSON ? FILE_JSON : FILE_OTHER});
    }
    return reports;
}

static Operands classify_operands(const Options *options) {
    Job *job = options->job;
    const char *const *paths = options->operands.items;
    if (path_is_folder(paths[0]) != path_is_folder(paths[1]))
        job_fail(job, STATUS_USAGE, "%s is a folder and %s is not; compare takes two of a kind",
                 paths[!path_is_folder(paths[0])], paths[path_is_folder(paths[0])]);
    Operands operands = path_is_folder(paths[0]) ? TREES : option_text(options, OPTION_SUITE) ? PROGRAMS : RECORDS;
    if (operands != RECORDS && options->operands.count > 2)
        job_fail(job, STATUS_USAGE, "compare takes OLD and NEW; only records make a longer history");
    if (operands != RECORDS && option_text(options, OPTION_SVG))
        job_fail(job, STATUS_USAGE, "--svg draws records, which `tilec track` writes");
    if (operands == RECORDS && (option_text(options, OPTION_FILTER) || option_text(options, OPTION_RUNS)))
        job_fail(job, STATUS_USAGE, "--filter and --runs go with --suite");
    return operands;
}

static Comparison compare_history(const Options *options, Criteria criteria) {
    Job *job = options->job;
    options_have_no_effect(options, TRACKING_OPTIONS, "on records, which are already made; it goes with --suite");
    const History *history = history_read(job, options->operands, criteria.metrics);
    Comparison comparison = compare_records(job, history->last[0], history->last[1], criteria);
    if (options->operands.count > 2)
        find_steps(job, history, criteria, &comparison);
    const char *picture = option_text(options, OPTION_SVG);
    const char *metric = criteria.metrics.count ? criteria.metrics.items[0] : TIME_METRICS[TIME_TO_PTX];
    if (picture && criteria.metrics.count > 1)
        say("note: --svg draws only the first --metric, %s", metric);
    if (picture)
        file_write_text(job, picture, series_draw(job, history, metric));
    return comparison;
}

// Counts need one sample, and the time to a cubin needs no --assemble beside it.
static Comparison compare_in_turns(Session *session, Operands operands, Criteria criteria) {
    static const char *no_value[] = {""};
    bool has_times = !criteria.metrics.count;
    for (int i = 0; i < criteria.metrics.count; i++)
        has_times |= time_kind_named(criteria.metrics.items[i]) != NO_TIME;
    if (strings_have(criteria.metrics, TIME_METRICS[TIME_TO_CUBIN]))
        session = session_with_option(session, OPTION_ASSEMBLE, (Strings){no_value, 1, 1});
    const Options *options = session->options;
    int runs = (int)option_integer(options, OPTION_RUNS, 1, MAX_RUNS, has_times ? DEFAULT_TURNS : 1);
    if (operands == TREES)
        return compare_trees(session, options->operands.items, runs, criteria);
    Record *records[2];
    track_interleaved(options, options->operands.items, runs, records);
    return compare_records(session->job, records[0], records[1], criteria);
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
    Job *job = session->job;
    const Options *options = session->options;
    Criteria criteria = {options->given[OPTION_METRIC], option_number(options, OPTION_THRESHOLD, -1), .looks = 1};
    Operands operands = classify_operands(options);
    if (option_text(options, OPTION_SVG))
        output_claim(job, (Claim){.option = "--svg", .path = option_text(options, OPTION_SVG)});
    Reports reports = claim_reports(options);

    Comparison comparison =
        operands == RECORDS ? compare_history(options, criteria) : compare_in_turns(session, operands, criteria);
    bool is_shown = false;
    for (const Report *report = reports.items; report < reports.items + reports.count; report++) {
        file_write_text(job, report->path, WRITERS[report->format](job, &comparison));
        is_shown |= path_is_stdout(report->path);
    }
    for (int i = 0; i < comparison.warnings.count; i++)
        say("warning: %s", comparison.warnings.items[i]);
    if (comparison.counts[VERDICT_INCONCLUSIVE] && !is_shown)
        say("inconclusive: %s", comparison_names(job, &comparison, VERDICT_INCONCLUSIVE));
    fail_unless_sound(job, &comparison);
}

const Command COMPARE_COMMAND = {
    .name = "compare",
    .operands = "OLD NEW",
    .summary = "find compile-time regressions between two trees, records or builds",
    .details =
        "Exits 1 if a kernel or the whole suite got slower by more than the threshold and the noise, or if a kernel\n"
        "does not compile. Where the samples cannot tell, it says \"inconclusive\" and exits 0.\n\n"
        "OLD and NEW are two folders of kernels, which it tracks in turns; two records of `tilec track`; or two tilec\n"
        "programs. Of more records, it names the commit at which each step came, and compares the two newest.\n\n"
        "  tilec compare ../base . --suite suite.json --format github --format junit=report.xml\n"
        "  tilec compare old.json new.json --metric ptx_bytes --metric layout_cache.lookups\n"
        "  tilec compare old/tilec new/tilec --suite suite.json\n"
        "  tilec compare records/*.json --svg history.svg\n",
    .least_operands = 2,
    .most_operands = ANY_NUMBER,
    .options = TAKES(THRESHOLD) | TAKES(METRIC) | TAKES(FORMAT) | TAKES(OUTPUT) | TAKES(SVG) | TAKES(SUITE) |
               TAKES(RUNS) | TRACKING_OPTIONS,
    .repeatable = TAKES(ARCH) | TAKES(FORMAT),
    .run = compare,
};
