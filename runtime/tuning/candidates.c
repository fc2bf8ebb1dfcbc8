// Turns a host's list, or the configurations of @triton.autotune, into requests.
#include "runtime/arguments/values.h"
#include "runtime/jit/tuned.h"
#include "runtime/tuning/tuning.h"

static Trial *add_trial(Tuning *tuning, tilec_request request, const char *description) {
    description = description && *description ? description : "as given";
    tilec_trial result = {tuning->trials.count, description, .outcome = TILEC_TRIAL_SLOWER};
    PUSH(tuning->job, tuning->trials, ((Trial){result, tuning, tuning->kernel, .request = request}));
    return &tuning->trials.items[result.index];
}

static Arguments checked_arguments(Tuning *tuning, const tilec_arg *args, int count) {
    Arguments arguments;
    bench_require(tuning->job, &tuning->bench, arguments_for(tuning->kernel, args, count, &arguments));
    signature_of((Keeper){tuning->job, &tuning->job->arena}, &arguments); // refuses faulty ones
    return arguments;
}

static void take_count(Text *description, const char *name, int given, int *count) {
    if (!given)
        return;
    *count = given;
    text_printf(description, "%s%s=%d", description->length ? ", " : "", name, given);
}

static void add_given(Tuning *tuning, const Arguments *common, const tilec_candidate *candidate) {
    Arguments own = checked_arguments(tuning, candidate->args, candidate->arg_count);
    tilec_arg *args = NEW_ARRAY(tuning->job, tilec_arg, own.rule_count);
    Text description = {.job = tuning->job};
    for (int i = 0; i < own.rule_count; i++) {
        const tilec_arg *arg = argument_at(&own, i);
        args[i] = arg->kind == TILEC_ARG_ABSENT ? *argument_at(common, i) : *arg;
        if (arg->kind == TILEC_ARG_BUFFER)
            job_fail(tuning->job, STATUS_USAGE, "a candidate cannot have a buffer of its own for `%s`",
                     own.rules[i].name);
        if (arg->kind != TILEC_ARG_ABSENT) {
            text_printf(&description, "%s%s=", description.length ? ", " : "", own.rules[i].name);
            value_spell(&description, arg);
        }
    }
    tilec_request request = tuning->request;
    request.args = args;
    request.arg_count = own.rule_count;
    take_count(&description, "num_warps", candidate->num_warps, &request.num_warps);
    take_count(&description, "num_stages", candidate->num_stages, &request.num_stages);
    add_trial(tuning, request, text_string(&description));
}

static void add_prepared(Tuning *tuning, const tilec_prepared_candidate *candidate) {
    tilec_request request;
    bench_require(tuning->job, &tuning->bench,
                  read_options(&request, sizeof request, candidate->request, "tilec_request"));
    if (!candidate->kernel || request.device != tuning->request.device)
        job_fail(tuning->job, STATUS_USAGE, "a prepared candidate needs a kernel, and the device that is tuned on");
    request.size = sizeof request;
    request.flags &= ~(unsigned)TILEC_NO_COMPILE;
    add_trial(tuning, request, candidate->description)->kernel = candidate->kernel;
}

typedef struct Listing {
    Tuning *tuning;
    const Arguments *given;
    const char *key;
    // Of the latest configuration.
    tilec_arg *completed;
    Target target;
    const char *description;
} Listing;

// Its request is complete, since having each compile evaluate the decorator again would take quadratic time.
static void add_configuration(Job *job, void *data) {
    const Listing *listing = data;
    tilec_arg completed = tilec_tuple(listing->completed, (size_t)listing->given->rule_count);
    tilec_request request = listing->tuning->request;
    request.args = argument_keep((Keeper){job, &job->arena}, &completed).as.members;
    request.arg_count = listing->given->rule_count;
    request.num_warps = listing->target.num_warps;
    request.num_stages = listing->target.num_stages;
    request.max_registers = listing->target.max_registers;
    request.flags = (request.flags & ~(unsigned)ALL_MODES) | listing->target.modes;
    const char *description = job_format(job, "%s", listing->description ? listing->description : "");
    add_trial(listing->tuning, request, description)->is_completed = true;
}

static void keep_key(Job *job, void *data) {
    const Listing *listing = data;
    listing->tuning->served_key = job_format(job, "%s", listing->key);
}

static void read_configurations(Job *job, void *data) {
    Listing *listing = data;
    Tuning *tuning = listing->tuning;
    const tilec_request *request = &tuning->request;
    Reading *reading = NEW(job, Reading);
    *reading = (Reading){.job = job, .kernel = tuning->kernel};
    listing->completed = NEW_ARRAY(job, tilec_arg, listing->given->rule_count);
    for (int choice = 0;; choice++) {
        listing->target = (Target){.sm = request->sm ? request->sm : request->device->info.sm,
                                   .num_warps = request->num_warps,
                                   .num_stages = request->num_stages,
                                   .max_registers = (int)request->max_registers,
                                   .modes = request->flags & ALL_MODES};
        if (!reading_complete(reading, listing->given, choice, listing->completed, &listing->target,
                              &listing->description))
            break;
        job_run_in(job, tuning->job, add_configuration, listing);
    }
    Arguments given = *listing->given;
    listing->key = tuning_key_of(reading, &given, listing->target.sm);
    job_run_in(job, tuning->job, keep_key, listing);
    for (int i = 0; i < given.rule_count; i++)
        tuning->is_key[i] = given.rules[i].is_tuning_key;
}

void list_candidates(Tuning *tuning) {
    const tilec_request *request = &tuning->request;
    Arguments given = checked_arguments(tuning, request->args, request->arg_count);
    for (int i = 0; i < tuning->options.candidate_count; i++)
        if (tuning->options.prepared)
            add_prepared(tuning, &tuning->options.prepared[i]);
        else
            add_given(tuning, &given, &tuning->options.candidates[i]);
    bool is_decided =
        request->configuration || (request->num_warps && request->num_stages && arguments_are_complete(&given));
    if (!tuning->trials.count && tuning->kernel->has_configurations && !is_decided) {
        tuning->is_key = NEW_ARRAY(tuning->job, bool, given.rule_count);
        bench_require(tuning->job, &tuning->bench,
                      call_deep(read_configurations, &(Listing){.tuning = tuning, .given = &given}));
    }
    if (!tuning->trials.count)
        add_trial(tuning, *request, "");
}
