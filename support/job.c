#include "support/job.h"

#include <limits.h>
#include <stdio.h>
#include <string.h>

struct Cleanup {
    Cleanup *older;
    void (*release)(void *data);
    void *data;
};

Status job_run(Job *job, void (*body)(Job *job, void *data), void *data) {
    jmp_buf handler;
    jmp_buf *outer = job->handler;
    job->handler = &handler;
    if (setjmp(handler) == 0) {
        body(job, data);
        job->status = STATUS_OK;
    }
    job->handler = outer;
    return job->status;
}

void job_release(Job *job) {
    for (const Cleanup *cleanup = job->cleanups; cleanup; cleanup = cleanup->older)
        cleanup->release(cleanup->data);
    arena_free(&job->arena);
    *job = (Job){0};
}

void job_fail_again(Job *job) {
    longjmp(*job->handler, 1);
}

static _Noreturn void fail_for_memory(Job *job) {
    job->status = STATUS_NO_MEMORY;
    job->message = "out of memory";
    job_fail_again(job);
}

void job_fail(Job *job, Status status, const char *format, ...) {
    va_list arguments;
    va_start(arguments, format);
    job->message = job_vformat(job, format, arguments);
    va_end(arguments);
    job->status = status;
    job_fail_again(job);
}

void job_defer(Job *job, void (*release)(void *data), void *data) {
    Cleanup *cleanup = arena_allocate(&job->arena, sizeof *cleanup);
    if (!cleanup) {
        release(data);
        fail_for_memory(job);
    }
    *cleanup = (Cleanup){job->cleanups, release, data};
    job->cleanups = cleanup;
}

void *job_allocate(Job *job, size_t count, size_t size) {
    size_t bytes = 0;
    void *memory = __builtin_mul_overflow(count, size, &bytes) ? NULL : arena_allocate(&job->arena, bytes);
    if (!memory)
        fail_for_memory(job);
    return memory;
}

void *job_copy(Job *job, const void *bytes, size_t size) {
    void *copy = job_allocate(job, size + 1, 1);
    return size ? memcpy(copy, bytes, size) : copy;
}

char *job_vformat(Job *job, const char *format, va_list arguments) {
    va_list again;
    va_copy(again, arguments);
    int length = vsnprintf(NULL, 0, format, again);
    va_end(again);
    if (length < 0)
        fail_for_memory(job);
    char *text = job_allocate(job, (size_t)length + 1, 1);
    vsnprintf(text, (size_t)length + 1, format, arguments);
    return text;
}

char *job_format(Job *job, const char *format, ...) {
    va_list arguments;
    va_start(arguments, format);
    char *text = job_vformat(job, format, arguments);
    va_end(arguments);
    return text;
}

void *job_grow_list(Job *job, const void *items, int count, int *capacity, size_t size) {
    if (count > INT_MAX / 2)
        fail_for_memory(job);
    int larger = count < 4 ? 8 : 2 * count;
    void *moved = job_allocate(job, (size_t)larger, size);
    *capacity = larger;
    return count ? memcpy(moved, items, (size_t)count * size) : moved;
}
