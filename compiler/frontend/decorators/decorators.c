// Reads what stands above @triton.jit, and refuses a kernel whose decorators cannot be followed.
#include "compiler/frontend/builtins/builtins.h"
#include "compiler/frontend/decorators/completion.h"
#include "compiler/frontend/modules/modules.h"

void enter_definition(Reader *r, const Routine *routine) {
    r->now.frame = routine->scope;
    move_to(r, routine->node);
}

static const char *spell_for_command(Reader *r, Object value) {
    if (is_unknown(value))
        fail_for_unknown(r, value);
    if (value.kind == OBJECT_TYPE)
        return dtype_name(need_dtype(r, value, "a launch's type"));
    if (!is_list(value))
        return spell_str(r, value);
    Object parts = make_sequence(r, OBJECT_LIST, NULL, 0);
    descend(r);
    for (int i = 0; i < value.sequence->count; i++)
        sequence_add(r, parts, make_string(spell_for_command(r, value.sequence->items[i])));
    ascend(r);
    return job_format(r->job, "(%s%s)", join_strings(r, ",", parts.sequence).string,
                      parts.sequence->count == 1 ? "," : "");
}

static void read_launch(Reader *r, KernelInfo *info, const Sequence *keywords) {
    LIST(LaunchDefault) defaults = {0};
    for (int i = 0; i < keywords->count; i += 2) {
        const char *keyword = keywords->items[i].string;
        Object value = keywords->items[i + 1];
        if (value.kind != OBJECT_DICT)
            PUSH(r->job, defaults, ((LaunchDefault){keyword, NULL, spell_for_command(r, value)}));
        for (int k = 0; value.kind == OBJECT_DICT && k < value.sequence->count; k += 2) {
            const Object *entry = value.sequence->items + k;
            PUSH(r->job, defaults, ((LaunchDefault){keyword, spell_str(r, entry[0]), spell_for_command(r, entry[1])}));
        }
    }
    info->launch_defaults = defaults.items;
    info->launch_default_count = defaults.count;
}

void read_decorators(Reader *r, Kernel *kernel, const Routine *routine) {
    for (const Decoration *decoration = routine->decorations; decoration; decoration = decoration->inner) {
        kernel->info.has_heuristics |= is_record(decoration->value, "heuristics");
        kernel->info.has_configurations |= is_record(decoration->value, "autotune");
        if (is_record(decoration->value, "launch"))
            read_launch(r, &kernel->info, record_field(decoration->value, "options").sequence);
    }
}

_Noreturn void fail_to_follow(Reader *r, Object unknown, const char *what, const char *skip) {
    Object cause = make_unknown(r, unknown.unknown->cause);
    fail_because(r, cause, job_format(r->job, "%s cannot be followed", what),
                 job_format(r->job, "; it could change the result, so give -D %s=None to go without it", skip));
}

void check_decorators(Reader *r, const Routine *routine) {
    for (const Decoration *decoration = routine->decorations; decoration; decoration = decoration->inner) {
        if (!is_unknown(decoration->value))
            continue;
        const char *name = decoration->name ? decoration->name : "NAME";
        set_place(r, decoration->place);
        fail_to_follow(r, decoration->value, job_format(r->job, "the decorator `%s`", name), name);
    }
    if (routine->kind == ROUTINE_JIT && routine->attributes.sequence->spoilt && !find_define(r, NULL, "pre_hook").kind)
        fail_to_follow(r, unless_spoilt(r, routine->attributes),
                       job_format(r->job, "what the host does to `%s`", routine->node->name), "pre_hook");
}
