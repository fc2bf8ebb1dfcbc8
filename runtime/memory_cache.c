#include "runtime/memory_cache.h"

#include <stdlib.h>
#include <string.h>

#include "runtime/variant.h"

#include <utlist.h>

struct MemoryEntry {
    UT_hash_handle hh;
    MemoryEntry *prev, *next;
    tilec_variant *variant;
    size_t bytes;
    atomic_bool was_used; // since eviction last passed it
    unsigned char key[];
};

void memory_cache_start(MemoryCache *cache, uint64_t limit) {
    pthread_rwlockattr_t attributes;
    pthread_rwlockattr_init(&attributes);
    // Launches must not starve a finished compile.
    pthread_rwlockattr_setkind_np(&attributes, PTHREAD_RWLOCK_PREFER_WRITER_NONRECURSIVE_NP);
    pthread_rwlock_init(&cache->lock, &attributes);
    pthread_rwlockattr_destroy(&attributes);
    cache->limit = limit;
}

void memory_cache_finish(MemoryCache *cache) {
    memory_cache_drop(cache, NULL);
    pthread_rwlock_destroy(&cache->lock);
}

static MemoryEntry *find_entry(const MemoryCache *cache, const Key *key) {
    MemoryEntry *entry = NULL;
    HASH_FIND(hh, cache->table, key->bytes, key->length, entry);
    return entry;
}

tilec_variant *memory_cache_find(MemoryCache *cache, const Key *key) {
    pthread_rwlock_rdlock(&cache->lock);
    MemoryEntry *entry = find_entry(cache, key);
    tilec_variant *variant = entry ? variant_retain(entry->variant) : NULL;
    if (entry)
        atomic_store_explicit(&entry->was_used, true, memory_order_relaxed);
    pthread_rwlock_unlock(&cache->lock);
    return variant;
}

static void unlink_entry(MemoryCache *cache, MemoryEntry *entry) {
    HASH_DELETE(hh, cache->table, entry); // NOLINT(bugprone-casting-through-void)
    DL_DELETE(cache->queue, entry);
}

// Outside the lock, since the last reference unloads code and frees modules.
static void free_entry(MemoryCache *cache, MemoryEntry *entry) {
    cache->bytes -= entry->bytes;
    tilec_variant_release(entry->variant);
    free(entry);
}

// The oldest entry that was not used since it was last passed over. The only entry stays, however large.
static MemoryEntry *take_victim(MemoryCache *cache) {
    pthread_rwlock_wrlock(&cache->lock);
    MemoryEntry *victim = cache->queue && cache->queue->next ? cache->queue : NULL;
    while (victim && atomic_exchange(&victim->was_used, false)) {
        DL_DELETE(cache->queue, victim);
        DL_APPEND(cache->queue, victim);
        victim = cache->queue;
    }
    if (victim)
        unlink_entry(cache, victim);
    pthread_rwlock_unlock(&cache->lock);
    return victim;
}

static bool link_entry(MemoryCache *cache, const Key *key, MemoryEntry *entry) {
    if (find_entry(cache, key))
        return false;
    HASH_ADD_KEYPTR(hh, cache->table, entry->key, key->length, entry);
    if (!entry->hh.tbl)
        return false;
    DL_APPEND(cache->queue, entry);
    return true;
}

void memory_cache_add(MemoryCache *cache, const Key *key, tilec_variant *variant) {
    MemoryEntry *entry = calloc(1, sizeof *entry + key->length);
    if (!entry)
        return;
    memcpy(entry->key, key->bytes, key->length);
    entry->variant = variant_retain(variant);
    entry->bytes = sizeof *entry + key->length + sizeof *variant + variant->arena.reserved;
    entry->was_used = true;
    cache->bytes += entry->bytes;
    pthread_rwlock_wrlock(&cache->lock);
    bool is_linked = link_entry(cache, key, entry);
    pthread_rwlock_unlock(&cache->lock);
    if (!is_linked)
        free_entry(cache, entry);
    while (cache->bytes > cache->limit) {
        MemoryEntry *victim = take_victim(cache);
        if (!victim)
            break;
        free_entry(cache, victim);
    }
}

void memory_cache_drop(MemoryCache *cache, const tilec_module *module) {
    MemoryEntry *dropped = NULL, *next = NULL;
    pthread_rwlock_wrlock(&cache->lock);
    for (MemoryEntry *entry = cache->queue; entry; entry = next) {
        next = entry->next;
        if (!module || entry->variant->code->kernel->module == module) {
            unlink_entry(cache, entry);
            LL_PREPEND(dropped, entry);
        }
    }
    pthread_rwlock_unlock(&cache->lock);
    for (; dropped; dropped = next) {
        next = dropped->next;
        free_entry(cache, dropped);
    }
}

typedef struct Held {
    tilec_variant **variants;
    int count;
} Held;

static void release_held(void *data) {
    const Held *held = data;
    for (int i = 0; i < held->count; i++)
        tilec_variant_release(held->variants[i]);
}

tilec_variant **memory_cache_variants(Job *job, MemoryCache *cache, int *count) {
    Held *held = NEW(job, Held);
    job_defer(job, release_held, held);
    pthread_rwlock_rdlock(&cache->lock);
    held->variants = (tilec_variant **)arena_allocate(&job->arena, HASH_COUNT(cache->table) * sizeof(void *));
    for (const MemoryEntry *entry = cache->queue; held->variants && entry; entry = entry->next)
        held->variants[held->count++] = variant_retain(entry->variant);
    pthread_rwlock_unlock(&cache->lock);
    if (!held->variants)
        job_fail(job, STATUS_NO_MEMORY, "out of memory");
    *count = held->count;
    return held->variants;
}
