// The kernel cache in memory: from a request's key to its variant. Finding one takes a read lock and nothing more.
//
// Many keys can lead to one piece of code, such as one for each size that a heuristic looked at. The *first* entry of
// each code keeps it, and is evicted only for other code. The *further* ones save microseconds, not a compile, so they
// have a small limit of their own and are evicted only for one another.
#ifndef TILEC_RUNTIME_CACHE_MEMORY_CACHE_H
#define TILEC_RUNTIME_CACHE_MEMORY_CACHE_H

#include <pthread.h>
#include <stdatomic.h>

#include "runtime/arguments/arguments.h"

typedef struct MemoryEntry MemoryEntry;

// Entries in the order of eviction.
typedef struct MemoryQueue {
    MemoryEntry *entries;
    uint64_t limit;
    _Atomic uint64_t bytes;
} MemoryQueue;

typedef struct MemoryCache {
    pthread_rwlock_t lock;
    MemoryEntry *table;
    MemoryQueue first; // its bytes include all living code, which adds and takes off its own
    MemoryQueue further;
} MemoryCache;

void memory_cache_start(MemoryCache *cache, uint64_t limit);
void memory_cache_finish(MemoryCache *cache);

// A new reference, or null.
tilec_variant *memory_cache_find(MemoryCache *cache, const Key *key);

// Takes a reference of its own, and evicts past the limit. The earlier entry under a key wins, and one that there is no
// memory for is not kept. Says whether code was evicted.
bool memory_cache_add(MemoryCache *cache, const Key *key, tilec_variant *variant);

// Drops a module's entries, or with null all of them.
void memory_cache_drop(MemoryCache *cache, tilec_module *module);

// A variant of each code, held until the job is released.
tilec_variant **memory_cache_variants(Job *job, MemoryCache *cache, int *count);

#endif
