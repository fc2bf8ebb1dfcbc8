// Repeated measurements of a compile and of a launch.
#ifndef TILEC_CLI_MEASURE_H
#define TILEC_CLI_MEASURE_H

#include "cli/execution.h"
#include "cli/metrics.h"
#include "cli/statistics.h"

enum { MAX_RUNS = 10000 };

typedef struct Measurement {
    Session *session;
    Launch launch; // with no device
    Samples to_ptx, preempted, instructions;
    Samples *phases; // in the order of the metrics
} Measurement;

// Compiles the launch's kernel once, untimed, which warms the process and gives the sizes and counts.
Measurement *measurement_start(Session *session, const Launch *launch);

// Times one more compile from source text to PTX text, with every cache empty.
void measurement_repeat(Measurement *measurement);

// The kernel object, with medians for its times and with every sample. The job keeps it, like the next two.
json_t *measurement_describe(const Measurement *measurement);

// Assembly time, registers and spills, from a compile of their own.
json_t *measure_assembly(const Launch *launch);

// The steady state on a GPU.
json_t *measure_run_time(Execution *execution);

// A new array.
json_t *describe_samples(const Samples *samples);

#endif
