#include "layouts/source.h"

typedef struct LayoutKey {
    uint8_t kind, unused[3];
    Shape shape;
    Encoding encoding;
} LayoutKey;

const char *layout_entry_kind_name(LayoutEntryKind kind) {
    static const char *const NAMES[ENTRY_KIND_COUNT] = {"layout", "conversion", "shared_access"};
    return NAMES[kind];
}

void layouts_look_up(LayoutSource *source, const void *key, size_t key_size, void *value, size_t value_size,
                     ComputeEntry *compute) {
    uint8_t kind = *(const uint8_t *)key;
    if (source->cache && layout_cache_get(source->cache, key, key_size, value, value_size)) {
        source->hits[kind]++;
        return;
    }
    source->misses[kind]++;
    compute(key, value);
    if (source->cache)
        layout_cache_set(source->cache, key, key_size, value, value_size);
}

static void compute_layout(const void *key, void *value) {
    const LayoutKey *wanted = key;
    *(Layout *)value = encoding_layout(&wanted->encoding, &wanted->shape);
}

Layout layouts_get(LayoutSource *source, const Encoding *encoding, const Shape *shape) {
    LayoutKey key = {.kind = ENTRY_LAYOUT, .shape = *shape, .encoding = *encoding};
    // Only a linear encoding fills its union, and hashing the zeros after the others would be most of a lookup.
    size_t size = encoding->kind == ENCODING_LINEAR ? sizeof key
                                                    : offsetof(LayoutKey, encoding.blocked) + sizeof(BlockedEncoding);
    Layout layout;
    layouts_look_up(source, &key, size, &layout, sizeof layout, compute_layout);
    return layout;
}
