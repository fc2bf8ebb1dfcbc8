// A record that `tilec track` wrote, read back.
#ifndef TILEC_CLI_TRACKING_RECORD_H
#define TILEC_CLI_TRACKING_RECORD_H

#include "cli/json.h"
#include "cli/statistics.h"
#include "support/table.h"

enum { RECORD_VERSION = 1 };

typedef enum TimeKind { TIME_TO_PTX, TIME_TO_CUBIN, TIME_KIND_COUNT, NO_TIME = TIME_KIND_COUNT } TimeKind;
extern const char *const TIME_METRICS[TIME_KIND_COUNT];

// NO_TIME for the name of a count.
TimeKind time_kind_named(const char *metric);

typedef struct Times {
    bool has_samples; // else `ms` holds only the median, or nothing
    Samples ms;       // one for each round, less the time that it was preempted
} Times;

typedef struct TrackedKernel {
    const char *name;
    const char *error; // null if it compiled
    json_t *object;
    Times times[TIME_KIND_COUNT];
    bool is_unchanged; // it is known to take the same work as its namesake in the record that it is compared with
} TrackedKernel;

typedef struct Record {
    const char *label;
    json_t *root;
    LIST(TrackedKernel *) kernels;
    Table by_name;
    Samples yardstick_ms; // one for each round, or none
} Record;

Record *record_read(Job *job, const char *path);
// `label` stands for it in messages.
Record *record_from_json(Job *job, const char *label, json_t *root);
const TrackedKernel *record_find(const Record *record, const char *name);

// One record from those of several processes, each of which counts as a single round. The first of them gives the
// kernels and their counts. `job` is the merged record's.
void record_forget_rounds(Record *first);
void record_add_round(Job *job, Record *merged, const Record *round);

// A member by its dotted path, such as `layout_cache.misses`, or null.
const json_t *record_member(Job *job, const json_t *object, const char *path);

#endif
