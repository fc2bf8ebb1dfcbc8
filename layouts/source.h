// Where one compile gets its layouts and plans: from the cache, else by computing them outside its lock.
#ifndef TILEC_LAYOUTS_SOURCE_H
#define TILEC_LAYOUTS_SOURCE_H

#include "layouts/cache.h"
#include "layouts/encoding.h"

typedef enum LayoutEntryKind {
    ENTRY_LAYOUT,
    ENTRY_CONVERSION,    // a plan for moving a tile between two distributed layouts, with its swizzle
    ENTRY_SHARED_ACCESS, // a plan for moving a tile between registers and a buffer
    ENTRY_KIND_COUNT,
} LayoutEntryKind;

typedef struct LayoutSource {
    LayoutCache *cache; // null to compute everything afresh, which counts as misses
    uint64_t hits[ENTRY_KIND_COUNT], misses[ENTRY_KIND_COUNT];
} LayoutSource;

const char *layout_entry_kind_name(LayoutEntryKind kind);

Layout layouts_get(LayoutSource *source, const Encoding *encoding, const Shape *shape);

// What the typed lookups share. `key` has no padding and starts with its kind, as one byte; `compute` fills `value`.
typedef void ComputeEntry(const void *key, void *value);
void layouts_look_up(LayoutSource *source, const void *key, size_t key_size, void *value, size_t value_size,
                     ComputeEntry *compute);

#endif
