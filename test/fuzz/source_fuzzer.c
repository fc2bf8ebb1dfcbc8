// Compiles kernel source or printed IR to PTX.
#include "test/fuzz/fuzzer.h"

enum { MOST_KERNELS = 2, USUAL_SIZE = 64 };

// Follows the default launch loosely: a call is a buffer, and anything else an integer.
static tilec_arg argument_for(const tilec_kernel *kernel, const tilec_parameter *parameter) {
    const char *value = parameter->is_constexpr ? "" : "zeros(fp32)";
    const tilec_launch_default *entry = NULL;
    for (int i = 0; (entry = tilec_kernel_launch_default(kernel, i)); i++)
        if (entry->name && strcmp(entry->name, parameter->name) == 0)
            value = entry->value;
    if (!parameter->is_constexpr && strchr(value, '('))
        return tilec_buffer(strstr(value, "fp16")  ? TILEC_FP16
                            : strstr(value, "i32") ? TILEC_I32
                                                   : TILEC_FP32,
                            NULL, 0);
    long number = strtol(value, NULL, 10);
    return tilec_int(number ? number : USUAL_SIZE);
}

static void compile(Job *job, tilec_kernel *kernel, bool is_ir, int sm) {
    int count = is_ir ? 0 : tilec_kernel_parameter_count(kernel);
    tilec_arg *args = NEW_ARRAY(job, tilec_arg, count);
    for (int i = 0; i < count; i++)
        if (!tilec_kernel_parameter(kernel, i)->default_text)
            args[i] = argument_for(kernel, tilec_kernel_parameter(kernel, i));
    tilec_request request = {.size = sizeof request, .args = args, .arg_count = count, .sm = sm};
    tilec_variant *variant = NULL;
    if (succeeds(tilec_compile(kernel, &request, &variant)))
        tilec_variant_release(variant);
}

static void try_input(Job *job, Input input) {
    tilec_context_options options = {.size = sizeof options, .disabled_caches = TILEC_CACHE_DISK};
    tilec_context *context = NULL;
    tilec_module *module = NULL;
    if (!succeeds(tilec_context_create(&options, &context)))
        return;
    if (succeeds(tilec_module_load_text(context, "no_folder/input.tile", input.bytes, input.size, NULL, &module))) {
        for (int i = 0; i < MOST_KERNELS && tilec_module_kernel_at(module, i); i++)
            compile(job, tilec_module_kernel_at(module, i), !strstr(input.bytes, "def "), input.size % 2 ? 80 : 90);
        tilec_module_release(module);
    }
    tilec_context_destroy(context);
}
