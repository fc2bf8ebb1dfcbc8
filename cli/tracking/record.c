#include "cli/tracking/record.h"

#include <string.h>

const char *const TIME_METRICS[TIME_KIND_COUNT] = {"to_ptx_ms", "to_cubin_ms"};

TimeKind time_kind_named(const char *metric) {
    TimeKind kind = 0;
    while (kind < TIME_KIND_COUNT && strcmp(metric, TIME_METRICS[kind]) != 0)
        kind++;
    return kind;
}

const TrackedKernel *record_find(const Record *record, const char *name) {
    return table_get(&record->by_name, name, strlen(name));
}

const json_t *record_member(Job *job, const json_t *object, const char *path) {
    for (const char *dot; (dot = strchr(path, '.')); path = dot + 1)
        object = json_object_get(object, job_copy(job, path, (size_t)(dot - path)));
    return json_object_get(object, path);
}

static Samples read_times(Job *job, const char *path, const json_t *array) {
    Samples times = {0};
    for (size_t i = 0; i < json_array_size(array); i++) {
        double time = json_number_value(json_array_get(array, i));
        if (time <= 0)
            job_fail(job, STATUS_INVALID, "%s has a sample that is not a positive number", path);
        PUSH(job, times, time);
    }
    return times;
}

// The median is the record's word on the time; the samples, where there are any, give the spread around it.
static Times read_samples(Job *job, const char *path, const json_t *kernel, TimeKind kind) {
    static const char *const preempted_keys[TIME_KIND_COUNT] = {"preempted_ms", "cubin_preempted_ms"};
    const json_t *lists = json_object_get(kernel, "samples"), *preempted = json_object_get(lists, preempted_keys[kind]);
    double median = json_number_at(kernel, TIME_METRICS[kind], 0);
    Samples samples = read_times(job, path, json_object_get(lists, TIME_METRICS[kind]));
    bool has_samples = samples.count > 0;
    if (median <= 0)
        return (Times){0};
    if (!has_samples)
        PUSH(job, samples, median);
    double scale = median / samples_median(job, &samples);
    for (int i = 0; i < samples.count; i++) {
        double own = samples.items[i] - json_number_value(json_array_get(preempted, (size_t)i));
        samples.items[i] = scale * (own > 0 ? own : samples.items[i]);
    }
    return (Times){has_samples, samples};
}

static void add_kernel(Job *job, Record *record, json_t *object) {
    TrackedKernel *kernel = NEW(job, TrackedKernel);
    *kernel = (TrackedKernel){
        .name = json_text_at(object, "name", NULL), .error = json_text_at(object, "error", NULL), .object = object};
    if (!kernel->name)
        job_fail(job, STATUS_INVALID, "%s has a kernel with no name", record->label);
    if (record_find(record, kernel->name))
        job_fail(job, STATUS_INVALID, "%s has two kernels named %s", record->label, kernel->name);
    for (TimeKind kind = 0; kind < TIME_KIND_COUNT; kind++)
        kernel->times[kind] = read_samples(job, record->label, object, kind);
    *table_slot(job, &record->by_name, kernel->name, strlen(kernel->name)) = kernel;
    PUSH(job, record->kernels, kernel);
}

Record *record_from_json(Job *job, const char *label, json_t *root) {
    Record *record = NEW(job, Record);
    *record = (Record){.label = label, .root = root};
    const json_t *kernels = json_object_get(record->root, "kernels");
    if (!json_is_array(kernels))
        job_fail(job, STATUS_INVALID, "%s is not a record of `tilec track`: it has no list \"kernels\"", label);
    double version = json_number_at(record->root, "version", RECORD_VERSION);
    if (version != RECORD_VERSION)
        job_fail(job, STATUS_INVALID, "%s is a record of version %g, and this tilec reads version %d", label, version,
                 RECORD_VERSION);
    for (size_t i = 0; i < json_array_size(kernels); i++)
        add_kernel(job, record, json_array_get(kernels, i));
    record->yardstick_ms = read_times(job, label, json_object_get(record->root, "yardstick_ms"));
    return record;
}

Record *record_read(Job *job, const char *path) {
    return record_from_json(job, path, json_read(job, path));
}

void record_forget_rounds(Record *first) {
    first->yardstick_ms.count = 0;
    for (int k = 0; k < first->kernels.count; k++)
        for (TimeKind kind = 0; kind < TIME_KIND_COUNT; kind++)
            first->kernels.items[k]->times[kind] = (Times){.has_samples = true};
}

// The phases become the mean of `rounds` rounds.
static void add_phases(const TrackedKernel *merged, const TrackedKernel *round, int rounds) {
    json_t *means = json_object_get(merged->object, "phases"), *time = NULL;
    const char *phase = NULL;
    json_object_foreach(json_object_get(round->object, "phases"), phase, time) {
        double mean = json_number_at(means, phase, 0);
        json_object_set_new(means, phase, json_real(mean + (json_number_value(time) - mean) / rounds));
    }
}

void record_add_round(Job *job, Record *merged, const Record *round) {
    for (int k = 0; k < merged->kernels.count; k++) {
        TrackedKernel *kernel = merged->kernels.items[k];
        const TrackedKernel *part = record_find(round, kernel->name);
        if (part && part->error && !kernel->error)
            kernel->error = job_format(job, "%s", part->error);
        if (!part || !part->times[TIME_TO_PTX].ms.count)
            continue;
        for (TimeKind kind = 0; kind < TIME_KIND_COUNT; kind++)
            if (part->times[kind].ms.count)
                PUSH(job, kernel->times[kind].ms, samples_median(job, &part->times[kind].ms));
        add_phases(kernel, part, kernel->times[TIME_TO_PTX].ms.count);
    }
    if (round->yardstick_ms.count)
        PUSH(job, merged->yardstick_ms, samples_median(job, &round->yardstick_ms));
}
