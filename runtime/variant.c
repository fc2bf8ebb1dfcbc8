// From a request to its variant: through the memory cache, else by way of the decorators to code.
#include "runtime/variant.h"

#include <stdlib.h>
#include <string.h>

#include "runtime/decorating.h"
#include "runtime/devices/device.h"
#include "runtime/arguments/values.h"

enum { MAX_WARPS = 32, MAX_STAGES = 64 };
enum { KNOWN_FLAGS = 2 * TILEC_COMPLETED - 1 };

typedef struct Query {
    tilec_kernel *kernel;
    Arguments given;
    Settings settings; // with zero warps and stages where decorators are to choose
    unsigned flags;
    int configuration;           // as in the request
    const tilec_variant *pinned; // only its code will do
    unsigned generation;         // of the kernel, before anything was looked up
    Evaluator *evaluator;        // null where the compile's own reading completes the request
    Reading *reading;            // the caller's, or null
    tilec_variant *answer;
    bool is_provisional; // a compile might give a better one
} Query;

static bool is_decorated(const Query *query) {
    return (query->kernel->has_heuristics || query->kernel->has_configurations) && !(query->flags & TILEC_COMPLETED);
}

static bool is_complete(const Query *query) {
    const Target *target = &query->settings.target;
    return query->kernel->ir_signature ||
           (target->num_warps && target->num_stages && arguments_are_complete(&query->given));
}

// An answer under TILEC_NO_COMPILE may be only the best so far. Its key then holds the generation, so new code outdates
// it.
static bool make_key(Key *key, const Query *query, bool is_provisional) {
    const tilec_kernel *kernel = query->kernel;
    const struct {
        const void *subject; // pinned code stands for its kernel too
        uint32_t generation, choice;
    } scope = {query->pinned ? (const void *)query->pinned->code : kernel, is_provisional ? query->generation + 1 : 0,
               2 * (uint32_t)query->configuration + is_decorated(query)};
    key->length = 0;
    key_add(key, &scope, sizeof scope);
    key_add(key, &query->settings, sizeof query->settings);
    return kernel->ir_signature || key_add_arguments(key, &query->given, is_decorated(query));
}

// Not inlined, so that the key is off the stack while a compile runs.
__attribute__((noinline)) static tilec_variant *look_up(const Query *query, bool is_provisional) {
    Key key;
    return make_key(&key, query, is_provisional) ? memory_cache_find(&query->kernel->module->context->memory, &key)
                                                 : NULL;
}

__attribute__((noinline)) static void remember(const Query *query, tilec_variant *variant) {
    tilec_context *context = query->kernel->module->context;
    Key key;
    if (make_key(&key, query, query->is_provisional) && memory_cache_add(&context->memory, &key, variant))
        context_say_once(context, SAID_CACHE_IS_FULL,
                         "note: the memory cache is full, so code that has not run lately is being evicted");
}

// One way to complete the request.
typedef struct Candidate {
    Arguments completed;
    Settings settings;
    const char *configuration;
} Candidate;

static bool complete(Reading *reading, Evaluator *evaluator, Query *query, int choice, Candidate *candidate) {
    int count = query->given.rule_count;
    Completion completion = {NEW_ARRAY(reading->job, tilec_arg, count), query->settings.target, NULL};
    choice += query->configuration ? query->configuration - 1 : 0;
    bool exists = evaluator ? evaluator_complete(reading->job, evaluator, &query->given, choice, &completion)
                            : reading_complete(reading, &query->given, choice, completion.args, &completion.target,
                                               &completion.configuration);
    *candidate =
        (Candidate){{completion.args, count, query->given.rules, count}, query->settings, completion.configuration};
    candidate->settings.target = completion.target;
    return exists;
}

static bool find_candidate(Reading *reading, Query *query, int choice, Candidate *candidate) {
    if (query->configuration && choice > 0)
        return false;
    if (is_decorated(query) || !is_complete(query))
        return complete(reading, query->evaluator, query, choice, candidate);
    *candidate = (Candidate){query->given, query->settings, NULL};
    return choice == 0 && query->configuration <= 1;
}

static bool is_supplied(const Query *query, const Candidate *candidate, int index) {
    return is_replaced(argument_at(&query->given, index), argument_at(&candidate->completed, index));
}

typedef LIST(Code *) CodeList;

static void release_deferred(void *variant) {
    tilec_variant_release(variant);
}

