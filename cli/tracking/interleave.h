// Tracks one suite with two builds of tilec in turns, so that the machine's drift falls on both alike.
#ifndef TILEC_CLI_TRACKING_INTERLEAVE_H
#define TILEC_CLI_TRACKING_INTERLEAVE_H

#include "cli/options.h"
#include "cli/tracking/record.h"

// The options that are passed on to `track`.
#define INTERLEAVED_OPTIONS (TAKES(FILTER) | SOURCE_OPTIONS | TARGET_OPTIONS | TAKES(NO_LAYOUT_CACHE))

void track_interleaved(const Options *options, const char *const programs[2], int turns, Record *records[2]);

#endif
