// A float passes if |found - expected| <= atol + rtol * |expected|. `rtol` lets the last rounding fall either way, and
// adds the leeway. The error of a sum goes with the size of its terms, however small the sum itself, so `atol` is the
// leeway times the typical size: that of the whole buffer, or of the element's neighbours where they are larger.
//
// Roundings err both ways, and mistakes mostly one way. So the errors are also averaged, which shows a result that is
// 1% too large even in a format whose steps are wider than that.
//
// Integers are equal, unless they were rounded from inexact floats. Then those few may be off by one whose float lay
// within the leeway of a boundary.
#include "support/agreement.h"

#include <inttypes.h>
#include <math.h>
#include <string.h>

#include "support/bits.h"
#include "support/quantile.h"

enum { STRETCH = 64, SAMPLES = 1021, FEWEST_FOR_BIAS = 8 };

static const struct {
    double step;   // between neighbouring values, as a share, at its widest
    double leeway; // that a rounding to this format on the way gives to the result
} TOLERANCES[] = {
    [FLOAT_E4B15] = {.step = 0x1p-3, .leeway = 0.125}, [FLOAT_E4M3] = {.step = 0x1p-3, .leeway = 0.125},
    [FLOAT_E5M2] = {.step = 0x1p-2, .leeway = 0.25},   [FLOAT_FP16] = {.step = 0x1p-10, .leeway = 4e-3},
    [FLOAT_BF16] = {.step = 0x1p-7, .leeway = 3e-2},   [FLOAT_TF32] = {.step = 0x1p-10, .leeway = 4e-3},
    [FLOAT_FP32] = {.step = 0x1p-23, .leeway = 1e-4},  [FLOAT_FP64] = {.step = 0x1p-52, .leeway = 1e-11},
};

// One step of bf16, by which a factor that all elements share may fall the other way.
static const double LARGEST_BIAS = 0x1p-7;

// Masks stand for minus infinity with numbers from about here up.
static const double SENTINEL_SIZE = 1e18;

double leeway_of_format(FloatFormat format) {
    return TOLERANCES[format].leeway;
}

double leeway_for_rival(Elements elements) {
    bool can_be_computed_in = elements.is_float && elements.bytes > 1;
    return fmax(elements.leeway, can_be_computed_in ? leeway_of_format(elements.format) : 0);
}

static uint64_t bits_at(Elements elements, const void *bytes, size_t index) {
    switch (elements.bytes) {
    case 1: return ((const uint8_t *)bytes)[index];
    case 2: return ((const uint16_t *)bytes)[index];
    case 4: return ((const uint32_t *)bytes)[index];
    default: return ((const uint64_t *)bytes)[index];
    }
}

static __int128 integer_at(Elements elements, const void *bytes, size_t index) {
    uint64_t bits = bits_at(elements, bytes, index);
    return elements.is_signed ? (__int128)sign_extend(bits, 8 * elements.bytes) : (__int128)bits;
}

double element_value(Elements elements, const void *bytes, size_t index) {
    if (!elements.is_float)
        return (double)integer_at(elements, bytes, index);
    if (elements.bytes <= 2)
        return float_decode(elements.format, bits_at(elements, bytes, index));
    return elements.bytes == 4 ? ((const float *)bytes)[index] : ((const double *)bytes)[index];
}

const char *element_text(Job *job, Elements elements, const void *bytes, size_t index) {
    if (elements.is_float)
        return job_format(job, "%.*g", elements.bytes == 8 ? 15 : 7, element_value(elements, bytes, index));
    if (elements.is_signed)
        return job_format(job, "%" PRId64, (int64_t)integer_at(elements, bytes, index));
    return job_format(job, "%" PRIu64, bits_at(elements, bytes, index));
}

// The upper quartile of a sample of the magnitudes, or less where many of them stand far above the rest.
static double typical_size(Elements elements, const void *bytes, size_t start, size_t count) {
    double sizes[SAMPLES];
    size_t samples = count < SAMPLES ? count : SAMPLES, found = 0;
    for (size_t i = 0; i < samples; i++) {
        double size = fabs(element_value(elements, bytes, start + i * count / samples));
        if (size > 0 && size < SENTINEL_SIZE)
            sizes[found++] = size;
    }
    double upper = quantile_in_place(sizes, found, 0.75), lower = quantile_in_place(sizes, found, 0.25);
    return fmin(upper, 64 * lower);
}

