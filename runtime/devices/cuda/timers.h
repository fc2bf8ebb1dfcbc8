// The ways to time a stream's work. The GPU's context must be current.
#ifndef TILEC_RUNTIME_DEVICES_CUDA_TIMERS_H
#define TILEC_RUNTIME_DEVICES_CUDA_TIMERS_H

#include "runtime/devices/cuda/gpu.h"

// Queues the work once.
typedef struct Work {
    void (*run)(Job *job, void *data, CUstream stream);
    void *data;
} Work;

typedef struct Rounds {
    const Driver *driver;
    CUstream stream;
    Work prepare, timed;
    bool repeats_freely; // `timed` needs no `prepare` to run again
    double *samples;     // gets the milliseconds of each round's `timed`
    int count;
} Rounds;

// Each runs the rounds and waits for them.
void time_by_events(Job *job, const Rounds *rounds);
void time_by_wall_clock(Job *job, const Rounds *rounds);
void time_by_graph(Job *job, const Rounds *rounds);
void time_by_cupti(Job *job, const Rounds *rounds);

// How many repetitions make one of time_by_graph's rounds, where the work repeats freely.
enum { GRAPH_REPETITIONS = 20 };

static inline void work_queue(Job *job, Work work, CUstream stream) {
    work.run(job, work.data, stream);
}

#endif
