#include "cli/check.h"

#include <math.h>
#include <stdio.h>
#include <string.h>

#include "support/bits.h"

enum { SHOWN_MISMATCHES = 5 };

// A float passes if |result - reference| <= atol + rtol * |reference|.
typedef struct Tolerance {
    double rtol, atol;
} Tolerance;

// `rtol` lets the final rounding fall either way. A sum's error goes with the size of its terms, not of its result,
// so the default atol is `share` of the typical size of what the kernel wrote.
typedef struct Margins {
    double rtol, share;
} Margins;

static const Margins DEFAULTS[] = {
    [FLOAT_E4M3] = {0.125, 1e-3},    [FLOAT_E5M2] = {0.25, 1e-3}, [FLOAT_FP16] = {2e-3, 2e-3},
    [FLOAT_BF16] = {1.6e-2, 1.6e-2}, [FLOAT_TF32] = {2e-3, 5e-3}, [FLOAT_FP32] = {2e-5, 1e-4},
    [FLOAT_FP64] = {1e-12, 1e-11},
};

typedef struct Comparison {
    Job *job;
    const Buffer *buffer;
    const unsigned char *result, *reference;
    Tolerance tolerance;
    size_t mismatches, untouched; // the second: mismatches that still hold what they did before the run
    size_t first[SHOWN_MISMATCHES], worst;
    double largest_error;
    int64_t low[MAX_BUFFER_RANK], high[MAX_BUFFER_RANK]; // the box around the mismatches
} Comparison;

// The geometric mean of the magnitudes, which neither a few huge values nor a mask's sentinel can inflate much.
static double typical_size(const Comparison *comparison) {
    const Buffer *buffer = comparison->buffer;
    double sum = 0, count = 0;
    for (size_t i = 0; i < buffer->count; i++) {
        uint64_t bits = element_load(buffer->type, comparison->reference, i);
        double size = fabs(float_decode(buffer->type->format, bits));
        if (bits != element_load(buffer->type, buffer->content, i) && size > 0 && size < 1e18) {
            sum += log(size);
            count++;
        }
    }
    return count ? exp(sum / count) : 0;
}

static Tolerance choose_tolerance(const Comparison *comparison, const Options *options, Margins least) {
    const ElementType *type = comparison->buffer->type;
    if (type->kind != ELEMENT_FLOAT)
        return (Tolerance){0, 0};
    double rtol = fmax(DEFAULTS[type->format].rtol, least.rtol),
           share = fmax(DEFAULTS[type->format].share, least.share);
    double smallest_step = float_decode(type->format, 1);
    return (Tolerance){option_number(options, OPTION_RTOL, rtol),
                       option_number(options, OPTION_ATOL, share * typical_size(comparison) + smallest_step)};
}

// Infinite where one side is NaN or infinite and the other is not the same.
static double error_at(const Comparison *comparison, size_t index, double *allowed) {
    const ElementType *type = comparison->buffer->type;
    uint64_t result_bits = element_load(type, comparison->result, index);
    uint64_t reference_bits = element_load(type, comparison->reference, index);
    *allowed = 0;
    if (result_bits == reference_bits)
        return 0;
    if (type->kind == ELEMENT_SIGNED)
        return fabs((double)((__int128)sign_extend(result_bits, 8 * type->bytes) -
                             sign_extend(reference_bits, 8 * type->bytes)));
    if (type->kind != ELEMENT_FLOAT)
        return fabs((double)((__int128)result_bits - reference_bits));
    double result = float_decode(type->format, result_bits), reference = float_decode(type->format, reference_bits);
    if (!isfinite(result) || !isfinite(reference))
        return isnan(result) && isnan(reference) ? 0 : INFINITY;
    *allowed = comparison->tolerance.atol + comparison->tolerance.rtol * fabs(reference);
    return fabs(result - reference);
}

static void note_mismatch(Comparison *comparison, size_t index) {
    const Buffer *buffer = comparison->buffer;
    bool is_first = !comparison->mismatches;
    if (comparison->mismatches < SHOWN_MISMATCHES)
        comparison->first[comparison->mismatches] = index;
    comparison->mismatches++;
    comparison->untouched +=
        element_load(buffer->type, comparison->result, index) == element_load(buffer->type, buffer->content, index);
    for (int axis = buffer->rank - 1; axis >= 0; axis--) {
        int64_t coordinate = (int64_t)index % buffer->shape[axis];
        index /= (size_t)buffer->shape[axis];
        if (is_first || coordinate < comparison->low[axis])
            comparison->low[axis] = coordinate;
        if (is_first || coordinate > comparison->high[axis])
            comparison->high[axis] = coordinate;
    }
}

static void compare(Comparison *comparison) {
    for (size_t i = 0; i < comparison->buffer->count; i++) {
        double allowed, error = error_at(comparison, i, &allowed);
        if (error > allowed)
            note_mismatch(comparison, i);
        if (error > comparison->largest_error) {
            comparison->largest_error = error;
            comparison->worst = i;
        }
    }
}

static void describe_element(Text *out, const Comparison *comparison, const char *name, size_t index) {
    Job *job = comparison->job;
    const ElementType *type = comparison->buffer->type;
    text_printf(out, "%s%s is %s, and the reference has %s", name,
                buffer_describe_index(job, comparison->buffer, index),
                element_describe(job, type, element_load(type, comparison->result, index)),
                element_describe(job, type, element_load(type, comparison->reference, index)));
}

