// A comparison as text, and a series of records as a picture.
#ifndef TILEC_CLI_TRACKING_REPORT_H
#define TILEC_CLI_TRACKING_REPORT_H

#include "cli/tracking/comparison.h"

const char *report_table(Job *job, const Comparison *comparison);
const char *report_markdown(Job *job, const Comparison *comparison);
json_t *report_json(Job *job, const Comparison *comparison);

// An SVG of each kernel's metric, relative to its first record.
const char *report_series(Job *job, Record *const *records, int count, const char *metric);

#endif
