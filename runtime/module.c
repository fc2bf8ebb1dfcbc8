#include "runtime/module.h"

#include <stdlib.h>
#include <string.h>

#include "runtime/decorating.h"

static void describe_parameters(Keeper keeper, tilec_kernel *kernel, const KernelParameter *from, int count) {
    tilec_parameter *parameters = keep_array(keeper, (size_t)count, sizeof *parameters);
    Rule *rules = keep_array(keeper, (size_t)count, sizeof *rules);
    for (int i = 0; i < count; i++) {
        tilec_type type = from[i].has_type ? (tilec_type)from[i].type : TILEC_NO_TYPE;
        parameters[i] = (tilec_parameter){keep_string(keeper, from[i].name), keep_string(keeper, from[i].default_text),
                                          from[i].is_constexpr, type};
        rules[i] = (Rule){.name = parameters[i].name, .is_constexpr = from[i].is_constexpr, .type = type};
        if (!from[i].do_not_specialize)
            rules[i].facts =
                TILEC_SPECIALISE_ONE | (from[i].do_not_specialize_on_alignment ? 0 : TILEC_SPECIALISE_ALIGNMENT);
    }
    kernel->parameter_count = count;
    kernel->parameters = parameters;
    kernel->rules = rules;
}

static void describe_kernel(Keeper keeper, tilec_kernel *kernel, const KernelInfo *info) {
    kernel->name = keep_string(keeper, info->name);
    kernel->has_heuristics = info->has_heuristics;
    kernel->has_configurations = info->has_configurations;
    describe_parameters(keeper, kernel, info->parameters, info->parameter_count);
    tilec_launch_default *defaults = keep_array(keeper, (size_t)info->launch_default_count, sizeof *defaults);
    for (int i = 0; i < info->launch_default_count; i++) {
        const LaunchDefault *from = &info->launch_defaults[i];
        defaults[i] = (tilec_launch_default){keep_string(keeper, from->keyword), keep_string(keeper, from->name),
                                             keep_string(keeper, from->value)};
    }
    kernel->launch_defaults = defaults;
    kernel->launch_default_count = info->launch_default_count;
}

static void describe_function(Keeper keeper, tilec_kernel *kernel, const Function *function) {
    int count = function->parameters.count;
    if (count > MAX_PARAMETERS)
        fail_at(keeper.job, function->place, "a kernel may have at most %d parameters", MAX_PARAMETERS);
    KernelParameter *parameters = NEW_ARRAY(keeper.job, KernelParameter, count);
    tilec_arg *signature = keep_array(keeper, (size_t)count, sizeof *signature);
    for (int i = 0; i < count; i++) {
        const Parameter *parameter = &function->parameters.items[i];
        DType type = function->body.arguments.items[i]->type->element;
        // A pointer's type is no annotation, which would let a buffer of any type through.
        parameters[i] = (KernelParameter){.name = parameter->name, .has_type = !dtype_is_pointer(type), .type = type};
        signature[i] = tilec_typed((tilec_type)type, (size_t)parameter->divisor);
    }
    describe_kernel(keeper, kernel,
                    &(KernelInfo){.name = function->name, .parameters = parameters, .parameter_count = count});
    kernel->ir_signature = signature;
    kernel->ir_target = function->target;
}

static void index_kernels(Job *store, void *data) {
    tilec_module *module = data;
    for (int i = 0; i < module->kernel_count; i++) {
        tilec_kernel *kernel = &module->kernels[i];
        kernel->module = module;
        *table_slot(store, &module->kernels_by_name, kernel->name, strlen(kernel->name)) = kernel;
    }
}

static void list_kernels(Keeper keeper, tilec_module *module) {
    const Function *printed = read_printed_ir(keeper.job, module);
    if (printed) {
        module->kernel_count = 1;
        module->kernels = keep_array(keeper, 1, sizeof *module->kernels);
        describe_function(keeper, module->kernels, printed);
        if (module->options.define_count || module->options.include_count || module->options.resolve)
            context_say_once(module->context, SAID_IR_HAS_NO_NAMES,
                             "printed IR looks no name up, so defines, folders and a resolver have no effect on it");
    } else {
        const KernelInfo *infos = frontend_kernels(read_source(keeper.job, module), &module->kernel_count);
        module->kernels = keep_array(keeper, (size_t)module->kernel_count, sizeof *module->kernels);
        for (int i = 0; i < module->kernel_count; i++)
            describe_kernel(keeper, &module->kernels[i], &infos[i]);
    }
    job_run_in(keeper.job, &module->store, index_kernels, module);
}

