// What the parts of a comparison share.
#ifndef TILEC_CLI_TRACKING_COMPARER_H
#define TILEC_CLI_TRACKING_COMPARER_H

#include "cli/tracking/comparison.h"

typedef struct Comparer {
    Job *job;
    const Record *old, *new;
    Comparison result;
    double percent;
    // Each round's share of the machine's slowness, for the two records; empty where it is unknown.
    Samples old_pace, new_pace;
} Comparer;

// The old record's kernel of that name, if both compiled; else null.
const TrackedKernel *sound_counterpart(const Comparer *comparer, const TrackedKernel *new);

// Which inputs differ, in words. Both kernels are null for the whole suite.
const char *find_cause(const Comparer *comparer, const TrackedKernel *old, const TrackedKernel *new);

// Adds a change for each kernel's compile time, and one for the whole suite's.
void compare_times(Comparer *comparer);
const char *time_test_in_words(Job *job);

#endif
