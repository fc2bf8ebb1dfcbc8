#include "runtime/jit/obtain.h"

#include "runtime/jit/compile.h"
#include "runtime/jit/differences.h"

static const char *explain(Job *job, const Code *code, const Code *previous) {
    if (!previous && code->kernel->module->options.reason)
        return code->kernel->module->options.reason;
    if (!previous)
        return code->is_listed ? "it is the kernel's first variant" : "the memory cache is not in use";
    return describe_differences(job, code, previous);
}

typedef struct Building {
    Reading *reading;
    Code *code, *previous;
    unsigned flags;
} Building;

static void tell_of_compile(Job *job, const Code *code) {
    const tilec_context_options *options = &code->kernel->module->context->options;
    if (!options->observe_compile)
        return;
    const char *source = code->metrics.disk_cache_hit ? ", with its code from the disk cache" : "";
    options->observe_compile(options->host, job_format(job, "compiled %s in %.1f ms%s: %s", code->kernel->name,
                                                       code->metrics.total_ms, source, code->reason));
}

static void build(Job *job, void *data) {
    const Building *building = data;
    Code *code = building->code;
    code->reason =
        keep_string((Keeper){job, &code->store.arena}, explain(job, code, code_hold(job, building->previous)));
    context_log(code->kernel->module->context, TILEC_LOG_DETAIL,
                job_format(job, "compiling %s: %s", code->kernel->name, code->reason));
    code_compile(building->reading, code, building->flags);
    tell_of_compile(job, code);
}

Code *code_obtain(Reading *reading, const Arguments *completed, Settings settings, unsigned flags) {
    Job *job = reading->job;
    Building building = {reading, code_create(job, reading->kernel, completed, settings), NULL, flags};
    Code *code = building.code;
    if (!(flags & TILEC_SKIP_MEMORY_CACHE)) {
        Code *found = code_wait_or_list(job, code, completed, &building.previous);
        if (found)
            return code_hold(job, found);
    }
    // Others may be waiting, so no failure can be let past.
    if (job_run(job, build, &building) != STATUS_OK)
        code->failure = tilec_error_create((tilec_status)job->status, job->message);
    code_publish(code);
    return code;
}
