#include "cli/benchmark/timing.h"

const char *const TIMER_NAMES[] = {[TILEC_TIMER_EVENTS] = "events",
                                   [TILEC_TIMER_WALL] = "wall",
                                   [TILEC_TIMER_GRAPH] = "graph",
                                   [TILEC_TIMER_CUPTI] = "cupti",
                                   NULL};

// The library reads zero as its default.
static double duration(const Options *options, Option option, double fallback) {
    double milliseconds = option_number(options, option, fallback);
    return milliseconds > 0 ? milliseconds : 1e-6;
}

tilec_timing_options timing_options(const Options *options) {
    tilec_timer timer = (tilec_timer)option_choice(options, OPTION_TIMER, TIMER_NAMES, TILEC_TIMER_EVENTS);
    return (tilec_timing_options){.size = sizeof(tilec_timing_options),
                                  .timer = timer,
                                  .warmup_ms = duration(options, OPTION_WARMUP_MS, 25),
                                  .repeat_ms = duration(options, OPTION_REPEAT_MS, 100),
                                  .keep_l2 = option_text(options, OPTION_KEEP_L2) || timer == TILEC_TIMER_GRAPH};
}

const char *timing_describe(Job *job, const tilec_timing_options *timing) {
    return job_format(job, "%s, L2 %s", TIMER_NAMES[timing->timer], timing->keep_l2 ? "kept" : "flushed");
}

Samples time_work(Job *job, tilec_device *device, tilec_work *work, void *data, const tilec_timing_options *timing) {
    Samples ms = {0};
    require(job, tilec_time(device, work, data, timing, &ms.items, &ms.count));
    job_defer(job, tilec_free, ms.items);
    return ms;
}

json_t *describe_run_time(Launch *launch, tilec_timer timer, const Samples *ms) {
    Job *job = launch->job;
    double flops = launch_amount(launch, "--flops ", launch->flops);
    double bytes = launch_amount(launch, "--bytes ", launch->bytes);
    double median = samples_median(job, ms);
    json_t *run = json_keep(job, json_pack("{ss si sf sf sf}", "timer", TIMER_NAMES[timer], "launches", ms->count,
                                           "median_us", 1e3 * median, "p20_us", 1e3 * samples_quantile(job, ms, 0.2),
                                           "p80_us", 1e3 * samples_quantile(job, ms, 0.8)));
    if (flops > 0 && median > 0)
        json_object_set_new(run, "tflops", json_real(flops / median / 1e9));
    if (bytes > 0 && median > 0)
        json_object_set_new(run, "gbps", json_real(bytes / median / 1e6));
    return run;
}