static void keep_arguments(Keeper keeper, tilec_variant *variant, const Query *query, const Candidate *candidate) {
    const Arguments *signature = &variant->code->signature;
    tilec_arg *args = keep_array(keeper, (size_t)signature->count, sizeof *args);
    bool *is_rewritten = keep_array(keeper, (size_t)signature->count, sizeof *is_rewritten);
    for (int i = 0; i < signature->count; i++) {
        args[i] = signature->items[i];
        if (!is_supplied(query, candidate, i))
            continue;
        args[i] = argument_keep(keeper, &candidate->completed.items[i]);
        is_rewritten[i] = argument_at(&query->given, i)->kind != TILEC_ARG_ABSENT;
        if (is_rewritten[i])
            variant->is_rewritten = is_rewritten;
    }
    variant->info.args = args;
    if (query->kernel->has_heuristics && is_decorated(query))
        variant->before_heuristics = signature_of(keeper, &query->given);
}

static const tilec_arg *keep_given(Keeper keeper, const Arguments *given) {
    tilec_arg *kept = keep_array(keeper, (size_t)given->rule_count, sizeof *kept);
    for (int i = 0; i < given->rule_count; i++)
        kept[i] = argument_keep(keeper, argument_at(given, i));
    return kept;
}

static tilec_variant *new_variant(Job *job, const Query *query, const Candidate *candidate, Code *code,
                                  CodeList too_large) {
    tilec_variant *variant = heap_allocate(job, sizeof *variant);
    variant->references = 1;
    variant->code = code_retain(code);
    job_defer(job, release_deferred, variant);
    Keeper keeper = {job, &variant->arena};
    variant->is_decorated = is_decorated(query);
    variant->given = query->settings.until >= TILEC_STAGE_C_HEADER ? keep_given(keeper, &query->given) : NULL;
    variant->asked = query->settings.target;
    variant->too_large = (Code **)keep_array(keeper, (size_t)too_large.count, sizeof(Code *));
    for (int i = 0; i < too_large.count; i++)
        variant->too_large[variant->too_large_count++] = code_retain(too_large.items[i]);
    variant->info = (tilec_variant_info){.configuration = keep_string(keeper, candidate->configuration),
                                         .reason = code->reason,
                                         .sm = code->settings.target.sm,
                                         .num_warps = code->settings.target.num_warps,
                                         .num_stages = code->settings.target.num_stages,
                                         .symbol = code->binary.symbol,
                                         .threads = code_threads(code),
                                         .shared_bytes = code->binary.shared_bytes,
                                         .has_hidden_parameters = plan_hides_parameters(&code->binary.plan),
                                         .is_cooperative = code->binary.is_cooperative,
                                         .resident_programs = code->resident_programs};
    keep_arguments(keeper, variant, query, candidate);
    return variant;
}

static _Noreturn void fail_as(Job *job, const Code *code, const char *addition) {
    job_fail(job, (Status)tilec_error_status(code->failure), "%s%s", tilec_error_message(code->failure), addition);
}

static Code *obtain_code(Reading *reading, Query *query, int choice, const Candidate *candidate) {
    if (query->evaluator) {
        Code *found = code_find(reading->job, query->kernel, &candidate->completed, candidate->settings);
        if (found)
            return found;
        // The compile's own reading gives the decorators' notes, and counts the files that they read.
        complete(reading, NULL, query, choice, &(Candidate){0});
    }
    return code_obtain(reading, &candidate->completed, candidate->settings, query->flags);
}

static tilec_variant *compile_first_fit(Reading *reading, Query *query) {
    Job *job = reading->job;
    CodeList too_large = {0};
    Candidate candidate;
    for (int choice = 0; find_candidate(reading, query, choice, &candidate); choice++) {
        Code *code = obtain_code(reading, query, choice, &candidate);
        if (!code->failure)
            return new_variant(job, query, &candidate, code, too_large);
        if (tilec_error_status(code->failure) != TILEC_DOES_NOT_FIT)
            fail_as(job, code, "");
        PUSH(job, too_large, code);
    }
    if (too_large.count > 1)
        fail_as(job, too_large.items[0],
                job_format(job, "\nnote: none of the %d configurations fits; this was the first", too_large.count));
    if (too_large.count)
        fail_as(job, too_large.items[0], "");
    if (query->configuration > 1)
        job_fail(job, STATUS_USAGE, "`%s` has no configuration %d for these arguments", query->kernel->name,
                 query->configuration);
    job_fail(job, STATUS_INVALID, "no configuration of `%s` agrees with these arguments and survives pruning",
             query->kernel->name);
}

