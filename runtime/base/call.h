// The way in from a host: a job in a known environment, whose failure becomes a tilec_error.
#ifndef TILEC_RUNTIME_BASE_CALL_H
#define TILEC_RUNTIME_BASE_CALL_H

#include "support/job.h"
#include "tilec.h"

// Never null: a lack of memory gives the error that says so.
tilec_error *error_format(tilec_status status, const char *format, ...) PRINTF_LIKE(2, 3);
tilec_error *error_no_memory(void);
tilec_error *error_not_ready(void);

// Runs `body` as a job of its own, in the C locale and the default floating-point mode.
tilec_error *call(void (*body)(Job *job, void *data), void *data);

// The same, for work that recurses deeply, as the front end, LLVM and assemblers do: where little stack is left,
// it runs on another thread.
tilec_error *call_deep(void (*body)(Job *job, void *data), void *data);

// Runs `body` in `owner`, a job whose memory outlives `job`, and passes a failure on to `job`.
void job_run_in(Job *job, Job *owner, void (*body)(Job *owner, void *data), void *data);

// Fails the job with the error, which it frees, unless that is null.
void job_require(Job *job, tilec_error *error);

// Copies a host's struct that starts with its size, from an older or newer header, into ours. Null gives all zero.
tilec_error *read_options(void *ours, size_t our_size, const void *theirs, const char *type_name);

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
