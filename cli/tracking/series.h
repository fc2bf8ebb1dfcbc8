// A series of records as a picture. Only the figures that are drawn are kept, so each record may go once it is added.
#ifndef TILEC_CLI_TRACKING_SERIES_H
#define TILEC_CLI_TRACKING_SERIES_H

#include "cli/tracking/record.h"

typedef struct Series Series;

// Has a line for each kernel of the newest record, and a place for each label, oldest first.
Series *series_create(Job *job, const Record *newest, const char *const *labels, int count, const char *metric);

// `job` is the record's own.
void series_add(Job *job, Series *series, int place, const Record *record);

// An SVG of each kernel's metric, relative to the first record that has it.
const char *series_draw(Job *job, const Series *series);

#endif
