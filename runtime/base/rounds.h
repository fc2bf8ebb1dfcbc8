// Rounds of a stream's work, for a device to time.
#ifndef TILEC_RUNTIME_BASE_ROUNDS_H
#define TILEC_RUNTIME_BASE_ROUNDS_H

#include "support/job.h"

// Queues the work once.
typedef struct Work {
    void (*run)(Job *job, void *data, void *stream);
    void *data;
} Work;

typedef struct Rounds {
    void *stream;
    Work prepare, timed;
    bool repeats_freely; // `timed` needs no `prepare` to run again
    double *samples;     // gets the milliseconds of each round's `timed`
    int count;
} Rounds;

// How many repetitions make one round under TILEC_TIMER_GRAPH, where the work repeats freely.
enum { GRAPH_REPETITIONS = 20 };

static inline void work_queue(Job *job, Work work, void *stream) {
    work.run(job, work.data, stream);
}

#endif
