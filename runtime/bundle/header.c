// A bundle's declarations, with a list of what each launcher takes.
#include <string.h>

#include "runtime/arguments/values.h"
#include "runtime/bundle/bundle.h"
#include "runtime/bundle/spelling.h"

static const char OPENING[] =
    "#ifndef TILEC_KERNEL_$_H\n"
    "#define TILEC_KERNEL_$_H\n\n"
    "#include <cuda.h>\n"
    "#include <stdint.h>\n\n"
    "#ifdef __cplusplus\n"
    "extern \"C\" {\n"
    "#endif\n\n"
    "// The kernels in one CUDA context. Any thread may launch them, whichever context is current there.\n"
    "typedef struct $_code {\n"
    "    struct $_state *state;\n"
    "} $_code;\n\n"
    "// Both are for the current context, and give CUDA_ERROR_NO_BINARY_FOR_GPU if its card can run none of the code. "
    "The\n"
    "// first loads the card's variants now. The second loads each at its first launch.\n"
    "CUresult $_load($_code *code);\n"
    "CUresult $_load_lazily($_code *code);\n"
    "// For when no launch, and no graph that holds one, is left.\n"
    "CUresult $_unload($_code *code);\n\n"
    "// A launcher gives CUDA_ERROR_INVALID_VALUE for arguments that match none of the variants listed above it. "
    "There,\n"
    "// :16 means divisible by 16, and None is a null pointer. Floats of under 32 bits are passed as their bits.\n";

static const char CLOSING[] = "\n#ifdef __cplusplus\n"
                              "}\n"
                              "#endif\n\n"
                              "#endif\n";

bool input_is_told(const Input *input) {
    return input->is_chosen && input->type && strcmp(input->type, "int64_t") == 0;
}

Fields launcher_parameters(const Bundle *bundle, const Launcher *launcher) {
    Job *job = bundle->job;
    Fields fields = {0};
    PUSH(job, fields, ((Field){"CUstream ", "stream"}));
    for (int axis = 0; launcher->grid_source == GRID_FROM_CALLER && axis < 3; axis++)
        PUSH(job, fields, ((Field){"unsigned ", job_format(job, "grid_%c", "xyz"[axis])}));
    if (launcher->grid_source == GRID_FROM_CALLBACK) {
        PUSH(job, fields, ((Field){job_format(job, "%s_grid%s *", bundle->prefix, launcher->suffix), "grid"}));
        PUSH(job, fields, ((Field){"void *", "host"}));
    }
    for (int i = 0; i < launcher->inputs.count; i++) {
        const Input *input = launcher->inputs.items[i];
        if (input->type && !input->is_chosen)
            PUSH(job, fields, ((Field){job_format(job, "%s ", input->type), input->name}));
        if (input->selector)
            PUSH(job, fields, ((Field){"const char *", input->selector}));
    }
    return fields;
}

void add_heading(Text *out, const Bundle *bundle, const Launcher *launcher) {
    text_printf(out, "CUresult %s_launch%s(const %s_code *code", bundle->prefix, launcher->suffix, bundle->prefix);
    Fields fields = launcher_parameters(bundle, launcher);
    for (int i = 0; i < fields.count; i++)
        text_printf(out, ",\n    %s%s", fields.items[i].type, fields.items[i].name);
    text_add(out, ")");
}

// On a line of its own, under its case.
static void add_remark(Text *out, const char *opening, const char *text) {
    text_printf(out, "//         %s %s;\n", opening, c_escaped(out->job, text));
}

static const char *assignment(Job *job, const char *name, const tilec_arg *value) {
    Text text = {.job = job};
    text_printf(&text, "%s=", name);
    value_spell(&text, value);
    return text_string(&text);
}

