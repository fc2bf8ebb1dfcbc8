#include "support/agreement.h"

#include <inttypes.h>
#include <math.h>
#include <string.h>

#include "support/quantile.h"

enum { STRETCH = 1024, SAMPLES = 1021 };

// The fp8 formats leave room for a rounding that falls the other way.
static const double TOLERANCES[] = {[FLOAT_E4M3] = 0.125, [FLOAT_E5M2] = 0.25, [FLOAT_FP16] = 1e-2, [FLOAT_BF16] = 3e-2,
                                    [FLOAT_TF32] = 1e-2,  [FLOAT_FP32] = 1e-3, [FLOAT_FP64] = 1e-9};

typedef struct Comparison {
    Job *job;
    Elements elements;
    const char *found, *expected;
    float *values; // of every bit pattern of a narrow format, since decoding is slow; made on first use
    double tolerance, typical;
} Comparison;

static uint64_t bits_at(const Comparison *comparison, const char *elements, size_t index) {
    switch (comparison->elements.bytes) {
    case 1: return ((const uint8_t *)elements)[index];
    case 2: return ((const uint16_t *)elements)[index];
    case 4: return ((const uint32_t *)elements)[index];
    default: return ((const uint64_t *)elements)[index];
    }
}

static inline double value_at(const Comparison *comparison, const char *elements, size_t index) {
    if (comparison->values)
        return comparison->values[bits_at(comparison, elements, index)];
    return comparison->elements.bytes == 4 ? ((const float *)elements)[index] : ((const double *)elements)[index];
}

// The upper quartile of a sample of the magnitudes, which neither zeros nor a few huge values move.
static double typical_size(const Comparison *comparison) {
    double *sizes = NEW_ARRAY(comparison->job, double, SAMPLES);
    size_t found = 0;
    for (size_t i = 0; i < SAMPLES; i++) {
        double size = fabs(value_at(comparison, comparison->expected, i * comparison->elements.count / SAMPLES));
        if (size > 0 && size < 1e18)
            sizes[found++] = size;
    }
    return quantile_in_place(sizes, found, 0.75);
}

static void prepare_floats(Comparison *comparison) {
    Elements elements = comparison->elements;
    if (elements.bytes <= 2) {
        comparison->values = NEW_ARRAY(comparison->job, float, 1 << 8 * elements.bytes);
        for (unsigned bits = 0; bits < 1U << 8 * elements.bytes; bits++)
            comparison->values[bits] = (float)float_decode(elements.format, bits);
    }
    comparison->typical = typical_size(comparison);
    if (comparison->tolerance <= 0)
        comparison->tolerance = TOLERANCES[elements.format];
}

static inline bool differs_at(const Comparison *comparison, size_t index) {
    if (!comparison->elements.is_float)
        return bits_at(comparison, comparison->found, index) != bits_at(comparison, comparison->expected, index);
    double found = value_at(comparison, comparison->found, index);
    double expected = value_at(comparison, comparison->expected, index);
    if (!isfinite(expected))
        return isnan(expected) ? !isnan(found) : found != expected;
    return !(fabs(found - expected) <= comparison->tolerance * (fabs(expected) + comparison->typical));
}

static const char *describe(const Comparison *comparison, const char *elements, size_t index) {
    if (comparison->elements.is_float)
        return job_format(comparison->job, "%.6g", value_at(comparison, elements, index));
    return job_format(comparison->job, "%#" PRIx64, bits_at(comparison, elements, index));
}

const char *find_disagreement(Job *job, Elements elements, const void *found, const void *expected, double tolerance) {
    size_t bytes = (size_t)elements.bytes, differing = 0, first = 0;
    if (!elements.count || memcmp(found, expected, elements.count * bytes) == 0)
        return NULL;
    Comparison comparison = {job, elements, found, expected, NULL, tolerance, 0};
    if (elements.is_float)
        prepare_floats(&comparison);
    for (size_t start = 0; start < elements.count; start += STRETCH) {
        size_t end = start + STRETCH < elements.count ? start + STRETCH : elements.count;
        if (memcmp(comparison.found + start * bytes, comparison.expected + start * bytes, (end - start) * bytes) == 0)
            continue;
        for (size_t i = start; i < end; i++)
            if (differs_at(&comparison, i) && differing++ == 0)
                first = i;
    }
    if (!differing)
        return NULL;
    return job_format(job, "%zu of %zu elements differ; element %zu is %s, not %s", differing, elements.count, first,
                      describe(&comparison, found, first), describe(&comparison, expected, first));
}
