// How many kernels a second several threads compile, on one context.
#ifndef TILEC_CLI_TRACKING_THROUGHPUT_H
#define TILEC_CLI_TRACKING_THROUGHPUT_H

#include "cli/launch.h"

// Each thread compiles every launch `runs` times; they share the layout cache and no other. Fails if any PTX differs
// from that of the launch's own variant.
double measure_throughput(Job *job, const Launch *const *launches, int count, int threads, int runs);

#endif
