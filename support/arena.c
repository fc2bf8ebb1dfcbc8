#include "support/arena.h"

#include <stdint.h>
#include <stdlib.h>
#include <string.h>

#include "support/room.h"

enum { ALIGNMENT = 16, FIRST_CHUNK_BYTES = 1024, CHUNK_BYTES = 64 * 1024 };

struct ArenaChunk {
    ArenaChunk *older;
    _Alignas(ALIGNMENT) char bytes[];
};

static char *link_chunk(Arena *arena, ArenaChunk *chunk, size_t size) {
    if (!chunk)
        return NULL;
    chunk->older = arena->chunks;
    arena->chunks = chunk;
    arena->reserved += size;
    return chunk->bytes;
}

void *arena_allocate(Arena *arena, size_t size) {
    if (size > PTRDIFF_MAX - 2 * sizeof(ArenaChunk))
        return NULL;
#ifdef __SANITIZE_ADDRESS__
    // AddressSanitizer sees an overrun only where each piece is an allocation.
    return link_chunk(arena, room_calloc(sizeof(ArenaChunk) + size), size);
#endif
    size = size ? (size + ALIGNMENT - 1) & ~(size_t)(ALIGNMENT - 1) : ALIGNMENT;
    // A large piece gets a chunk of its own, whose untouched pages cost nothing.
    if (size > CHUNK_BYTES / 4)
        return link_chunk(arena, room_calloc(sizeof(ArenaChunk) + size), size);
    if (size > arena->left) {
        // Chunks start small, since the kernel cache keeps many arenas that hold little.
        size_t chunk_bytes = arena->reserved < CHUNK_BYTES ? FIRST_CHUNK_BYTES + arena->reserved + size : CHUNK_BYTES;
        char *bytes = link_chunk(arena, room_malloc(sizeof(ArenaChunk) + chunk_bytes), chunk_bytes);
        if (!bytes)
            return NULL;
        arena->next = bytes;
        arena->left = chunk_bytes;
    }
    char *piece = arena->next;
    arena->next += size;
    arena->left -= size;
    return memset(piece, 0, size);
}

void arena_free(Arena *arena) {
    while (arena->chunks) {
        ArenaChunk *older = arena->chunks->older;
        free(arena->chunks);
        arena->chunks = older;
    }
    *arena = (Arena){0};
}
