#include "runtime/cache/memory_cache.h"

#include <stdlib.h>
#include <string.h>

#include "runtime/base/hash_tables.h"

// Further entries have this share of the limit, beside it.
enum { FURTHER_SHARE = 32, LEAST_FURTHER_BYTES = 64 << 10 };

struct MemoryEntry {
    UT_hash_handle hh;
    MemoryEntry *prev, *next; // in its queue
    MemoryEntry *first;       // of its code; itself for a first entry
    MemoryEntry *further;     // a first entry's list of the others
    // In that list; or for a first entry, in its module's.
    MemoryEntry *older_sibling, *newer_sibling;
    MemoryItem item;
    size_t bytes;
    atomic_bool was_used; // since eviction last passed it
    unsigned char key[];
};

void memory_cache_start(MemoryCache *cache, uint64_t limit, void (*release)(tilec_variant *variant)) {
    pthread_rwlockattr_t attributes;
    pthread_rwlockattr_init(&attributes);
    // Launches must not starve a finished compile.
    pthread_rwlockattr_setkind_np(&attributes, PTHREAD_RWLOCK_PREFER_WRITER_NONRECURSIVE_NP);
    pthread_rwlock_init(&cache->lock, &attributes);
    pthread_rwlockattr_destroy(&attributes);
    cache->release = release;
    cache->first.limit = limit;
    cache->further.limit = limit / FURTHER_SHARE + LEAST_FURTHER_BYTES;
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

static tilec_variant *retain(MemoryItem item) {
    atomic_fetch_add_explicit(item.references, 1, memory_order_relaxed);
    return item.variant;
}

static void mark_used(MemoryEntry *entry) {
    atomic_store_explicit(&entry->was_used, true, memory_order_relaxed);
    atomic_store_explicit(&entry->first->was_used, true, memory_order_relaxed);
}

tilec_variant *memory_cache_find(MemoryCache *cache, const Key *key) {
    pthread_rwlock_rdlock(&cache->lock);
    MemoryEntry *entry = find_entry(cache, key);
    tilec_variant *variant = entry ? retain(entry->item) : NULL;
    if (entry)
        mark_used(entry);
    pthread_rwlock_unlock(&cache->lock);
    return variant;
}

static MemoryQueue *queue_of(MemoryCache *cache, const MemoryEntry *entry) {
    return entry->first == entry ? &cache->first : &cache->further;
}

static MemoryEntry **siblings_of(const MemoryEntry *entry) {
    return entry->first == entry ? entry->item.firsts_of_module : &entry->first->further;
}

static bool link_entry(MemoryCache *cache, const Key *key, MemoryEntry *entry) {
    if (find_entry(cache, key))
        return false;
    HASH_ADD_KEYPTR(hh, cache->table, entry->key, key->length, entry);
    if (!entry->hh.tbl)
        return false;
    if (!*entry->item.first_of_code)
        *entry->item.first_of_code = entry;
    entry->first = *entry->item.first_of_code;
    MemoryQueue *queue = queue_of(cache, entry);
    MemoryEntry **siblings = siblings_of(entry);
    DL_APPEND(queue->entries, entry);
    DL_APPEND2(*siblings, entry, older_sibling, newer_sibling);
    queue->bytes += entry->bytes;
    mark_used(entry);
    return true;
}

// Moves the entry to `dropped`, and with a first entry all the others of its code.
static void unlink_entry(MemoryCache *cache, MemoryEntry *entry, MemoryEntry **dropped) {
    while (entry->further)
        unlink_entry(cache, entry->further, dropped);
    MemoryQueue *queue = queue_of(cache, entry);
    MemoryEntry **siblings = siblings_of(entry);
    HASH_DELETE(hh, cache->table, entry); // NOLINT(bugprone-casting-through-void)
    DL_DELETE(queue->entries, entry);
    DL_DELETE2(*siblings, entry, older_sibling, newer_sibling);
    queue->bytes -= entry->bytes;
    if (entry->first == entry)
        *entry->item.first_of_code = NULL;
    LL_PREPEND(*dropped, entry);
}

// Outside the lock, since the last reference unloads code and frees modules.
static void free_entries(const MemoryCache *cache, MemoryEntry *dropped) {
    for (MemoryEntry *next = NULL; dropped; dropped = next) {
        next = dropped->next;
        cache->release(dropped->item.variant);
        free(dropped);
    }
}

// Takes the oldest entry that was not used since it was last passed over. The only entry stays, however large.
static bool evict_one(MemoryCache *cache, MemoryQueue *queue) {
    MemoryEntry *dropped = NULL;
    pthread_rwlock_wrlock(&cache->lock);
    MemoryEntry *victim = queue->entries && queue->entries->next ? queue->entries : NULL;
    while (victim && atomic_exchange(&victim->was_used, false)) {
        DL_DELETE(queue->entries, victim);
        DL_APPEND(queue->entries, victim);
        victim = queue->entries;
    }
    if (victim)
        unlink_entry(cache, victim, &dropped);
    pthread_rwlock_unlock(&cache->lock);
    free_entries(cache, dropped);
    return victim != NULL;
}

static bool evict_to_limit(MemoryCache *cache, MemoryQueue *queue) {
    bool has_evicted = false;
    while (queue->bytes > queue->limit && evict_one(cache, queue))
        has_evicted = true;
    return has_evicted;
}

bool memory_cache_add(MemoryCache *cache, const Key *key, MemoryItem item) {
    MemoryEntry *entry = calloc(1, sizeof *entry + key->length);
    if (!entry)
        return false;
    memcpy(entry->key, key->bytes, key->length);
    entry->item = item;
    retain(item);
    entry->bytes = sizeof *entry + key->length + item.bytes;
    pthread_rwlock_wrlock(&cache->lock);
    bool is_linked = link_entry(cache, key, entry);
    MemoryQueue *queue = is_linked ? queue_of(cache, entry) : NULL;
    pthread_rwlock_unlock(&cache->lock);
    if (!is_linked) {
        free_entries(cache, entry);
        return false;
    }
    return evict_to_limit(cache, queue) && queue == &cache->first;
}

void memory_cache_drop(MemoryCache *cache, MemoryEntry **firsts_of_module) {
    MemoryEntry *dropped = NULL, **list = firsts_of_module ? firsts_of_module : &cache->first.entries;
    pthread_rwlock_wrlock(&cache->lock);
    while (*list)
        unlink_entry(cache, *list, &dropped);
    pthread_rwlock_unlock(&cache->lock);
    free_entries(cache, dropped);
}

typedef struct Held {
    const MemoryCache *cache;
    tilec_variant **variants;
    int count;
} Held;

static void release_held(void *data) {
    const Held *held = data;
    for (int i = 0; i < held->count; i++)
        held->cache->release(held->variants[i]);
}

tilec_variant **memory_cache_variants(Job *job, MemoryCache *cache, int *count) {
    Held *held = NEW(job, Held);
    held->cache = cache;
    job_defer(job, release_held, held);
    pthread_rwlock_rdlock(&cache->lock);
    held->variants = (tilec_variant **)arena_allocate(&job->arena, HASH_COUNT(cache->table) * sizeof(void *));
    for (const MemoryEntry *entry = cache->first.entries; held->variants && entry; entry = entry->next)
        held->variants[held->count++] = retain(entry->item);
    pthread_rwlock_unlock(&cache->lock);
    if (!held->variants)
        job_fail(job, STATUS_NO_MEMORY, "out of memory");
    *count = held->count;
    return held->variants;
}
