#include "runtime/bundle/emit_c.h"

#include <ctype.h>
#include <inttypes.h>
#include <math.h>
#include <string.h>

#include "runtime/arguments/values.h"
#include "runtime/bundle/guards.h"

// A run-time argument, which the launcher takes.
typedef struct Input {
    const char *name;
    const tilec_arg *assumed;
    const char *only_value; // as a C expression, where the decorators' answer holds for no other; else null
} Input;

typedef struct Launcher {
    Text out;
    const Code *code;
    const Binary *binary;
    const char *prefix;
    LIST(Input) inputs;
    Table names;
} Launcher;

// Python's names may hold any letter, and C's may not.
static char *identifier(Job *job, const char *name) {
    char *copy = job_copy(job, name, strlen(name));
    for (char *at = copy; *at; at++)
        *at = (char)(isalnum((unsigned char)*at) ? *at : '_');
    return copy;
}

static const char *spell_real(Job *job, double value, DType type) {
    if (isnan(value) || (type != DTYPE_FP32 && type != DTYPE_FP64))
        return NULL;
    if (isinf(value))
        return value < 0 ? "-INFINITY" : "INFINITY";
    return job_format(job, "%s%.17e", type == DTYPE_FP32 ? "(float)" : "", value);
}

// Null where there is no guard.
static const char *spell_guard(Job *job, const tilec_arg *guard, DType type, const char *name) {
    bool is_integer = guard->kind == TILEC_ARG_INT || guard->kind == TILEC_ARG_UINT || guard->kind == TILEC_ARG_BOOL;
    if (!is_integer && guard->kind != TILEC_ARG_FLOAT)
        return NULL;
    bool is_unsigned = guard->kind == TILEC_ARG_UINT;
    const char *text = NULL;
    if (dtype_is_float(type)) {
        double whole = is_unsigned ? (double)guard->as.unsigned_integer : (double)guard->as.integer;
        text = spell_real(job, is_integer ? whole : guard->as.real, type);
    } else if (is_unsigned) {
        text = job_format(job, "%" PRIu64 "u", guard->as.unsigned_integer);
    } else if (is_integer) {
        text = guard->as.integer == INT64_MIN ? "INT64_MIN" : job_format(job, "%" PRId64, guard->as.integer);
    }
    if (!text)
        job_fail(job, STATUS_INVALID, "the decorators depend on the value of `%s`, which a launcher in C cannot check",
                 name);
    return text;
}

static void add_inputs(Launcher *launcher, const tilec_arg *known, const tilec_arg *guard, const char *name) {
    Job *job = launcher->out.job;
    for (size_t i = 0; known->kind == TILEC_ARG_TUPLE && i < known->size; i++)
        add_inputs(launcher, &known->as.members[i], guard->kind == TILEC_ARG_TUPLE ? &guard->as.members[i] : guard,
                   job_format(job, "%s_%zu", name, i));
    if (known->kind != TILEC_ARG_TYPE && known->kind != TILEC_ARG_INT)
        return;
    // The prefix keeps it clear of keywords, macros and the launcher's own names.
    const char *own = job_format(job, "arg_%s", identifier(job, name));
    while (table_get(&launcher->names, own, strlen(own)))
        own = job_format(job, "%s_%d", own, launcher->inputs.count);
    *table_slot(job, &launcher->names, own, strlen(own)) = launcher;
    PUSH(job, launcher->inputs, ((Input){own, known, spell_guard(job, guard, dtype_of(known->type), name)}));
}

// Floats that C lacks are passed as their bits.
static const char *c_type(Job *job, DType type) {
    if (dtype_is_pointer(type))
        return "CUdeviceptr";
    if (type == DTYPE_FP32 || type == DTYPE_FP64)
        return type == DTYPE_FP32 ? "float" : "double";
    return job_format(job, "%sint%d_t", dtype_is_signed(type) ? "" : "u", 8 * dtype_bytes(type));
}

// With `$` standing for the kernel's prefix.
static void add_template(Launcher *launcher, const char *text) {
    for (const char *mark = strchr(text, '$'); mark; text = mark + 1, mark = strchr(text, '$')) {
        text_add_bytes(&launcher->out, text, (size_t)(mark - text));
        text_add(&launcher->out, launcher->prefix);
    }
    text_add(&launcher->out, text);
}

