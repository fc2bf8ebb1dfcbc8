// Compiles kernel source or printed IR to PTX. The input's first line may give arguments and options, as for
// `tilec compile`, so that they mutate with the rest.
#include <ctype.h>

#include "codegen/codegen.h"
#include "test/fuzz/fuzzer.h"
#include "test/fuzz/given_value.h"

enum { USUAL_SIZE = 64, MOST_REGISTERS = 20000 };

static long kernels_emitted;

__attribute__((destructor)) static void report_depth(void) {
    fprintf(stderr, "%ld reached LLVM\n", kernels_emitted);
}

// NOLINTBEGIN(bugprone-reserved-identifier,readability-identifier-naming,misc-use-internal-linkage): for --wrap
Generated __real_codegen(Function *function, const CodegenOptions *options);

// A large kernel would take the time of thousands of small ones in LLVM. The test of limits has some.
Generated __wrap_codegen(Function *function, const CodegenOptions *options) {
    int64_t registers = 0;
    for (const Op *op = function->body.first; op; op = ir_walk_next(&function->body, op))
        for (int i = 0; i < op->result_count; i++)
            registers += type_is_tile(op->results[i]->type) ? layout_registers(&op->results[i]->type->layout) : 1;
    if (registers > MOST_REGISTERS)
        job_fail(function->job, STATUS_INVALID, "too large to fuzz");
    kernels_emitted++;
    return __real_codegen(function, options);
}
// NOLINTEND(bugprone-reserved-identifier,readability-identifier-naming,misc-use-internal-linkage)

// What follows `before` up to a space, or null.
static const char *word_after(Job *job, const char *line, const char *before) {
    const char *found = strstr(line, before);
    return found ? job_copy(job, found + strlen(before), strcspn(found + strlen(before), " ")) : NULL;
}

static int number_after(Job *job, const char *line, const char *before) {
    const char *word = word_after(job, line, before);
    return word ? (int)strtol(word, NULL, 10) : 0;
}

// Follows the default launch loosely: a call that starts with a type is a buffer, and anything else an integer.
static tilec_arg default_argument(Job *job, const tilec_kernel *kernel, const tilec_parameter *parameter) {
    const char *value = parameter->is_constexpr ? "" : "zeros(fp32)";
    const tilec_launch_default *entry = NULL;
    for (int i = 0; (entry = tilec_kernel_launch_default(kernel, i)); i++)
        if (entry->name && strcmp(entry->name, parameter->name) == 0)
            value = entry->value;
    const char *call = strchr(value, '(');
    tilec_type type = call ? tilec_type_from_name(job_copy(job, call + 1, strcspn(call + 1, ",)"))) : TILEC_NO_TYPE;
    if (type != TILEC_NO_TYPE)
        return tilec_buffer(type, NULL, 0);
    return tilec_int(isdigit((unsigned char)*value) ? strtol(value, NULL, 10) : USUAL_SIZE);
}

static void compile(Job *job, tilec_kernel *kernel, const char *line) {
    int count = tilec_kernel_sm(kernel) ? 0 : tilec_kernel_parameter_count(kernel);
    tilec_arg *args = NEW_ARRAY(job, tilec_arg, count);
    for (int i = 0; i < count; i++) {
        const tilec_parameter *parameter = tilec_kernel_parameter(kernel, i);
        const char *given = word_after(job, line, job_format(job, " %s=", parameter->name));
        if (!(given && read_given_value(job, given, &args[i])) && !parameter->default_text)
            args[i] = default_argument(job, kernel, parameter);
    }
    tilec_request request = {.size = sizeof request,
                             .args = args,
                             .arg_count = count,
                             .num_warps = number_after(job, line, "--num-warps "),
                             .num_stages = number_after(job, line, "--num-stages "),
                             .sm = number_after(job, line, "--arch sm_"),
                             .flags = (strstr(line, "--line-info") ? TILEC_LINE_INFO : 0) |
                                      (strstr(line, "--no-tensor-maps") ? TILEC_NO_TENSOR_MAPS : 0)};
    tilec_variant *variant = NULL;
    const char *explanation = NULL;
    if (!succeeds(tilec_compile(kernel, &request, &variant)))
        return;
    if (strstr(line, "--explain"))
        succeeds(tilec_variant_stage(variant, TILEC_STAGE_EXPLANATION, &explanation, NULL));
    tilec_variant_release(variant);
}

static void try_input(Job *job, Input input) {
    const char *line = job_copy(job, input.bytes, strcspn(input.bytes, "\n"));
    tilec_context_options options = {.size = sizeof options, .disabled_caches = TILEC_CACHE_DISK};
    tilec_context *context = NULL;
    tilec_module *module = NULL;
    tilec_kernel *kernel = NULL;
    if (succeeds(tilec_context_create(&options, &context)) &&
        succeeds(tilec_module_load_text(context, "no_folder/input.tile", input.bytes, input.size, NULL, &module)) &&
        succeeds(tilec_module_kernel(module, word_after(job, line, "-k "), &kernel)))
        compile(job, kernel, line);
    // Text that does not load is quick to run, and would soon take nearly every turn from text that reaches LLVM.
    is_dull = !kernel;
    tilec_module_release(module);
    tilec_context_destroy(context);
}
