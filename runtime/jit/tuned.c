#include "runtime/jit/tuned.h"

#include "runtime/arguments/values.h"

static void spell_part(Text *out, const tilec_arg *arg, const Rule *rule) {
    bool is_typed_buffer = arg->kind == TILEC_ARG_TYPE && !rule->is_constexpr && arg->type >= TILEC_POINTER;
    if (arg->kind == TILEC_ARG_TUPLE) {
        for (size_t i = 0; i < arg->size; i++)
            spell_part(out, &arg->as.members[i], rule);
    } else if (arg->kind == TILEC_ARG_BUFFER || is_typed_buffer) {
        text_printf(out, " %s", tilec_type_name(arg->type + (is_typed_buffer ? 0 : TILEC_POINTER)));
    } else if (rule->is_tuning_key) {
        text_printf(out, " %s=", rule->name);
        value_spell(out, arg);
    }
}

const char *tuning_key_of(Reading *reading, Arguments *given, int sm) {
    tilec_kernel *kernel = reading->kernel;
    if (!kernel->knows_tuning_key)
        kernel_note_tuning_key(reading->job, kernel, reading_tuning_key(reading, sm));
    given->rules = kernel->rules;
    Text key = {.job = reading->job};
    text_printf(&key, "%s:%s", path_last_part(kernel->module->path), kernel->name);
    for (int i = 0; i < given->rule_count; i++)
        spell_part(&key, argument_at(given, i), &given->rules[i]);
    return text_string(&key);
}
