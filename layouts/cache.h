// The layout cache: a bounded table in shards, each under a reader-writer lock, shared by a context's threads. It maps
// bytes to bytes and knows nothing of how entries are made; layouts/source.h is its typed client.
#ifndef TILEC_LAYOUTS_CACHE_H
#define TILEC_LAYOUTS_CACHE_H

#include <stdbool.h>
#include <stddef.h>

typedef struct LayoutCache LayoutCache;

// Each shard gets an equal part of the limit, and drops its oldest entries to stay within it. Null when memory is
// short.
LayoutCache *layout_cache_create(size_t byte_limit);
void layout_cache_destroy(LayoutCache *cache);

// Copies the entry out under the read lock, and says whether there was one.
bool layout_cache_get(LayoutCache *cache, const void *key, size_t key_size, void *value, size_t value_size);

// The first insert wins. An entry that there is no memory for is simply not kept.
void layout_cache_set(LayoutCache *cache, const void *key, size_t key_size, const void *value, size_t value_size);

// Safe while others compile.
void layout_cache_clear(LayoutCache *cache);

typedef struct LayoutCacheSize {
    size_t entries, bytes;
} LayoutCacheSize;

LayoutCacheSize layout_cache_size(LayoutCache *cache);

#endif
