// A history as a picture.
#ifndef TILEC_CLI_TRACKING_SERIES_H
#define TILEC_CLI_TRACKING_SERIES_H

#include "cli/tracking/history.h"

// An SVG of the metric for each kernel of the newest record, relative to the first record that has it.
const char *series_draw(Job *job, const History *history, const char *metric);

#endif
