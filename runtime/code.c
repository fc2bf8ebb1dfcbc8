// Each kernel's table of code, through which threads that want the same code share one compile.
#include "runtime/code.h"

#include <stdlib.h>
#include <string.h>

_Static_assert(sizeof(Settings) == sizeof(void *) + sizeof(Target) + 2 * sizeof(uint32_t), "Settings has no padding");

static tilec_context *context_of(const tilec_kernel *kernel) {
    return kernel->module->context;
}

Code *code_retain(Code *code) {
    tilec_context *context = context_of(code->kernel);
    pthread_mutex_lock(&context->lock);
    code->references++;
    pthread_mutex_unlock(&context->lock);
    return code;
}

static void unlist(Code *code) {
    if (!code->is_listed)
        return;
    HASH_DELETE(hh, code->kernel->codes, code); // NOLINT(bugprone-casting-through-void)
    DL_DELETE(*code->family, code);
    code->is_listed = false;
}

// The list that holds all code which differs from this only in what it assumes of run-time arguments.
static Code **family_of(const tilec_kernel *kernel, const Arguments *signature, Settings settings) {
    Key key;
    key.length = 0;
    key_add(&key, (const void *)&kernel, sizeof kernel);
    key_add(&key, &settings, sizeof settings);
    for (int i = 0; i < signature->count; i++)
        if (signature->rules[i].is_constexpr)
            key_add_arguments(&key, &(Arguments){&signature->items[i], 1, &signature->rules[i], 1}, false);
    size_t hash = key.length <= KEY_CAPACITY ? hash_bytes(key.bytes, key.length) : 0;
    return &context_of(kernel)->families[hash % FAMILY_LISTS];
}

void code_release(Code *code) {
    tilec_module *module = code->kernel->module;
    pthread_mutex_lock(&module->context->lock);
    bool is_last = --code->references == 0;
    if (is_last)
        unlist(code);
    pthread_mutex_unlock(&module->context->lock);
    if (!is_last)
        return;
    module->context->memory.first.bytes -= code->charged_bytes;
    for (int i = 0; i < STAGE_COUNT; i++)
        free(code->stages[i]);
    tilec_error_free(code->failure);
    job_release(&code->store);
    pthread_mutex_destroy(&code->maps.lock);
    free(code);
    module_drop(module);
}

static void release_deferred(void *code) {
    code_release(code);
}

Code *code_hold(Job *job, Code *code) {
    if (code)
        job_defer(job, release_deferred, code);
    return code;
}

Code *code_create(Job *job, tilec_kernel *kernel, const Arguments *completed, Settings settings) {
    Code *code = heap_allocate(job, sizeof *code);
    code->references = 1;
    code->kernel = kernel;
    code->settings = settings;
    pthread_mutex_init(&code->maps.lock, NULL);
    module_retain(kernel->module);
    code_hold(job, code);
    const tilec_arg *signature = kernel->ir_signature;
    if (!signature)
        signature = signature_of((Keeper){job, &code->store.arena}, completed);
    code->signature = (Arguments){signature, completed->rule_count, completed->rules, completed->rule_count};
    return code;
}

static void make_identity(Job *job, Key *key, const tilec_kernel *kernel, const Arguments *completed,
                          Settings settings) {
    key->length = 0;
    key_add(key, &settings, sizeof settings);
    if (!kernel->ir_signature && !key_add_arguments(key, completed, false))
        job_fail(job, STATUS_INVALID, "the constant arguments pass the limit of %d KiB", KEY_CAPACITY >> 10);
}

static Bytes identity_of(Job *job, Code *code, const Arguments *completed) {
    Key key;
    make_identity(job, &key, code->kernel, completed, code->settings);
    return (Bytes){keep_bytes((Keeper){job, &code->store.arena}, key.bytes, key.length), key.length};
}

Code *code_find(Job *job, tilec_kernel *kernel, const Arguments *completed, Settings settings) {
    Key key;
    make_identity(job, &key, kernel, completed, settings);
    Code *found = NULL;
    pthread_mutex_lock(&context_of(kernel)->lock);
    HASH_FIND(hh, kernel->codes, key.bytes, key.length, found);
    if (found && found->state == CODE_COMPILING)
        found = NULL;
    if (found)
        found->references++;
    pthread_mutex_unlock(&context_of(kernel)->lock);
    return code_hold(job, found);
}

