// Launching a variant: checks what every device checks, packs the arguments, and hands over to the device.
#include <inttypes.h>
#include <string.h>

#include "runtime/devices/device.h"
#include "runtime/jit/grids.h"
#include "runtime/jit/request.h"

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

static tilec_error *check_program(const Code *code, tilec_grid grid, tilec_grid id) {
    if (id.x < 0 || id.y < 0 || id.z < 0 || id.x >= grid.x || id.y >= grid.y || id.z >= grid.z)
        return error_format(TILEC_USAGE,
                            "there is no program (%" PRId64 ", %" PRId64 ", %" PRId64 ") in a grid of (%" PRId64
                            ", %" PRId64 ", %" PRId64 ")",
                            id.x, id.y, id.z, grid.x, grid.y, grid.z);
    if (code->binary.is_cooperative && grid.x * grid.y * grid.z > 1)
        return error_format(TILEC_USAGE, "`%s` calls grid_sync, so one of its programs cannot run alone",
                            code->kernel->name);
    return NULL;
}

static tilec_error *read_launch_options(tilec_launch_options *own, const tilec_launch_options *given,
                                        const tilec_device *device) {
    tilec_error *error = read_options(own, sizeof *own, given, "tilec_launch_options");
    return error || !given ? error : device->methods->check_options(device, own);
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
    error = error ? error : variant_pack(variant, given, is_looked_up, &packed);
    error = error ? error : check_grid(code, grid);
    if (!error && own_options.program)
        error = check_program(code, grid, *own_options.program);
    if (error || !grid.x || !grid.y || !grid.z)
        return error;
    Hidden hidden;
    bool lacks_partner = own_options.program && code->binary.plan.is_paired;
    *is_unsuited = lacks_partner || !plan_takes_grid(&code->binary.plan, grid) ||
                   !plan_evaluate(code, &packed, grid.x * grid.y * grid.z, &hidden);
    if (*is_unsuited)
        return NULL;
    Launch work = {
        code, {(uint32_t)grid.x, (uint32_t)grid.y, (uint32_t)grid.z}, &packed, given, .options = &own_options};
    const DeviceMethods *methods = code->settings.device->methods;
    error = plan_apply(&work, &hidden, methods->encode_map);
    return error ? error : methods->launch(&work);
}

static tilec_error *launch(const tilec_variant *variant, const Arguments *given, tilec_grid grid,
                           const tilec_launch_options *options) {
    bool is_unsuited = false;
    tilec_error *error = try_launch(variant, given, grid, options, false, &is_unsuited);
    if (!is_unsuited)
        return error;
    return error_format(
        TILEC_INVALID, "the layout IR of `%s` has %s; compile it from its source, or without tensor maps",
        variant->code->kernel->name,
        plan_takes_grid(&variant->code->binary.plan, grid) ? "tensor maps, which cannot hold these sizes and strides"
                                                           : "a limit that this grid passes");
}

tilec_error *tilec_launch(tilec_kernel *kernel, const tilec_request *request, tilec_grid grid,
                          const tilec_launch_options *options) {
    tilec_variant *variant = NULL;
    tilec_request own;
    tilec_error *error = read_options(&own, sizeof own, request, "tilec_request");
    error = error ? error : variant_for(kernel, &own, &variant);
    if (error)
        return error;
    Arguments given = variant_given(variant, &own);
    bool is_unsuited = false;
    error = try_launch(variant, &given, grid, options, true, &is_unsuited);
    if (is_unsuited) {
        error = variant_avoid_tensor_maps(kernel, own, &variant);
        error = error ? error : launch(variant, &given, grid, options);
    }
    tilec_variant_release(variant);
    return error;
}

typedef struct GridRule {
    tilec_grid_function *function;
    void *host;
} GridRule;

