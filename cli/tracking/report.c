#include "cli/tracking/report.h"

#include <math.h>
#include <string.h>

#include "support/bits.h"

const char *const VERDICT_NAMES[VERDICT_COUNT] = {
    [VERDICT_SAME] = "same",
    [VERDICT_INCONCLUSIVE] = "inconclusive",
    [VERDICT_IMPROVED] = "improved",
    [VERDICT_REGRESSED] = "regressed",
    [VERDICT_NEWLY_FAILS] = "newly fails",
    [VERDICT_STILL_FAILS] = "still fails",
    [VERDICT_FIXED] = "fixed",
    [VERDICT_ADDED] = "added",
    [VERDICT_MISSING] = "missing",
};

enum { KERNEL, METRIC, OLD, NEW_VALUE, CHANGE, VERDICT, COLUMNS };

typedef struct Row {
    const char *cells[COLUMNS];
} Row;

static const Row HEADINGS = {{"kernel", "metric", "old", "new", "change", "verdict"}};

static bool is_figure(int column) {
    return column >= OLD && column <= CHANGE;
}

static const char *figure(Job *job, double value) {
    return value == floor(value) ? job_format(job, "%.0f", value) : job_format(job, "%.3f", value);
}

// Names and messages come from files, and must not break a row.
static const char *on_one_line(Job *job, const char *text) {
    char *line = job_format(job, "%s", text);
    for (char *at = line; *at; at++)
        if ((unsigned char)*at < ' ')
            *at = ' ';
    return line;
}

static const char *first_line(Job *job, const char *text) {
    return on_one_line(job, job_copy(job, text, strcspn(text, "\n")));
}

static bool has_changed(const Change *change) {
    return change->verdict == VERDICT_REGRESSED || change->verdict == VERDICT_IMPROVED;
}

const char *verdict_in_words(Job *job, const Change *change) {
    Text text = {.job = job};
    text_add(&text, VERDICT_NAMES[change->verdict]);
    if (change->verdict == VERDICT_REGRESSED && change->phase)
        text_printf(&text, ", most in %s", change->phase);
    if (has_changed(change) || change->is_unchanged)
        text_printf(&text, "; %s", change->cause);
    if (change->error)
        text_printf(&text, ": %s", change->error);
    return first_line(job, text_string(&text));
}

static const char *growth_in_words(Job *job, double before, double after) {
    return before > 0 ? job_format(job, "%+.1f%%", 100 * (after / before - 1)) : "";
}

static const char *move_in_words(Job *job, const char *metric, double before, double after) {
    const char *growth = before > 0 ? job_format(job, " (%s)", growth_in_words(job, before, after)) : "";
    return job_format(job, "%s went from %s to %s%s", metric, figure(job, before), figure(job, after), growth);
}

const char *change_in_words(Job *job, const Change *change) {
    if (change->error)
        return change->error;
    if (!change->has_figures)
        return job_format(job, "not compared: %s", VERDICT_NAMES[change->verdict]);
    return job_format(job, "%s: %s", move_in_words(job, change->metric, change->old_value, change->new_value),
                      verdict_in_words(job, change));
}

const char *step_in_words(Job *job, const Step *step) {
    const char *move = move_in_words(job, step->metric, step->old_value, step->new_value);
    return on_one_line(
        job, job_format(job, "Step at %s: for %s, %s; %s.", step->moment->name, step->name, move, step->cause));
}

static Row make_row(Job *job, const Change *change) {
    Row row = {{first_line(job, change->name), "", "", "", "", verdict_in_words(job, change)}};
    if (!change->has_figures)
        return row;
    row.cells[METRIC] = change->metric;
    row.cells[OLD] = figure(job, change->old_value);
    row.cells[NEW_VALUE] = figure(job, change->new_value);
    row.cells[CHANGE] = growth_in_words(job, change->old_value, change->new_value);
    return row;
}

// The headings come first.
static const Row *make_rows(Job *job, const Comparison *comparison) {
    Row *rows = NEW_ARRAY(job, Row, comparison->changes.count + 1);
    rows[0] = HEADINGS;
    for (int i = 0; i < comparison->changes.count; i++)
        rows[i + 1] = make_row(job, &comparison->changes.items[i]);
    return rows;
}

static const char *summary(Job *job, const Comparison *comparison) {
    int regressions = comparison_regressions(comparison), failing = comparison->counts[VERDICT_STILL_FAILS];
    if (regressions)
        return job_format(job, "%d regression%s", regressions, regressions == 1 ? "" : "s");
    if (failing)
        return job_format(job, failing == 1 ? "%d kernel still fails" : "%d kernels still fail", failing);
    return comparison->counts[VERDICT_INCONCLUSIVE] ? "Inconclusive" : "No regression";
}

const char *summary_in_words(Job *job, const Comparison *comparison) {
    return job_format(job, "%s: %s.", summary(job, comparison), comparison->method);
}

static void add_history(Job *job, const Comparison *comparison, Strings *sentences) {
    int count = comparison->history->moments.count;
    Moment *const *last = comparison->history->moments.items + count - 2;
    const char *sentence =
        job_format(job, "Of %d records, the last two are compared: %s and %s.%s", count, last[0]->name, last[1]->name,
                   comparison->steps.count ? "" : " The history has no step.");
    PUSH(job, *sentences, on_one_line(job, sentence));
    for (int i = 0; i < comparison->steps.count; i++)
        PUSH(job, *sentences, step_in_words(job, &comparison->steps.items[i]));
}