static tilec_variant *take_ready(Reading *reading, Query *query) {
    Candidate candidate;
    for (int choice = 0; find_candidate(reading, query, choice, &candidate); choice++) {
        Code *code = code_find(reading->job, query->kernel, &candidate.completed, candidate.settings);
        bool is_exact = code && !code->failure;
        query->is_provisional = !is_exact || choice > 0;
        if (!is_exact)
            code = code_find_ready(reading->job, query->kernel, &candidate.completed, candidate.settings);
        candidate.settings.target.avoids_tensor_maps = true;
        if (!code)
            code = code_find_ready(reading->job, query->kernel, &candidate.completed, candidate.settings);
        if (code)
            return new_variant(reading->job, query, &candidate, code, (CodeList){0});
    }
    return NULL;
}

// The first parameter whose supplied value the code cannot take, or -1.
static int find_misfit(const Query *query, const Candidate *candidate) {
    const Arguments *signature = &query->pinned->code->signature;
    Packed packed;
    packed.count = 0;
    packed.allows_types = false;
    for (int i = 0; i < signature->count; i++)
        if (is_supplied(query, candidate, i) &&
            argument_pack(&packed, &candidate->completed.items[i], &signature->items[i], &signature->rules[i]))
            return i;
    return -1;
}

static tilec_variant *take_pinned(Reading *reading, Query *query) {
    Code *code = query->pinned->code;
    const char *name = "the configuration";
    Candidate candidate;
    for (int choice = 0; find_candidate(reading, query, choice, &candidate); choice++) {
        int misfit = find_misfit(query, &candidate);
        if (misfit < 0)
            return new_variant(reading->job, query, &candidate, code, (CodeList){0});
        if (choice == 0 || !memcmp(&candidate.settings.target, &code->settings.target, sizeof(Target)))
            name = query->given.rules[misfit].name;
    }
    job_fail(reading->job, STATUS_INVALID,
             "this variant of `%s` cannot take these arguments: for them, its decorators give another value for `%s`",
             query->kernel->name, name);
}

static void observe_phase(void *observer, Phase phase, uint64_t start, uint64_t end) {
    const tilec_kernel *kernel = observer;
    const tilec_context_options *options = &kernel->module->context->options;
    options->observe_phase(options->host, kernel->name, phase_name(phase), start, end);
}

static Reading *start_reading(Job *job, const Query *query, bool compiles) {
    const tilec_context *context = query->kernel->module->context;
    Reading *reading = query->reading ? query->reading : NEW(job, Reading);
    reading->job = job;
    reading->kernel = query->kernel;
    reading->tells_notes = compiles;
    reading->timer = reading->timer ? reading->timer : NEW(job, PhaseTimer);
    *reading->timer =
        (PhaseTimer){.observe = context->options.observe_phase ? observe_phase : NULL, .observer = query->kernel};
    reading->started = clock_nanoseconds();
    return reading;
}

static void answer(Job *job, void *data) {
    Query *query = data;
    bool compiles = !query->pinned && !(query->flags & TILEC_NO_COMPILE);
    Reading *reading = start_reading(job, query, compiles);
    signature_of((Keeper){job, &job->arena}, &query->given); // refuses faulty arguments before anything follows them
    if (query->flags & TILEC_COMPLETED && !is_complete(query))
        job_fail(job, STATUS_USAGE, "under TILEC_COMPLETED, `%s` needs every argument, num_warps and num_stages",
                 query->kernel->name);
    bool is_cached = !(query->flags & TILEC_SKIP_MEMORY_CACHE);
    if (is_cached && is_decorated(query))
        query->evaluator = evaluator_borrow(job, query->kernel);

    tilec_variant *variant = compiles        ? compile_first_fit(reading, query)
                             : query->pinned ? take_pinned(reading, query)
                                             : take_ready(reading, query);
    phase_stop(reading->timer);
    if (!variant)
        return;
    if (is_cached)
        remember(query, variant);
    query->answer = variant_retain(variant);
}

static tilec_error *answer_in(Job *job, Query *query) {
    Status status = job_run(job, answer, query);
    return status == STATUS_OK ? NULL : tilec_error_create((tilec_status)status, job->message);
}