typedef struct Judge {
    Comparison *comparison;
    double leeway, typical;
    float *decoded;     // every value of a narrow format, since decoding is slow; may be null
    size_t local_start; // of the stretch that the next member describes
    double local_typical;
    double count, sizes, size_squares;          // sums over the expected values that are ordinary numbers
    double errors, error_squares, sized_errors; // the same of their errors, counted away from zero
    size_t near_misses;                         // integers that are off by one
} Judge;

static inline double value_at(const Judge *judge, const void *bytes, size_t index) {
    Elements elements = judge->comparison->elements;
    return judge->decoded ? judge->decoded[bits_at(elements, bytes, index)] : element_value(elements, bytes, index);
}

static void prepare_floats(Job *job, Judge *judge) {
    Comparison *comparison = judge->comparison;
    Elements elements = comparison->elements;
    if (elements.bytes <= 2 && elements.count >> 8 * elements.bytes) {
        judge->decoded = NEW_ARRAY(job, float, 1 << 8 * elements.bytes);
        for (unsigned bits = 0; bits < 1U << 8 * elements.bytes; bits++)
            judge->decoded[bits] = (float)float_decode(elements.format, bits);
    }
    judge->leeway = fmax(judge->leeway, leeway_of_format(elements.bytes == 8 ? FLOAT_FP64 : FLOAT_FP32));
    double smallest_step = float_decode(elements.format, 1);
    comparison->rtol =
        comparison->given_rtol ? *comparison->given_rtol : TOLERANCES[elements.format].step + judge->leeway;
    comparison->atol =
        comparison->given_atol ? *comparison->given_atol : judge->leeway * judge->typical + smallest_step;
}

static void add_mismatch(Comparison *comparison, size_t index) {
    if (comparison->mismatches < LISTED_MISMATCHES)
        comparison->first[comparison->mismatches] = index;
    comparison->mismatches++;
    if (comparison->note_mismatch)
        comparison->note_mismatch(comparison->context, index);
}

static void note_error(Comparison *comparison, size_t index, double error, double allowed) {
    if (error > comparison->largest_excess * allowed)
        comparison->largest_excess = error / allowed;
    if (error > comparison->largest_error) {
        comparison->largest_error = error;
        comparison->worst = index;
    }
}

static double typical_near(Judge *judge, size_t index) {
    const Comparison *comparison = judge->comparison;
    size_t start = index - index % STRETCH, left = comparison->elements.count - start;
    if (judge->local_start != start)
        judge->local_typical =
            typical_size(comparison->elements, comparison->expected, start, left < STRETCH ? left : STRETCH);
    judge->local_start = start;
    return judge->local_typical;
}

static void add_to_sums(Judge *judge, double found, double expected) {
    double size = fabs(expected), error = expected < 0 ? expected - found : found - expected;
    if (size == 0 || size >= SENTINEL_SIZE)
        return;
    judge->count++;
    judge->sizes += size;
    judge->size_squares += size * size;
    judge->errors += error;
    judge->error_squares += error * error;
    judge->sized_errors += size * error;
}

static void judge_float(Judge *judge, size_t index) {
    Comparison *comparison = judge->comparison;
    double found = value_at(judge, comparison->found, index), expected = value_at(judge, comparison->expected, index);
    if (!isfinite(found) || !isfinite(expected)) {
        if (found != expected && !(isnan(found) && isnan(expected))) {
            note_error(comparison, index, INFINITY, 1);
            add_mismatch(comparison, index);
        }
        return;
    }
    double error = fabs(found - expected), relative = comparison->rtol * fabs(expected);
    double allowed = relative + comparison->atol;
    if (error > allowed && !comparison->given_atol)
        allowed = fmax(allowed, relative + judge->leeway * typical_near(judge, index));
    add_to_sums(judge, found, expected);
    note_error(comparison, index, error, allowed);
    if (error > allowed)
        add_mismatch(comparison, index);
}

