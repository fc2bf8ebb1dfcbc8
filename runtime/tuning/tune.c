#include "runtime/tuning/tuning.h"

static tilec_error *launch_trial(void *data, void *stream) {
    const Trial *trial = data;
    tilec_launch_options options = {.size = sizeof options, .stream = stream};
    return tilec_variant_launch(trial->variant, trial->request.args, trial->request.arg_count, trial->grid, &options);
}

Subject trial_subject(Trial *trial) {
    return (Subject){launch_trial, trial, trial->result.description};
}

static void free_error(void *error) {
    tilec_error_free(error);
}

void trial_fail(Tuning *tuning, Trial *trial, tilec_error *error) {
    tilec_status status = tilec_error_status(error);
    if (status != TILEC_INVALID && status != TILEC_DOES_NOT_FIT && status != TILEC_INTERNAL)
        bench_require(tuning->job, &tuning->bench, error);
    job_defer(tuning->job, free_error, error);
    trial->failure = status;
    trial->result.outcome = TILEC_TRIAL_SKIPPED;
    trial->result.reason = tilec_error_message(error);
}

static bool needs_timing(const Tuning *tuning) {
    for (int i = 0; i < tuning->trials.count; i++)
        if (trial_is_sound(&tuning->trials.items[i]) && !tuning->trials.items[i].result.is_recalled)
            return true;
    return false;
}

static void check_and_time(Job *job, void *tuning) {
    (void)job;
    reject_dissenters(tuning);
    race(tuning);
}

static Trial *find_best(const Tuning *tuning) {
    Trial *best = NULL;
    for (Trial *trial = tuning->trials.items; trial < tuning->trials.items + tuning->trials.count; trial++)
        if (trial_is_sound(trial) && (!best || trial->result.ms < best->result.ms))
            best = trial;
    const Trial *first = tuning->trials.items;
    if (!best)
        job_fail(tuning->job, first->failure ? (Status)first->failure : STATUS_INVALID,
                 "%s\nnote: none of the %d candidates can be used; this was the first, %s", first->result.reason,
                 tuning->trials.count, first->result.description);
    return best;
}

static void tune(Job *job, void *data) {
    Tuning *tuning = data;
    tuning->job = job;
    list_candidates(tuning);
    compile_candidates(tuning);
    recall_records(tuning);
    if (needs_timing(tuning))
        bench_hold(job, &tuning->bench, check_and_time, tuning);
    store_records(tuning);
    Trial *best = find_best(tuning);
    best->result.outcome = TILEC_TRIAL_BEST;
    for (int i = 0; tuning->options.report && i < tuning->trials.count; i++)
        tuning->options.report(tuning->options.host, &tuning->trials.items[i].result);
    tuning->best = variant_retain(best->variant);
}

static tilec_error *check_options(const Tuning *tuning) {
    const tilec_tuning_options *options = &tuning->options;
    if (!options->grid)
        return error_format(TILEC_USAGE, "tuning needs a `grid` callback");
    if (options->candidate_count < 0 || (options->candidate_count && !options->candidates))
        return error_format(TILEC_USAGE, "the list of candidates is null or has a negative count");
    for (int i = 0; i < options->scratch_count; i++)
        if (tilec_kernel_parameter_index(tuning->kernel, options->scratch[i]) < 0)
            return error_format(TILEC_USAGE, "`%s` has no parameter `%s` to be scratch", tuning->kernel->name,
                                options->scratch[i]);
    return NULL;
}

tilec_error *tilec_tune(tilec_kernel *kernel, const tilec_request *request, const tilec_tuning_options *options,
                        tilec_variant **best) {
    Tuning tuning = {.kernel = kernel};
    tilec_error *error = read_options(&tuning.request, sizeof tuning.request, request, "tilec_request");
    error = error ? error : read_options(&tuning.options, sizeof tuning.options, options, "tilec_tuning_options");
    error = error ? error : check_options(&tuning);
    error = error ? error : bench_start(&tuning.bench, tuning.request.device, tuning.options.timing);
    tuning.request.size = sizeof tuning.request;
    tuning.request.flags &= ~(unsigned)TILEC_NO_COMPILE;
    error = error ? error : bench_finish(&tuning.bench, call(tune, &tuning));
    *best = tuning.best;
    return error;
}