// Escapes all that could end a string or a comment, or form a trigraph.
static void add_escaped(Text *out, const char *text, size_t length) {
    for (const char *at = text; at < text + length; at++)
        if (*at == '\t' || (isprint((unsigned char)*at) && !strchr("\\\"?", *at)))
            text_add_bytes(out, at, 1);
        else
            text_printf(out, "\\%03o", (unsigned char)*at);
}

static void add_summary(Launcher *launcher) {
    const Arguments *signature = &launcher->code->signature;
    const Target *target = &launcher->code->settings.target;
    text_printf(&launcher->out, "// Made by tilec %s for %s, with %d warps and %d stages, and for:\n", tilec_version(),
                target_name(target), target->num_warps, target->num_stages);
    for (int i = 0; i < signature->count; i++) {
        Text line = {.job = launcher->out.job};
        text_printf(&line, "//     %s=", signature->rules[i].name);
        value_spell(&line, &signature->items[i]);
        add_escaped(&launcher->out, line.bytes, line.length);
        text_add(&launcher->out, "\n");
    }
    for (int i = 0; i < launcher->inputs.count; i++) {
        const Input *input = &launcher->inputs.items[i];
        if (input->only_value)
            text_printf(&launcher->out, "//     only %s == %s, on which the kernel's decorators depend\n", input->name,
                        input->only_value);
    }
}

static void add_launch_heading(Launcher *launcher) {
    add_template(launcher, "CUresult $_launch(const $_code *code, CUstream stream,\n"
                           "    unsigned grid_x, unsigned grid_y, unsigned grid_z");
    for (int i = 0; i < launcher->inputs.count; i++) {
        const Input *input = &launcher->inputs.items[i];
        text_printf(&launcher->out, ",\n    %s %s", c_type(launcher->out.job, dtype_of(input->assumed->type)),
                    input->name);
    }
    text_add(&launcher->out, ")");
}

static void add_declarations(Launcher *launcher) {
    add_template(launcher, "#ifndef TILEC_KERNEL_$_H\n"
                           "#define TILEC_KERNEL_$_H\n\n"
                           "#include <cuda.h>\n"
                           "#include <stdint.h>\n\n"
                           "#ifdef __cplusplus\n"
                           "extern \"C\" {\n"
                           "#endif\n\n"
                           "typedef struct $_code {\n"
                           "    CUmodule module;\n"
                           "    CUfunction function;\n"
                           "} $_code;\n\n"
                           "// Loads the kernel into the current context, in which it is then launched.\n"
                           "CUresult $_load($_code *code);\n"
                           "CUresult $_unload($_code *code);\n\n"
                           "// Gives CUDA_ERROR_INVALID_VALUE for an argument that is not as listed above, where :16\n"
                           "// means divisible by 16. Floats of under 32 bits are passed as their bits.\n");
    add_launch_heading(launcher);
    add_template(launcher, ";\n\n"
                           "#ifdef __cplusplus\n"
                           "}\n"
                           "#endif\n\n"
                           "#endif\n");
}

static void add_loader(Launcher *launcher) {
    Text *out = &launcher->out;
    add_template(launcher, "\n#include <math.h>\n\nstatic const char $_ptx[] =");
    for (const char *line = launcher->binary->ptx.data; *line;) {
        size_t length = strcspn(line, "\n");
        text_add(out, "\n    \"");
        add_escaped(out, line, length);
        text_add(out, "\\n\"");
        line += length + (line[length] == '\n');
    }
    add_template(launcher, ";\n\n"
                           "CUresult $_load($_code *code) {\n"
                           "    CUresult result = cuModuleLoadData(&code->module, $_ptx);\n"
                           "    if (result != CUDA_SUCCESS)\n"
                           "        return result;\n"
                           "    result = cuModuleGetFunction(&code->function, code->module, \"");
    add_escaped(out, launcher->binary->symbol, strlen(launcher->binary->symbol));
    text_printf(out,
                "\");\n"
                "    if (result == CUDA_SUCCESS)\n"
                "        result = cuFuncSetAttribute(code->function, CU_FUNC_ATTRIBUTE_MAX_DYNAMIC_SHARED_SIZE_BYTES, "
                "%d);\n",
                launcher->binary->shared_bytes);
    add_template(launcher, "    if (result != CUDA_SUCCESS)\n"
                           "        cuModuleUnload(code->module);\n"
                           "    return result;\n"
                           "}\n\n"
                           "CUresult $_unload($_code *code) {\n"
                           "    return cuModuleUnload(code->module);\n"
                           "}\n\n");
}

