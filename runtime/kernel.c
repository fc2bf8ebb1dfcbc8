// A kernel's parameters, and the rules by which their arguments are specialised.
#include <string.h>

#include "runtime/module.h"

const char *tilec_kernel_place(const tilec_kernel *kernel, int *line) {
    *line = kernel->line;
    return kernel->path;
}

int tilec_kernel_sm(const tilec_kernel *kernel) {
    return kernel->ir_target.sm;
}

const char *tilec_kernel_name(const tilec_kernel *kernel) {
    return kernel->name;
}

bool tilec_kernel_has_configurations(const tilec_kernel *kernel) {
    return kernel->has_configurations;
}

int tilec_kernel_parameter_count(const tilec_kernel *kernel) {
    return kernel->parameter_count;
}

int tilec_kernel_parameter_index(const tilec_kernel *kernel, const char *name) {
    for (int i = 0; i < kernel->parameter_count; i++)
        if (strcmp(kernel->parameters[i].name, name) == 0)
            return i;
    return -1;
}

const tilec_parameter *tilec_kernel_parameter(const tilec_kernel *kernel, int index) {
    return index >= 0 && index < kernel->parameter_count ? &kernel->parameters[index] : NULL;
}

const tilec_launch_default *tilec_kernel_launch_default(const tilec_kernel *kernel, int index) {
    return index >= 0 && index < kernel->launch_default_count ? &kernel->launch_defaults[index] : NULL;
}

// Under the module's lock. Null if there is no memory.
static Rule *copy_rules(tilec_kernel *kernel) {
    size_t size = (size_t)kernel->parameter_count * sizeof(Rule);
    Rule *rules = arena_allocate(&kernel->module->store.arena, size);
    return rules ? memcpy(rules, kernel->rules, size) : NULL;
}

static const Rule *add_consulted(tilec_kernel *kernel, const bool *is_consulted) {
    bool is_news = false;
    for (int i = 0; i < kernel->parameter_count; i++)
        is_news |= is_consulted[i] && !kernel->rules[i].is_consulted;
    if (!is_news)
        return kernel->rules;
    Rule *rules = copy_rules(kernel);
    if (!rules)
        return NULL;
    for (int i = 0; i < kernel->parameter_count; i++)
        rules[i].is_consulted |= is_consulted[i];
    kernel->rules = rules;
    return rules;
}

const Rule *kernel_consult(Job *job, tilec_kernel *kernel, const bool *is_consulted) {
    pthread_mutex_lock(&kernel->module->lock);
    const Rule *rules = add_consulted(kernel, is_consulted);
    pthread_mutex_unlock(&kernel->module->lock);
    if (!rules)
        job_fail(job, STATUS_NO_MEMORY, "out of memory");
    return rules;
}

void kernel_note_tuning_key(Job *job, tilec_kernel *kernel, const bool *is_key) {
    pthread_mutex_lock(&kernel->module->lock);
    Rule *rules = copy_rules(kernel);
    for (int i = 0; rules && i < kernel->parameter_count; i++) {
        rules[i].is_tuning_key = !is_key || is_key[i];
        rules[i].is_consulted |= rules[i].is_tuning_key;
    }
    if (rules) {
        kernel->rules = rules;
        kernel->knows_tuning_key = true;
    }
    pthread_mutex_unlock(&kernel->module->lock);
    if (!rules)
        job_fail(job, STATUS_NO_MEMORY, "out of memory");
}

static bool replace_facts(tilec_kernel *kernel, int index, unsigned char facts) {
    if (kernel->rules[index].facts == facts)
        return true;
    Rule *rules = copy_rules(kernel);
    if (!rules)
        return false;
    rules[index].facts = facts;
    kernel->rules = rules;
    return true;
}

tilec_error *tilec_kernel_specialise_on(tilec_kernel *kernel, const char *parameter, unsigned facts) {
    int index = tilec_kernel_parameter_index(kernel, parameter);
    if (index < 0 || kernel->parameters[index].is_constexpr)
        return error_format(TILEC_USAGE, "`%s` has no run-time parameter `%s`", kernel->name, parameter);
    pthread_mutex_lock(&kernel->module->lock);
    bool is_done = replace_facts(kernel, index, facts & (TILEC_SPECIALISE_ONE | TILEC_SPECIALISE_ALIGNMENT));
    pthread_mutex_unlock(&kernel->module->lock);
    return is_done ? NULL : error_no_memory();
}

tilec_error *arguments_for(const tilec_kernel *kernel, const tilec_arg *args, int count, Arguments *arguments) {
    *arguments = (Arguments){args, count, kernel->rules, kernel->parameter_count};
    if (count < 0 || (count && !args))
        return error_format(TILEC_USAGE, "the list of arguments is null or has a negative count");
    if (count > kernel->parameter_count)
        return error_format(TILEC_USAGE, "`%s` has %d parameters, but was given %d arguments", kernel->name,
                            kernel->parameter_count, count);
    return NULL;
}
