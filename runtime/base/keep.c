#include "runtime/base/keep.h"

#include <stdlib.h>
#include <string.h>

#include "support/room.h"
#include "tilec.h"

static void *require_memory(Job *job, void *memory) {
    if (!memory)
        job_fail(job, STATUS_NO_MEMORY, "out of memory");
    return memory;
}

void *keep_array(Keeper keeper, size_t count, size_t size) {
    size_t bytes = 0;
    bool overflows = __builtin_mul_overflow(count, size, &bytes);
    return require_memory(keeper.job, overflows ? NULL : arena_allocate(keeper.arena, bytes));
}

void *keep_bytes(Keeper keeper, const void *bytes, size_t size) {
    void *copy = keep_array(keeper, size + 1, 1);
    return size ? memcpy(copy, bytes, size) : copy;
}

const char *keep_string(Keeper keeper, const char *string) {
    return string ? keep_bytes(keeper, string, strlen(string)) : NULL;
}

void *heap_allocate(Job *job, size_t size) {
    return require_memory(job, room_calloc(size));
}

char *heap_copy(Job *job, const void *bytes, size_t size) {
    return memcpy(heap_allocate(job, size + 1), bytes, size);
}

void tilec_free(void *memory) {
    free(memory);
}
