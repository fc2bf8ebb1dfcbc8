#include "cli/tracking/record.h"

#include <string.h>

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

// `to_ptx_ms` is the record's word on the time; the samples, where there are any, give the spread around it.
static Samples read_samples(Job *job, const char *path, const TrackedKernel *kernel) {
    double median = json_number_at(kernel->object, "to_ptx_ms", 0);
    Samples samples = read_times(job, path, record_member(job, kernel->object, "samples.to_ptx_ms"));
    if (median <= 0)
        return (Samples){0};
    if (!samples.count)
        PUSH(job, samples, median);
    const json_t *preempted = record_member(job, kernel->object, "samples.preempted_ms");
    double scale = median / samples_median(job, &samples);
    for (int i = 0; i < samples.count; i++) {
        double own = samples.items[i] - json_number_value(json_array_get(preempted, (size_t)i));
        samples.items[i] = scale * (own > 0 ? own : samples.items[i]);
    }
    return samples;
}

static void add_kernel(Job *job, Record *record, json_t *object) {
    TrackedKernel *kernel = NEW(job, TrackedKernel);
    *kernel = (TrackedKernel){
        .name = json_text_at(object, "name", NULL), .error = json_text_at(object, "error", NULL), .object = object};
    if (!kernel->name)
        job_fail(job, STATUS_INVALID, "%s has a kernel with no name", record->label);
    if (record_find(record, kernel->name))
        job_fail(job, STATUS_INVALID, "%s has two kernels named %s", record->label, kernel->name);
    kernel->ms = read_samples(job, record->label, kernel);
    kernel->has_samples = json_array_size(record_member(job, object, "samples.to_ptx_ms")) > 0;
    *table_slot(job, &record->by_name, kernel->name, strlen(kernel->name)) = kernel;
    PUSH(job, record->kernels, kernel);
}

Record *record_read(Job *job, const char *path) {
    Record *record = NEW(job, Record);
    *record = (Record){.label = path, .root = json_read(job, path)};
    const json_t *kernels = json_object_get(record->root, "kernels");
    if (!json_is_array(kernels))
        job_fail(job, STATUS_INVALID, "%s is not a record of `tilec track`: it has no list \"kernels\"", path);
    double version = json_number_at(record->root, "version", RECORD_VERSION);
    if (version != RECORD_VERSION)
        job_fail(job, STATUS_INVALID, "%s is a record of version %g, and this tilec reads version %d", path, version,
                 RECORD_VERSION);
    for (size_t i = 0; i < json_array_size(kernels); i++)
        add_kernel(job, record, json_array_get(kernels, i));
    record->yardstick_ms = read_times(job, path, json_object_get(record->root, "yardstick_ms"));
    return record;
}

Record *record_without_rounds(Job *job, const char *path) {
    Record *record = record_read(job, path);
    record->yardstick_ms.count = 0;
    for (int k = 0; k < record->kernels.count; k++) {
        TrackedKernel *kernel = record->kernels.items[k];
        kernel->ms.count = 0;
        kernel->has_samples = true;
        json_object_set_new(kernel->object, "phases", json_object());
    }
    return record;
}

// Only the phases' shares of the whole are compared, so their sums serve.
static void add_phases(const TrackedKernel *merged, const TrackedKernel *round) {
    json_t *sums = json_object_get(merged->object, "phases"), *time = NULL;
    const char *phase = NULL;
    json_object_foreach(json_object_get(round->object, "phases"), phase, time) {
        json_object_set_new(sums, phase, json_real(json_number_at(sums, phase, 0) + json_number_value(time)));
    }
}

void record_add_round(Job *job, Record *merged, const Record *round) {
    for (int k = 0; k < merged->kernels.count; k++) {
        TrackedKernel *kernel = merged->kernels.items[k];
        const TrackedKernel *part = record_find(round, kernel->name);
        if (part && part->error && !kernel->error)
            kernel->error = job_format(job, "%s", part->error);
        if (!part || !part->ms.count)
            continue;
        PUSH(job, kernel->ms, samples_median(job, &part->ms));
        add_phases(kernel, part);
    }
    if (round->yardstick_ms.count)
        PUSH(job, merged->yardstick_ms, samples_median(job, &round->yardstick_ms));
}
