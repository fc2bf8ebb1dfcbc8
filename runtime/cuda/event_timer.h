// Times a stream's work between pairs of CUDA events.
#ifndef TILEC_RUNTIME_CUDA_EVENT_TIMER_H
#define TILEC_RUNTIME_CUDA_EVENT_TIMER_H

#include "runtime/cuda/gpu.h"

// Queues the work once.
typedef struct Work {
    void (*run)(Job *job, void *data);
    void *data;
} Work;

// Every timer has this form. It queues `count` rounds of `prepare` and `timed`, waits, and gives each `timed`'s
// milliseconds. The GPU's context is current.
void time_by_events(Job *job, Gpu *gpu, CUstream stream, Work prepare, Work timed, double *samples, int count);

#endif
