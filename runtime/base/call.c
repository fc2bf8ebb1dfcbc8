#include "runtime/base/call.h"

#include <fenv.h>
#include <locale.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include "runtime/base/threads.h"
#include "support/room.h"

_Static_assert(+STATUS_DOES_NOT_FIT == TILEC_DOES_NOT_FIT && +STATUS_CANCELLED == TILEC_CANCELLED,
               "a Status is a tilec_status");

struct tilec_error {
    tilec_status status;
    const char *message;
};

static const tilec_error NO_MEMORY = {TILEC_NO_MEMORY, "out of memory"};
static const tilec_error NOT_READY = {TILEC_NOT_READY, "not ready: no loaded variant suits these arguments"};

tilec_error *error_no_memory(void) {
    return (tilec_error *)&NO_MEMORY;
}

tilec_error *error_not_ready(void) {
    return (tilec_error *)&NOT_READY;
}

tilec_error *error_format(tilec_status status, const char *format, ...) {
    va_list arguments;
    va_start(arguments, format);
    int length = vsnprintf(NULL, 0, format, arguments);
    va_end(arguments);
    tilec_error *error = length < 0 ? NULL : malloc(sizeof *error + (size_t)length + 1);
    if (!error)
        return error_no_memory();
    char *message = (char *)(error + 1);
    va_start(arguments, format);
    vsnprintf(message, (size_t)length + 1, format, arguments);
    va_end(arguments);
    *error = (tilec_error){status, message};
    return error;
}

tilec_error *tilec_error_create(tilec_status status, const char *message) {
    return error_format(status, "%s", message ? message : "");
}

tilec_status tilec_error_status(const tilec_error *error) {
    return error ? error->status : TILEC_OK;
}

const char *tilec_error_message(const tilec_error *error) {
    return error ? error->message : "";
}

void tilec_error_free(tilec_error *error) {
    if (error != &NO_MEMORY && error != &NOT_READY)
        free(error);
}

void tilec_free(void *memory) {
    free(memory);
}

static tilec_error *run_job(void (*body)(Job *job, void *data), void *data) {
    locale_t c_locale = newlocale(LC_ALL_MASK, "C", (locale_t)0);
    if (!c_locale)
        return error_no_memory();
    locale_t host_locale = uselocale(c_locale);
    fenv_t host_mode;
    fegetenv(&host_mode);
    fesetenv(FE_DFL_ENV);

    Job job = {0};
    Status status = job_run(&job, body, data);
    tilec_error *error = status == STATUS_OK ? NULL : tilec_error_create((tilec_status)status, job.message);
    job_release(&job);

    fesetenv(&host_mode);
    uselocale(host_locale);
    freelocale(c_locale);
    return error;
}

tilec_error *call(void (*body)(Job *job, void *data), void *data) {
    if (!room_enter())
        return error_no_memory();
    tilec_error *error = run_job(body, data);
    room_leave();
    return error;
}

typedef struct DeepCall {
    void (*body)(Job *job, void *data);
    void *data;
    tilec_error *error;
} DeepCall;

static void *run_deep_call(void *data) {
    DeepCall *deep = data;
    deep->error = call(deep->body, deep->data);
    return NULL;
}

tilec_error *call_deep(void (*body)(Job *job, void *data), void *data) {
    DeepCall deep = {body, data, NULL};
    pthread_t thread;
    if (thread_has_deep_stack())
        return call(body, data);
    if (!thread_start(&thread, run_deep_call, &deep))
        return error_format(TILEC_NO_MEMORY, "out of memory or of threads: the caller's stack is too short to compile "
                                             "on, and no thread with a longer one can be started");
    pthread_join(thread, NULL);
    return deep.error;
}

void job_run_in(Job *job, Job *owner, void (*body)(Job *owner, void *data), void *data) {
    if (job_run(owner, body, data) != STATUS_OK)
        job_fail(job, owner->status, "%s", owner->message);
}

static void free_error(void *error) {
    tilec_error_free(error);
}

void job_require(Job *job, tilec_error *error) {
    if (!error)
        return;
    job_defer(job, free_error, error);
    job_fail(job, (Status)error->status, "%s", error->message);
}

tilec_error *read_options(void *ours, size_t our_size, const void *theirs, const char *type_name) {
    size_t their_size = theirs ? *(const size_t *)theirs : 0;
    if (theirs && their_size < sizeof(size_t))
        return error_format(TILEC_USAGE, "set the `size` of a %s to its sizeof", type_name);
    for (size_t i = our_size; i < their_size; i++)
        if (((const char *)theirs)[i])
            return error_format(TILEC_USAGE, "this %s sets a member that tilec %s lacks", type_name, tilec_version());
    size_t common = their_size < our_size ? their_size : our_size;
    if (common)
        memcpy(ours, theirs, common);
    memset((char *)ours + common, 0, our_size - common);
    return NULL;
}

static void *require_memory(Job *job, void *memory) {
    if (!memory)
        job_fail(job, STATUS_NO_MEMORY, "%s", NO_MEMORY.message);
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
