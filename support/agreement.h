// Whether two ways of computing one result agree. This catches a wrong result, not an imprecise one: rivals sum in
// other orders and round at other places.
#ifndef TILEC_SUPPORT_AGREEMENT_H
#define TILEC_SUPPORT_AGREEMENT_H

#include "support/float_formats.h"
#include "support/job.h"

// Outputs are filled with this before a run. It makes a NaN in every float format.
enum { POISON_BYTE = 0xFF };

typedef struct Elements {
    bool is_float;
    FloatFormat format; // FLOAT_TF32 stands for fp32 that tensor cores may have made
    int bytes;          // of each
    size_t count;
} Elements;

// Null, or in words where they differ. Integers must be equal. Floats may differ by `tolerance`, or if that is zero by
// their format's, times the sum of the expected value's size and of the typical size.
const char *find_disagreement(Job *job, Elements elements, const void *found, const void *expected, double tolerance);

#endif
