// Making and destroying a context, with its caches and its devices.
#include <stdlib.h>

#include "runtime/base/threads.h"
#include "runtime/devices/device.h"

enum { DEFAULT_MEMORY_BYTES = 256 << 20, DEFAULT_DISK_BYTES = 1 << 30, LAYOUT_CACHE_BYTES = 32 << 20 };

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
    choices_start(&made->choices);
    memory_cache_start(&made->memory, given.memory_cache_bytes ? given.memory_cache_bytes : DEFAULT_MEMORY_BYTES,
                       tilec_variant_release);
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
    choices_finish(&context->choices);
    devices_close(context);
    if (context->layouts)
        layout_cache_destroy(context->layouts);
    pthread_cond_destroy(&context->code_finished);
    pthread_mutex_destroy(&context->lock);
    arena_free(&context->arena);
    free(context);
}
