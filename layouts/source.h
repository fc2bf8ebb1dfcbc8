// Where one compile gets its plans and their prices: from the cache, else by computing them outside its lock.
#ifndef TILEC_LAYOUTS_SOURCE_H
#define TILEC_LAYOUTS_SOURCE_H

#include "layouts/cache.h"
#include "layouts/encoding.h"

typedef enum LayoutEntryKind {
    ENTRY_CONVERSION,    // a plan for moving a tile between two distributed layouts, with its swizzle
    ENTRY_SHARED_ACCESS, // a plan for moving a tile between registers and a buffer
    ENTRY_PRICE,         // what one of those costs, or a reduction or scan
    ENTRY_KIND_COUNT,
} LayoutEntryKind;

typedef struct LayoutSource {
    LayoutCache *cache; // null to compute everything afresh, which counts as misses
    uint64_t hits[ENTRY_KIND_COUNT], misses[ENTRY_KIND_COUNT];
} LayoutSource;

const char *layout_entry_kind_name(LayoutEntryKind kind);

// What the typed lookups share. `key` has no padding and starts with its kind, as one byte. After a miss, the caller
// computes the value and has it kept.
bool layouts_find(LayoutSource *source, const void *key, size_t key_size, void *value, size_t value_size);
void layouts_keep(LayoutSource *source, const void *key, size_t key_size, const void *value, size_t value_size);

#endif
