// The kernel cache in memory: from a request's key to its variant. Finding one takes a read lock and nothing more.
#ifndef TILEC_RUNTIME_MEMORY_CACHE_H
#define TILEC_RUNTIME_MEMORY_CACHE_H

#include <pthread.h>
#include <stdatomic.h>

#include "runtime/arguments.h"

typedef struct MemoryEntry MemoryEntry;

typedef struct MemoryCache {
    pthread_rwlock_t lock;
    MemoryEntry *table, *queue; // the same entries, by key and in the order of eviction
    uint64_t limit;
    _Atomic uint64_t bytes; // of the entries, and of all living code, which adds and takes off its own
} MemoryCache;

void memory_cache_start(MemoryCache *cache, uint64_t limit);
void memory_cache_finish(MemoryCache *cache);

// A new reference, or null.
tilec_variant *memory_cache_find(MemoryCache *cache, const Key *key);

// Takes a reference of its own, and evicts past the limit. The first entry under a key wins, and one that there is no
// memory for is not kept.
void memory_cache_add(MemoryCache *cache, const Key *key, tilec_variant *variant);

// Drops a module's entries, or with null all of them.
void memory_cache_drop(MemoryCache *cache, const tilec_module *module);

// Every entry's variant, held until the job is released.
tilec_variant **memory_cache_variants(Job *job, MemoryCache *cache, int *count);

#endif
