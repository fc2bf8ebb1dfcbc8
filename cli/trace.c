#include "cli/trace.h"

#include <pthread.h>
#include <sys/syscall.h>
#include <unistd.h>

#include "cli/json.h"
#include "support/phases.h"

struct Trace {
    pthread_mutex_t lock;
    uint64_t origin;
    json_t *events;
};

Trace *trace_create(Job *job) {
    Trace *trace = NEW(job, Trace);
    *trace = (Trace){PTHREAD_MUTEX_INITIALIZER, clock_nanoseconds(), json_keep(job, json_array())};
    json_array_append_new(trace->events, json_pack("{ss ss si s{ss}}", "name", "process_name", "ph", "M", "pid",
                                                   (int)getpid(), "args", "name", "tilec"));
    return trace;
}

void trace_add(Trace *trace, const char *kernel, const char *name, uint64_t start, uint64_t end) {
    if (!trace)
        return;
    json_t *event =
        json_pack("{so ss ss sf sf si si s{so}}", "name", json_text(name), "cat", "tilec", "ph", "X", "ts",
                  (double)(start - trace->origin) / 1e3, "dur", (double)(end - start) / 1e3, "pid", (int)getpid(),
                  "tid", (int)syscall(SYS_gettid), "args", "kernel", json_text(kernel ? kernel : ""));
    pthread_mutex_lock(&trace->lock);
    json_array_append_new(trace->events, event);
    pthread_mutex_unlock(&trace->lock);
}

void trace_write(Job *job, const Trace *trace, const char *path) {
    json_write(job, path, json_keep(job, json_pack("{sO ss}", "traceEvents", trace->events, "displayTimeUnit", "ms")));
}
