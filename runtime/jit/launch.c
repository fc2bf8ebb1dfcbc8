// Launching a variant: checks what every device checks, packs the arguments, and hands over to the device.
#include <inttypes.h>

#include "runtime/devices/device.h"
#include "runtime/variant.h"

enum { MAX_GRID_X = INT32_MAX, MAX_GRID_YZ = 65535 };

static tilec_error *check_grid(const Code *code, tilec_grid grid) {
    if (grid.x < 0 || grid.y < 0 || grid.z < 0 || grid.x > MAX_GRID_X || grid.y > MAX_GRID_YZ || grid.z > MAX_GRID_YZ)
        return error_format(TILEC_INVALID,
                            "the grid (%" PRId64 ", %" PRId64 ", %" PRId64 ") is outside CUDA's limits: 0 to %d for x, "
                            "and 0 to %d for y and z",
                            grid.x, grid.y, grid.z, MAX_GRID_X, MAX_GRID_YZ);
    int64_t programs = grid.x * grid.y * grid.z;
    if (code->binary.is_cooperative && programs > code->resident_programs)
        return error_format(TILEC_DOES_NOT_FIT,
                            "`%s` calls grid_sync, so all its programs must be resident at once: the grid has %" PRId64
                            ", and the largest that can be resident has %d",
                            code->kernel->name, programs, code->resident_programs);
    return NULL;
}

static inline const tilec_arg *argument_passed(const tilec_variant *variant, const Arguments *given, int index) {
    const tilec_arg *arg = argument_at(given, index);
    bool is_supplied = arg->kind == TILEC_ARG_ABSENT || (variant->is_rewritten && variant->is_rewritten[index]);
    return is_supplied ? &variant->info.args[index] : arg;
}

// `is_looked_up` says that the variant was found by these very arguments, so that its constants need no check.
static tilec_error *pack(const tilec_variant *variant, const Arguments *given, bool is_looked_up, Packed *packed) {
    const Arguments *signature = &variant->code->signature;
    for (int i = 0; i < signature->count; i++) {
        if (is_looked_up && signature->rules[i].is_constexpr)
            continue;
        const tilec_arg *arg = argument_passed(variant, given, i);
        const char *problem = argument_pack(packed, arg, &signature->items[i], &signature->rules[i]);
        if (problem)
            return error_for_argument(variant->code, i, problem);
    }
    return NULL;
}

static void name_idle_options(const tilec_launch_options *options, const tilec_device *device) {
    if (device->gpu && (options->seed || options->step_limit || options->print || options->counts))
        context_say_once(device->context, SAID_CPU_OPTIONS,
                         "a launch's `seed`, `step_limit`, `print` and `counts` have no effect on a GPU, where the "
                         "driver prints to standard output");
    if (device->info.kind == TILEC_DEVICE_REF && options->counts)
        context_say_once(device->context, SAID_NO_COUNTS, "the reference interpreter adds nothing to `counts`");
}

static tilec_error *read_launch_options(tilec_launch_options *own, const tilec_launch_options *given,
                                        const tilec_device *device) {
    tilec_error *error = read_options(own, sizeof *own, given, "tilec_launch_options");
    if (error || !given)
        return error;
    if (own->sanitize && device->info.kind != TILEC_DEVICE_SIM)
        return error_format(TILEC_USAGE, "only the simulator can sanitize a launch");
    if (own->substitute && !device->gpu)
        return error_format(TILEC_USAGE, "only a GPU can run a substitute for the variant's code");
    name_idle_options(own, device);
    return NULL;
}

// Launches, unless the arguments do not suit the code's plan: that is no error, but sets `is_unsuited`. Not inlined,
// so that the packed values are off the stack while a compile runs.
__attribute__((noinline)) static tilec_error *try_launch(const tilec_variant *variant, const Arguments *given,
                                                         tilec_grid grid, const tilec_launch_options *options,
                                                         bool is_looked_up, bool *is_unsuited) {
    Code *code = variant->code;
    if (!code->loaded)
        return error_format(TILEC_USAGE, "this variant of `%s` was compiled with no device, or not to the end",
                            code->kernel->name);
    tilec_launch_options own_options;
    Packed packed;
    packed.count = 0;
    packed.allows_types = false;
    tilec_error *error = read_launch_options(&own_options, options, code->settings.device);
    error = error ? error : pack(variant, given, is_looked_up, &packed);
    error = error ? error : check_grid(code, grid);
    if (error || !grid.x || !grid.y || !grid.z)
        return error;
    Hidden hidden;
    *is_unsuited = !plan_evaluate(&code->binary.plan, &packed, grid.x * grid.y * grid.z, hidden.row_bytes);
    if (*is_unsuited)
        return NULL;
    Launch work = {code, {(uint32_t)grid.x, (uint32_t)grid.y, (uint32_t)grid.z}, &packed, given, &own_options};
    error = plan_apply(&work, &hidden);
    return error ? error : code->settings.device->methods->launch(&work);
}

