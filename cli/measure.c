#include "cli/measure.h"

#include <string.h>

#include "cli/benchmark/timing.h"
#include "cli/stopwatch.h"

Measurement *measurement_start(Session *session, const Launch *launch) {
    Measurement *measurement = NEW(launch->job, Measurement);
    *measurement = (Measurement){.session = session, .launch = *launch};
    tilec_request *request = &measurement->launch.request;
    request->device = NULL;
    request->until = TILEC_STAGE_PTX;
    request->flags |= option_text(session->options, OPTION_NO_LAYOUT_CACHE)
                          ? TILEC_SKIP_MEMORY_CACHE | TILEC_SKIP_DISK_CACHE | TILEC_SKIP_LAYOUT_CACHE
                          : TILEC_AFRESH;
    if (request->args)
        measurement->launch.variant = variant_compile(launch->job, launch->kernel, request);
    else
        launch_compile(&measurement->launch);
    int phase_count = tilec_variant_metrics(measurement->launch.variant)->phase_count;
    measurement->phases = NEW_ARRAY(launch->job, Samples, phase_count);
    return measurement;
}

// The variant is the caller's to release.
static tilec_variant *timed_compile(const Measurement *measurement, const tilec_request *request, Stopwatch *watch) {
    const Launch *launch = &measurement->launch;
    tilec_variant *variant = NULL;
    *watch = stopwatch_start();
    tilec_error *error = tilec_compile(launch->kernel, request, &variant);
    stopwatch_stop(watch);
    require(launch->job, error);
    return variant;
}

// The whole call counts, so that no cost can hide between the phases.
static void add_duration(const Measurement *measurement, Durations *durations, const Stopwatch *watch,
                         const tilec_metrics *metrics) {
    Job *job = measurement->launch.job;
    const char *name = tilec_kernel_name(measurement->launch.kernel);
    trace_add(measurement->session->trace, name, name, watch->start, watch->end);
    PUSH(job, durations->ms, milliseconds_between(watch->start, watch->end) + metrics->spared_ms);
    PUSH(job, durations->preempted_ms, watch->preempted_ms);
}

void measurement_rehearse(Measurement *measurement) {
    Stopwatch watch;
    tilec_variant_release(timed_compile(measurement, &measurement->launch.request, &watch));
}

static bool is_disturbed(const Stopwatch *watch) {
    return watch->processor_ms < QUICK_MS && watch->preempted_ms > watch->processor_ms / 10;
}

static tilec_variant *undisturbed_compile(const Measurement *measurement, Stopwatch *watch) {
    enum { MOST_TRIES = 4 };
    tilec_variant *variant = timed_compile(measurement, &measurement->launch.request, watch);
    for (int tries = 1; tries < MOST_TRIES && is_disturbed(watch); tries++) {
        tilec_variant_release(variant);
        variant = timed_compile(measurement, &measurement->launch.request, watch);
    }
    return variant;
}

void measurement_repeat(Measurement *measurement) {
    Job *job = measurement->launch.job;
    Stopwatch watch;
    tilec_variant *variant = undisturbed_compile(measurement, &watch);
    const tilec_metrics *metrics = tilec_variant_metrics(variant);
    add_duration(measurement, &measurement->to_ptx, &watch, metrics);
    if (watch.instructions && metrics->spared_ms == 0) // else those of the parsing were not counted
        PUSH(job, measurement->instructions, (double)watch.instructions);
    for (int i = 0; i < metrics->phase_count; i++) {
        bool is_parsing = strcmp(metrics->phases[i].name, "parse") == 0;
        PUSH(job, measurement->phases[i], metrics->phases[i].ms + (is_parsing ? metrics->spared_ms : 0));
    }
    tilec_variant_release(variant);
}

