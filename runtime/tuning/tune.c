// The tuner: lists and compiles the candidates, saves what they may write, checks them against one another, and times
// them.
#include <math.h>

#include "runtime/tuning/tuning.h"

static tilec_error *launch_trial(void *data, void *stream) {
    const Trial *trial = data;
    const Tuning *tuning = trial->tuning;
    if (tuning->options.launch)
        return tuning->options.launch(tuning->options.host, trial->result.index, stream);
    tilec_launch_options options = {.size = sizeof options,
                                    .stream = stream,
                                    .reachable = tuning->bench.options.restored,
                                    .reachable_count = tuning->bench.options.restored_count};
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
    trial->result = (tilec_trial){trial->result.index, trial->result.description, TILEC_TRIAL_SKIPPED,
                                  tilec_error_message(error), .failure = status};
}

static void decline(Tuning *tuning, const char *refusal) {
    if (!is_lenient(tuning))
        job_fail(tuning->job, STATUS_USAGE, "`%s` cannot be tuned: %s", tuning->kernel->name, refusal);
    tuning->is_declined = true;
    tuning->doubt = job_format(tuning->job, "`%s` was not tuned, and takes its first configuration: %s",
                               tuning->kernel->name, refusal);
    for (int i = 0; i < tuning->trials.count; i++) {
        tilec_trial *result = &tuning->trials.items[i].result;
        result->ms = result->p20_ms = result->p80_ms = INFINITY;
    }
}

static void check_and_time(Job *job, void *data) {
    (void)job;
    Tuning *tuning = data;
    const char *refusal = save_written_memory(tuning);
    if (refusal) {
        decline(tuning, refusal);
        return;
    }
    reject_dissenters(tuning);
    (tuning->options.benchmark ? benchmark_by_host : race)(tuning);
}

static Trial *find_best(const Tuning *tuning) {
    Trial *best = NULL;
    for (Trial *trial = tuning->trials.items; trial < tuning->trials.items + tuning->trials.count; trial++)
        if (trial_is_sound(trial) && (!best || trial->result.ms < best->result.ms))
            best = trial;
    const tilec_trial *first = &tuning->trials.items->result;
    if (!best)
        job_fail(tuning->job, first->failure ? (Status)first->failure : STATUS_INVALID,
                 "%s\nnote: none of the %d candidates can be used; this was the first, %s", first->reason,
                 tuning->trials.count, first->description);
    return best;
}

static Trial *choose(Tuning *tuning) {
    compile_candidates(tuning);
    find_best(tuning); // fails if none has compiled
    recall_times(tuning);
    bench_hold(tuning->job, &tuning->bench, check_and_time, tuning);
    Trial *best = find_best(tuning);
    store_records(tuning, best);
    return best;
}

// The host's variant must know what the decorators supplied, so that it can be launched without those arguments.
static tilec_variant *variant_for_host(Tuning *tuning, const Trial *best) {
    if (!best->is_completed)
        return variant_retain(best->variant);
    tilec_request request = tuning->request;
    request.configuration = best->result.index + 1;
    tilec_variant *variant = NULL;
    bench_require(tuning->job, &tuning->bench, tilec_compile(tuning->kernel, &request, &variant));
    return variant;
}

static void release_variants(void *data) {
    const Tuning *tuning = data;
    for (int i = 0; i < tuning->trials.count; i++)
        tilec_variant_release(tuning->trials.items[i].variant);
}

static void tune(Job *job, void *data) {
    Tuning *tuning = data;
    tuning->job = job;
    job_defer(job, release_variants, tuning);
    list_candidates(tuning);
    Trial *best = recall_choice(tuning);
    best = best ? best : choose(tuning);
    serve_choice(tuning, best);
    best->result.outcome = TILEC_TRIAL_BEST;
    best->result.doubt = tuning->doubt;
    tuning->best = variant_for_host(tuning, best);
    for (int i = 0; tuning->options.report && i < tuning->trials.count; i++)
        tuning->options.report(tuning->options.host, &tuning->trials.items[i].result);
}

static tilec_error *check_options(const Tuning *tuning) {
    const tilec_tuning_options *options = &tuning->options;
    if (!options->grid && !options->launch)
        return error_format(TILEC_USAGE, "tuning needs a `grid` callback");
    if (options->candidate_count < 0 || (options->candidate_count && !options->candidates && !options->prepared))
        return error_format(TILEC_USAGE, "the list of candidates is null or has a negative count");
    if (options->candidates && options->prepared)
        return error_format(TILEC_USAGE, "give either `candidates` or `prepared`, not both");
    if (options->flags & ~(unsigned)(TILEC_TUNE_WITHOUT_RECORDS | TILEC_TUNE_RECORD_CHOICE | TILEC_TUNE_LENIENTLY))
        return error_format(TILEC_USAGE, "the tuning's `flags` hold a bit that tilec %s lacks", tilec_version());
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
    error = error ? error
                  : bench_start(&tuning.bench, tuning.request.device, tuning.options.timing, !tuning.options.benchmark);
    tuning.bench.is_thrifty = is_lenient(&tuning);
    tuning.request.size = sizeof tuning.request;
    tuning.request.flags &= ~(unsigned)TILEC_NO_COMPILE;
    error = error ? error : bench_finish(&tuning.bench, call(tune, &tuning));
    *best = tuning.best;
    return error;
}
