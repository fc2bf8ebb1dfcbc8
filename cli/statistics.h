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

// The mean without the lowest and the highest fifth.
double samples_trimmed_mean(Job *job, const Samples *samples);

// How far that mean may be from the true one, as a standard deviation.
double samples_standard_error(Job *job, const Samples *samples);

// Yuen's one-sided test: the chance of seeing trimmed means so far apart, if that of `larger` is really at most
// `margin` above that of `smaller`. Where neither has any spread, it is 0 or 1.
double samples_test_excess(Job *job, const Samples *larger, const Samples *smaller, double margin);

#endif
