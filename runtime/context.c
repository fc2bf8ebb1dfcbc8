#include "runtime/context.h"

#include <stdlib.h>

#include "codegen/codegen.h"
#include "runtime/devices/device.h"
#include "runtime/base/threads.h"

enum { DEFAULT_MEMORY_BYTES = 256 << 20, DEFAULT_DISK_BYTES = 1 << 30, LAYOUT_CACHE_BYTES = 32 << 20 };

extern const char embedded_build_id[];

const char *tilec_version(void) {
    return TILEC_VERSION;
}

const char *tilec_build_id(void) {
    return embedded_build_id;
}

const char *tilec_llvm_version(void) {
    return codegen_llvm_version();
}

void context_log(const tilec_context *context, tilec_log_level level, const char *message) {
    if (context->options.log)
        context->options.log(context->options.host, level, message);
}

void context_say_once(tilec_context *context, Said said, const char *message) {
    unsigned bit = 1U << said;
    if (!(context->said & bit) && !(atomic_fetch_or(&context->said, bit) & bit))
        context_log(context, said < SAID_CPU_OPTIONS ? TILEC_LOG_NOTE : TILEC_LOG_DETAIL, message);
}

static void open_caches(Job *job, void *data) {
    tilec_context *context = data;
    const tilec_context_options *options = &context->options;
    if (!(options->disabled_caches & TILEC_CACHE_DISK))
        context->disk = disk_cache_locate((Keeper){job, &context->arena}, options->cache_folder,
                                          options->disk_cache_bytes ? options->disk_cache_bytes : DEFAULT_DISK_BYTES);
    if (options->disabled_caches & TILEC_CACHE_LAYOUTS)
        return;
    context->layouts = layout_cache_create(LAYOUT_CACHE_BYTES);
    if (!context->layouts)
        job_fail(job, STATUS_NO_MEMORY, "out of memory");
}

tilec_error *tilec_context_create(const tilec_context_options *options, tilec_context **context) {
    *context = NULL;
    tilec_context_options given;
    tilec_error *error = read_options(&given, sizeof given, options, "tilec_context_options");
    if (error)
        return error;
    tilec_context *made = calloc(1, sizeof *made);
    if (!made)
        return error_no_memory();
    made->options = given;
    made->options.threads = given.threads > 0 ? given.threads : usable_processors();
    pthread_mutex_init(&made->lock, NULL);
    pthread_cond_init(&made->code_finished, NULL);
    memory_cache_start(&made->memory, given.memory_cache_bytes ? given.memory_cache_bytes : DEFAULT_MEMORY_BYTES);
    error = call(open_caches, made);
    if (error)
        tilec_context_destroy(made);
    else
        *context = made;
    return error;
}

void tilec_context_destroy(tilec_context *context) {
    if (!context)
        return;
    memory_cache_finish(&context->memory);
    devices_close(context);
    if (context->layouts)
        layout_cache_destroy(context->layouts);
    pthread_cond_destroy(&context->code_finished);
    pthread_mutex_destroy(&context->lock);
    arena_free(&context->arena);
    free(context);
}

static void clear_disk(Job *job, void *data) {
    disk_cache_clear(job, data);
}

tilec_error *tilec_cache_clear(tilec_context *context, unsigned caches) {
    if (caches & TILEC_CACHE_MEMORY)
        memory_cache_drop(&context->memory, NULL);
    if (caches & TILEC_CACHE_LAYOUTS && context->layouts)
        layout_cache_clear(context->layouts);
    return caches & TILEC_CACHE_DISK && context->disk.folder ? call(clear_disk, &context->disk) : NULL;
}

const char *tilec_cache_folder(const tilec_context *context) {
    return disk_cache_is_distrusted(&context->disk) ? NULL : context->disk.folder;
}
