#include "runtime/base/call.h"

#include <fenv.h>
#include <locale.h>

#include "runtime/base/threads.h"
#include "support/room.h"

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
