// The library's timers, as the command line chooses them.
#ifndef TILEC_CLI_BENCHMARK_TIMING_H
#define TILEC_CLI_BENCHMARK_TIMING_H

#include "cli/json.h"
#include "cli/launch.h"
#include "cli/statistics.h"

#define TIMING_OPTIONS (TAKES(TIMER) | TAKES(WARMUP_MS) | TAKES(REPEAT_MS) | TAKES(KEEP_L2))

// In the order of tilec_timer, ending with null.
extern const char *const TIMER_NAMES[];

// With the defaults filled in.
tilec_timing_options timing_options(const Options *options);

// As "events, L2 flushed".
const char *timing_describe(Job *job, const tilec_timing_options *timing);

// In milliseconds.
Samples time_work(Job *job, tilec_device *device, tilec_work *work, void *data, const tilec_timing_options *timing);

// The timer, the percentiles, and the rates where the launch counts its work.
json_t *describe_run_time(Launch *launch, tilec_timer timer, const Samples *ms);

#endif
