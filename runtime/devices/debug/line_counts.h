// What each line of a code's PTX cost in its latest launch in the simulator. Threads may launch and read at once.
#ifndef TILEC_RUNTIME_DEVICES_DEBUG_LINE_COUNTS_H
#define TILEC_RUNTIME_DEVICES_DEBUG_LINE_COUNTS_H

#include "runtime/sim/sim.h"

typedef struct CountedLaunch {
    uint32_t grid[3];
    bool is_one_program;
    uint32_t program[3];
    SimCounts *by_line; // null if there has been no launch
    int line_count;
} CountedLaunch;

typedef struct LineCounts LineCounts;

// It lasts as long as `store`.
LineCounts *line_counts_create(Job *store, const SimKernel *kernel);

// Zeros for a launch to add to.
SimCounts *line_counts_start(Job *job, const LineCounts *counts);

// `launch` has the grid that the host gave.
void line_counts_keep(LineCounts *counts, const CpuLaunch *launch, const SimCounts *by_line);

// A copy in the job. `counts` is null off the simulator.
CountedLaunch line_counts_read(Job *job, LineCounts *counts);

#endif
