// Turns a host's list, or the configurations of @triton.autotune, into requests, and compiles them.
#include "runtime/tuning/tuning.h"
#include "runtime/values.h"

static void add_trial(Tuning *tuning, tilec_request request, const char *description) {
    Trial trial = {.result = {tuning->trials.count, description, .outcome = TILEC_TRIAL_SLOWER}, .request = request};
    PUSH(tuning->job, tuning->trials, trial);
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

typedef struct Listing {
    Tuning *tuning;
    const Arguments *given;
    const char *description;
} Listing;

static void add_configuration(Job *job, void *data) {
    const Listing *listing = data;
    tilec_request request = listing->tuning->request;
    request.configuration = listing->tuning->trials.count + 1;
    add_trial(listing->tuning, request, job_format(job, "%s", listing->description ? listing->description : ""));
}

static void read_configurations(Job *job, void *data) {
    Listing *listing = data;
    Tuning *tuning = listing->tuning;
    const tilec_request *request = &tuning->request;
    Reading *reading = NEW(job, Reading);
    *reading = (Reading){.job = job, .kernel = tuning->kernel};
    tilec_arg *completed = NEW_ARRAY(job, tilec_arg, listing->given->rule_count);
    for (int choice = 0;; choice++) {
        Target target = {.sm = request->sm ? request->sm : request->device->info.sm,
                         .num_warps = request->num_warps,
                         .num_stages = request->num_stages};
        if (!reading_complete(reading, listing->given, choice, completed, &target, &listing->description))
            break;
        job_run_in(job, tuning->job, add_configuration, listing);
    }
    const bool *is_key = frontend_tuning_key(reading->reader, reading->info);
    for (int i = 0; i < listing->given->rule_count; i++)
        tuning->is_key[i] = !is_key || is_key[i];
}

void list_candidates(Tuning *tuning) {
    const tilec_request *request = &tuning->request;
    Arguments given = checked_arguments(tuning, request->args, request->arg_count);
    for (int i = 0; i < tuning->options.candidate_count; i++)
        add_given(tuning, &given, &tuning->options.candidates[i]);
    bool is_decided =
        request->configuration || (request->num_warps && request->num_stages && arguments_are_complete(&given));
    if (!tuning->trials.count && tuning->kernel->has_configurations && !is_decided) {
        tuning->is_key = NEW_ARRAY(tuning->job, bool, given.rule_count);
        bench_require(tuning->job, &tuning->bench, call_deep(read_configurations, &(Listing){tuning, &given, NULL}));
    }
    if (!tuning->trials.count)
        add_trial(tuning, *request, "");
    for (Trial *trial = tuning->trials.items; trial < tuning->trials.items + tuning->trials.count; trial++)
        if (!*trial->result.description)
            trial->result.description = "as given";
}

static void release_variant(void *variant) {
    tilec_variant_release(variant);
}

// The memory cache keeps what the warm-up makes, and compiling each again tells its own failure.
static void compile_in_parallel(Tuning *tuning) {
    tilec_context *context = tuning->kernel->module->context;
    if (context->options.disabled_caches & TILEC_CACHE_MEMORY || tuning->request.flags & TILEC_SKIP_MEMORY_CACHE)
        return;
    tilec_warmup_item *items = NEW_ARRAY(tuning->job, tilec_warmup_item, tuning->trials.count);
    for (int i = 0; i < tuning->trials.count; i++)
        items[i] = (tilec_warmup_item){tuning->kernel, &tuning->trials.items[i].request};
    tilec_warmup *warmup = NULL;
    bench_require(tuning->job, &tuning->bench, tilec_warmup_start(context, items, tuning->trials.count, &warmup));
    tilec_error_free(tilec_warmup_finish(warmup));
}

void compile_candidates(Tuning *tuning) {
    compile_in_parallel(tuning);
    for (Trial *trial = tuning->trials.items; trial < tuning->trials.items + tuning->trials.count; trial++) {
        tilec_error *error = tilec_compile(tuning->kernel, &trial->request, &trial->variant);
        if (error) {
            trial_fail(tuning, trial, error);
            continue;
        }
        job_defer(tuning->job, release_variant, trial->variant);
        trial->grid = (tilec_grid){1, 1, 1};
        bench_require(tuning->job, &tuning->bench,
                      tuning->options.grid(tuning->options.host, &trial->variant->info, &trial->grid));
    }
}
