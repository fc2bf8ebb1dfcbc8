#include "cli/statistics.h"

#include <stdlib.h>

#include "support/bits.h"

static int compare_doubles(const void *a, const void *b) {
    double left = *(const double *)a, right = *(const double *)b;
    return (left > right) - (left < right);
}

double samples_quantile(Job *job, const Samples *samples, double share) {
    if (!samples->count)
        return 0;
    double *sorted = job_copy(job, samples->items, (size_t)samples->count * sizeof *sorted);
    qsort(sorted, (size_t)samples->count, sizeof *sorted, compare_doubles);
    double position = share * (samples->count - 1);
    int below = (int)position, above = min_int(below + 1, samples->count - 1);
    return sorted[below] + (position - below) * (sorted[above] - sorted[below]);
}
