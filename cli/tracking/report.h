// A comparison as text.
#ifndef TILEC_CLI_TRACKING_REPORT_H
#define TILEC_CLI_TRACKING_REPORT_H

#include "cli/tracking/comparison.h"

const char *report_table(Job *job, const Comparison *comparison);
const char *report_markdown(Job *job, const Comparison *comparison);
json_t *report_json(Job *job, const Comparison *comparison);

#endif