static tilec_error *ask(Query *query, tilec_variant **variant) {
    if (query->kernel->module->context->options.disabled_caches & TILEC_CACHE_MEMORY ||
        query->settings.until >= TILEC_STAGE_C_HEADER) // a launcher's guards hold this request's own values
        query->flags |= TILEC_SKIP_MEMORY_CACHE;
    query->generation = query->kernel->generation;
    if (!(query->flags & TILEC_SKIP_MEMORY_CACHE)) {
        *variant = look_up(query, false);
        if (!*variant && query->flags & TILEC_NO_COMPILE)
            *variant = look_up(query, true);
        if (*variant)
            return NULL;
    }
    tilec_error *error = query->reading ? answer_in(query->reading->job, query) : call_deep(answer, query);
    *variant = query->answer;
    return error || *variant ? error : error_not_ready();
}

tilec_error *arguments_for(const tilec_kernel *kernel, const tilec_arg *args, int count, Arguments *arguments) {
    *arguments = (Arguments){args, count, kernel->rules, kernel->parameter_count};
    if (count < 0 || (count && !args))
        return error_format(TILEC_USAGE, "the list of arguments is null or has a negative count");
    if (count > kernel->parameter_count)
        return error_format(TILEC_USAGE, "`%s` has %d parameters, but was given %d arguments", kernel->name,
                            kernel->parameter_count, count);
    return NULL;
}

static Target choose_target(const tilec_kernel *kernel, const tilec_request *request) {
    Target target = {.sm = request->sm, .num_warps = request->num_warps, .num_stages = request->num_stages};
    const Target *own = &kernel->ir_target; // zero for source
    target.num_warps = target.num_warps ? target.num_warps : own->num_warps;
    target.num_stages = target.num_stages ? target.num_stages : own->num_stages;
    if (!target.sm)
        target.sm = own->sm ? own->sm : request->device ? request->device->info.sm : architecture_default()->sm;
    if (!target_architecture(&target))
        return target;
    if (request->device)
        target_take_limit(&target, request->device->info.sm, request->device->info.shared_bytes);
    target.avoids_tensor_maps = request->flags & TILEC_NO_TENSOR_MAPS || request->until >= TILEC_STAGE_C_HEADER ||
                                (request->device && request->device->refuses_tensor_maps);
    target.is_dependent = request->flags & TILEC_DEPENDENT_LAUNCH && target_has(&target, FEATURE_DEPENDENT_LAUNCH);
    return target;
}

static void refuse_architecture(Job *job, void *data) {
    const Target *target = data;
    job_fail(job, STATUS_USAGE, "the architecture must be %s, not sm_%d", architecture_names(job), target->sm);
}

static tilec_error *check_request(const tilec_kernel *kernel, const tilec_request *request, Target target) {
    if (!target_architecture(&target))
        return call(refuse_architecture, &target);
    if (target.num_warps < 0 || target.num_warps > MAX_WARPS || target.num_warps & (target.num_warps - 1))
        return error_format(TILEC_USAGE, "num_warps must be a power of two up to %d, not %d", MAX_WARPS,
                            target.num_warps);
    if (target.num_stages < 0 || target.num_stages > MAX_STAGES)
        return error_format(TILEC_USAGE, "num_stages must be from 1 to %d, not %d", MAX_STAGES, target.num_stages);
    if (request->flags & ~(unsigned)KNOWN_FLAGS)
        return error_format(TILEC_USAGE, "tilec %s has no request flag %#x", tilec_version(),
                            request->flags & ~(unsigned)KNOWN_FLAGS);
    if (request->configuration < 0)
        return error_format(TILEC_USAGE, "configurations count from 1, and there is no %d", request->configuration);
    if ((unsigned)request->until >= STAGE_COUNT)
        return error_format(TILEC_USAGE, "%d is no tilec_stage", (int)request->until);
    const tilec_device *device = request->device;
    if (device && device->context != kernel->module->context)
        return error_format(TILEC_USAGE, "the device and the kernel belong to different contexts");
    bool assembles = request->until == TILEC_STAGE_DEFAULT || request->until == TILEC_STAGE_CUBIN;
    if (device && device->gpu && assembles && !gpu_can_run(device->gpu, target.sm))
        return error_format(TILEC_UNAVAILABLE, "%s cannot run code for %s", device->info.name, target_name(&target));
    return NULL;
}

