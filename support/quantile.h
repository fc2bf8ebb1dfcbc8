#ifndef TILEC_SUPPORT_QUANTILE_H
#define TILEC_SUPPORT_QUANTILE_H

#include <stddef.h>

// Sorts the values, and gives the one that `share` of them lie below, interpolated; 0 if there are none.
double quantile_in_place(double *values, size_t count, double share);

#endif
