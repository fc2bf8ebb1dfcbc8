// A record that `tilec track` wrote, read back.
#ifndef TILEC_CLI_TRACKING_RECORD_H
#define TILEC_CLI_TRACKING_RECORD_H

#include "cli/json.h"
#include "cli/statistics.h"
#include "support/table.h"

enum { RECORD_VERSION = 1 };
#define TIME_METRIC "to_ptx_ms"

typedef struct TrackedKernel {
    const char *name;
    const char *error; // null if it compiled
    json_t *object;
    bool has_samples; // else `ms` holds only the median
    Samples ms;       // one for each round, less the time that it was preempted
} TrackedKernel;

typedef struct Record {
    const char *label;
    json_t *root;
    LIST(TrackedKernel *) kernels;
    Table by_name;
    Samples yardstick_ms; // one for each round, or none
} Record;

Record *record_read(Job *job, const char *path);
const TrackedKernel *record_find(const Record *record, const char *name);

// One record from those of several processes, each of which counts as a single round. The first of them gives the
// kernels and their counts. `job` is the merged record's.
Record *record_without_rounds(Job *job, const char *path);
void record_add_round(Job *job, Record *merged, const Record *round);

// A member by its dotted path, such as `layout_cache.misses`, or null.
const json_t *record_member(Job *job, const json_t *object, const char *path);

#endif
