// A check's verdicts, in words.
#include <inttypes.h>

#include "runtime/check/check.h"
#include "support/text.h"

static void find_coordinates(const Output *output, size_t index, int64_t *coordinates) {
    for (int axis = output->rank - 1; axis >= 0; axis--) {
        coordinates[axis] = (int64_t)(index % (size_t)output->shape[axis]);
        index /= (size_t)output->shape[axis];
    }
    coordinates[0] -= (int64_t)output->region->first / output->comparison.elements.bytes;
}

static void note_mismatch(void *context, size_t index) {
    Output *output = context;
    size_t bytes = (size_t)output->comparison.elements.bytes, at = output->offset + index * bytes;
    output->untouched += memcmp(output->extent->result + at, output->extent->before + at, bytes) == 0;
    int64_t coordinates[MAX_RANK_SHOWN] = {0};
    find_coordinates(output, index, coordinates);
    for (int axis = 0; axis < output->rank; axis++) {
        if (output->comparison.mismatches == 1 || coordinates[axis] < output->low[axis])
            output->low[axis] = coordinates[axis];
        if (output->comparison.mismatches == 1 || coordinates[axis] > output->high[axis])
            output->high[axis] = coordinates[axis];
    }
}

// A view's elements are numbered by their offsets, as is any buffer's whose shape is unknown.
void report_prepare(Output *output) {
    output->comparison.note_mismatch = note_mismatch;
    output->comparison.context = output;
    const tilec_arg *buffer = output->buffer;
    double count = 1;
    for (int axis = 0; buffer->shape && axis < buffer->rank; axis++)
        count *= (double)buffer->shape[axis];
    bool is_plain = buffer->shape && buffer->rank && !output->check->launch.view_count &&
                    count == (double)output->comparison.elements.count;
    output->rank = is_plain ? buffer->rank : 1;
    output->shape = is_plain ? buffer->shape
                             : job_copy(output->check->job, &(int64_t){(int64_t)output->comparison.elements.count},
                                        sizeof(int64_t));
}

static const char *name_element(const Output *output, size_t index) {
    Text text = {.job = output->check->job};
    int64_t coordinates[MAX_RANK_SHOWN] = {0};
    find_coordinates(output, index, coordinates);
    for (int axis = 0; axis < output->rank; axis++)
        text_printf(&text, "%s%s%" PRId64, axis ? "" : output->region->name, axis ? ", " : "[", coordinates[axis]);
    text_add(&text, "]");
    return text_string(&text);
}

static void describe_element(Text *out, const Output *output, const char *heading, size_t index) {
    const Comparison *comparison = &output->comparison;
    text_printf(out, "\n  %s%s is %s, and the reference has %s", heading, name_element(output, index),
                element_text(out->job, comparison->elements, comparison->found, index),
                element_text(out->job, comparison->elements, comparison->expected, index));
}

static void describe_mismatches(Text *out, const Output *output) {
    const Comparison *comparison = &output->comparison;
    text_printf(out, "\n%s: ", output->region->name);
    if (comparison->mismatches) {
        text_printf(out, "%zu of %zu elements differ, all within [", comparison->mismatches,
                    comparison->elements.count);
        for (int axis = 0; axis < output->rank; axis++)
            text_printf(out, "%s%" PRId64 ":%" PRId64, axis ? ", " : "", output->low[axis], output->high[axis] + 1);
        text_printf(out, "]; %zu of them kept their first value", output->untouched);
    } else {
        text_add(out, describe_bias(out->job, comparison->bias));
    }
    for (size_t i = 0; i < comparison->mismatches && i < LISTED_MISMATCHES; i++)
        describe_element(out, output, "", comparison->first[i]);
    describe_element(out, output, "the largest error: ", comparison->worst);
}

static const char *summarise(const Output *output, bool has_failed) {
    const Comparison *comparison = &output->comparison;
    Text text = {.job = output->check->job};
    text_printf(&text, "%s, %zu elements of %s, largest error %.3g", has_failed ? "FAILED" : "ok",
                comparison->elements.count, tilec_type_name(output->buffer->type), comparison->largest_error);
    if (comparison->elements.is_float)
        text_printf(&text, " (rtol %.3g, atol %.3g)", comparison->rtol, comparison->atol);
    if (output->is_excused)
        text_add(&text,
                 "; the order of sums or atomics decides the result, and the reference differs from itself as much");
    if (output->nans)
        text_printf(&text, "; %zu are NaN", output->nans);
    if (output->unwritten)
        text_printf(&text, "; %zu were never written", output->unwritten);
    return text_string(&text);
}

static void describe_uninitialised(Text *out, const Output *output) {
    const char *name = output->region->name;
    if (output->relies_on)
        text_printf(out, "\n%s: it depends on what %s held before the launch", name, output->relies_on);
    if (!output->is_incomplete)
        return;
    const char *first = name_element(output, output->first_unwritten);
    text_printf(out, "\n%s: %zu of %zu elements were never written; the first is %s", name, output->unwritten,
                output->comparison.elements.count, first);
    trace_unwritten(out, output, first);
}

void report_verdicts(const Check *check, Output *const *outputs, int count) {
    Text differences = {.job = check->job}, uninitialised = {.job = check->job};
    const Output *first_to_differ = NULL;
    for (int i = 0; i < count; i++) {
        const Output *output = outputs[i];
        bool differs = !output->agrees && !output->is_excused;
        bool has_failed = differs || output->is_incomplete || output->relies_on;
        if (differs)
            describe_mismatches(&differences, output);
        if (differs && !first_to_differ)
            first_to_differ = output;
        describe_uninitialised(&uninitialised, output);
        tilec_verdict verdict = {output->region->name, has_failed, summarise(output, has_failed)};
        if (check->options.report)
            check->options.report(check->options.host, &verdict);
    }
    if (first_to_differ) {
        size_t worst = first_to_differ->comparison.worst;
        trace_mismatch(&differences, first_to_differ, worst, name_element(first_to_differ, worst));
        job_fail(check->job, STATUS_INVALID, "the result differs from the reference interpreter's%s%s",
                 text_string(&differences), text_string(&uninitialised));
    }
    if (uninitialised.length)
        job_fail(check->job, STATUS_INVALID,
                 "uninitialised memory shows in the result%s\n"
                 "note: give such a buffer a first value, or name an output that does not matter as scratch",
                 text_string(&uninitialised));
}
