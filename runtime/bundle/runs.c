// Tensor maps follow the launch plan's own description of its arithmetic and its conditions, as the JIT's do.
#include "runtime/bundle/runs.h"

#include <string.h>

#include "runtime/bundle/formula.h"
#include "runtime/bundle/spelling.h"
#include "runtime/devices/driver_terms.h"

typedef struct Run {
    Text out;
    const Bundle *bundle;
    const Launcher *launcher;
    const Case *c;
    int image, parameter_count;
} Run;

// An integer that is known to be 1 is not passed.
static void add_parameters(Run *run) {
    Job *job = run->out.job;
    for (int i = 0; i < run->c->leaves.count; i++) {
        const Leaf *leaf = run->c->leaves.items[i];
        if (leaf->is_run_time && leaf->known->kind == TILEC_ARG_TYPE)
            text_printf(&run->out, "    %s p%d = %s;\n", c_type(job, dtype_of(leaf->known->type)),
                        run->parameter_count++, leaf_value(job, run->launcher, leaf));
    }
}

static void add_operation(Text *out, const HostStep *step) {
    for (const char *at = host_operator_spelling((HostOperator)step->operation); *at; at++) {
        bool is_left = strncmp(at, "left", strlen("left")) == 0, is_right = strncmp(at, "right", strlen("right")) == 0;
        if (is_left || is_right) {
            text_printf(out, "s[%d]", is_left ? (int)step->left : step->right);
            at += strlen(is_left ? "left" : "right") - 1;
        } else {
            text_add_bytes(out, at, 1);
        }
    }
}

static void add_steps(Text *out, const LaunchPlan *plan) {
    text_printf(out, "    uint64_t s[%d];\n", plan->step_count);
    for (int i = 0; i < plan->step_count; i++) {
        const HostStep *step = &plan->steps[i];
        text_printf(out, "    s[%d] = ", i);
        if (step->operation == HOST_CONSTANT)
            text_printf(out, "(uint64_t)%s", c_integer(out->job, step->left));
        else if (step->operation == HOST_PARAMETER)
            text_printf(out, "(uint64_t)p%d", (int)step->left);
        else
            add_operation(out, step);
        text_add(out, ";\n");
    }
}

// What a constant must be was settled when the kernel was compiled, but costs nothing to ask again.
static void add_map_conditions(Run *run, const TensorMap *map) {
    Job *job = run->out.job;
    MapCondition conditions[MAX_MAP_CONDITIONS];
    int count = tensor_map_conditions(map, conditions);
    text_add(&run->out, "    if (");
    for (const MapCondition *condition = conditions; condition < conditions + count; condition++)
        text_printf(&run->out, "%s!%s_is_within(s[%d], %s, %s, %d)", condition > conditions ? " ||\n        " : "",
                    run->bundle->prefix, condition->step, c_integer(job, condition->least),
                    c_integer(job, condition->most), condition->multiple);
    text_printf(&run->out, ")\n        return %s_UNSUITED;\n", run->bundle->prefix);
}

// Each list ends in a spare zero, since it may otherwise be empty.
static void add_map(Run *run, const TensorMap *map, int index) {
    Text *out = &run->out;
    text_printf(out, "    const cuuint64_t extents%d[] = {", index);
    for (int i = 0; i < map->rank; i++)
        text_printf(out, "s[%d], ", map->extents[i]);
    text_printf(out, "0}, strides%d[] = {", index);
    for (int i = 0; i < map->rank - 1; i++)
        text_printf(out, "s[%d], ", map->strides[i]);
    text_printf(out, "0};\n    const cuuint32_t box%d[] = {", index);
    for (int i = 0; i < map->rank; i++) {
        if (i && i == map->fitted_dimension)
            text_printf(out, "extents%d[%d] < %d ? (cuuint32_t)extents%d[%d] : ", index, i, map->box[i], index, i);
        text_printf(out, "%d, ", map->box[i]);
    }
    MapFormat format = cuda_map_format(map->element_bytes, map->swizzle_bytes);
    text_printf(out,
                "0};\n    if (result == CUDA_SUCCESS)\n"
                "        result = %s_encode(&maps[%d], %d, s[%d], extents%d, strides%d, box%d, %d, %d, %d);\n",
                run->bundle->prefix, index, map->rank, map->base, index, index, index, (int)format.type,
                (int)format.swizzle, (int)format.promotion);
}