static const char *const *keep_strings(Keeper keeper, const char *const *strings, int count) {
    if (count < 0 || (count && !strings))
        job_fail(keeper.job, STATUS_USAGE, "a list in tilec_module_options is null or has a negative count");
    const char **copies = (const char **)keep_array(keeper, (size_t)count, sizeof *copies);
    for (int i = 0; i < count; i++) {
        if (!strings[i])
            job_fail(keeper.job, STATUS_USAGE, "string %d of a list in tilec_module_options is null", i);
        copies[i] = keep_string(keeper, strings[i]);
    }
    return copies;
}

typedef struct Loading {
    tilec_module *module;
    const char *path;
    Bytes text; // null to read the file
} Loading;

static void load(Job *job, void *data) {
    Loading *loading = data;
    tilec_module *module = loading->module;
    tilec_module_options *options = &module->options;
    Keeper keeper = {job, &module->store.arena};
    module->path = keep_string(keeper, loading->path);
    options->include_folders = keep_strings(keeper, options->include_folders, options->include_count);
    options->defines = keep_strings(keeper, options->defines, options->define_count);
    read_main_file(job, module, loading->text);
    list_kernels(keeper, module);
}

static tilec_error *load_module(tilec_context *context, Loading loading, const tilec_module_options *options,
                                tilec_module **module) {
    *module = NULL;
    if (!loading.path)
        return error_format(TILEC_USAGE, "a module needs a path");
    loading.module = calloc(1, sizeof *loading.module);
    if (!loading.module)
        return error_no_memory();
    loading.module->references = 1;
    loading.module->context = context;
    pthread_mutex_init(&loading.module->lock, NULL);
    tilec_error *error = read_options(&loading.module->options, sizeof *options, options, "tilec_module_options");
    if (!error)
        error = call_deep(load, &loading);
    if (error)
        module_drop(loading.module);
    else
        *module = loading.module;
    return error;
}

tilec_error *tilec_module_load(tilec_context *context, const char *path, const tilec_module_options *options,
                               tilec_module **module) {
    return load_module(context, (Loading){.path = path}, options, module);
}

tilec_error *tilec_module_load_text(tilec_context *context, const char *path, const char *text, size_t length,
                                    const tilec_module_options *options, tilec_module **module) {
    return load_module(context, (Loading){.path = path, .text = {text ? text : "", text ? length : 0}}, options,
                       module);
}

tilec_module *module_retain(tilec_module *module) {
    module->references++;
    return module;
}

void module_drop(tilec_module *module) {
    if (--module->references > 0)
        return;
    evaluators_free(module->idle_evaluators);
    job_release(&module->store);
    pthread_mutex_destroy(&module->lock);
    free(module);
}

void tilec_module_release(tilec_module *module) {
    if (module) {
        memory_cache_drop(&module->context->memory, module);
        module_drop(module);
    }
}

tilec_kernel *tilec_module_kernel_at(tilec_module *module, int index) {
    return index >= 0 && index < module->kernel_count ? &module->kernels[index] : NULL;
}

static tilec_kernel *kernel_named(tilec_module *module, const char *name) {
    if (name)
        return table_get(&module->kernels_by_name, name, strlen(name));
    return module->kernel_count == 1 ? module->kernels : NULL;
}

typedef struct Choosing {
    tilec_module *module;
    const char *name;
    tilec_kernel **kernel;
} Choosing;

// The front end knows which kernel is meant, or what to tell the user.
static void choose_kernel(Job *job, void *data) {
    const Choosing *choosing = data;
    tilec_module *module = choosing->module;
    const char *name = choosing->name;
    if (!module->kernel_count || !module->kernels->ir_signature)
        name = frontend_find_kernel(read_source(job, module), name)->name;
    *choosing->kernel = kernel_named(module, name);
    if (!*choosing->kernel)
        job_fail(job, STATUS_USAGE, "%s does not define a kernel named `%s`", module->path, name);
}

tilec_error *tilec_module_kernel(tilec_module *module, const char *name, tilec_kernel **kernel) {
    *kernel = kernel_named(module, name);
    return *kernel ? NULL : call_deep(choose_kernel, &(Choosing){module, name, kernel});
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
