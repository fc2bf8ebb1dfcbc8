// Summaries of timing samples.
#ifndef TILEC_CLI_STATISTICS_H
#define TILEC_CLI_STATISTICS_H

#include "support/job.h"

typedef LIST(double) Samples;

// The value that `share` of the samples lie below, interpolated; 0 with no samples.
double samples_quantile(Job *job, const Samples *samples, double share);

static inline double samples_median(Job *job, const Samples *samples) {
    return samples_quantile(job, samples, 0.5);
}

#endif
