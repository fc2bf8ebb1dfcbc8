// What changed between two records. docs/tracking.md states the test.
#ifndef TILEC_CLI_TRACKING_COMPARISON_H
#define TILEC_CLI_TRACKING_COMPARISON_H

#include "cli/tracking/history.h"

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

typedef struct Location {
    const char *path; // null if it is unknown
    int line;
} Location;

// One metric of one kernel, or of the whole suite.
typedef struct Change {
    const char *name, *metric;
    Verdict verdict;
    bool has_figures, is_suite;
    bool is_unchanged; // by its inputs, so that no test decides
    bool lacks_spread; // one side has a single sample
    double old_value, new_value;
    double p_grown, p_shrunk; // before the correction for their number; 0 or 1 where there is no spread to test
    const char *phase;        // of a regression in time: the one that grew most
    const char *cause;        // of a regression or an improvement: which inputs differ
    const char *error;
    Location location; // of the error, else of the kernel
} Change;

// A figure's move to a new level, in a history.
typedef struct Step {
    const char *name, *metric;
    const Moment *moment; // the first at the new level
    double old_value, new_value;
    const char *cause;
    int order;
} Step;

typedef struct Comparison {
    LIST(Change) changes;
    Strings warnings;
    const char *method;        // in a sentence
    int counts[VERDICT_COUNT]; // of the changes
    const History *history;    // null where only two were compared
    LIST(Step) steps;
} Comparison;

typedef struct Criteria {
    Strings metrics; // with none, the times that both records have
    double percent;  // the threshold; a negative one asks for each metric's default
    bool are_paired; // each sample was taken next to its counterpart in the other record
    int looks;       // how often the samples may be tested as they grow
} Criteria;

Comparison compare_records(Job *job, const Record *old, const Record *new, Criteria criteria);

double criteria_threshold(Criteria criteria, const char *metric);
Verdict verdict_on_counts(double before, double after, double percent);

// `kernel` says what of the kernel changed, or is null.
const char *cause_in_words(Job *job, const char *kernel, bool has_tilec_changed);

static inline bool verdict_fails(Verdict verdict) {
    return verdict == VERDICT_REGRESSED || verdict == VERDICT_NEWLY_FAILS || verdict == VERDICT_STILL_FAILS;
}

static inline int comparison_regressions(const Comparison *comparison) {
    return comparison->counts[VERDICT_REGRESSED] + comparison->counts[VERDICT_NEWLY_FAILS];
}

// The names of the changes with this verdict, parted by commas; past the first few, how many more there are.
const char *comparison_names(Job *job, const Comparison *comparison, Verdict verdict);

#endif
