#include "runtime/devices/cpu_devices.h"

#include <string.h>

#include "runtime/devices/debug/debug.h"
#include "runtime/devices/debug/line_counts.h"
#include "runtime/devices/foreign_ops.h"
#include "runtime/devices/regions.h"
#include "runtime/reference/reference.h"
#include "runtime/sim/sim.h"

// Few, so that a persistent kernel loops even over a small grid.
enum { SIM_PERSISTENT_PROGRAMS = 3 };

typedef struct Pointers {
    LIST(int) positions;
    int parameters;
} Pointers;

// `assumed` is from the signature, and is not constexpr.
static void list_pointers(Job *job, Pointers *pointers, const tilec_arg *assumed) {
    if (assumed->kind == TILEC_ARG_TYPE && dtype_is_pointer(dtype_of(assumed->type)))
        PUSH(job, pointers->positions, pointers->parameters);
    pointers->parameters += assumed->kind == TILEC_ARG_TYPE;
    for (size_t i = 0; assumed->kind == TILEC_ARG_TUPLE && i < assumed->size; i++)
        list_pointers(job, pointers, &assumed->as.members[i]);
}

static void load_ptx(Job *store, void *data) {
    Code *code = data;
    Pointers pointers = {0};
    for (int i = 0; i < code->signature.count; i++)
        if (!code->signature.rules[i].is_constexpr)
            list_pointers(store, &pointers, &code->signature.items[i]);
    code->loaded =
        (void *)sim_decode_with_pointers(store, code->binary.ptx.data, code->binary.ptx.size, code->binary.symbol,
                                         pointers.positions.items, pointers.positions.count);
    code->line_counts = line_counts_create(store, code->loaded);
    code->resident_programs = CPU_RESIDENT_PROGRAMS;
    code->persistent_programs = SIM_PERSISTENT_PROGRAMS;
}

static tilec_error *encode_map(tilec_device *device, const MapGeometry *geometry, void *bytes) {
    (void)device;
    SimTensorMap map = {.base = geometry->base,
                        .rank = (uint8_t)geometry->rank,
                        .element_bytes = (uint8_t)geometry->element_bytes,
                        .swizzle_bytes = (uint8_t)geometry->swizzle_bytes};
    memcpy(map.extents, geometry->extents, sizeof geometry->extents);
    memcpy(map.strides, geometry->strides, sizeof geometry->strides);
    for (int i = 0; i < geometry->rank; i++)
        map.box[i] = (uint16_t)geometry->box[i];
    const char *problem = sim_encode_tensor_map(bytes, &map);
    return problem ? error_format(TILEC_INTERNAL, "internal error: a tensor map is faulty: %s", problem) : NULL;
}

static void add_counts(tilec_counts *counts, const SimCounts *from) {
    tilec_counts sum = {0};
    size_t size = counts->size < sizeof sum ? counts->size : sizeof sum;
    memcpy(&sum, counts, size);
    sum.warp_instructions += from->warp_instructions;
    sum.tensor_core_instructions += from->tensor_core_instructions;
    sum.global_loads += from->global_loads;
    sum.global_stores += from->global_stores;
    sum.global_load_sectors += from->global_load_sectors;
    sum.global_store_sectors += from->global_store_sectors;
    sum.shared_accesses += from->shared_accesses;
    sum.bank_conflicts += from->bank_conflicts;
    sum.barriers += from->barriers;
    sum.split_copies += from->split_copies;
    memcpy(counts, &sum, size);
}

static bool same_calls(const Place *a, const Place *b) {
    for (; a && b; a = a->caller, b = b->caller)
        if (a->file != b->file || a->line != b->line || a->column != b->column)
            return false;
    return a == b;
}

// Line info does not hold the calls that led to a place. The IR does, and they are known where one chain leads there.
static const Place *find_place(Job *job, const Function *function, const SimFault *fault) {
    Place *found = NULL;
    for (const Op *op = function->body.first; fault->file && op; op = ir_walk_next(&function->body, op)) {
        const Place *place = place_in_user_code(op->place);
        if (!place || place->line != fault->line || place->column != fault->column ||
            strcmp(path_last_part(place->file->path), path_last_part(fault->file)) != 0)
            continue;
        if (!found)
            found = job_copy(job, place, sizeof *place);
        else if (!same_calls(found, place))
            found->caller = NULL;
    }
    return found;
}