static double integer_error(const Comparison *comparison, size_t index) {
    Elements elements = comparison->elements;
    return fabs(
        (double)(integer_at(elements, comparison->found, index) - integer_at(elements, comparison->expected, index)));
}

// Large integers, such as those of fixed point, have steps that are finer than the leeway.
static void judge_integer(Judge *judge, size_t index) {
    Comparison *comparison = judge->comparison;
    double error = integer_error(comparison, index);
    double expected = value_at(judge, comparison->expected, index);
    double allowed = judge->leeway * (fabs(expected) + judge->typical);
    add_to_sums(judge, value_at(judge, comparison->found, index), expected);
    note_error(comparison, index, error, floor(allowed) + 1);
    if (error > (judge->leeway > 0 ? floor(allowed) + 1 : 0))
        add_mismatch(comparison, index);
    else
        judge->near_misses += error > allowed;
}

static void judge_near_misses(const Judge *judge) {
    Comparison *comparison = judge->comparison;
    double likely = (double)comparison->elements.count * judge->leeway * 2 * fmax(judge->typical, 1);
    if (comparison->mismatches || (double)judge->near_misses <= 1 + likely + 3 * sqrt(likely))
        return;
    for (size_t i = 0; i < comparison->elements.count; i++)
        if (integer_error(comparison, i) > 0)
            add_mismatch(comparison, i);
}

// The mean error as a share of the mean size, if it stands four standard errors past the largest that is allowed.
static double find_bias(const Judge *judge) {
    const Comparison *comparison = judge->comparison;
    if (judge->count < FEWEST_FOR_BIAS || comparison->given_rtol || comparison->given_atol)
        return 0;
    double bias = judge->errors / judge->sizes;
    double scatter = judge->error_squares - 2 * bias * judge->sized_errors + bias * bias * judge->size_squares;
    return fabs(bias) > LARGEST_BIAS + 4 * sqrt(fmax(scatter, 0)) / judge->sizes ? bias : 0;
}

bool compare_elements(Job *job, Comparison *comparison) {
    Elements elements = comparison->elements;
    Judge judge = {.comparison = comparison, .leeway = elements.leeway, .local_start = SIZE_MAX};
    judge.typical = typical_size(elements, comparison->expected, 0, elements.count);
    if (elements.is_float)
        prepare_floats(job, &judge);
    if (!elements.count ||
        memcmp(comparison->found, comparison->expected, elements.count * (size_t)elements.bytes) == 0)
        return true;
    for (size_t i = 0; i < elements.count; i++)
        (elements.is_float ? judge_float : judge_integer)(&judge, i);
    judge_near_misses(&judge);
    comparison->bias = find_bias(&judge);
    return !comparison->mismatches && comparison->bias == 0;
}

const char *describe_bias(Job *job, double bias) {
    return job_format(job, "the elements are %.2g%% too %s on average", 100 * fabs(bias), bias > 0 ? "large" : "small");
}

const char *find_disagreement(Job *job, Elements elements, const void *found, const void *expected,
                              Tolerance tolerance) {
    if (!elements.count || memcmp(found, expected, elements.count * (size_t)elements.bytes) == 0)
        return NULL;
    Comparison comparison = {.elements = elements, .found = found, .expected = expected};
    if (tolerance.absolute > 0 || tolerance.relative > 0)
        comparison.given_atol = &tolerance.absolute;
    if (tolerance.relative > 0)
        comparison.given_rtol = &tolerance.relative;
    if (!(tolerance.absolute > 0))
        tolerance.absolute = tolerance.relative * typical_size(elements, expected, 0, elements.count);
    if (compare_elements(job, &comparison))
        return NULL;
    if (!comparison.mismatches)
        return describe_bias(job, comparison.bias);
    size_t first = comparison.first[0];
    return job_format(job, "%zu of %zu elements differ; element %zu is %s, not %s", comparison.mismatches,
                      elements.count, first, element_text(job, elements, found, first),
                      element_text(job, elements, expected, first));
}
