// Options and values of `bench` and `tune` that would have no effect are refused, or named once.
#ifndef TILEC_CLI_BENCHMARK_IDLE_OPTIONS_H
#define TILEC_CLI_BENCHMARK_IDLE_OPTIONS_H

#include "cli/benchmark/sweep.h"

#define TOLERANCE_OPTIONS (TAKES(RTOL) | TAKES(ATOL) | TAKES(SCRATCH))

// What follows from the options of `bench` and its device alone. `compares` is for a sweep, a rival or a report.
void name_idle_bench_options(Session *session, bool compares);

// Values that --sweep or every --config replaces. `sweep` may be null.
void name_replaced_values(const Launch *launch, const Sweep *sweep);

#endif