typedef struct Simulation {
    const Code *code;
    SimLaunch launch;
    SimCounts counts;
    SimFault fault;
} Simulation;

static void simulate(Job *job, void *data) {
    Simulation *simulation = data;
    sim_run(job, simulation->code->loaded, &simulation->launch, &simulation->counts, &simulation->fault);
}

// A persistent kernel takes the grid that was asked for as its last parameters.
static void read_given_grid(const CpuLaunch *launch, uint32_t *grid) {
    for (int axis = 0; axis < 3; axis++)
        memcpy(&grid[axis], launch->parameters[launch->parameter_count - 3 + axis], sizeof *grid);
}

// Programs that share an output, as in split-K, mostly lie a divisor of the grid apart. With a prime number of workers
// that does not divide the grid they fall to different ones, so that their races show.
static uint32_t count_workers(const LaunchPlan *plan, const CpuLaunch *launch) {
    static const uint32_t PRIMES[] = {SIM_PERSISTENT_PROGRAMS, 5, 7, 11, 13};
    uint32_t grid[3];
    read_given_grid(launch, grid);
    uint32_t programs = grid[0] * grid[1] * grid[2];
    int choice = 0;
    while (choice + 1 < COUNT_OF(PRIMES) && programs % PRIMES[choice] == 0)
        choice++;
    return persistent_grid(plan, programs, PRIMES[choice] * (plan->is_paired ? 2 : 1));
}

// A worker runs the program of its own number first, so with one worker for each program, one program can run alone.
static void assign_workers(Job *job, const LaunchPlan *plan, CpuLaunch *launch, const CpuLaunch *as_written) {
    if (!launch->only_program) {
        launch->grid[0] = count_workers(plan, launch);
        return;
    }
    const uint32_t worker[3] = {(uint32_t)cpu_launch_programs(as_written).first};
    launch->grid[0] = as_written->grid[0] * as_written->grid[1] * as_written->grid[2];
    launch->only_program = job_copy(job, worker, sizeof worker);
}

static void add_workspace(Job *job, const Launch *launch, CpuLaunch *simulated) {
    size_t size = WORKSPACE_HEAD_BYTES + (size_t)simulated->grid[0] * (size_t)launch->code->binary.plan.parked_bytes;
    Region *regions = NEW_ARRAY(job, Region, simulated->region_count + 1);
    memcpy(regions, simulated->regions, (size_t)simulated->region_count * sizeof *regions);
    regions[simulated->region_count] = (Region){"the workspace", NEW_ARRAY(job, unsigned char, size), .size = size};
    *launch->workspace = (uintptr_t)regions[simulated->region_count++].bytes;
    simulated->regions = regions;
}

// The reference interpreter finds wrapped offsets, since PTX no longer tells an offset from any other integer.
static void prepare_to_sanitize(Job *job, const Launch *launch, const CpuLaunch *as_written, SimLaunch *simulated) {
    const Code *code = launch->code;
    reference_check_offsets(job, code_specialise(job, code), as_written, foreign_ops_hook(job, code->settings.target));

    Regions uninitialised = regions_uninitialised(job, launch->options);
    simulated->sanitize = true;
    simulated->uninitialised = uninitialised.items;
    simulated->uninitialised_count = uninitialised.count;
}

