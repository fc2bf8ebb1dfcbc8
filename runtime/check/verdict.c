// Judges each buffer that a checked launch wrote, or was to write.
//
// A mismatch need not be a fault: the language leaves open the order of programs, of atomics and of sums. So before
// a buffer fails, the reference interpreter runs again in other orders and with other roundings. If it then differs
// from itself about as often and as far, the order decides the result, and the kernel passes.
#include <inttypes.h>
#include <math.h>

#include "runtime/check/check.h"
#include "support/text.h"

enum { SECOND_OPINIONS = 4, OPINION_MARGIN = 4, MAX_RANK_SHOWN = 64 };

typedef struct Output {
    const Check *check;
    const Region *region;
    const tilec_arg *buffer;
    const Extent *extent;
    size_t offset; // in the extent
    int rank;
    const int64_t *shape;
    Comparison comparison;
    bool agrees;
    size_t untouched;                                  // mismatches that still hold what they did before the launch
    int64_t low[MAX_RANK_SHOWN], high[MAX_RANK_SHOWN]; // the box around the mismatches
    size_t unwritten, first_unwritten, nans;
    bool is_uninitialised, is_meant_to_be_written;
    Comparison noise; // the most that the reference differed from itself by
} Output;

typedef LIST(Output *) Outputs;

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
static void choose_shape(Output *output) {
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

static Comparison comparison_with_reference(const Output *output, const unsigned char *found) {
    return (Comparison){.elements = output->comparison.elements,
                        .found = found + output->offset,
                        .expected = output->extent->reference + output->offset,
                        .given_rtol = output->check->options.rtol,
                        .given_atol = output->check->options.atol};
}

static void count_unwritten_and_nans(Output *output) {
    Elements elements = output->comparison.elements;
    size_t bytes = (size_t)elements.bytes;
    for (size_t i = 0; i < elements.count; i++) {
        if (memchr(output->extent->written + output->offset + i * bytes, 1, bytes)) {
            output->nans += elements.is_float && isnan(element_value(elements, output->comparison.expected, i));
        } else if (region_holds(output->region, (uintptr_t)(output->region->bytes + i * bytes), bytes) &&
                   !output->unwritten++) {
            output->first_unwritten = i;
        }
    }
}

static bool is_scratch(const Check *check, int parameter) {
    for (int i = 0; parameter >= 0 && i < check->options.scratch_count; i++)
        if (strcmp(check->options.scratch[i], check->given.rules[parameter].name) == 0)
            return true;
    return false;
}

static bool are_same(const Region *a, const Region *b) {
    return a->bytes == b->bytes && a->size == b->size && a->element_bytes == b->element_bytes;
}

// What is known of each of the kernel's parameters.
typedef struct Knowledge {
    double *leeways;
    unsigned *accesses;
    Regions uninitialised;
    bool writes_nothing;
} Knowledge;

// Null for a buffer that is not judged, or not under this name. It is judged as all the parameters that share it.
static Output *start_output(const Check *check, const Knowledge *known, int index) {
    const Region *region = &check->regions[index];
    Output output = {.check = check, .region = region, .buffer = check->sources.items[index].buffer};
    output.extent = replica_extent_of(check, region);
    // An output for which the kernel has no store is one that these constants turn off, unless it has no other.
    output.is_meant_to_be_written = known->writes_nothing;
    output.comparison.elements = elements_of_buffer(output.buffer->type, region->size);
    for (int i = 0; i < check->sources.count; i++) {
        int parameter = check->sources.items[i].parameter;
        if (are_same(&check->regions[i], region) && (i < index || is_scratch(check, parameter)))
            return NULL;
        if (!regions_overlap(&check->regions[i], region))
            continue;
        for (int k = 0; k < check->given.count; k++)
            if (parameter < 0 || parameter == k)
                output.comparison.elements.leeway = fmax(output.comparison.elements.leeway, known->leeways[k]);
        output.is_meant_to_be_written |= parameter >= 0 && known->accesses[parameter] & TILEC_MAY_WRITE;
    }
    for (int i = 0; i < known->uninitialised.count; i++)
        output.is_uninitialised |= regions_overlap(&known->uninitialised.items[i], region);
    if (!output.extent)
        return NULL;
    output.offset = (size_t)(region->bytes - output.extent->place.bytes);
    return job_copy(check->job, &output, sizeof output);
}

static Outputs compare_outputs(const Check *check) {
    Job *job = check->job;
    Knowledge known = {NEW_ARRAY(job, double, check->given.count), NEW_ARRAY(job, unsigned, check->given.count),
                       regions_uninitialised(job, &check->launch), .writes_nothing = true};
    job_require(job, tilec_variant_leeway(check->variant, known.leeways));
    job_require(job, tilec_variant_accesses(check->variant, known.accesses));
    for (int i = 0; i < check->given.count; i++)
        known.writes_nothing &= !(known.accesses[i] & TILEC_MAY_WRITE);
    Outputs outputs = {0};
    for (int i = 0; i < check->sources.count; i++) {
        Output *output = start_output(check, &known, i);
        if (!output)
            continue;
        const Extent *extent = output->extent;
        bool is_touched =
            memchr(extent->written + output->offset, 1, output->region->size) ||
            memcmp(extent->result + output->offset, extent->before + output->offset, output->region->size) != 0;
        if (!is_touched && !output->is_uninitialised)
            continue;
        output->comparison = comparison_with_reference(output, extent->result);
        output->comparison.note_mismatch = note_mismatch;
        output->comparison.context = output;
        choose_shape(output);
        count_unwritten_and_nans(output);
        output->agrees = compare_elements(job, &output->comparison);
        PUSH(job, outputs, output);
    }
    return outputs;
}

// Tolerances that the host gives are the last word on floats.
static bool may_appeal(const Output *output) {
    const tilec_check_options *options = &output->check->options;
    return !output->agrees && !(output->comparison.elements.is_float && (options->rtol || options->atol));
}

static bool is_decided_by_order(const Output *output) {
    const Comparison *found = &output->comparison, *noise = &output->noise;
    return may_appeal(output) && found->mismatches <= OPINION_MARGIN * (noise->mismatches + 1) &&
           (!found->mismatches || found->largest_excess <= OPINION_MARGIN * noise->largest_excess) &&
           fabs(found->bias) <= OPINION_MARGIN * fabs(noise->bias);
}

typedef struct Opinion {
    const Check *check;
    int run;
} Opinion;

static void run_opinion(Job *job, void *data) {
    (void)job;
    const Opinion *opinion = data;
    check_run_reference(opinion->check, opinion->run);
}

static bool has_open_appeal(const Outputs *outputs) {
    for (int i = 0; i < outputs->count; i++)
        if (may_appeal(outputs->items[i]) && !is_decided_by_order(outputs->items[i]))
            return true;
    return false;
}

// A kernel may rely on programs starting in order, so a run that fails says nothing.
static void ask_second_opinions(const Check *check, const Outputs *outputs) {
    for (int run = 1; run <= SECOND_OPINIONS && has_open_appeal(outputs); run++) {
        Status status = job_run(check->job, run_opinion, &(Opinion){check, run});
        if (status != STATUS_OK && status != STATUS_INVALID)
            job_fail_again(check->job);
        for (int i = 0; i < outputs->count && status == STATUS_OK; i++) {
            Output *output = outputs->items[i];
            Comparison own = comparison_with_reference(output, output->extent->work), *noise = &output->noise;
            compare_elements(check->job, &own);
            noise->mismatches = own.mismatches > noise->mismatches ? own.mismatches : noise->mismatches;
            noise->largest_excess = fmax(noise->largest_excess, own.largest_excess);
            noise->bias = fmax(noise->bias, fabs(own.bias));
        }
    }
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
    if (is_decided_by_order(output))
        text_add(&text,
                 "; the order of sums or atomics decides the result, and the reference differs from itself as much");
    if (output->nans)
        text_printf(&text, "; %zu are NaN", output->nans);
    if (output->unwritten)
        text_printf(&text, "; %zu were never written", output->unwritten);
    return text_string(&text);
}

static bool is_left_unwritten(const Output *output) {
    const tilec_grid *grid = &output->check->grid;
    bool has_programs = grid->x && grid->y && grid->z;
    return output->is_uninitialised && output->unwritten && output->is_meant_to_be_written && has_programs;
}

void check_judge(const Check *check) {
    Outputs outputs = compare_outputs(check);
    ask_second_opinions(check, &outputs);
    Text differences = {.job = check->job}, omissions = {.job = check->job};
    for (int i = 0; i < outputs.count; i++) {
        const Output *output = outputs.items[i];
        bool differs = !output->agrees && !is_decided_by_order(output), is_omitted = is_left_unwritten(output);
        if (differs)
            describe_mismatches(&differences, output);
        if (is_omitted)
            text_printf(&omissions, "\n%s: %zu of %zu elements were never written; the first is %s",
                        output->region->name, output->unwritten, output->comparison.elements.count,
                        name_element(output, output->first_unwritten));
        tilec_verdict verdict = {output->region->name, differs || is_omitted, summarise(output, differs || is_omitted)};
        if (check->options.report)
            check->options.report(check->options.host, &verdict);
    }
    if (differences.length)
        job_fail(check->job, STATUS_INVALID, "the result differs from the reference interpreter's%s%s",
                 text_string(&differences), text_string(&omissions));
    if (omissions.length)
        job_fail(check->job, STATUS_INVALID,
                 "the kernel leaves part of an output uninitialised%s\nnote: if that is meant, give the buffer a first "
                 "value, or name it as scratch",
                 text_string(&omissions));
}
