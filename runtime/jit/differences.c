#include "runtime/jit/differences.h"

#include <string.h>

#include "runtime/arguments/values.h"

static void note_change(Text *out, const char *name, const char *was, const char *now) {
    if (strcmp(was, now) != 0)
        text_printf(out, "%s%s is %s, not %s", out->length ? "; " : "", name, now, was);
}

static void note_count_change(Text *out, const char *name, int was, int now) {
    note_change(out, name, job_format(out->job, "%d", was), job_format(out->job, "%d", now));
}

const char *describe_differences(Job *job, const Code *code, const Code *other) {
    Text out = {.job = job};
    for (int i = 0; i < code->signature.count; i++) {
        Text was = {.job = job}, now = {.job = job};
        value_spell(&was, &other->signature.items[i]);
        value_spell(&now, &code->signature.items[i]);
        note_change(&out, code->signature.rules[i].name, text_string(&was), text_string(&now));
    }
    const Target *was = &other->settings.target, *now = &code->settings.target;
    note_count_change(&out, "num_warps", was->num_warps, now->num_warps);
    note_count_change(&out, "num_stages", was->num_stages, now->num_stages);
    note_count_change(&out, "maxnreg", was->max_registers, now->max_registers);
    note_count_change(&out, "sm", was->sm, now->sm);
    if (was->avoids_tensor_maps != now->avoids_tensor_maps)
        text_printf(&out, "%stensor maps are %s", out.length ? "; " : "",
                    now->avoids_tensor_maps ? "avoided" : "allowed");
    return out.length ? text_string(&out) : "the device, the last stage or a flag differs";
}

static const char *spell_variant(Job *job, const Code *code) {
    Text out = {.job = job};
    text_printf(&out, "%s(", code->kernel->name);
    for (int i = 0; i < code->signature.count; i++) {
        text_printf(&out, "%s=", code->signature.rules[i].name);
        value_spell(&out, &code->signature.items[i]);
        text_add(&out, ", ");
    }
    const Target *target = &code->settings.target;
    text_printf(&out, "num_warps=%d, num_stages=%d)", target->num_warps, target->num_stages);
    return text_string(&out);
}

void fail_as_not_ready(Job *job, tilec_kernel *kernel, const Arguments *completed, Settings settings) {
    const Code *wanted = code_create(job, kernel, completed, settings);
    CodeState state = CODE_READY;
    const Code *nearest = code_find_nearest(job, wanted, &state);
    if (!nearest)
        job_fail(job, STATUS_NOT_READY, "`%s` is not ready: it has no variant yet, and needs %s", kernel->name,
                 spell_variant(job, wanted));
    if (state == CODE_COMPILING)
        job_fail(job, STATUS_NOT_READY, "`%s` is not ready: %s is still being compiled", kernel->name,
                 spell_variant(job, wanted));
    job_fail(job, STATUS_NOT_READY, "`%s` is not ready: %s\nnote: the nearest variant is %s", kernel->name,
             describe_differences(job, wanted, nearest), spell_variant(job, nearest));
}
