#include "runtime/jit/query.h"

#include "runtime/decorating.h"
#include "runtime/jit/answers.h"
#include "runtime/shared_reading.h"

// An answer under TILEC_NO_COMPILE may be only the best so far. Its key then holds the generation, so new code outdates
// it. So does a new choice of the tuner's.
static bool make_key(Key *key, const Query *query, bool is_provisional) {
    const tilec_kernel *kernel = query->kernel;
    const struct {
        const void *subject; // pinned code stands for its kernel too
        uint32_t generation, choice;
    } scope = {query->pinned ? (const void *)query->pinned->code : kernel, is_provisional ? query->generation + 1 : 0,
               4 * (uint32_t)query->configuration + 2 * query_is_tuned(query) + query_is_decorated(query)};
    key->length = 0;
    key_add(key, &scope, sizeof scope);
    if (query_is_tuned(query))
        key_add(key, &query->choices, sizeof query->choices);
    key_add(key, &query->settings, sizeof query->settings);
    return kernel->ir_signature || key_add_arguments(key, &query->given, query_is_decorated(query));
}

// Not inlined, so that the key is off the stack while a compile runs.
__attribute__((noinline)) static tilec_variant *look_up(const Query *query, bool is_provisional) {
    Key key;
    return make_key(&key, query, is_provisional) ? memory_cache_find(&query->kernel->module->context->memory, &key)
                                                 : NULL;
}

__attribute__((noinline)) static void remember(const Query *query, tilec_variant *variant) {
    tilec_context *context = query->kernel->module->context;
    MemoryItem item = {.variant = variant,
                       .references = &variant->references,
                       .bytes = sizeof *variant + variant->arena.reserved,
                       .first_of_code = &variant->code->first_entry,
                       .firsts_of_module = &query->kernel->module->cached};
    Key key;
    if (make_key(&key, query, query->is_provisional) && memory_cache_add(&context->memory, &key, item))
        context_say_once(context, SAID_CACHE_IS_FULL,
                         "note: the memory cache is full, so code that has not run lately is being evicted");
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
    if (query->flags & TILEC_COMPLETED && !query_is_complete(query))
        job_fail(job, STATUS_USAGE, "under TILEC_COMPLETED, `%s` needs every argument, num_warps and num_stages",
                 query->kernel->name);
    bool is_cached = !(query->flags & TILEC_SKIP_MEMORY_CACHE);
    if (is_cached && query_is_decorated(query))
        query->evaluator = evaluator_borrow(job, query->kernel);
    if (query_is_tuned(query))
        prefer_tuned(reading, query);

    tilec_variant *variant = compiles        ? compile_first_fit(reading, query)
                             : query->pinned ? take_pinned(reading, query)
                                             : take_ready(reading, query);
    phase_stop(reading->timer);
    if (is_cached)
        remember(query, variant);
    query->answer = variant_retain(variant);
}

static tilec_error *answer_in(Job *job, Query *query) {
    Status status = job_run(job, answer, query);
    return status == STATUS_OK ? NULL : tilec_error_create((tilec_status)status, job->message);
}

static void answer_through_shared_reading(Job *job, void *data) {
    Query *query = data;
    with_shared_reading(job, query->kernel, &query->reading, answer, query);
}

static tilec_error *find_answer(Query *query) {
    if (query->reading)
        return answer_in(query->reading->job, query);
    bool is_shared = query->flags & TILEC_SHARE_READING && module_is_worth_sharing(query->kernel->module);
    return call_deep(is_shared ? answer_through_shared_reading : answer, query);
}

tilec_error *query_ask(Query *query, tilec_variant **variant) {
    if (query->kernel->module->context->options.disabled_caches & TILEC_CACHE_MEMORY || query->flags & TILEC_PORTABLE ||
        query->settings.until >= TILEC_STAGE_C_HEADER) // a launcher's guards hold this request's own values
        query->flags |= TILEC_SKIP_MEMORY_CACHE;
    query->generation = query->kernel->generation;
    query->choices = query->kernel->module->context->choices.generation;
    if (!(query->flags & TILEC_SKIP_MEMORY_CACHE)) {
        *variant = look_up(query, false);
        if (!*variant && query->flags & TILEC_NO_COMPILE)
            *variant = look_up(query, true);
        if (*variant)
            return NULL;
    }
    tilec_error *error = find_answer(query);
    *variant = query->answer;
    return error;
}
