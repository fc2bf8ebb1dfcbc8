// A comparison as GitHub's workflow commands, which put each finding beside its kernel in a pull request.
#include <stdlib.h>
#include <string.h>

#include "cli/tracking/report.h"

static void add_escaped(Text *out, const char *text, const char *reserved) {
    for (; *text; text++)
        if (strchr(reserved, *text))
            text_printf(out, "%%%02X", (unsigned)*text);
        else
            text_add_bytes(out, text, 1);
}

static void add_property(Text *out, const char *name, const char *value) {
    text_printf(out, "%s=", name);
    add_escaped(out, value, "%\r\n:,");
}

static void annotate(Text *out, const char *level, Location location, const char *title, const char *message) {
    text_printf(out, "::%s ", level);
    if (location.path) {
        while (strncmp(location.path, "./", 2) == 0) // GitHub compares the text with its own paths
            location.path += 2;
        add_property(out, "file", location.path);
        text_printf(out, ",line=%d,", location.line);
    }
    add_property(out, "title", title);
    text_add(out, "::");
    add_escaped(out, message, "%\r\n");
    text_add(out, "\n");
}

const char *report_github(Job *job, const Comparison *comparison) {
    Text out = {.job = job};
    for (int i = 0; i < comparison->changes.count; i++) {
        const Change *change = &comparison->changes.items[i];
        const char *title = job_format(job, "%s: %s", change->name, VERDICT_NAMES[change->verdict]);
        if (verdict_fails(change->verdict))
            annotate(&out, "error", change->location, title, change_in_words(job, change));
        else if (change->verdict == VERDICT_INCONCLUSIVE)
            annotate(&out, "warning", change->location, title, change_in_words(job, change));
    }
    for (int i = 0; i < comparison->steps.count; i++)
        annotate(&out, "notice", (Location){0}, "Compile time", step_in_words(job, &comparison->steps.items[i]));
    for (int i = 0; i < comparison->warnings.count; i++)
        annotate(&out, "warning", (Location){0}, "Compile time", comparison->warnings.items[i]);
    annotate(&out, "notice", (Location){0}, "Compile time", summary_in_words(job, comparison));
    return text_string(&out);
}
