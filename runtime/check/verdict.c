// Judges each buffer that a checked launch wrote, or was to write.
//
// A mismatch need not be a fault: the language leaves open the order of programs, of atomics and of sums. So before
// a buffer fails, the reference interpreter runs again in other orders and with other roundings. If it then differs
// from itself about as often and as far, the order decides the result, and the kernel passes.
#include <math.h>

#include "runtime/check/check.h"

enum { SECOND_OPINIONS = 4, OPINION_MARGIN = 4 };

typedef LIST(Output *) Outputs;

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

static bool is_uninitialised(const Knowledge *known, const Region *region) {
    for (int i = 0; i < known->uninitialised.count; i++)
        if (region_distance(&known->uninitialised.items[i], (uintptr_t)region->bytes) == 0)
            return true;
    return false;
}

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
    output.is_uninitialised = is_uninitialised(known, region);
    if (!output.extent)
        return NULL;
    output.offset = (size_t)(region->bytes - output.extent->place.bytes);
    return job_copy(check->job, &output, sizeof output);
}

static Knowledge gather_knowledge(const Check *check) {
    Job *job = check->job;
    Knowledge known = {NEW_ARRAY(job, double, check->given.count), NEW_ARRAY(job, unsigned, check->given.count),
                       regions_uninitialised(job, &check->launch), .writes_nothing = true};
    job_require(job, tilec_variant_leeway(check->variant, known.leeways));
    job_require(job, tilec_variant_accesses(check->variant, known.accesses));
    for (int i = 0; i < check->given.count; i++)
        known.writes_nothing &= !(known.accesses[i] & TILEC_MAY_WRITE);
    return known;
}

static Outputs compare_outputs(const Check *check, const Knowledge *known) {
    Outputs outputs = {0};
    for (int i = 0; i < check->sources.count; i++) {
        Output *output = start_output(check, known, i);
        if (!output)
            continue;
        const Extent *extent = output->extent;
        bool is_touched =
            memchr(extent->written + output->offset, 1, output->region->size) ||
            memcmp(extent->result + output->offset, extent->before + output->offset, output->region->size) != 0;
        if (!is_touched && !output->is_uninitialised)
            continue;
        output->comparison = comparison_with_reference(output, extent->result);
        report_prepare(output);
        count_unwritten_and_nans(output);
        output->agrees = compare_elements(check->job, &output->comparison);
        PUSH(check->job, outputs, output);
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
    int variation;
} Opinion;

static void run_opinion(Job *job, void *data) {
    (void)job;
    const Opinion *opinion = data;
    check_run_reference(opinion->check, opinion->variation, (Probing){0});
}

// A kernel may rely on programs starting in order, or on its data, so a run that faults says nothing.
static bool try_reference(const Check *check, int variation) {
    Status status = job_run(check->job, run_opinion, &(Opinion){check, variation});
    if (status != STATUS_OK && status != STATUS_INVALID)
        job_fail_again(check->job);
    return status == STATUS_OK;
}

static bool has_open_appeal(const Outputs *outputs) {
    for (int i = 0; i < outputs->count; i++)
        if (may_appeal(outputs->items[i]) && !is_decided_by_order(outputs->items[i]))
            return true;
    return false;
}

static void ask_second_opinions(const Check *check, const Outputs *outputs) {
    for (int variation = 1; variation <= SECOND_OPINIONS && has_open_appeal(outputs); variation++) {
        replica_reset(check);
        if (!try_reference(check, variation))
            continue;
        for (int i = 0; i < outputs->count; i++) {
            Output *output = outputs->items[i];
            Comparison own = comparison_with_reference(output, output->extent->work), *noise = &output->noise;
            compare_elements(check->job, &own);
            noise->mismatches = own.mismatches > noise->mismatches ? own.mismatches : noise->mismatches;
            noise->largest_excess = fmax(noise->largest_excess, own.largest_excess);
            noise->bias = fmax(noise->bias, fabs(own.bias));
        }
    }
}

// Gives the name of an uninitialised buffer that the kernel may read, or null. It inverts every bit of those buffers.
static const char *invert_uninitialised(const Check *check, const Knowledge *known) {
    const char *name = NULL;
    for (int i = 0; i < check->sources.count; i++) {
        const Region *region = &check->regions[i];
        const Extent *extent = replica_extent_of(check, region);
        int parameter = check->sources.items[i].parameter;
        if (!extent || !is_uninitialised(known, region) ||
            (parameter >= 0 && !(known->accesses[parameter] & TILEC_MAY_READ)))
            continue;
        size_t start = (size_t)(region->bytes - extent->place.bytes);
        for (size_t at = start; at < start + region->size; at++)
            extent->work[at] = (unsigned char)~extent->before[at];
        name = name ? job_format(check->job, "%s or %s", name, region->name) : region->name;
    }
    return name;
}

// A sound kernel may read uninitialised padding and then drop it, so what counts is whether other bits change a result.
static void find_reliance_on_uninitialised(const Check *check, const Knowledge *known, const Outputs *outputs) {
    replica_reset(check);
    const char *name = invert_uninitialised(check, known);
    if (!name || !try_reference(check, 0))
        return;
    for (int i = 0; i < outputs->count; i++) {
        Output *output = outputs->items[i];
        const Extent *extent = output->extent;
        for (size_t at = output->offset; at < output->offset + output->region->size && !output->relies_on; at++)
            if (extent->written[at] && extent->work[at] != extent->reference[at])
                output->relies_on = name;
    }
}

static bool is_left_unwritten(const Output *output) {
    const tilec_grid *grid = &output->check->grid;
    bool runs_whole_grid = grid->x && grid->y && grid->z && !output->check->launch.program;
    return output->is_uninitialised && output->unwritten && output->is_meant_to_be_written && runs_whole_grid;
}

void check_judge(const Check *check) {
    Knowledge known = gather_knowledge(check);
    Outputs outputs = compare_outputs(check, &known);
    ask_second_opinions(check, &outputs);
    find_reliance_on_uninitialised(check, &known, &outputs);
    for (int i = 0; i < outputs.count; i++) {
        Output *output = outputs.items[i];
        output->is_excused = is_decided_by_order(output);
        output->is_incomplete = is_left_unwritten(output);
    }
    report_verdicts(check, outputs.items, outputs.count);
}
