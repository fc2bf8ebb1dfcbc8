#include "runtime/module.h"

#include <stdlib.h>
#include <string.h>

#include "runtime/decorating.h"
#include "runtime/shared_reading.h"

static void describe_parameters(Keeper keeper, tilec_kernel *kernel, const KernelParameter *from, int count) {
    tilec_parameter *parameters = keep_array(keeper, (size_t)count, sizeof *parameters);
    Rule *rules = keep_array(keeper, (size_t)count, sizeof *rules);
    for (int i = 0; i < count; i++) {
        tilec_type type = from[i].has_type ? public_type_of(from[i].type) : TILEC_NO_TYPE;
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
    kernel->path = info->place ? keep_string(keeper, info->place->file->path) : NULL;
    kernel->line = info->place ? info->place->line : 0;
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
        signature[i] = tilec_typed(public_type_of(type), (size_t)parameter->divisor);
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
        Reader *reader = read_source(keeper.job, module, NULL);
        MainPackage package = frontend_package(reader);
        module->package = (MainPackage){keep_string(keeper, package.name), keep_string(keeper, package.root)};
        const KernelInfo *infos = frontend_kernels(reader, &module->kernel_count);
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
    ModuleFiller *fill;
    const void *data;
} Loading;

static void load(Job *job, void *data) {
    Loading *loading = data;
    tilec_module *module = loading->module;
    tilec_module_options *options = &module->options;
    Keeper keeper = {job, &module->store.arena};
    module->path = keep_string(keeper, loading->path);
    options->include_folders = keep_strings(keeper, options->include_folders, options->include_count);
    options->defines = keep_strings(keeper, options->defines, options->define_count);
    options->reason = keep_string(keeper, options->reason);
    module->has_resolver = options->resolve;
    module->has_objects = options->ask;
    read_main_file(job, module, loading->fill ? loading->fill(job, module, loading->data) : loading->text);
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

tilec_error *module_load_filled(tilec_context *context, const char *path, const tilec_module_options *options,
                                ModuleFiller *fill, const void *data, tilec_module **module) {
    return load_module(context, (Loading){.path = path, .fill = fill, .data = data}, options, module);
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
        memory_cache_drop(&module->context->memory, &module->cached);
        module_drop_shared_reading(module);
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
        name = frontend_find_kernel(read_source(job, module, NULL), name)->name;
    *choosing->kernel = kernel_named(module, name);
    if (!*choosing->kernel)
        job_fail(job, STATUS_USAGE, "%s does not define a kernel named `%s`", module->path, name);
}

tilec_error *tilec_module_kernel(tilec_module *module, const char *name, tilec_kernel **kernel) {
    *kernel = kernel_named(module, name);
    return *kernel ? NULL : call_deep(choose_kernel, &(Choosing){module, name, kernel});
}
