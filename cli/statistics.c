#include "cli/statistics.h"

#include <math.h>
#include <stdlib.h>

#include "support/bits.h"
#include "support/quantile.h"

static double *copy_of(Job *job, const Samples *samples) {
    return job_copy(job, samples->items, (size_t)samples->count * sizeof *samples->items);
}

static const double *sort(Job *job, const Samples *samples) {
    double *sorted = copy_of(job, samples);
    quantile_in_place(sorted, (size_t)samples->count, 0);
    return sorted;
}

double samples_quantile(Job *job, const Samples *samples, double share) {
    return samples->count ? quantile_in_place(copy_of(job, samples), (size_t)samples->count, share) : 0;
}

typedef struct Trimmed {
    double mean, squared_error;
    int kept;
} Trimmed;

static Trimmed trim(Job *job, const Samples *samples) {
    const double *sorted = sort(job, samples);
    int count = samples->count, cut = count / 5;
    Trimmed trimmed = {.kept = count - 2 * cut};
    // The error comes from the samples with those that were cut moved in to the nearest that was kept.
    double low = sorted[cut], high = sorted[count - 1 - cut], clamped_mean = 0, squares = 0;
    for (int i = cut; i < count - cut; i++)
        trimmed.mean += sorted[i] / trimmed.kept;
    for (int i = 0; i < count; i++)
        clamped_mean += fmin(fmax(sorted[i], low), high) / count;
    for (int i = 0; i < count; i++)
        squares += pow(fmin(fmax(sorted[i], low), high) - clamped_mean, 2);
    trimmed.squared_error = trimmed.kept > 1 ? squares / trimmed.kept / (trimmed.kept - 1) : 0;
    return trimmed;
}

double samples_trimmed_mean(Job *job, const Samples *samples) {
    return trim(job, samples).mean;
}

double samples_standard_error(Job *job, const Samples *samples) {
    return sqrt(trim(job, samples).squared_error);
}

// The chance that Student's t exceeds `t`. Putting t = sqrt(freedom) tan(a) makes its density cos(a)^(freedom - 1) on
// a finite range.
static double student_tail(double t, double freedom) {
    enum { STEPS = 2000 };
    double from = atan(t / sqrt(freedom)), step = (M_PI_2 - from) / STEPS, area = 0;
    for (int i = 0; i < STEPS; i++)
        area += step * pow(fabs(cos(from + (i + 0.5) * step)), freedom - 1);
    return fmin(1, area * exp(lgamma((freedom + 1) / 2) - lgamma(freedom / 2)) / sqrt(M_PI));
}

double samples_test_excess(Job *job, const Samples *larger, const Samples *smaller, double margin) {
    Trimmed a = trim(job, larger), b = trim(job, smaller);
    double excess = a.mean - b.mean - margin, squared_error = a.squared_error + b.squared_error;
    if (squared_error < 1e-20)
        return excess > 1e-9 ? 0 : 1;
    double freedom = pow(squared_error, 2) / (pow(a.squared_error, 2) / max_int(a.kept - 1, 1) +
                                              pow(b.squared_error, 2) / max_int(b.kept - 1, 1));
    return student_tail(excess / sqrt(squared_error), freedom);
}
