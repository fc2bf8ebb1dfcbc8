// Many records, in order of date. Only each kernel's figures are kept, and the last two records.
#ifndef TILEC_CLI_TRACKING_HISTORY_H
#define TILEC_CLI_TRACKING_HISTORY_H

#include "cli/options.h"
#include "cli/tracking/record.h"

// One record's place in the history.
typedef struct Moment {
    const char *name;               // for people: its label, its commit, or else its file's name
    const char *path;               // of the record
    const char *label, *commit;     // either may be null
    const char *commit_date, *date; // empty where the record has none
    double ancestors;               // of the commit
    double yardstick_ms;            // 0 where the record has none
    uint64_t build;                 // a hash of what it says of tilec
    int given, place;               // among the operands, and in the history
} Moment;

// One figure of one kernel in one record.
typedef struct Point {
    const Moment *moment;
    double value;    // a time is stated at the pace of the history's usual yardstick
    double error;    // of a time's logarithm, as far as the record's own samples show
    uint64_t inputs; // a hash of the kernel's source, arguments and target
    uint64_t work;   // a hash of the counts that a compile's work shows in, which no load on the machine moves
    double ptx_bytes;
} Point;

typedef struct Course {
    const char *kernel, *metric;
    LIST(Point) points; // oldest first
} Course;

typedef struct History {
    LIST(Moment *) moments; // oldest first
    LIST(Course *) courses;
    Table courses_by_name;
    const Record *last[2]; // the newest is second
} History;

// Two records keep their order, as OLD and NEW. With no metrics, it follows the times.
History *history_read(Job *job, Strings paths, Strings metrics);

// Null if no record has that figure.
const Course *history_course(Job *job, const History *history, const char *kernel, const char *metric);

#endif