Code *code_wait_or_list(Job *job, Code *code, const Arguments *completed, Code **previous) {
    Bytes identity = identity_of(job, code, completed);
    tilec_kernel *kernel = code->kernel;
    tilec_context *context = context_of(kernel);
    Code *found = NULL;
    code->family = family_of(kernel, &code->signature, code->settings);
    pthread_mutex_lock(&context->lock);
    HASH_FIND(hh, kernel->codes, identity.data, identity.size, found);
    if (found) {
        found->references++;
        while (found->state == CODE_COMPILING)
            pthread_cond_wait(&context->code_finished, &context->lock);
    } else {
        HASH_ADD_KEYPTR(hh, kernel->codes, identity.data, identity.size, code);
        code->is_listed = code->hh.tbl != NULL;
        if (code->is_listed)
            DL_APPEND(*code->family, code);
        *previous = code->is_listed ? code->hh.prev : NULL;
        if (*previous)
            (*previous)->references++;
    }
    pthread_mutex_unlock(&context->lock);
    return found;
}

// Only a lack of room is remembered, since any other failure may pass.
void code_publish(Code *code) {
    tilec_context *context = context_of(code->kernel);
    code->charged_bytes = sizeof *code + code->store.arena.reserved;
    context->memory.first.bytes += code->charged_bytes;
    pthread_mutex_lock(&context->lock);
    code->state = code->failure ? CODE_FAILED : CODE_READY;
    if (code->failure && tilec_error_status(code->failure) != TILEC_DOES_NOT_FIT)
        unlist(code);
    code->kernel->generation += !code->failure;
    pthread_cond_broadcast(&context->code_finished);
    pthread_mutex_unlock(&context->lock);
}

Code *code_find_ready(Job *job, tilec_kernel *kernel, const Arguments *completed, Settings settings) {
    const tilec_arg *signature = kernel->ir_signature;
    if (!signature)
        signature = signature_of((Keeper){job, &job->arena}, completed);
    Arguments wanted = {signature, completed->rule_count, completed->rules, completed->rule_count};
    Code **family = family_of(kernel, &wanted, settings), *best = NULL;
    pthread_mutex_lock(&context_of(kernel)->lock);
    for (Code *code = *family; code; code = code->next)
        if (code->kernel == kernel && code->state == CODE_READY &&
            memcmp(&code->settings, &settings, sizeof settings) == 0 && signature_covers(&code->signature, signature) &&
            (!best || signature_covers(&best->signature, code->signature.items)))
            best = code;
    if (best)
        best->references++;
    pthread_mutex_unlock(&context_of(kernel)->lock);
    return code_hold(job, best);
}

// An argument that the code would take as it is counts for nothing.
static int distance(const Code *code, const Code *wanted) {
    const Target *target = &code->settings.target, *asked = &wanted->settings.target;
    int differences = memcmp(&code->settings, &wanted->settings, sizeof code->settings) != 0;
    differences += (target->num_warps != asked->num_warps) + (target->num_stages != asked->num_stages);
    for (int i = 0; i < code->signature.count; i++) {
        Arguments one = {&code->signature.items[i], 1, &code->signature.rules[i], 1};
        differences += !signature_covers(&one, &wanted->signature.items[i]);
    }
    return differences;
}

Code *code_find_nearest(Job *job, const Code *wanted, CodeState *state) {
    enum { MOST_COMPARED = 1024 }; // the lock is held, and a server may ask at every launch
    Code *nearest = NULL;
    int least = INT32_MAX, compared = 0;
    pthread_mutex_lock(&context_of(wanted->kernel)->lock);
    for (Code *code = wanted->kernel->codes; code && compared++ < MOST_COMPARED; code = code->hh.next) {
        int own = distance(code, wanted);
        if (own < least && (code->state == CODE_READY || (code->state == CODE_COMPILING && !own))) {
            nearest = code;
            least = own;
        }
    }
    if (nearest) {
        nearest->references++;
        *state = least ? CODE_READY : CODE_COMPILING; // ready code that would do has only just become so
    }
    pthread_mutex_unlock(&context_of(wanted->kernel)->lock);
    return code_hold(job, nearest);
}

Function *code_specialise_through(Reading *reading, const Code *code) {
    return reading_specialise(reading, code->signature.items, code->settings.target, NEW(reading->job, LayoutSource));
}

Function *code_specialise(Job *job, const Code *code) {
    Reading *reading = NEW(job, Reading);
    *reading = (Reading){.job = job, .kernel = code->kernel};
    return code_specialise_through(reading, code);
}

// A tuple's members are called `name.0`.
int code_parameter_behind(Job *job, const Code *code, const char *name) {
    int index = tilec_kernel_parameter_index(code->kernel, name);
    if (index < 0)
        index = tilec_kernel_parameter_index(code->kernel, job_copy(job, name, strcspn(name, ".")));
    JOB_REQUIRE(job, index >= 0);
    return index;
}
