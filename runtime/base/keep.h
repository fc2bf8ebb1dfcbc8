// Memory that outlives a job.
#ifndef TILEC_RUNTIME_BASE_KEEP_H
#define TILEC_RUNTIME_BASE_KEEP_H

#include "support/job.h"

// Hands out memory that outlives the job, and fails the job when there is none.
typedef struct Keeper {
    Job *job;
    Arena *arena;
} Keeper;

void *keep_array(Keeper keeper, size_t count, size_t size);
void *keep_bytes(Keeper keeper, const void *bytes, size_t size); // adds a zero byte
const char *keep_string(Keeper keeper, const char *string);      // null stays null

// A zeroed object for free(), or a copy with a zero byte after it for tilec_free.
void *heap_allocate(Job *job, size_t size);
char *heap_copy(Job *job, const void *bytes, size_t size);

#endif
