// Times the compiles of a suite's entries, one at a time in the caller's order, and describes them as a record.
#ifndef TILEC_CLI_TRACKING_TRACKER_H
#define TILEC_CLI_TRACKING_TRACKER_H

#include "cli/measure.h"
#include "cli/tracking/suite.h"

// What decides which compiles are timed, and how far.
#define TRACKING_OPTIONS                                                                                               \
    (TAKES(FILTER) | TAKES(ALL_CONFIGS) | TAKES(ASSEMBLE) | SOURCE_OPTIONS | TARGET_OPTIONS | TAKES(NO_LAYOUT_CACHE))

// An entry of the suite, for one target and one configuration. It has a job of its own, so that its failure is its
// alone.
typedef struct Subject {
    const char *name;
    Session *session; // for its target
    SuiteEntry entry;
    int configuration; // as in a tilec_request
    const char *tree;  // for messages; null where only one is tracked
    Job *job;
    Measurement *measurement;
    json_t *object; // once described
} Subject;

typedef LIST(Subject *) Subjects;

typedef struct Tracker {
    Session *session;
    const char *tree;
    Subjects subjects;
    Table by_name;
} Tracker;

// Opens what all trackers of the session share. It comes before any suite is read.
void tracking_prepare(Session *session);

// Compiles each subject once, untimed. One that fails is named on stderr, and stays.
Tracker *tracker_create(Session *session, Suite suite, const char *tree);

// Null if there is none of that name.
Subject *tracker_find(const Tracker *tracker, const char *name);

static inline bool subject_is_sound(const Subject *subject) {
    return subject->job->status == STATUS_OK;
}

// Takes one more sample, unless the subject has failed.
void subject_time(Subject *subject);

// The record of the samples so far. The session's job keeps it.
json_t *tracker_describe(Tracker *tracker);

#endif
