#include "layouts/source.h"

const char *layout_entry_kind_name(LayoutEntryKind kind) {
    static const char *const NAMES[ENTRY_KIND_COUNT] = {"conversion", "shared_access", "price"};
    return NAMES[kind];
}

bool layouts_find(LayoutSource *source, const void *key, size_t key_size, void *value, size_t value_size) {
    uint8_t kind = *(const uint8_t *)key;
    bool is_found = source->cache && layout_cache_get(source->cache, key, key_size, value, value_size);
    (is_found ? source->hits : source->misses)[kind]++;
    return is_found;
}

void layouts_keep(LayoutSource *source, const void *key, size_t key_size, const void *value, size_t value_size) {
    if (source->cache)
        layout_cache_set(source->cache, key, key_size, value, value_size);
}
