// The kernel cache in memory: from a request's key to its variant. Finding one takes a read lock and nothing more.
//
// Many keys can lead to one piece of code, such as one for each size that a heuristic looked at. The *first* entry of
// each code keeps it, and is evicted only for other code. The *further* ones save microseconds, not a compile, so they
// have a small limit of their own and are evicted only for one another.
#ifndef TILEC_RUNTIME_CACHE_MEMORY_CACHE_H
#define TILEC_RUNTIME_CACHE_MEMORY_CACHE_H

#include <pthread.h>
#include <stdatomic.h>

#include "runtime/arguments/key.h"

typedef struct MemoryEntry MemoryEntry;

// A variant, as far as the cache needs to know it.
typedef struct MemoryItem {
    tilec_variant *variant;
    atomic_int *references; // the variant's
    size_t bytes;           // without its code
    // These places belong to its code and to its module, but only the cache touches them, under its lock.
    MemoryEntry **first_of_code, **firsts_of_module;
} MemoryItem;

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
    void (*release)(tilec_variant *variant);
} MemoryCache;

void memory_cache_start(MemoryCache *cache, uint64_t limit, void (*release)(tilec_variant *variant));
void memory_cache_finish(MemoryCache *cache);

// A new reference, or null.
tilec_variant *memory_cache_find(MemoryCache *cache, const Key *key);

// Takes a reference of its own, and evicts past the limit. The earlier entry under a key wins, and one that there is no
// memory for is not kept. Says whether code was evicted.
bool memory_cache_add(MemoryCache *cache, const Key *key, MemoryItem item);

// Drops a module's entries, or with null all of them.
void memory_cache_drop(MemoryCache *cache, MemoryEntry **firsts_of_module);

// A variant of each code, held until the job is released.
tilec_variant **memory_cache_variants(Job *job, MemoryCache *cache, int *count);

#endif