// A sentence for each kind of kernel about which the comparison says nothing, and for each step of a history.
static Strings closing_sentences(Job *job, const Comparison *comparison) {
    static const char *const openings[VERDICT_COUNT] = {
        [VERDICT_INCONCLUSIVE] = "Too noisy to tell, so inconclusive without more --runs",
        [VERDICT_FIXED] = "Not compared, since it failed in the old record",
        [VERDICT_ADDED] = "Not compared, since only the new record has it",
        [VERDICT_MISSING] = "Not compared, since only the old record has it",
    };
    Strings sentences = {0};
    for (Verdict verdict = 0; verdict < VERDICT_COUNT; verdict++) {
        if (!openings[verdict] || !comparison->counts[verdict])
            continue;
        const char *names = comparison_names(job, comparison, verdict);
        PUSH(job, sentences, on_one_line(job, job_format(job, "%s: %s.", openings[verdict], names)));
    }
    if (comparison->history)
        add_history(job, comparison, &sentences);
    return sentences;
}

const char *report_table(Job *job, const Comparison *comparison) {
    const Row *rows = make_rows(job, comparison);
    int widths[COLUMNS] = {0};
    for (int i = 0; i <= comparison->changes.count; i++)
        for (int column = 0; column < VERDICT; column++)
            widths[column] = max_int(widths[column], (int)strlen(rows[i].cells[column]));
    Text out = {.job = job};
    for (int i = 0; i <= comparison->changes.count; i++)
        for (int column = 0; column < COLUMNS; column++)
            text_printf(&out, "%*s%s", is_figure(column) ? widths[column] : -widths[column], rows[i].cells[column],
                        column == VERDICT ? "\n" : "  ");
    text_printf(&out, "\n%s\n", summary_in_words(job, comparison));
    Strings sentences = closing_sentences(job, comparison);
    for (int i = 0; i < sentences.count; i++)
        text_printf(&out, "%s\n", sentences.items[i]);
    return text_string(&out);
}

static void add_markdown(Text *out, const char *text) {
    for (; *text; text++) {
        if (strchr("\\`*_[]<>|&~#@$!", *text))
            text_add(out, "\\");
        text_add_bytes(out, text, 1);
    }
}

const char *report_markdown(Job *job, const Comparison *comparison) {
    const Row *rows = make_rows(job, comparison);
    Text out = {.job = job};
    text_printf(&out, "### Compile time: %s\n\n", summary(job, comparison));
    for (int i = 0; i <= comparison->changes.count; i++) {
        const char *stress = i && verdict_fails(comparison->changes.items[i - 1].verdict) ? "**" : "";
        for (int column = 0; column < COLUMNS; column++) {
            text_printf(&out, "| %s", column == VERDICT ? stress : "");
            add_markdown(&out, rows[i].cells[column]);
            text_printf(&out, "%s ", column == VERDICT ? stress : "");
        }
        text_add(&out, i ? "|\n" : "|\n|---|---|--:|--:|--:|---|\n");
    }
    text_add(&out, "\n");
    add_markdown(&out, comparison->method);
    text_add(&out, ".\n");
    Strings sentences = closing_sentences(job, comparison);
    for (int i = 0; i < sentences.count; i++) {
        text_add(&out, "\n");
        add_markdown(&out, sentences.items[i]);
        text_add(&out, "\n");
    }
    for (int i = 0; i < comparison->warnings.count; i++) {
        text_add(&out, "\nWarning: ");
        add_markdown(&out, first_line(job, comparison->warnings.items[i]));
        text_add(&out, ".\n");
    }
    return text_string(&out);
}

static json_t *describe_change(const Change *change) {
    json_t *object =
        json_pack("{ss ss ss* ss* ss* ss*}", "name", change->name, "verdict", VERDICT_NAMES[change->verdict], "metric",
                  change->metric, "phase", change->verdict == VERDICT_REGRESSED ? change->phase : NULL, "cause",
                  has_changed(change) || change->is_unchanged ? change->cause : NULL, "error", change->error);
    if (change->has_figures) {
        json_object_set_new(object, "old", json_real(change->old_value));
        json_object_set_new(object, "new", json_real(change->new_value));
    }
    if (change->p_grown + change->p_shrunk > 0 && !change->lacks_spread && !change->is_unchanged)
        json_object_set_new(object, "p", json_real(change->p_grown));
    return object;
}

static json_t *describe_steps(const Comparison *comparison) {
    json_t *steps = json_array();
    for (int i = 0; i < comparison->steps.count; i++) {
        const Step *step = &comparison->steps.items[i];
        json_array_append_new(steps, json_pack("{ss ss ss* ss* so sf sf ss}", "name", step->name, "metric",
                                               step->metric, "commit", step->moment->commit, "label",
                                               step->moment->label, "record", json_text(step->moment->path), "old",
                                               step->old_value, "new", step->new_value, "cause", step->cause));
    }
    return steps;
}

const char *report_json(Job *job, const Comparison *comparison) {
    json_t *kernels = json_array(), *warnings = json_array(), *suite = NULL;
    for (int i = 0; i < comparison->changes.count; i++) {
        const Change *change = &comparison->changes.items[i];
        if (change->is_suite && !suite)
            suite = describe_change(change);
        else if (!change->is_suite)
            json_array_append_new(kernels, describe_change(change));
    }
    for (int i = 0; i < comparison->warnings.count; i++)
        json_array_append_new(warnings, json_text(comparison->warnings.items[i]));
    json_t *report = json_keep(
        job, json_pack("{si si si si so so so? so}", "version", 1, "regressions", comparison_regressions(comparison),
                       "still_failing", comparison->counts[VERDICT_STILL_FAILS], "inconclusive",
                       comparison->counts[VERDICT_INCONCLUSIVE], "method", json_text(comparison->method), "warnings",
                       warnings, "suite", suite, "kernels", kernels));
    if (comparison->history)
        json_object_set_new(report, "steps", describe_steps(comparison));
    return json_spell(job, report);
}