static tilec_error *launch(const tilec_variant *variant, const Arguments *given, tilec_grid grid,
                           const tilec_launch_options *options) {
    bool is_unsuited = false;
    tilec_error *error = try_launch(variant, given, grid, options, false, &is_unsuited);
    if (!is_unsuited)
        return error;
    return error_format(TILEC_INVALID,
                        "this variant of `%s` copies through tensor maps, which cannot hold these sizes and strides; "
                        "compile one for these arguments, or without tensor maps",
                        variant->code->kernel->name);
}

static Arguments arguments_of(const tilec_variant *variant, const tilec_request *request) {
    const Arguments *signature = &variant->code->signature;
    return (Arguments){request->args, request->arg_count, signature->rules, signature->rule_count};
}

__attribute__((noinline)) static bool suits(const tilec_variant *variant, const tilec_request *request) {
    if (!variant->code->binary.plan.tensor_map_count)
        return true;
    Arguments given = arguments_of(variant, request);
    Packed packed;
    packed.count = 0;
    packed.allows_types = true;
    int64_t row_bytes[MAX_TENSOR_MAPS];
    tilec_error *error = pack(variant, &given, true, &packed); // which a launch will report
    bool is_suited = error || plan_evaluate(&variant->code->binary.plan, &packed, 1, row_bytes);
    tilec_error_free(error);
    return is_suited;
}

static tilec_error *avoid_tensor_maps(tilec_kernel *kernel, tilec_request request, tilec_variant **variant) {
    tilec_variant_release(*variant);
    request.flags |= TILEC_NO_TENSOR_MAPS;
    return variant_for(kernel, &request, variant);
}

tilec_error *variant_make_suit(tilec_kernel *kernel, const tilec_request *request, tilec_variant **variant) {
    return suits(*variant, request) ? NULL : avoid_tensor_maps(kernel, *request, variant);
}

tilec_error *tilec_compile(tilec_kernel *kernel, const tilec_request *request, tilec_variant **variant) {
    *variant = NULL;
    tilec_request own;
    tilec_error *error = read_options(&own, sizeof own, request, "tilec_request");
    error = error ? error : variant_for(kernel, &own, variant);
    return error ? error : variant_make_suit(kernel, &own, variant);
}

tilec_error *tilec_launch(tilec_kernel *kernel, const tilec_request *request, tilec_grid grid,
                          const tilec_launch_options *options) {
    tilec_variant *variant = NULL;
    tilec_request own;
    tilec_error *error = read_options(&own, sizeof own, request, "tilec_request");
    error = error ? error : variant_for(kernel, &own, &variant);
    if (error)
        return error;
    Arguments given = arguments_of(variant, &own);
    bool is_unsuited = false;
    error = try_launch(variant, &given, grid, options, true, &is_unsuited);
    if (is_unsuited) {
        error = avoid_tensor_maps(kernel, own, &variant);
        error = error ? error : launch(variant, &given, grid, options);
    }
    tilec_variant_release(variant);
    return error;
}

// What a heuristic said of other arguments, such as that K is even, need not hold for these.
tilec_error *variant_complete(tilec_variant *pinned, const Arguments *given, tilec_arg *completed,
                              tilec_variant **variant) {
    for (int i = 0; i < given->rule_count; i++) {
        const tilec_arg *arg = argument_at(given, i);
        completed[i] = arg->kind == TILEC_ARG_ABSENT && pinned->before_heuristics ? pinned->before_heuristics[i] : *arg;
    }
    Arguments filled = {completed, given->rule_count, given->rules, given->rule_count};
    *variant = pinned->before_heuristics ? NULL : variant_retain(pinned);
    tilec_error *error = *variant ? NULL : variant_recheck(pinned, &filled, variant);
    for (int i = 0; !error && i < given->rule_count; i++)
        completed[i] = *argument_passed(*variant, &filled, i);
    return error;
}

static tilec_error *launch_rechecked(tilec_variant *pinned, const Arguments *given, tilec_grid grid,
                                     const tilec_launch_options *options) {
    tilec_arg completed[MAX_PARAMETERS];
    tilec_variant *variant = NULL;
    tilec_error *error = variant_complete(pinned, given, completed, &variant);
    if (!error)
        error =
            launch(variant, &(Arguments){completed, given->rule_count, given->rules, given->rule_count}, grid, options);
    tilec_variant_release(variant);
    return error;
}

tilec_error *tilec_variant_launch(tilec_variant *variant, const tilec_arg *args, int arg_count, tilec_grid grid,
                                  const tilec_launch_options *options) {
    Arguments given;
    tilec_error *error = arguments_for(variant->code->kernel, args, arg_count, &given);
    if (error)
        return error;
    if (variant->before_heuristics)
        return launch_rechecked(variant, &given, grid, options);
    return launch(variant, &given, grid, options);
}

void *tilec_variant_function(tilec_variant *variant) {
    const Code *code = variant->code;
    return code->loaded && code->settings.device->gpu ? gpu_give_out(code->loaded) : NULL;
}