static void add_remarks_on_input(Text *out, const Case *c, const Input *input) {
    Job *job = out->job;
    const Leaf *leaf = leaf_of(c, input->path);
    bool is_null = input->may_be_null && (!leaf || leaf->class == LEAF_NOTHING);
    if (input->selector && input->type && !is_null)
        add_remark(out, "with", job_format(job, "%s=%s", input->selector, leaf ? leaf->kind : "absent"));
    if (!leaf || !leaf->is_run_time || leaf->class == LEAF_POINTER || leaf->known->kind == TILEC_ARG_INT)
        return;
    if (input->is_chosen)
        add_remark(out, "it supplies", assignment(job, leaf->path, leaf->given));
    else if (leaf->guard->kind != TILEC_ARG_ABSENT && leaf->guard->kind != TILEC_ARG_TYPE)
        add_remark(out, "its decorators need", assignment(job, leaf->path, leaf->guard));
    else if (c->is_key && c->is_key[leaf->parameter] && leaf->given->kind == TILEC_ARG_INT)
        add_remark(out, c->needs_exact_key ? "only for" : "nearest to", assignment(job, leaf->path, leaf->given));
}

static void add_case(Text *out, const Launcher *launcher, const Case *c) {
    const Target *target = case_target(c);
    text_printf(out, "//     %s on %s:", c_escaped(out->job, c->name), target_name(target));
    for (int i = 0; i < c->leaves.count; i++) {
        const Leaf *leaf = c->leaves.items[i];
        const char *text = leaf->class == LEAF_OTHER ? job_format(out->job, "%s=%s", leaf->path, leaf->kind)
                                                     : assignment(out->job, leaf->path, leaf->known);
        text_printf(out, " %s", c_escaped(out->job, text));
    }
    text_printf(out, " num_warps=%d num_stages=%d\n", target->num_warps, target->num_stages);
    for (int i = 0; i < launcher->inputs.count; i++)
        add_remarks_on_input(out, c, launcher->inputs.items[i]);
    for (int i = 0; i < c->guards.formulas.count; i++)
        add_remark(out, "where", c->guards.formulas.items[i]);
    if (launcher->grid_source == GRID_FROM_FORMULA)
        add_remark(out, "on the grid", c->grid);
}

static void add_callback(Text *out, const Bundle *bundle, const Launcher *launcher) {
    const char *chosen = job_format(out->job, "%s_chosen%s", bundle->prefix, launcher->suffix);
    text_printf(out, "typedef struct %s {\n    int num_warps, num_stages;\n", chosen);
    for (int i = 0; i < launcher->inputs.count; i++)
        if (input_is_told(launcher->inputs.items[i]))
            text_printf(out, "    int64_t %s;\n", launcher->inputs.items[i]->name);
    text_printf(out, "} %s;\n\n// Sets the grid for the constants that were chosen. Each size starts as 1.\n", chosen);
    text_printf(out, "typedef void %s_grid%s(void *host, const %s *chosen, int64_t size[3]);\n\n", bundle->prefix,
                launcher->suffix, chosen);
}

const char *interface_symbol(const Bundle *bundle) {
    Text all = {.job = bundle->job};
    for (int i = 0; i < bundle->launchers.count; i++) {
        add_callback(&all, bundle, bundle->launchers.items[i]);
        add_heading(&all, bundle, bundle->launchers.items[i]);
    }
    Digest digest = digest_of(all.bytes, all.length);
    return job_format(bundle->job, "%s_header_%.8s", bundle->prefix, digest_text(&digest).digits);
}

static void add_interface_check(Text *out, const Bundle *bundle) {
    const char *symbol = interface_symbol(bundle);
    text_printf(out,
                "\n// If the linker lacks this, the header and the source are of different bundles.\n"
                "extern const int %s;\nstatic const int *const %s_header __attribute__((used)) = &%s;\n",
                symbol, bundle->prefix, symbol);
}

void add_declarations(Text *out, const Bundle *bundle) {
    text_printf(out, "// Made by tilec %s.\n", tilec_version());
    c_add_template(out, bundle->prefix, OPENING);
    for (int i = 0; i < bundle->launchers.count; i++) {
        const Launcher *launcher = bundle->launchers.items[i];
        text_add(out, "\n");
        if (launcher->grid_source == GRID_FROM_CALLBACK)
            add_callback(out, bundle, launcher);
        text_printf(out, "// The variants of `%s`:\n", c_escaped(out->job, launcher->kernel->name));
        for (int k = 0; k < launcher->cases.count; k++)
            add_case(out, launcher, launcher->cases.items[k]);
        add_heading(out, bundle, launcher);
        text_add(out, ";\n");
    }
    if (!bundle->is_one_variant)
        add_interface_check(out, bundle);
    text_add(out, CLOSING);
}