static void describe_mismatches(Text *out, const Comparison *comparison, const char *name) {
    text_printf(out, "\n%s: %zu of %zu elements differ, all within [", name, comparison->mismatches,
                comparison->buffer->count);
    for (int axis = 0; axis < comparison->buffer->rank; axis++)
        text_printf(out, "%s%lld:%lld", axis ? ", " : "", (long long)comparison->low[axis],
                    (long long)comparison->high[axis] + 1);
    text_printf(out, "]; %zu of them kept their first value", comparison->untouched);
    for (size_t i = 0; i < comparison->mismatches && i < SHOWN_MISMATCHES; i++) {
        text_add(out, "\n  ");
        describe_element(out, comparison, name, comparison->first[i]);
    }
    text_add(out, "\n  the largest error: ");
    describe_element(out, comparison, name, comparison->worst);
}

static void print_verdict(const Comparison *comparison, const char *name) {
    printf("check %s: %s, %zu elements of %s, largest error %.3g", name, comparison->mismatches ? "FAILED" : "ok",
           comparison->buffer->count, comparison->buffer->type->name, comparison->largest_error);
    if (comparison->buffer->type->kind == ELEMENT_FLOAT)
        printf(" (rtol %.3g, atol %.3g)", comparison->tolerance.rtol, comparison->tolerance.atol);
    putchar('\n');
}

static bool writes_format(const Execution *reference, FloatFormat format) {
    for (int i = 0; i < reference->buffers.count; i++) {
        const Buffer *buffer = reference->buffers.items[i]->host;
        if (buffer->type->kind == ELEMENT_FLOAT && buffer->type->format == format &&
            memcmp(execution_result(reference, buffer), buffer->content, buffer_bytes(buffer)) != 0)
            return true;
    }
    return false;
}

// A value that is rounded on the way may fall either way too, and every sum that it enters inherits that step. The
// language also leaves it open whether a tf32 operand is rounded or truncated.
static Margins margins_of_rounding(const Execution *finished, const Execution *reference) {
    static const struct {
        FloatFormat format;
        const char *rounded, *product; // as cvt spells it, and the tensor cores
    } NARROW[] = {{FLOAT_E5M2, "satfinite.e5m2", ".f32.e5m2."},
                  {FLOAT_E4M3, "satfinite.e4m3", ".f32.e4m3."},
                  {FLOAT_BF16, "bf16", ".f32.bf16.bf16"},
                  {FLOAT_FP16, "f16", ".f32.f16.f16"}};
    Job *job = finished->launch->job;
    const char *ptx = "";
    if (tilec_device_describe(finished->device)->kind != TILEC_DEVICE_REF)
        require(job, tilec_variant_stage(finished->variant, TILEC_STAGE_PTX, &ptx, NULL));
    Margins margins = strstr(ptx, ".tf32.tf32") ? DEFAULTS[FLOAT_TF32] : (Margins){0, 0};
    for (int i = 0; i < COUNT_OF(NARROW); i++) {
        double step = DEFAULTS[NARROW[i].format].rtol;
        bool rounds = strstr(ptx, job_format(job, "cvt.rn.%s.f32", NARROW[i].rounded)) ||
                      strstr(ptx, job_format(job, "cvt.rn.%sx2.f32", NARROW[i].rounded));
        if (rounds && (strstr(ptx, NARROW[i].product) || !writes_format(reference, NARROW[i].format)))
            margins = (Margins){fmax(margins.rtol, step), fmax(margins.share, step)};
    }
    return margins;
}

void check_against_reference(const Execution *finished) {
    Job *job = finished->launch->job;
    Execution *reference = execution_create_reference(finished);
    execution_run(reference);
    Margins least = margins_of_rounding(finished, reference);
    bool has_written = false;
    Text faults = {.job = job};
    for (int i = 0; i < finished->buffers.count; i++) {
        const DeviceBuffer *placed = finished->buffers.items[i];
        const Buffer *buffer = placed->host;
        Comparison comparison = {job, buffer, .result = execution_result(finished, buffer),
                                 .reference = execution_result(reference, buffer)};
        bool is_input = memcmp(comparison.reference, buffer->content, buffer_bytes(buffer)) == 0;
        if (launch_is_scratch(finished->launch, placed->name))
            continue;
        if (is_input && memcmp(comparison.result, buffer->content, buffer_bytes(buffer)) == 0)
            continue;
        has_written = true;
        comparison.tolerance = choose_tolerance(&comparison, finished->launch->bindings.session->options, least);
        compare(&comparison);
        if (!finished->is_quiet)
            print_verdict(&comparison, placed->name);
        if (comparison.mismatches)
            describe_mismatches(&faults, &comparison, placed->name);
    }
    if (faults.length)
        job_fail(job, STATUS_INVALID, "the result differs from the reference interpreter's%s", text_string(&faults));
    if (finished->is_quiet)
        return;
    if (!has_written)
        say("neither run changed any buffer, so the check shows little");
    bool is_itself = tilec_device_describe(finished->device)->kind == TILEC_DEVICE_REF;
    printf("check passed: the result matches the reference interpreter's%s\n", is_itself ? " on another schedule" : "");
}
