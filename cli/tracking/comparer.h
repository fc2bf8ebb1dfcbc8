// What the parts of a comparison share.
#ifndef TILEC_CLI_TRACKING_COMPARER_H
#define TILEC_CLI_TRACKING_COMPARER_H

#include "cli/tracking/comparison.h"

typedef struct Comparer {
    Job *job;
    const Record *old, *new;
    Criteria criteria;
    int time_count; // of the metrics
    Comparison result;
    // For the metric at hand.
    TimeKind time_kind;
    double percent;
    // Each round's share of the machine's slowness, for the two records; empty where it is unknown.
    Samples old_pace, new_pace;
} Comparer;

// The old record's kernel of that name, if both compiled; else null.
const TrackedKernel *sound_counterpart(const Comparer *comparer, const TrackedKernel *new);

// Which inputs differ, in words. Both kernels are null for the whole suite.
const char *find_cause(const Comparer *comparer, const TrackedKernel *old, const TrackedKernel *new);

Location locate_kernel(Job *job, const TrackedKernel *kernel);

void find_paces(Comparer *comparer);

// Adds a change for each kernel's compile time, and one for the whole suite's.
void compare_times(Comparer *comparer);
const char *time_test_in_words(const Comparer *comparer);

#endif
