// A launcher tries its cases in turn, those of the card's newest architecture first. Where none has the call's very
// tuning key, it takes the one whose key is nearest.
#include <string.h>

#include "runtime/bundle/formula.h"
#include "runtime/bundle/runs.h"
#include "runtime/bundle/spelling.h"

extern const char embedded_bundle_support[];

// A grid of plain numbers is one launch's own, and says nothing of other sizes.
static bool has_grid_formula(const Bundle *bundle, const Launcher *launcher, const Case *c) {
    Formula grid = c->grid ? formula_translate(bundle, launcher, c, c->grid, true) : (Formula){0};
    return grid.count && grid.has_names;
}

// A flag says nothing of a tile's size.
static bool chooses_sizes(const Launcher *launcher, const Case *c) {
    for (int i = 0; c->is_chosen && i < c->leaves.count; i++) {
        const Leaf *leaf = c->leaves.items[i];
        if (c->is_chosen[leaf->parameter] && input_is_told(input_of(launcher, leaf->path)) &&
            leaf->known->kind != TILEC_ARG_BOOL)
            return true;
    }
    return false;
}

static GridSource find_grid_source(const Bundle *bundle, const Launcher *launcher) {
    bool has_formulas = true, has_choices = false;
    for (int i = 0; i < launcher->cases.count; i++) {
        has_formulas = has_formulas && has_grid_formula(bundle, launcher, launcher->cases.items[i]);
        has_choices = has_choices || chooses_sizes(launcher, launcher->cases.items[i]);
    }
    return has_formulas ? GRID_FROM_FORMULA : has_choices ? GRID_FROM_CALLBACK : GRID_FROM_CALLER;
}

void bundle_plan(const Bundle *bundle) {
    for (int i = 0; i < bundle->launchers.count; i++) {
        Launcher *launcher = bundle->launchers.items[i];
        find_inputs(bundle, launcher);
        find_conditions(bundle, launcher);
        launcher->grid_source = find_grid_source(bundle, launcher);
    }
}

// The two functions that a case is tried by.
static const char *spell_runs(const Bundle *bundle, const Case *c) {
    const char *fallback = c->fallback ? job_format(bundle->job, "%s_run_%d", bundle->prefix, c->fallback->run) : "0";
    return job_format(bundle->job, "%s_run_%d, %s", bundle->prefix, c->run, fallback);
}

static void add_architecture(Text *out, const Bundle *bundle, Case *const *cases, int count) {
    const char *prefix = bundle->prefix;
    const Architecture *architecture = target_architecture(case_target(cases[0]));
    text_printf(out, "    if (%s_has_card(c, %d, %d)) {\n", prefix, architecture->sm, architecture->is_specific);
    bool has_keys = false;
    for (int i = 0; i < count; i++) {
        const Case *c = cases[i];
        text_printf(out, "        if (%s%s%s &&\n            %s_try(c, %s))\n            return c->result;\n",
                    c->condition, c->exact_key ? " && " : "", c->exact_key ? c->exact_key : "", prefix,
                    spell_runs(bundle, c));
        has_keys |= c->exact_key != NULL;
    }
    for (int i = 0; i < count; i++)
        if (cases[i]->key_distance)
            text_printf(out, "        if (%s)\n            %s_consider(c, %s, %s);\n", cases[i]->condition, prefix,
                        cases[i]->key_distance, spell_runs(bundle, cases[i]));
    if (has_keys)
        text_printf(out, "        if (%s_try_nearest(c))\n            return c->result;\n", prefix);
    text_add(out, "    }\n");
}

static void add_launcher(Text *out, const Bundle *bundle, const Launcher *launcher, Fields fields) {
    text_add(out, "\n");
    add_heading(out, bundle, launcher);
    text_printf(out, " {\n    const %s_arguments%s arguments = {", bundle->prefix, launcher->suffix);
    for (int i = 0; i < fields.count; i++)
        text_printf(out, "%s%s", i ? ", " : "", fields.items[i].name);
    c_add_template(out, bundle->prefix,
                   "}, *a = &arguments;\n"
                   "    $_call call = {code->state, a, CUDA_ERROR_NO_BINARY_FOR_GPU, 0, 0, 0, 0}, *c = &call;\n"
                   "    if (!code->state)\n        return CUDA_ERROR_INVALID_HANDLE;\n");
    Case *const *cases = launcher->cases.items;
    for (int first = 0, end = 1; end <= launcher->cases.count; end++) {
        if (end < launcher->cases.count && case_target(cases[end])->sm == case_target(cases[first])->sm)
            continue;
        add_architecture(out, bundle, cases + first, end - first);
        first = end;
    }
    text_add(out, "    return c->result;\n}\n");
}

static void add_kernel(Text *out, Runs *runs, const Launcher *launcher) {
    const Bundle *bundle = runs->images.bundle;
    Fields fields = launcher_parameters(bundle, launcher);
    text_printf(out, "\n// ---- `%s`\n\ntypedef struct %s_arguments%s {\n", c_escaped(out->job, launcher->kernel->name),
                bundle->prefix, launcher->suffix);
    for (int i = 0; i < fields.count; i++)
        text_printf(out, "    %s%s;\n", fields.items[i].type, fields.items[i].name);
    text_printf(out, "} %s_arguments%s;\n", bundle->prefix, launcher->suffix);
    for (int i = 0; i < launcher->cases.count; i++) {
        Case *c = launcher->cases.items[i];
        add_run(out, runs, launcher, c);
        if (c->fallback)
            add_run(out, runs, launcher, c->fallback);
    }
    add_launcher(out, bundle, launcher, fields);
}

Bytes bundle_header(const Bundle *bundle) {
    Text out = {.job = bundle->job};
    add_declarations(&out, bundle);
    return (Bytes){out.bytes, out.length};
}

Bytes bundle_source(const Bundle *bundle) {
    Text out = {.job = bundle->job};
    Runs runs = {.images = {.bundle = bundle}};
    add_declarations(&out, bundle);
    if (!bundle->is_one_variant)
        text_printf(&out, "\nconst int %s = 1;\n", interface_symbol(bundle));
    c_add_template(&out, bundle->prefix, embedded_bundle_support);
    for (int i = 0; i < bundle->launchers.count; i++)
        add_kernel(&out, &runs, bundle->launchers.items[i]);
    add_images(&out, &runs.images);
    return (Bytes){out.bytes, out.length};
}
