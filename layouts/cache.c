#include "layouts/cache.h"

#include <pthread.h>
#include <stdlib.h>
#include <string.h>

// By default uthash exits the process when it cannot allocate.
#define HASH_NONFATAL_OOM 1
#include <uthash.h>

typedef struct Entry {
    UT_hash_handle hh;
    size_t key_size, value_size;
    unsigned char bytes[]; // the key, then the value
} Entry;

struct LayoutCache {
    pthread_rwlock_t lock;
    Entry *entries; // oldest first
    size_t bytes, byte_limit;
};

static size_t entry_bytes(size_t key_size, size_t value_size) {
    return sizeof(Entry) + key_size + value_size;
}

static unsigned hash_key(const void *key, size_t key_size) {
    unsigned hash = 0;
    HASH_VALUE(key, key_size, hash);
    return hash;
}

static Entry *find_entry(LayoutCache *cache, const void *key, size_t key_size, unsigned hash) {
    Entry *entry = NULL;
    HASH_FIND_BYHASHVALUE(hh, cache->entries, key, key_size, hash, entry);
    return entry;
}

static void evict_down_to(LayoutCache *cache, size_t bytes) {
    while (cache->entries && cache->bytes > bytes) {
        Entry *oldest = cache->entries;
        cache->bytes -= entry_bytes(oldest->key_size, oldest->value_size);
        HASH_DELETE(hh, cache->entries, oldest);
        free(oldest);
    }
}

// Says whether the cache took the entry.
static bool insert_entry(LayoutCache *cache, Entry *entry, unsigned hash) {
    if (find_entry(cache, entry->bytes, entry->key_size, hash))
        return false;
    size_t bytes = entry_bytes(entry->key_size, entry->value_size);
    evict_down_to(cache, cache->byte_limit - bytes);
    HASH_ADD_KEYPTR_BYHASHVALUE(hh, cache->entries, entry->bytes, entry->key_size, hash, entry);
    if (!entry->hh.tbl)
        return false;
    cache->bytes += bytes;
    return true;
}

// With glibc's default, a steady stream of readers would keep a writer waiting for ever.
static bool create_lock(pthread_rwlock_t *lock) {
    pthread_rwlockattr_t attributes;
    if (pthread_rwlockattr_init(&attributes))
        return false;
    bool created = !pthread_rwlockattr_setkind_np(&attributes, PTHREAD_RWLOCK_PREFER_WRITER_NONRECURSIVE_NP) &&
                   !pthread_rwlock_init(lock, &attributes);
    pthread_rwlockattr_destroy(&attributes);
    return created;
}

LayoutCache *layout_cache_create(size_t byte_limit) {
    LayoutCache *cache = calloc(1, sizeof *cache);
    if (!cache || !create_lock(&cache->lock)) {
        free(cache);
        return NULL;
    }
    cache->byte_limit = byte_limit;
    return cache;
}

void layout_cache_destroy(LayoutCache *cache) {
    if (!cache)
        return;
    evict_down_to(cache, 0);
    pthread_rwlock_destroy(&cache->lock);
    free(cache);
}

bool layout_cache_get(LayoutCache *cache, const void *key, size_t key_size, void *value, size_t value_size) {
    unsigned hash = hash_key(key, key_size);
    if (pthread_rwlock_rdlock(&cache->lock))
        return false;
    const Entry *entry = find_entry(cache, key, key_size, hash);
    bool found = entry && entry->value_size == value_size;
    if (found)
        memcpy(value, entry->bytes + key_size, value_size);
    pthread_rwlock_unlock(&cache->lock);
    return found;
}

void layout_cache_set(LayoutCache *cache, const void *key, size_t key_size, const void *value, size_t value_size) {
    size_t bytes = entry_bytes(key_size, value_size);
    Entry *entry = bytes <= cache->byte_limit ? malloc(bytes) : NULL;
    if (!entry)
        return;
    *entry = (Entry){.key_size = key_size, .value_size = value_size};
    memcpy(entry->bytes, key, key_size);
    memcpy(entry->bytes + key_size, value, value_size);
    unsigned hash = hash_key(key, key_size);

    pthread_rwlock_wrlock(&cache->lock);
    bool kept = insert_entry(cache, entry, hash);
    pthread_rwlock_unlock(&cache->lock);
    if (!kept)
        free(entry);
}

void layout_cache_clear(LayoutCache *cache) {
    pthread_rwlock_wrlock(&cache->lock);
    evict_down_to(cache, 0);
    pthread_rwlock_unlock(&cache->lock);
}

LayoutCacheSize layout_cache_size(LayoutCache *cache) {
    pthread_rwlock_rdlock(&cache->lock);
    LayoutCacheSize size = {.entries = HASH_COUNT(cache->entries), .bytes = cache->bytes};
    pthread_rwlock_unlock(&cache->lock);
    return size;
}
