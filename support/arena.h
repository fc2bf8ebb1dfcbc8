// Memory that is handed out piece by piece and freed all at once.
#ifndef TILEC_SUPPORT_ARENA_H
#define TILEC_SUPPORT_ARENA_H

#include <stddef.h>

typedef struct ArenaChunk ArenaChunk;

// A zeroed Arena is empty.
typedef struct Arena {
    ArenaChunk *chunks;
    char *next;
    size_t left;
    size_t reserved; // bytes taken from the system
} Arena;

// Zeroed and aligned to 16 bytes; null when memory is short.
void *arena_allocate(Arena *arena, size_t size);
void arena_free(Arena *arena);

#endif
