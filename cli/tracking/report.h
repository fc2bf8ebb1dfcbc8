// A comparison as text.
#ifndef TILEC_CLI_TRACKING_REPORT_H
#define TILEC_CLI_TRACKING_REPORT_H

#include "cli/tracking/comparison.h"

const char *report_table(Job *job, const Comparison *comparison);
const char *report_markdown(Job *job, const Comparison *comparison);
const char *report_json(Job *job, const Comparison *comparison);
const char *report_junit(Job *job, const Comparison *comparison);
const char *report_github(Job *job, const Comparison *comparison);

// What the formats share.
extern const char *const VERDICT_NAMES[VERDICT_COUNT];
const char *verdict_in_words(Job *job, const Change *change); // on one line
const char *change_in_words(Job *job, const Change *change);  // with its figures, or its whole error
const char *step_in_words(Job *job, const Step *step);
const char *summary_in_words(Job *job, const Comparison *comparison);

#endif
