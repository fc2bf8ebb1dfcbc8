// A job is one unit of work that may fail: a compile, a simulated launch. It owns an arena, and an error anywhere
// below job_run unwinds to it, so code in between neither frees memory nor passes errors up.
#ifndef TILEC_SUPPORT_JOB_H
#define TILEC_SUPPORT_JOB_H

#include <setjmp.h>
#include <stdarg.h>
#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

#include "support/arena.h"

#define PRINTF_LIKE(format_index, first) __attribute__((format(printf, format_index, first)))
#define COUNT_OF(array) ((int)(sizeof(array) / sizeof((array)[0])))

typedef enum Status {
    STATUS_OK,
    STATUS_INVALID,      // a fault in the kernel or its input
    STATUS_USAGE,        // the caller asked for something that makes no sense
    STATUS_DOES_NOT_FIT, // the kernel needs more shared memory, registers or resident programs than there are
    STATUS_UNAVAILABLE,  // the machine lacks something
    STATUS_NO_MEMORY,
    STATUS_DRIVER,
    STATUS_DRIVER_STICKY, // the CUDA context is lost for the rest of the process
    STATUS_INTERNAL,      // a fault in tilec
    STATUS_NOT_READY,     // the caller forbade the compile that it would take
    STATUS_CANCELLED,     // the caller asked it to stop
} Status;

typedef struct Cleanup Cleanup;

// A zeroed Job is ready for use. It belongs to one thread at a time.
typedef struct Job {
    Arena arena;
    jmp_buf *handler;
    Cleanup *cleanups;
    Status status;
    const char *message; // the last failure's full text, without a final newline; lives until job_release
} Job;

// Calls body, and returns STATUS_OK or the status that it failed with. Calls may nest.
Status job_run(Job *job, void (*body)(Job *job, void *data), void *data);

// Runs the cleanups, newest first, and frees the arena. The job may then be used again.
void job_release(Job *job);

// Unwinds to the innermost job_run. Never call it under an LLVM frame or with a lock held.
_Noreturn void job_fail(Job *job, Status status, const char *format, ...) PRINTF_LIKE(3, 4);

// Passes on the failure that a nested job_run caught.
_Noreturn void job_fail_again(Job *job);

// Checks one of tilec's own invariants; the library must not abort its host.
#define JOB_REQUIRE(job, condition)                                                                                    \
    ((condition) ? (void)0 : job_fail(job, STATUS_INTERNAL, "internal error: %s in %s", #condition, __func__))

// Has job_release call release(data). If that cannot be recorded, releases at once and fails.
void job_defer(Job *job, void (*release)(void *data), void *data);

// Zeroed memory that lives until job_release. Never null: a lack of memory fails the job.
void *job_allocate(Job *job, size_t count, size_t size) __attribute__((returns_nonnull));
#define NEW(job, Type) ((Type *)job_allocate(job, 1, sizeof(Type)))
#define NEW_ARRAY(job, Type, count) ((Type *)job_allocate(job, (size_t)(count), sizeof(Type)))

// A copy with a zero byte after it, so that it serves for strings too.
void *job_copy(Job *job, const void *bytes, size_t size);
char *job_format(Job *job, const char *format, ...) PRINTF_LIKE(2, 3);
char *job_vformat(Job *job, const char *format, va_list arguments) PRINTF_LIKE(2, 0);

// A growable array in the arena; zeroed, it is empty. PUSH evaluates `list` more than once, and `item` must not
// push to the same list.
#define LIST(Type)                                                                                                     \
    struct {                                                                                                           \
        Type *items;                                                                                                   \
        int count, capacity;                                                                                           \
    }
#define PUSH(job, list, item)                                                                                          \
    ((list).items = job_make_room(job, (void *)(list).items, (list).count, &(list).capacity, sizeof *(list).items),    \
     (list).items[(list).count] = (item), (void)(list).count++)
void *job_grow_list(Job *job, const void *items, int count, int *capacity, size_t size);

static inline void *job_make_room(Job *job, void *items, int count, int *capacity, size_t size) {
    return count < *capacity ? items : job_grow_list(job, items, count, capacity, size);
}

#endif