// Not inlined, so that the list is off the stack while a compile runs.
__attribute__((noinline)) static tilec_error *find_grid(const tilec_variant *variant, const Arguments *given,
                                                        GridRule rule, tilec_grid *grid) {
    tilec_arg args[MAX_PARAMETERS];
    for (int i = 0; i < given->rule_count; i++)
        args[i] = *variant_argument(variant, given, i);
    *grid = (tilec_grid){1, 1, 1};
    return rule.function(rule.host, args, &variant->info, grid);
}

static tilec_error *launch_by_rule(tilec_kernel *kernel, tilec_request *request, GridRule rule,
                                   const tilec_launch_options *options) {
    request->flags |= TILEC_TUNED;
    tilec_variant *variant = NULL;
    tilec_error *error = variant_for(kernel, request, &variant);
    if (error)
        return error;
    Arguments given = variant_given(variant, request);
    tilec_grid grid;
    bool is_unsuited = false;
    error = find_grid(variant, &given, rule, &grid);
    error = error ? error : try_launch(variant, &given, grid, options, true, &is_unsuited);
    if (is_unsuited) {
        error = variant_avoid_tensor_maps(kernel, *request, &variant);
        error = error ? error : find_grid(variant, &given, rule, &grid);
        error = error ? error : launch(variant, &given, grid, options);
    }
    tilec_variant_release(variant);
    return error;
}

tilec_error *tilec_launch_by_callback(tilec_kernel *kernel, const tilec_request *request, tilec_grid_function *grid,
                                      void *host, const tilec_launch_options *options) {
    if (!grid)
        return error_format(TILEC_USAGE, "the callback for the grid of `%s` is null", kernel->name);
    tilec_request own;
    tilec_error *error = read_options(&own, sizeof own, request, "tilec_request");
    return error ? error : launch_by_rule(kernel, &own, (GridRule){grid, host}, options);
}

static const char *default_grid(const tilec_kernel *kernel) {
    for (int i = 0; i < kernel->launch_default_count; i++)
        if (strcmp(kernel->launch_defaults[i].keyword, "grid") == 0)
            return kernel->launch_defaults[i].value;
    return NULL;
}

tilec_error *tilec_launch_by_expression(tilec_kernel *kernel, const tilec_request *request, const char *grid,
                                        const tilec_launch_options *options) {
    tilec_request own;
    tilec_error *error = read_options(&own, sizeof own, request, "tilec_request");
    if (error)
        return error;
    GridExpression expression = {kernel, own.device, grid ? grid : default_grid(kernel)};
    if (!expression.text)
        return error_format(TILEC_USAGE, "`%s` has no grid in @tilec.launch, so its launch needs one", kernel->name);
    return launch_by_rule(kernel, &own, (GridRule){grid_of_expression, &expression}, options);
}

static tilec_error *launch_pinned(const tilec_variant *pinned, const Arguments *given, tilec_grid grid,
                                  const tilec_launch_options *options) {
    bool is_unsuited = false;
    tilec_error *error = try_launch(pinned, given, grid, options, false, &is_unsuited);
    if (!is_unsuited)
        return error;
    tilec_variant *variant = NULL;
    error = variant_for_any_launch(pinned, &variant);
    error = error ? error : launch(variant, given, grid, options);
    tilec_variant_release(variant);
    return error;
}

static tilec_error *launch_rechecked(tilec_variant *pinned, const Arguments *given, tilec_grid grid,
                                     const tilec_launch_options *options) {
    tilec_arg completed[MAX_PARAMETERS];
    tilec_variant *variant = NULL;
    tilec_error *error = variant_complete(pinned, given, completed, &variant);
    if (!error)
        error = launch_pinned(variant, &(Arguments){completed, given->rule_count, given->rules, given->rule_count},
                              grid, options);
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
    return launch_pinned(variant, &given, grid, options);
}

void *tilec_variant_function(tilec_variant *variant) {
    const Code *code = variant->code;
    return code->loaded ? code->settings.device->methods->give_out(code) : NULL;
}
