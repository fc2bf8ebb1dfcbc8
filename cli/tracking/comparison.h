// What changed between two records. docs/tracking.md states the test.
#ifndef TILEC_CLI_TRACKING_COMPARISON_H
#define TILEC_CLI_TRACKING_COMPARISON_H

#include "cli/options.h"
#include "cli/tracking/record.h"

typedef enum Verdict {
    VERDICT_SAME,
    VERDICT_INCONCLUSIVE, // the samples show neither that it grew past the threshold nor that it did not
    VERDICT_IMPROVED,
    VERDICT_REGRESSED,
    VERDICT_NEWLY_FAILS, // also a kernel that only the new record has
    VERDICT_STILL_FAILS,
    VERDICT_FIXED,
    VERDICT_ADDED,
    VERDICT_MISSING,
    VERDICT_COUNT
} Verdict;

// One metric of one kernel, or of the whole suite.
typedef struct Change {
    const char *name, *metric;
    Verdict verdict;
    bool has_figures, is_suite;
    bool lacks_spread; // one side has a single sample
    double old_value, new_value;
    double p_grown, p_shrunk; // before the correction for their number; 0 or 1 where there is no spread to test
    const char *phase;        // of a regression in time: the one that grew most
    const char *cause;        // of a regression or an improvement: which inputs differ
    const char *error;
} Change;

typedef struct Comparison {
    LIST(Change) changes;
    Strings warnings;
    const char *method;        // in a sentence
    int counts[VERDICT_COUNT]; // of the changes
} Comparison;

// With no metrics, compares time. A negative threshold asks for the default.
Comparison compare_records(Job *job, const Record *old, const Record *new, Strings metrics, double threshold_percent);

static inline bool verdict_fails(Verdict verdict) {
    return verdict == VERDICT_REGRESSED || verdict == VERDICT_NEWLY_FAILS || verdict == VERDICT_STILL_FAILS;
}

static inline int comparison_regressions(const Comparison *comparison) {
    return comparison->counts[VERDICT_REGRESSED] + comparison->counts[VERDICT_NEWLY_FAILS];
}

// The names of the changes with this verdict, parted by commas; past the first few, how many more there are.
const char *comparison_names(Job *job, const Comparison *comparison, Verdict verdict);

#endif