// The condition under which the launcher refuses the argument, or null.
static const char *refusal(Job *job, const Input *input) {
    if (input->assumed->kind == TILEC_ARG_INT)
        return job_format(job, "%s != 1", input->name);
    if (input->only_value)
        return job_format(job, "%s != %s", input->name, input->only_value);
    return input->assumed->size > 1 ? job_format(job, "%s %% %zu != 0", input->name, input->assumed->size) : NULL;
}

static void add_call(Launcher *launcher) {
    Text *out = &launcher->out;
    const Target *target = &launcher->code->settings.target;
    const char *shape = job_format(out->job, "grid_x, grid_y, grid_z, %d, 1, 1, %d, stream",
                                   WARP_SIZE * target->num_warps, launcher->binary->shared_bytes);
    if (launcher->binary->is_cooperative)
        text_printf(out, "    return cuLaunchCooperativeKernel(code->function, %s, parameters);\n", shape);
    else if (!target->is_dependent)
        text_printf(out, "    return cuLaunchKernel(code->function, %s, parameters, 0);\n", shape);
    else
        text_printf(out,
                    "    CUlaunchAttribute overlap;\n"
                    "    overlap.id = CU_LAUNCH_ATTRIBUTE_PROGRAMMATIC_STREAM_SERIALIZATION;\n"
                    "    overlap.value.programmaticStreamSerializationAllowed = 1;\n"
                    "    CUlaunchConfig config = {%s, &overlap, 1};\n"
                    "    return cuLaunchKernelEx(&config, code->function, parameters, 0);\n",
                    shape);
}

static void add_launch(Launcher *launcher) {
    Text *out = &launcher->out;
    add_launch_heading(launcher);
    text_add(out, " {\n    void *parameters[] = {");
    for (int i = 0; i < launcher->inputs.count; i++)
        if (launcher->inputs.items[i].assumed->kind != TILEC_ARG_INT) // one that is known to be 1 is not passed
            text_printf(out, "&%s, ", launcher->inputs.items[i].name);
    text_add(out, "0};\n");
    for (int i = 0; i < launcher->inputs.count; i++) {
        const char *condition = refusal(out->job, &launcher->inputs.items[i]);
        if (condition)
            text_printf(out, "    if (%s)\n        return CUDA_ERROR_INVALID_VALUE;\n", condition);
    }
    text_add(out, "    if (grid_x == 0 || grid_y == 0 || grid_z == 0)\n        return CUDA_SUCCESS;\n");
    add_call(launcher);
    text_add(out, "}\n");
}

static void tell_of_guards(const Launcher *launcher) {
    const tilec_kernel *kernel = launcher->code->kernel;
    for (int i = 0; i < launcher->inputs.count; i++) {
        const Input *input = &launcher->inputs.items[i];
        if (input->only_value && input->assumed->kind != TILEC_ARG_INT)
            context_log(kernel->module->context, TILEC_LOG_NOTE,
                        job_format(launcher->out.job,
                                   "note: the decorators of `%s` depend on %s, so its launcher takes only %s there",
                                   kernel->name, input->name, input->only_value));
    }
}

Bytes emit_c(Job *job, const tilec_variant *variant, const Binary *binary, bool is_source) {
    const Code *code = variant->code;
    if (plan_hides_parameters(&binary->plan) || binary->plan.extra_warps)
        job_fail(job, STATUS_INVALID, "these layouts use tensor maps, which a launcher in C cannot supply");
    Launcher launcher = {.out = {.job = job}, .code = code, .binary = binary};
    const char *name = identifier(job, code->kernel->name);
    launcher.prefix = isalpha((unsigned char)*name) ? name : job_format(job, "kernel%s", name);
    const tilec_arg *guards = variant_guards(job, variant);
    for (int i = 0; i < code->signature.count; i++)
        if (!code->signature.rules[i].is_constexpr)
            add_inputs(&launcher, &code->signature.items[i], &guards[i], code->signature.rules[i].name);
    add_summary(&launcher);
    add_declarations(&launcher);
    if (is_source) {
        add_loader(&launcher);
        add_launch(&launcher);
        tell_of_guards(&launcher);
    }
    return (Bytes){launcher.out.bytes, launcher.out.length};
}
