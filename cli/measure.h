// Repeated measurements of a compile and of a launch.
#ifndef TILEC_CLI_MEASURE_H
#define TILEC_CLI_MEASURE_H

#include "cli/execution.h"
#include "cli/metrics.h"
#include "cli/statistics.h"

enum { MAX_RUNS = 10000, QUICK_MS = 10 };

// For each repetition, its time, and how much of that went to other processes.
typedef struct Durations {
    Samples ms, preempted_ms;
} Durations;

typedef struct Measurement {
    Session *session;
    Launch launch; // with no device
    Durations to_ptx, to_cubin;
    Samples instructions, assemble_ms;
    Samples *phases;  // in the order of the metrics
    json_t *assembly; // registers and spills, once it has been assembled
} Measurement;

// Compiles the launch's kernel once, untimed, which warms the process and gives the sizes and counts.
Measurement *measurement_start(Session *session, const Launch *launch);

// The same again, just before a compile that is timed.
void measurement_rehearse(Measurement *measurement);

// Times one more compile from source text to PTX text, with every cache empty. A quick one that another process
// interrupts is made again, since it has also lost the processor's caches.
void measurement_repeat(Measurement *measurement);

// The same, to a cubin.
void measurement_repeat_to_cubin(Measurement *measurement);

// The kernel object, with medians for its times and with every sample. The job keeps it, like the next two.
json_t *measurement_describe(const Measurement *measurement);

// Assembly time, registers and spills, from a compile of their own.
json_t *measure_assembly(const Launch *launch);

// The steady state on a GPU.
json_t *measure_run_time(Execution *execution);

// A new array.
json_t *describe_samples(const Samples *samples);

#endif
