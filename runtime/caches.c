// What a host can do with a context's caches.
#include "runtime/cache/archive.h"
#include "runtime/context.h"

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

tilec_error *tilec_cache_list(tilec_context *context, void (*visit)(void *host, const tilec_cache_entry *),
                              void *host) {
    return archive_list(&context->disk, visit, host);
}

tilec_error *tilec_cache_export(tilec_context *context, const char *path, int *count) {
    return archive_export(&context->disk, path, count);
}

tilec_error *tilec_cache_import(tilec_context *context, const char *path, int *count) {
    return archive_import(&context->disk, path, count);
}