static tilec_error *ask_for_request(tilec_kernel *kernel, const tilec_request *request, Reading *reading,
                                    tilec_variant **variant) {
    *variant = NULL;
    Query query = {
        .kernel = kernel, .flags = request->flags, .configuration = request->configuration, .reading = reading};
    query.settings = (Settings){request->device, choose_target(kernel, request), request->until,
                                (request->flags & TILEC_LINE_INFO) != 0};
    tilec_error *error = check_request(kernel, request, query.settings.target);
    if (!error)
        error = arguments_for(kernel, request->args, request->arg_count, &query.given);
    if (request->flags & TILEC_DEPENDENT_LAUNCH && !query.settings.target.is_dependent)
        context_say_once(
            kernel->module->context, SAID_NO_DEPENDENT_LAUNCH,
            "note: a dependent launch has no effect below sm_90a: a kernel starts once the last has ended");
    return error ? error : ask(&query, variant);
}

tilec_error *variant_for(tilec_kernel *kernel, const tilec_request *request, tilec_variant **variant) {
    return ask_for_request(kernel, request, NULL, variant);
}

tilec_error *variant_compile_through(Reading *reading, const tilec_request *request, tilec_variant **variant) {
    tilec_error *error = ask_for_request(reading->kernel, request, reading, variant);
    return error ? error : variant_make_suit(reading->kernel, request, variant);
}

tilec_error *variant_recheck(const tilec_variant *pinned, const Arguments *given, tilec_variant **variant) {
    Query query = {
        .kernel = pinned->code->kernel, .given = *given, .settings = pinned->code->settings, .pinned = pinned};
    query.settings.target = pinned->asked;
    return ask(&query, variant);
}

void tilec_variant_release(tilec_variant *variant) {
    if (!variant || --variant->references > 0)
        return;
    for (int i = 0; i < variant->too_large_count; i++)
        code_release(variant->too_large[i]);
    code_release(variant->code);
    for (int i = 0; i < COUNT_OF(variant->c_stages); i++)
        free(variant->c_stages[i]);
    arena_free(&variant->arena);
    free(variant);
}

const tilec_variant_info *tilec_variant_describe(const tilec_variant *variant) {
    return &variant->info;
}

const tilec_metrics *tilec_variant_metrics(const tilec_variant *variant) {
    return &variant->code->metrics;
}

typedef struct Staging {
    const tilec_variant *variant;
    tilec_stage stage;
    _Atomic(Bytes *) *slot;
} Staging;

static void make_stage(Job *job, void *data) {
    const Staging *staging = data;
    Bytes made = code_stage(job, staging->variant, staging->stage);
    Bytes *kept = heap_allocate(job, sizeof *kept + made.size + 1), *expected = NULL;
    *kept = (Bytes){memcpy(kept + 1, made.data, made.size), made.size};
    if (!atomic_compare_exchange_strong(staging->slot, &expected, kept))
        free(kept);
}

tilec_error *tilec_variant_stage(tilec_variant *variant, tilec_stage stage, const char **bytes, size_t *size) {
    *bytes = NULL;
    if (stage == TILEC_STAGE_DEFAULT || (unsigned)stage >= STAGE_COUNT)
        return error_format(TILEC_USAGE, "%d is no stage that can be shown", (int)stage);
    bool is_c = stage >= TILEC_STAGE_C_HEADER;
    _Atomic(Bytes *) *slot = is_c ? &variant->c_stages[stage - TILEC_STAGE_C_HEADER] : &variant->code->stages[stage];
    tilec_error *error = *slot ? NULL : call_deep(make_stage, &(Staging){variant, stage, slot});
    if (error)
        return error;
    const Bytes *made = *slot;
    *bytes = made->data;
    if (size)
        *size = made->size;
    return NULL;
}

typedef struct Complaint {
    const Code *code;
    int index;
    const char *problem;
} Complaint;

static void complain(Job *job, void *data) {
    const Complaint *complaint = data;
    const Arguments *signature = &complaint->code->signature;
    Text assumed = {.job = job};
    value_spell(&assumed, &signature->items[complaint->index]);
    job_fail(job, STATUS_INVALID, "this variant of `%s` was compiled for %s=%s, and cannot take that argument: %s",
             complaint->code->kernel->name, signature->rules[complaint->index].name, text_string(&assumed),
             complaint->problem);
}

tilec_error *error_for_argument(const Code *code, int index, const char *problem) {
    return call(complain, &(Complaint){code, index, problem});
}
