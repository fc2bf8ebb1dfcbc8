// Tracks one suite with two builds of tilec in turns, so that the machine's drift falls on both alike.
#ifndef TILEC_CLI_TRACKING_INTERLEAVE_H
#define TILEC_CLI_TRACKING_INTERLEAVE_H

#include "cli/options.h"
#include "cli/tracking/record.h"

// TRACKING_OPTIONS are passed on to `track`.
void track_interleaved(const Options *options, const char *const programs[2], int turns, Record *records[2]);

#endif
