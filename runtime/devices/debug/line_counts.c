#include "runtime/devices/debug/line_counts.h"

#include <pthread.h>
#include <string.h>

struct LineCounts {
    pthread_mutex_t lock;
    bool has_launch;
    CountedLaunch latest;
};

LineCounts *line_counts_create(Job *store, const SimKernel *kernel) {
    LineCounts *counts = NEW(store, LineCounts);
    *counts = (LineCounts){.lock = PTHREAD_MUTEX_INITIALIZER, .latest.line_count = sim_line_count(kernel)};
    counts->latest.by_line = line_counts_start(store, counts);
    return counts;
}

SimCounts *line_counts_start(Job *job, const LineCounts *counts) {
    return NEW_ARRAY(job, SimCounts, counts->latest.line_count);
}

void line_counts_keep(LineCounts *counts, const CpuLaunch *launch, const SimCounts *by_line) {
    CountedLaunch *latest = &counts->latest;
    pthread_mutex_lock(&counts->lock);
    counts->has_launch = true;
    memcpy(latest->grid, launch->grid, sizeof latest->grid);
    latest->is_one_program = launch->only_program;
    if (launch->only_program)
        memcpy(latest->program, launch->only_program, sizeof latest->program);
    memcpy(latest->by_line, by_line, (size_t)latest->line_count * sizeof *by_line);
    pthread_mutex_unlock(&counts->lock);
}

CountedLaunch line_counts_read(Job *job, LineCounts *counts) {
    CountedLaunch copy = {0};
    if (!counts)
        return copy;
    SimCounts *by_line = line_counts_start(job, counts);
    pthread_mutex_lock(&counts->lock);
    if (counts->has_launch) {
        copy = counts->latest;
        copy.by_line = memcpy(by_line, copy.by_line, (size_t)copy.line_count * sizeof *by_line);
    }
    pthread_mutex_unlock(&counts->lock);
    return copy;
}