static void add_grid(Run *run) {
    Text *out = &run->out;
    const Launcher *launcher = run->launcher;
    if (launcher->grid_source == GRID_FROM_CALLER) {
        text_add(out, "    const int64_t size[3] = {a->grid_x, a->grid_y, a->grid_z};\n");
    } else if (launcher->grid_source == GRID_FROM_FORMULA) {
        Formula grid = formula_translate(run->bundle, launcher, run->c, run->c->grid, true);
        if (strstr(run->c->grid, "RESIDENT"))
            text_printf(out,
                        "    const int64_t resident = c->state->loaded[%d].resident_programs;\n    (void)resident;\n",
                        run->image);
        text_printf(out, "    const int64_t size[3] = {%s, %s, %s};\n", grid.members[0],
                    grid.count > 1 ? grid.members[1] : "1", grid.count > 2 ? grid.members[2] : "1");
    } else {
        const Target *target = case_target(run->c);
        text_printf(out, "    static const %s_chosen%s chosen = {%d, %d", run->bundle->prefix, launcher->suffix,
                    target->num_warps, target->num_stages);
        for (int i = 0; i < launcher->inputs.count; i++) {
            const Leaf *leaf = leaf_of(run->c, launcher->inputs.items[i]->path);
            if (input_is_told(launcher->inputs.items[i]))
                text_printf(out, ", %s",
                            leaf && leaf->class == LEAF_INTEGER ? leaf_value(out->job, launcher, leaf) : "0");
        }
        text_add(out, "};\n    int64_t size[3] = {1, 1, 1};\n    a->grid(a->host, &chosen, size);\n");
    }
}

static void add_body(Run *run) {
    Text *out = &run->out;
    const char *prefix = run->bundle->prefix, *suffix = run->launcher->suffix;
    const LaunchPlan *plan = &run->c->binary.plan;
    text_printf(out, "    const %s_arguments%s *a = (const %s_arguments%s *)c->arguments;\n", prefix, suffix, prefix,
                suffix);
    add_parameters(run);
    if (plan->step_count)
        add_steps(out, plan);
    if (plan->has_guesses)
        text_printf(out, "    if (s[%d])\n        return %s_UNSUITED;\n", plan->remainder, prefix);
    if (plan->tensor_map_count) {
        text_printf(out, "    CUtensorMap maps[%d] __attribute__((aligned(%d)));\n", plan->tensor_map_count,
                    TENSOR_MAP_BYTES);
    }
    for (int i = 0; i < plan->tensor_map_count; i++)
        add_map_conditions(run, &plan->tensor_maps[i]);
    text_printf(out, "    CUresult result = %s_make_ready(c->state, %d);\n", prefix, run->image);
    for (int i = 0; i < plan->tensor_map_count; i++)
        add_map(run, &plan->tensor_maps[i], i);
    text_add(out, "    if (result != CUDA_SUCCESS)\n        return result;\n");
    add_grid(run);
    if (plan->parked_bytes)
        text_add(out, "    CUdeviceptr no_workspace = 0;\n");
    text_add(out, "    void *parameters[] = {");
    for (int i = 0; i < run->parameter_count; i++)
        text_printf(out, "&p%d, ", i);
    for (int i = 0; i < plan->tensor_map_count; i++)
        text_printf(out, "&maps[%d], ", i);
    text_add(out, plan->parked_bytes ? "&no_workspace, " : "");
    text_printf(out, "0, 0, 0};\n    return %s_queue(c, %d, a->stream, size, parameters, %d);\n", prefix, run->image,
                run->parameter_count + plan->tensor_map_count + (plan->parked_bytes > 0));
}

void add_run(Text *out, Runs *runs, const Launcher *launcher, Case *c) {
    Job *job = out->job;
    const Bundle *bundle = runs->images.bundle;
    Run run = {{.job = job}, bundle, launcher, c, .image = image_number(&runs->images, c)};
    add_body(&run);
    void **slot = table_slot(job, &runs->numbers, run.out.bytes, run.out.length);
    if (!*slot) {
        *slot = job_copy(job, &runs->count, sizeof(int));
        text_printf(out, "\nstatic CUresult %s_run_%d(%s_call *c) {\n%s}\n", bundle->prefix, runs->count++,
                    bundle->prefix, run.out.bytes);
    }
    c->run = *(int *)*slot;
}
