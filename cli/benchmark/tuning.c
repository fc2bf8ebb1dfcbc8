#include "cli/benchmark/tuning.h"

#include <float.h>
#include <math.h>
#include <stdio.h>
#include <string.h>

#include "cli/benchmark/recipe.h"
#include "cli/benchmark/timing.h"
#include "support/phases.h"

static const char *const OUTCOMES[] = {"best", "slower", "dropped", "rejected", "skipped"};

static const Strings *configs_of(const Launch *launch) {
    return &launch->bindings.session->options->given[OPTION_CONFIG];
}

// A tolerance of zero asks for the default, which `--rtol 0` does not.
Tolerance tolerance_from_options(const Options *options) {
    Tolerance tolerance = {0};
    if (option_text(options, OPTION_RTOL))
        tolerance.relative = fmax(option_number(options, OPTION_RTOL, 0), DBL_MIN);
    if (option_text(options, OPTION_ATOL))
        tolerance.absolute = fmax(option_number(options, OPTION_ATOL, 0), DBL_MIN);
    return tolerance;
}

bool launch_has_candidates(const Launch *launch) {
    return configs_of(launch)->count || tilec_kernel_has_configurations(launch->kernel);
}

static int positive_count(Launch *launch, Setting setting) {
    Value value = bindings_evaluate(&launch->bindings, job_format(launch->job, "%s=", setting.name), setting.text);
    if (value.kind != VALUE_INTEGER || value.integer < 1 || value.integer > INT32_MAX)
        job_fail(launch->job, STATUS_USAGE, "%s must be a positive integer, not %s", setting.name, setting.text);
    return (int)value.integer;
}

void launch_apply_config(Launch *launch, const char *text) {
    Settings settings = settings_parse(launch->job, text);
    for (const Setting *setting = settings.items; setting < settings.items + settings.count; setting++) {
        const char *name = setting->name ? setting->name : setting->text;
        const tilec_parameter *parameter =
            tilec_kernel_parameter(launch->kernel, tilec_kernel_parameter_index(launch->kernel, name));
        if (setting->name && strcmp(name, "num_warps") == 0)
            launch->request.num_warps = positive_count(launch, *setting);
        else if (setting->name && strcmp(name, "num_stages") == 0)
            launch->request.num_stages = positive_count(launch, *setting);
        else if (setting->name && parameter && parameter->is_constexpr)
            bindings_set(&launch->bindings, parameter->name, setting->text);
        else
            job_fail(launch->job, STATUS_USAGE,
                     "in --config %s: only num_warps, num_stages and constexpr parameters take values, not '%s'", text,
                     name);
    }
}

void launch_take_first_candidate(Launch *launch) {
    if (configs_of(launch)->count)
        launch_apply_config(launch, configs_of(launch)->items[0]);
}

static tilec_candidate read_candidate(const Launch *launch, const char *text) {
    Launch alone = {.job = launch->job, .kernel = launch->kernel};
    alone.bindings = (Bindings){.job = launch->job, .session = launch->bindings.session, .kernel = launch->kernel};
    launch_apply_config(&alone, text);
    return (tilec_candidate){launch_arguments(&alone, place_nowhere, NULL), tilec_kernel_parameter_count(alone.kernel),
                             alone.request.num_warps, alone.request.num_stages};
}

typedef struct Listener {
    Launch *launch;
    const tilec_variant_info *candidate;
    tilec_grid grid;
    json_t *trials;
    int best;
} Listener;

static void evaluate_grid(Job *job, void *data) {
    (void)job;
    Listener *listener = data;
    bindings_adopt(&listener->launch->bindings, listener->candidate);
    listener->grid = launch_grid(listener->launch);
}

// A failure must not unwind through the library.
static tilec_error *give_grid(void *host, const tilec_variant_info *candidate, tilec_grid *grid) {
    Listener *listener = host;
    Job *job = listener->launch->job;
    listener->candidate = candidate;
    if (job_run(job, evaluate_grid, listener) != STATUS_OK)
        return tilec_error_create(TILEC_USAGE, job->message);
    *grid = listener->grid;
    return NULL;
}

json_t *trial_describe(const tilec_trial *trial) {
    json_t *object = json_pack("{so ss sb}", "candidate", json_text(trial->description), "outcome",
                               OUTCOMES[trial->outcome], "recalled", trial->is_recalled);
    if (trial->reason)
        json_object_set_new(object, "reason", json_text(trial->reason));
    else
        json_object_set_new(object, "median_us", json_real(1e3 * trial->ms));
    return object;
}

static void note_trial(void *host, const tilec_trial *trial) {
    Listener *listener = host;
    json_array_append_new(listener->trials, trial_describe(trial));
    if (trial->outcome == TILEC_TRIAL_BEST)
        listener->best = trial->index;
}

static void release_variant(void *variant) {
    tilec_variant_release(variant);
}