static tilec_request request_to_cubin(const Launch *launch) {
    tilec_request request = launch->request;
    request.device = session_assembling_device(launch->bindings.session, request.sm);
    request.until = TILEC_STAGE_CUBIN;
    request.flags |= TILEC_SKIP_MEMORY_CACHE | TILEC_SKIP_DISK_CACHE;
    return request;
}

void measurement_repeat_to_cubin(Measurement *measurement) {
    Job *job = measurement->launch.job;
    tilec_request request = request_to_cubin(&measurement->launch);
    if (!measurement->assembly)
        measurement->assembly = json_keep(job, json_object());
    Stopwatch watch;
    tilec_variant *variant = timed_compile(measurement, &request, &watch);
    const tilec_metrics *metrics = tilec_variant_metrics(variant);
    add_duration(measurement, &measurement->to_cubin, &watch, metrics);
    PUSH(job, measurement->assemble_ms, metrics->total_ms - metrics->to_ptx_ms);
    metrics_add_assembly(measurement->assembly, metrics);
    tilec_variant_release(variant);
}

json_t *describe_samples(const Samples *samples) {
    json_t *array = json_array();
    for (int i = 0; i < samples->count; i++)
        json_array_append_new(array, json_real(samples->items[i]));
    return array;
}

static void describe_assembly(Job *job, const Measurement *measurement, json_t *object) {
    json_t *samples = json_object_get(object, "samples");
    json_object_set_new(samples, "to_cubin_ms", describe_samples(&measurement->to_cubin.ms));
    json_object_set_new(samples, "cubin_preempted_ms", describe_samples(&measurement->to_cubin.preempted_ms));
    json_object_set_new(object, "to_cubin_ms", json_real(samples_median(job, &measurement->to_cubin.ms)));
    json_object_set_new(object, "assemble_ms", json_real(samples_median(job, &measurement->assemble_ms)));
    json_object_update(object, measurement->assembly);
}

json_t *measurement_describe(const Measurement *measurement) {
    Job *job = measurement->launch.job;
    const tilec_metrics *metrics = tilec_variant_metrics(measurement->launch.variant);
    json_t *object = metrics_describe(&measurement->launch), *medians = json_object(), *phases = json_object();
    for (int i = 0; i < metrics->phase_count; i++) {
        double median = samples_median(job, &measurement->phases[i]);
        if (median <= 0)
            continue; // it comes after PTX
        json_object_set_new(medians, metrics->phases[i].name, json_real(median));
        json_object_set_new(phases, metrics->phases[i].name, describe_samples(&measurement->phases[i]));
    }
    if (measurement->instructions.count)
        json_object_set_new(object, "instructions",
                            json_integer((json_int_t)samples_median(job, &measurement->instructions)));
    json_object_del(object, "cache");
    json_object_set_new(object, "to_ptx_ms", json_real(samples_median(job, &measurement->to_ptx.ms)));
    json_object_set_new(object, "phases", medians);
    json_object_set_new(object, "samples",
                        json_pack("{so so so}", "to_ptx_ms", describe_samples(&measurement->to_ptx.ms), "preempted_ms",
                                  describe_samples(&measurement->to_ptx.preempted_ms), "phases", phases));
    if (measurement->to_cubin.ms.count)
        describe_assembly(job, measurement, object);
    return object;
}

json_t *measure_assembly(const Launch *launch) {
    tilec_request request = request_to_cubin(launch);
    const tilec_metrics *metrics = tilec_variant_metrics(variant_compile(launch->job, launch->kernel, &request));
    json_t *object = json_keep(launch->job, json_pack("{sf}", "assemble_ms", metrics->total_ms - metrics->to_ptx_ms));
    metrics_add_assembly(object, metrics);
    return object;
}

json_t *measure_run_time(Execution *execution) {
    Launch *launch = execution->launch;
    tilec_timing_options options = timing_options(launch->bindings.session->options);
    Samples ms = time_work(launch->job, execution->device, execution_queue, execution, &options);
    return describe_run_time(launch, options.timer, &ms);
}
