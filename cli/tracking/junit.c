// A comparison as JUnit's XML, with a test case for each kernel and metric.
#include "cli/tracking/report.h"
#include "cli/xml.h"

typedef enum Outcome { PASSED, FAILED, BROKEN, SKIPPED, OUTCOME_COUNT } Outcome;

static Outcome outcome_of(Verdict verdict) {
    switch (verdict) {
    case VERDICT_SAME:
    case VERDICT_IMPROVED: return PASSED;
    case VERDICT_REGRESSED: return FAILED;
    case VERDICT_NEWLY_FAILS:
    case VERDICT_STILL_FAILS: return BROKEN;
    default: return SKIPPED;
    }
}

static void add_attribute(Text *out, const char *name, const char *value) {
    text_printf(out, " %s=\"", name);
    xml_add_text(out, value);
    text_add(out, "\"");
}

static void add_case(Text *out, const Change *change) {
    static const char *const elements[OUTCOME_COUNT] = {
        [PASSED] = "system-out", [FAILED] = "failure", [BROKEN] = "error", [SKIPPED] = "skipped"};
    Outcome outcome = outcome_of(change->verdict);
    text_add(out, "    <testcase");
    add_attribute(out, "classname", change->metric ? change->metric : "compile");
    add_attribute(out, "name", change->name);
    if (change->location.path) {
        add_attribute(out, "file", change->location.path);
        text_printf(out, " line=\"%d\"", change->location.line);
    }
    text_printf(out, ">\n      <%s", elements[outcome]);
    if (outcome != PASSED)
        add_attribute(out, "message", verdict_in_words(out->job, change));
    text_add(out, ">");
    xml_add_lines(out, change_in_words(out->job, change));
    text_printf(out, "</%s>\n    </testcase>\n", elements[outcome]);
}

static void add_notes(Text *out, const Comparison *comparison) {
    Text notes = {.job = out->job};
    text_printf(&notes, "%s\n", summary_in_words(out->job, comparison));
    for (int i = 0; i < comparison->steps.count; i++)
        text_printf(&notes, "%s\n", step_in_words(out->job, &comparison->steps.items[i]));
    for (int i = 0; i < comparison->warnings.count; i++)
        text_printf(&notes, "Warning: %s.\n", comparison->warnings.items[i]);
    text_add(out, "    <system-out>");
    xml_add_lines(out, text_string(&notes));
    text_add(out, "</system-out>\n");
}

const char *report_junit(Job *job, const Comparison *comparison) {
    int counts[OUTCOME_COUNT] = {0};
    for (Verdict verdict = 0; verdict < VERDICT_COUNT; verdict++)
        counts[outcome_of(verdict)] += comparison->counts[verdict];
    Text out = {.job = job};
    text_add(&out, "<?xml version=\"1.0\" encoding=\"UTF-8\"?>\n<testsuites>\n");
    text_printf(&out,
                "  <testsuite name=\"tilec compare\" tests=\"%d\" failures=\"%d\" errors=\"%d\" skipped=\"%d\">\n",
                comparison->changes.count, counts[FAILED], counts[BROKEN], counts[SKIPPED]);
    for (int i = 0; i < comparison->changes.count; i++)
        add_case(&out, &comparison->changes.items[i]);
    add_notes(&out, comparison);
    text_add(&out, "  </testsuite>\n</testsuites>\n");
    return text_string(&out);
}