tilec_tuning_options tuning_options_of(const Launch *launch) {
    Job *job = launch->job;
    const Options *options = launch->bindings.session->options;
    LIST(tilec_candidate) candidates = {0};
    for (int i = 0; i < configs_of(launch)->count; i++)
        PUSH(job, candidates, read_candidate(launch, configs_of(launch)->items[i]));
    Strings scratch = {0};
    const tilec_parameter *parameter = NULL;
    for (int i = 0; (parameter = tilec_kernel_parameter(launch->kernel, i)); i++)
        if (launch_is_scratch(launch, parameter->name) || option_text(options, OPTION_NO_CHECK))
            PUSH(job, scratch, parameter->name);
    tilec_timing_options timing = timing_options(options);
    Tolerance tolerance = tolerance_from_options(options);
    return (tilec_tuning_options){.size = sizeof(tilec_tuning_options),
                                  .timing = job_copy(job, &timing, sizeof timing),
                                  .candidates = candidates.items,
                                  .candidate_count = candidates.count,
                                  .scratch = scratch.items,
                                  .scratch_count = scratch.count,
                                  .tolerance = tolerance.relative,
                                  .absolute_tolerance = tolerance.absolute,
                                  .afresh = option_text(options, OPTION_RETUNE)};
}

// All candidates run on the same buffers and run-time values, so those must not be made from what a candidate sets.
static void require_common_arguments(Launch *launch, const tilec_tuning_options *options) {
    Launch probe = *launch;
    probe.bindings = (Bindings){.job = launch->job, .session = launch->bindings.session, .kernel = launch->kernel};
    for (int i = 0; i < launch->bindings.all.count; i++) {
        const Binding *binding = launch->bindings.all.items[i];
        int index = tilec_kernel_parameter_index(launch->kernel, binding->name);
        bool is_set = false;
        for (int k = 0; index >= 0 && k < options->candidate_count; k++)
            is_set |= options->candidates[k].args[index].kind != TILEC_ARG_ABSENT;
        if (binding->is_fixed)
            bindings_fix(&probe.bindings, binding->name, binding->value);
        else if (!is_set)
            bindings_set(&probe.bindings, binding->name, binding->text);
    }
    launch_arguments(&probe, place_nowhere, NULL);
    if (probe.bindings.has_used_stand_in)
        job_fail(launch->job, STATUS_USAGE,
                 "%s cannot be tuned: an argument is made from RESIDENT or a tuned value, and only the grid may be",
                 tilec_kernel_name(launch->kernel));
}

Execution *execution_create_tuned(Launch *launch, Execution *owner, json_t *trials, double *seconds) {
    Job *job = launch->job;
    Listener listener = {.launch = launch, .trials = trials};
    tilec_tuning_options options = tuning_options_of(launch);
    options.host = &listener;
    options.grid = give_grid;
    options.report = note_trial;
    require_common_arguments(launch, &options);
    Execution *execution = execution_create_sharing(launch, owner);
    tilec_request *request = &launch->request;
    request->args = execution->args;
    request->arg_count = tilec_kernel_parameter_count(launch->kernel);
    uint64_t start = clock_nanoseconds();
    require(job, tilec_tune(launch->kernel, request, &options, &launch->variant));
    *seconds = (double)(clock_nanoseconds() - start) / 1e9;
    job_defer(job, release_variant, launch->variant);

    if (options.candidate_count)
        launch_apply_config(launch, configs_of(launch)->items[listener.best]);
    else
        request->configuration = listener.best + 1;
    bindings_adopt(&launch->bindings, tilec_variant_describe(launch->variant));
    request->args = execution->args = launch_arguments(launch, execution_place, owner ? owner : execution);
    execution->variant = launch->variant;
    execution->grid = launch_grid(launch);
    return execution;
}

const char *trials_best(const json_t *trials) {
    for (size_t i = 0; i < json_array_size(trials); i++)
        if (strcmp(json_text_at(json_array_get(trials, i), "outcome", ""), OUTCOMES[TILEC_TRIAL_BEST]) == 0)
            return json_text_at(json_array_get(trials, i), "candidate", NULL);
    return NULL;
}

json_t *tuning_describe(const Launch *launch, const char *name, json_t *trials, double seconds) {
    const char *timer = TIMER_NAMES[timing_options(launch->bindings.session->options).timer];
    return json_keep(launch->job, json_pack("{so ss sf sO}", "name", json_text(name), "timer", timer, "seconds",
                                            seconds, "tuning", trials));
}

json_t *launch_tune(Launch *launch, const char *name) {
    json_t *trials = json_keep(launch->job, json_array());
    double seconds = 0;
    execution_create_tuned(launch, NULL, trials, &seconds);
    return tuning_describe(launch, name, trials, seconds);
}

static void print_trial(const json_t *trial) {
    const char *reason = json_text_at(trial, "reason", NULL);
    if (reason)
        printf("  %12s", "");
    else
        printf("  %9.2f us", json_number_at(trial, "median_us", 0));
    printf("  %-8s  %s%s\n", json_text_at(trial, "outcome", ""), json_text_at(trial, "candidate", ""),
           json_is_true(json_object_get(trial, "recalled")) ? "  (from its record)" : "");
    if (reason)
        printf("%26s%.*s\n", "", (int)strcspn(reason, "\n"), reason);
}

void tuning_print(const Launch *launch, const json_t *result) {
    const json_t *trials = json_object_get(result, "tuning");
    tilec_timing_options timing = timing_options(launch->bindings.session->options);
    printf("%s: %zu candidates in %.2f s, timed by %s\n", json_text_at(result, "name", ""), json_array_size(trials),
           json_number_at(result, "seconds", 0), timing_describe(launch->job, &timing));
    for (size_t i = 0; i < json_array_size(trials); i++)
        print_trial(json_array_get(trials, i));
    fflush(stdout);
}
