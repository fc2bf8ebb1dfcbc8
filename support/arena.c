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

static void *take_piece(Arena *arena, size_t size) {
    char *piece = arena->next;
    arena->next += size;
    arena->left -= size;
    return memset(piece, 0, size);
}

// Its untouched pages cost nothing.
static void *chunk_of_its_own(Arena *arena, size_t size) {
    if (size > PTRDIFF_MAX - sizeof(ArenaChunk))
        return NULL;
    return link_chunk(arena, room_calloc(sizeof(ArenaChunk) + size), size);
}

// Chunks start small, since the kernel cache keeps many arenas that hold little. This is kept out of line so that the
// usual way saves no registers.
__attribute__((noinline)) static void *take_from_new_chunk(Arena *arena, size_t size) {
    size_t chunk_bytes = arena->reserved < CHUNK_BYTES ? FIRST_CHUNK_BYTES + arena->reserved + size : CHUNK_BYTES;
    char *bytes = link_chunk(arena, room_malloc(sizeof(ArenaChunk) + chunk_bytes), chunk_bytes);
    if (!bytes)
        return NULL;
    arena->next = bytes;
    arena->left = chunk_bytes;
    return take_piece(arena, size);
}

void *arena_allocate(Arena *arena, size_t size) {
#ifdef __SANITIZE_ADDRESS__
    return chunk_of_its_own(arena, size); // AddressSanitizer sees an overrun only where each piece is an allocation
#endif
    if (size > CHUNK_BYTES / 4)
        return chunk_of_its_own(arena, size);
    size = size ? (size + ALIGNMENT - 1) & ~(size_t)(ALIGNMENT - 1) : ALIGNMENT;
    return size <= arena->left ? take_piece(arena, size) : take_from_new_chunk(arena, size);
}

void arena_free(Arena *arena) {
    while (arena->chunks) {
        ArenaChunk *older = arena->chunks->older;
        free(arena->chunks);
        arena->chunks = older;
    }
    *arena = (Arena){0};
}
