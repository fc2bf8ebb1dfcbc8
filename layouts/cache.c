#include "layouts/cache.h"

#include <pthread.h>
#include <stdint.h>
#include <stdlib.h>
#include <string.h>

#include "support/table.h"

// By default uthash exits the process when it cannot allocate.
#define HASH_NONFATAL_OOM 1
#include <uthash.h>

// Even a reader writes to a lock, so readers of one lock take turns at its cache line.
enum { SHARD_BITS = 5, SHARD_COUNT = 1 << SHARD_BITS, CACHE_LINE = 64 };

typedef struct Entry {
    UT_hash_handle hh;
    size_t key_size, value_size;
    unsigned char bytes[]; // the key, then the value
} Entry;

typedef struct Shard {
    _Alignas(CACHE_LINE) pthread_rwlock_t lock;
    Entry *entries; // oldest first
    size_t bytes;
} Shard;

struct LayoutCache {
    Shard shards[SHARD_COUNT];
    int shard_count; // of those with a lock: all, once the cache is made
    size_t shard_limit;
};

static size_t entry_bytes(size_t key_size, size_t value_size) {
    return sizeof(Entry) + key_size + value_size;
}

// By the high bits, since uthash chooses buckets by the low ones.
static Shard *shard_for(LayoutCache *cache, uint32_t hash) {
    return &cache->shards[hash >> (32 - SHARD_BITS)];
}

static Entry *find_entry(const Shard *shard, const void *key, size_t key_size, uint32_t hash) {
    Entry *entry = NULL;
    HASH_FIND_BYHASHVALUE(hh, shard->entries, key, key_size, hash, entry);
    return entry;
}

// NOLINTBEGIN(clang-analyzer-unix.Malloc): it cannot see that deleting the first entry moves `entries` on.
static void evict_down_to(Shard *shard, size_t bytes) {
    while (shard->entries && shard->bytes > bytes) {
        Entry *oldest = shard->entries;
        shard->bytes -= entry_bytes(oldest->key_size, oldest->value_size);
        HASH_DELETE(hh, shard->entries, oldest);
        free(oldest);
    }
}

// Says whether the shard took the entry.
static bool insert_entry(Shard *shard, Entry *entry, uint32_t hash, size_t limit) {
    if (find_entry(shard, entry->bytes, entry->key_size, hash))
        return false;
    size_t bytes = entry_bytes(entry->key_size, entry->value_size);
    evict_down_to(shard, limit - bytes);
    HASH_ADD_KEYPTR_BYHASHVALUE(hh, shard->entries, entry->bytes, entry->key_size, hash, entry);
    if (!entry->hh.tbl)
        return false;
    shard->bytes += bytes;
    return true;
}
// NOLINTEND(clang-analyzer-unix.Malloc)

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
    LayoutCache *cache = aligned_alloc(_Alignof(LayoutCache), sizeof *cache);
    if (!cache)
        return NULL;
    *cache = (LayoutCache){.shard_limit = byte_limit / SHARD_COUNT};
    while (cache->shard_count < SHARD_COUNT && create_lock(&cache->shards[cache->shard_count].lock))
        cache->shard_count++;
    if (cache->shard_count == SHARD_COUNT)
        return cache;
    layout_cache_destroy(cache);
    return NULL;
}

void layout_cache_destroy(LayoutCache *cache) {
    for (int i = 0; cache && i < cache->shard_count; i++) {
        evict_down_to(&cache->shards[i], 0);
        pthread_rwlock_destroy(&cache->shards[i].lock);
    }
    free(cache);
}

bool layout_cache_get(LayoutCache *cache, const void *key, size_t key_size, void *value, size_t value_size) {
    uint32_t hash = hash_bytes(key, key_size);
    Shard *shard = shard_for(cache, hash);
    if (pthread_rwlock_rdlock(&shard->lock))
        return false;
    const Entry *entry = find_entry(shard, key, key_size, hash);
    bool found = entry && entry->value_size == value_size;
    if (found)
        memcpy(value, entry->bytes + key_size, value_size);
    pthread_rwlock_unlock(&shard->lock);
    return found;
}

void layout_cache_set(LayoutCache *cache, const void *key, size_t key_size, const void *value, size_t value_size) {
    size_t bytes = entry_bytes(key_size, value_size);
    Entry *entry = bytes <= cache->shard_limit ? malloc(bytes) : NULL;
    if (!entry)
        return;
    *entry = (Entry){.key_size = key_size, .value_size = value_size};
    memcpy(entry->bytes, key, key_size);
    memcpy(entry->bytes + key_size, value, value_size);
    uint32_t hash = hash_bytes(key, key_size);
    Shard *shard = shard_for(cache, hash);

    pthread_rwlock_wrlock(&shard->lock);
    bool kept = insert_entry(shard, entry, hash, cache->shard_limit);
    pthread_rwlock_unlock(&shard->lock);
    if (!kept)
        free(entry);
}

void layout_cache_clear(LayoutCache *cache) {
    for (Shard *shard = cache->shards; shard < cache->shards + SHARD_COUNT; shard++) {
        pthread_rwlock_wrlock(&shard->lock);
        evict_down_to(shard, 0);
        pthread_rwlock_unlock(&shard->lock);
    }
}

LayoutCacheSize layout_cache_size(LayoutCache *cache) {
    LayoutCacheSize size = {0};
    for (Shard *shard = cache->shards; shard < cache->shards + SHARD_COUNT; shard++) {
        pthread_rwlock_rdlock(&shard->lock);
        size.entries += HASH_COUNT(shard->entries);
        size.bytes += shard->bytes;
        pthread_rwlock_unlock(&shard->lock);
    }
    return size;
}
