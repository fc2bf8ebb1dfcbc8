#include "runtime/jit/obtain.h"

#include <string.h>

#include "runtime/arguments/values.h"
#include "runtime/jit/compile.h"

static void note_change(Text *out, const char *name, const char *was, const char *now) {
    if (strcmp(was, now) != 0)
        text_printf(out, "%s%s is %s, not %s", out->length ? "; " : "", name, now, was);
}

static void note_count_change(Text *out, const char *name, int was, int now) {
    note_change(out, name, job_format(out->job, "%d", was), job_format(out->job, "%d", now));
}

static const char *explain(Job *job, const Code *code, const Code *previous) {
    if (!previous && code->kernel->module->options.reason)
        return code->kernel->module->options.reason;
    if (!previous)
        return code->is_listed ? "it is the kernel's first variant" : "the memory cache is not in use";
    Text out = {.job = job};
    for (int i = 0; i < code->signature.count; i++) {
        Text was = {.job = job}, now = {.job = job};
        value_spell(&was, &previous->signature.items[i]);
        value_spell(&now, &code->signature.items[i]);
        note_change(&out, code->signature.rules[i].name, text_string(&was), text_string(&now));
    }
    const Target *was = &previous->settings.target, *now = &code->settings.target;
    note_count_change(&out, "num_warps", was->num_warps, now->num_warps);
    note_count_change(&out, "num_stages", was->num_stages, now->num_stages);
    note_count_change(&out, "maxnreg", was->max_registers, now->max_registers);
    note_count_change(&out, "sm", was->sm, now->sm);
    if (was->avoids_tensor_maps != now->avoids_tensor_maps)
        text_printf(&out, "%stensor maps are %s", out.length ? "; " : "",
                    now->avoids_tensor_maps ? "avoided" : "allowed");
    return out.length ? text_string(&out) : "the device, the last stage or a flag differs";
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