static void run_ptx(Job *job, void *data) {
    const Launch *launch = data;
    const Code *code = launch->code;
    Simulation simulation = {.code = code,
                             .launch = {.common = describe_cpu_launch(job, launch, NULL),
                                        .threads = code_threads(code),
                                        .shared_bytes = code->binary.shared_bytes,
                                        .reversed_axes = (unsigned)code->binary.plan.reversed_axes,
                                        .cooperative = code->binary.is_cooperative,
                                        .allows_races = launch->options->allows_races,
                                        .by_line = line_counts_start(job, code->line_counts)}};
    CpuLaunch as_written = simulation.launch.common;
    if (code->binary.plan.is_persistent) {
        read_given_grid(&simulation.launch.common, as_written.grid);
        assign_workers(job, &code->binary.plan, &simulation.launch.common, &as_written);
    }
    if (launch->workspace &&
        can_share_last_wave(&code->binary.plan, launch->programs, simulation.launch.common.grid[0]))
        add_workspace(job, launch, &simulation.launch.common);
    const uint32_t *grid = simulation.launch.common.grid;
    if (code->binary.plan.roomy_bytes && (uint64_t)grid[0] * grid[1] * grid[2] == 1) // so that both sizes are simulated
        simulation.launch.shared_bytes = code->binary.plan.roomy_bytes;
    debug_before_launch(job, code, launch->options, &as_written);
    if (launch->options->sanitize)
        prepare_to_sanitize(job, launch, &as_written, &simulation.launch);
    Status status = job_run(job, simulate, &simulation);
    if (launch->options->counts)
        add_counts(launch->options->counts, &simulation.counts);
    if (status == STATUS_INVALID) {
        const char *cause = job->message;
        const Function *function = code_specialise(job, code);
        const Place *place = find_place(job, function, &simulation.fault);
        if (!place && simulation.fault.ptx_line)
            cause = job_format(job, "%s (at line %d of the PTX with line info)", cause, simulation.fault.ptx_line);
        fail_at(job, place ? place : function->place, "%s", cause);
    }
    if (status != STATUS_OK)
        job_fail_again(job);
    line_counts_keep(code->line_counts, &as_written, simulation.launch.by_line);
}

static tilec_error *launch_ptx(const Launch *launch) {
    return call_deep(run_ptx, (void *)launch);
}

static void load_ir(Job *store, void *data) {
    Code *code = data;
    code->loaded = code_specialise(store, code);
    code->resident_programs = CPU_RESIDENT_PROGRAMS;
}

static void run_ir(Job *job, void *data) {
    const Launch *launch = data;
    CpuLaunch description = describe_cpu_launch(job, launch, NULL);
    debug_before_launch(job, launch->code, launch->options, &description);
    reference_run(job, launch->code->loaded, &description, foreign_ops_hook(job, launch->code->settings.target));
}

static tilec_error *launch_ir(const Launch *launch) {
    return call_deep(run_ir, (void *)launch);
}

static tilec_error *take_any_target(const tilec_device *device, int sm) {
    (void)device, (void)sm;
    return NULL;
}

static void *give_nothing_out(const Code *code) {
    (void)code;
    return NULL;
}

static tilec_error *check_sim_options(const tilec_device *device, const tilec_launch_options *options) {
    (void)device;
    if (options->substitute)
        return error_format(TILEC_USAGE, "only a GPU can run a substitute for the variant's code");
    if (options->dumped_count && !(options->dumped && options->dump))
        return error_format(TILEC_USAGE, "dumping variables takes their names in `dumped`, and a `dump` callback");
    return NULL;
}

static tilec_error *check_ref_options(const tilec_device *device, const tilec_launch_options *options) {
    if (options->sanitize)
        return error_format(TILEC_USAGE, "only the simulator can sanitize a launch");
    if (options->counts)
        context_say_once(device->context, SAID_NO_COUNTS, "the reference interpreter adds nothing to `counts`");
    return check_sim_options(device, options);
}

static void close_nothing(tilec_device *device) {
    (void)device;
}

const DeviceMethods SIM_METHODS = {.runs = TILEC_STAGE_PTX,
                                   .needs_line_info = true,
                                   .finds_races = true,
                                   .memory = &HOST_MEMORY,
                                   .check_target = take_any_target,
                                   .load = load_ptx,
                                   .give_out = give_nothing_out,
                                   .check_options = check_sim_options,
                                   .encode_map = encode_map,
                                   .launch = launch_ptx,
                                   .close = close_nothing};

const DeviceMethods REF_METHODS = {.runs = TILEC_STAGE_IR,
                                   .memory = &HOST_MEMORY,
                                   .check_target = take_any_target,
                                   .load = load_ir,
                                   .give_out = give_nothing_out,
                                   .check_options = check_ref_options,
                                   .launch = launch_ir,
                                   .close = close_nothing};
