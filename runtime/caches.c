// What a host can do with a context's caches.
#include <string.h>

#include "runtime/cache/archive.h"
#include "runtime/context.h"

static void clear_disk(Job *job, void *data) {
    disk_cache_clear(job, data);
}

tilec_error *tilec_cache_clear(tilec_context *context, unsigned caches) {
    if (caches & TILEC_CACHE_MEMORY)
        memory_cache_drop(&context->memory, NULL);
    if (caches & (TILEC_CACHE_MEMORY | TILEC_CACHE_DISK))
        choices_clear(&context->choices);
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

typedef struct Choosing {
    tilec_context *context;
    tilec_choice choice;
    char **found;
} Choosing;

static void store_choice(Job *job, void *data) {
    Choosing *choosing = data;
    const char *problem = choices_put(job, &choosing->context->choices, &choosing->context->disk, &choosing->choice);
    if (problem)
        job_fail(job, STATUS_UNAVAILABLE, "%s", problem);
}

tilec_error *tilec_choice_store(tilec_context *context, const tilec_choice *choice) {
    if (!choice || !choice->card || !choice->key || !choice->candidate || !choice->kernel)
        return error_format(TILEC_USAGE, "a choice needs a card, a key, a candidate and a kernel");
    return call(store_choice, &(Choosing){context, *choice, NULL});
}

static void find_choice(Job *job, void *data) {
    const Choosing *choosing = data;
    tilec_context *context = choosing->context;
    const char *found =
        choices_get(job, &context->choices, &context->disk, choosing->choice.card, choosing->choice.key);
    *choosing->found = found ? heap_copy(job, found, strlen(found)) : NULL;
}

tilec_error *tilec_choice_find(tilec_context *context, const char *card, const char *key, char **candidate) {
    *candidate = NULL;
    if (!card || !key)
        return error_format(TILEC_USAGE, "a choice is found by a card and a key");
    return call(find_choice, &(Choosing){context, {.card = card, .key = key}, candidate});
}
