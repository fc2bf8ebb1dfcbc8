#include "cli/bindings.h"

#include <ctype.h>
#include <string.h>

#include "cli/files.h"
#include "support/suggestion.h"
#include "support/values/passing.h"

// Most real values are multiples of 16, so that the stand-in usually compiles the right variant at once.
enum { STAND_IN = 16 };

Binding *bindings_find(const Bindings *bindings, const char *name) {
    return table_get(&bindings->by_name, name, strlen(name));
}

void bindings_set(Bindings *bindings, const char *name, const char *text) {
    void **slot = table_slot(bindings->job, &bindings->by_name, name, strlen(name));
    if (!*slot) {
        *slot = NEW(bindings->job, Binding);
        PUSH(bindings->job, bindings->all, *slot);
    }
    *(Binding *)*slot = (Binding){.name = name, .text = text};
}

void bindings_fix(Bindings *bindings, const char *name, Value value) {
    bindings_set(bindings, name, "");
    *bindings_find(bindings, name) = (Binding){name, "", value, .is_evaluated = true, .is_fixed = true};
}

void bindings_forget_values(Bindings *bindings) {
    for (int i = 0; i < bindings->all.count; i++)
        bindings->all.items[i]->is_evaluated = bindings->all.items[i]->is_fixed;
}

Bindings bindings_copy(const Bindings *bindings) {
    Bindings copy = {bindings->job, bindings->session, bindings->kernel, .will_launch = bindings->will_launch};
    for (int i = 0; i < bindings->all.count; i++) {
        const Binding *binding = bindings->all.items[i];
        bindings_set(&copy, binding->name, binding->text);
        *bindings_find(&copy, binding->name) = *binding;
    }
    bindings_forget_values(&copy);
    return copy;
}

static bool is_in_word(char letter) {
    return isalnum((unsigned char)letter) || letter == '_' || letter & 0x80;
}

static void reach_words(const Bindings *bindings, const char *text, Table *seen, Strings *reached) {
    for (size_t length = 0; text && *text; text += length ? length : 1) {
        for (length = 0; is_in_word(text[length]);)
            length++;
        Binding *binding = length ? table_get(&bindings->by_name, text, length) : NULL;
        if (!binding || table_get(seen, text, length))
            continue;
        *table_slot(bindings->job, seen, text, length) = binding;
        PUSH(bindings->job, *reached, binding->name);
    }
}

Strings bindings_reached(const Bindings *bindings, Strings texts) {
    Table seen = {0};
    Strings reached = {0};
    for (int i = 0; i < texts.count; i++)
        reach_words(bindings, texts.items[i], &seen, &reached);
    for (int i = 0; i < reached.count; i++)
        reach_words(bindings, bindings_find(bindings, reached.items[i])->text, &seen, &reached);
    return reached;
}

const char *bindings_suggest(const Bindings *bindings, const char *unknown) {
    Suggestion suggestion = {.misspelt = unknown};
    for (int i = 0; i < tilec_kernel_parameter_count(bindings->kernel); i++)
        suggestion_consider(&suggestion, tilec_kernel_parameter(bindings->kernel, i)->name);
    for (int i = 0; i < bindings->all.count; i++)
        if (strcmp(bindings->all.items[i]->name, unknown) != 0)
            suggestion_consider(&suggestion, bindings->all.items[i]->name);
    suggestion_consider(&suggestion, "SMS");
    suggestion_consider(&suggestion, "RESIDENT");
    return suggestion_text(bindings->job, &suggestion);
}

void bindings_adopt(Bindings *bindings, const tilec_variant_info *variant) {
    bindings->compiled = variant;
    for (int i = 0; i < bindings->all.count; i++) {
        Binding *binding = bindings->all.items[i];
        int index = tilec_kernel_parameter_index(bindings->kernel, binding->name);
        bool is_constant = index >= 0 && tilec_kernel_parameter(bindings->kernel, index)->is_constexpr;
        if (is_constant && variant->args[index].kind <= TILEC_ARG_STRING)
            bindings_fix(bindings, binding->name, value_of_argument(bindings->job, &variant->args[index]));
        else if (binding->is_evaluated && (binding->value.kind == VALUE_BUFFER || index >= 0))
            binding->is_fixed = true;
    }
    bindings_forget_values(bindings);
}

// The names that nobody gives a value: the device's, and parameters that are left to decorators and defaults.
static bool look_up_implicit(void *names, const char *name, Value *value) {
    Bindings *bindings = names;
    const tilec_variant_info *compiled = bindings->compiled;
    int parameter = tilec_kernel_parameter_index(bindings->kernel, name);
    if (parameter < 0 && strcmp(name, "SMS") == 0) {
        *value = integer_value(tilec_device_describe(session_device(bindings->session))->multiprocessors);
        return true;
    }
    if (parameter < 0 && strcmp(name, "RESIDENT") != 0)
        return false;
    if (compiled && parameter >= 0) {
        *value = value_of_argument(bindings->job, &compiled->args[parameter]);
    } else if (compiled && compiled->resident_programs) {
        *value = integer_value(compiled->resident_programs);
    } else {
        *value = integer_value(STAND_IN);
        bindings->has_used_stand_in = true;
    }
    return true;
}

static const char *suggest(void *bindings, const char *unknown) {
    return bindings_suggest(bindings, unknown);
}

static Scope make_scope(Bindings *bindings, const char *label) {
    return (Scope){.job = bindings->job,
                   .bindings = &bindings->by_name,
                   .label = label,
                   .seed = option_integer(bindings->session->options, OPTION_SEED, 0, UINT64_MAX, 0),
                   .allows_open_sizes = !bindings->will_launch,
                   .look_up = look_up_implicit,
                   .suggest = suggest,
                   .names = bindings,
                   .read_file = file_read};
}

bool bindings_value(Bindings *bindings, const char *name, Value *value) {
    Binding *binding = bindings_find(bindings, name);
    if (!binding)
        return false;
    Scope scope = make_scope(bindings, "");
    *value = value_of_binding(&scope, binding);
    return true;
}

Value bindings_evaluate(Bindings *bindings, const char *label, const char *text) {
    Scope scope = make_scope(bindings, label);
    return value_of_expression(&scope, text);
}

int bindings_count(Bindings *bindings, const char *keyword, const char *text) {
    Scope scope = make_scope(bindings, job_format(bindings->job, "%s=", keyword));
    return value_of_count(&scope, keyword, text);
}

tilec_grid bindings_axes(Bindings *bindings, const char *label, Axes axes, const char *text) {
    Scope scope = make_scope(bindings, label);
    return value_of_axes(&scope, axes, text);
}
