#include "runtime/devices/debug/debug.h"

#include "runtime/devices/debug/dumps.h"
#include "runtime/devices/device.h"
#include "runtime/devices/foreign_ops.h"

Function *debug_specialise(Job *job, const Code *code) {
    Reading *reading = NEW(job, Reading);
    *reading = (Reading){.job = job, .kernel = code->kernel, .observes_variables = true};
    Function *function = code_specialise_through(reading, code);
    function->target.avoids_tensor_maps = true;
    return function;
}

typedef struct Trap {
    const Function *function;
    const CpuLaunch *launch;
    Observer *observer;
} Trap;

static void trap_nan(Job *job, void *data) {
    const Trap *trap = data;
    reference_trap_nan(job, trap->function, trap->launch, foreign_ops_hook(job, trap->function->target),
                       trap->observer);
}

void debug_before_launch(Job *job, const Code *code, const tilec_launch_options *options, const CpuLaunch *launch) {
    if (!options->traps_nan && !options->dumped_count)
        return;
    Function *function = debug_specialise(job, code);
    if (function->has_layouts)
        job_fail(job, STATUS_USAGE, "NaNs are trapped and variables dumped from a kernel's source, not its layout IR");
    Probes probes = probes_list(function);
    Dumps *dumps = dumps_prepare(function, &probes, options);
    Observer observer = dumps_observer(dumps, launch);
    if (options->traps_nan && job_run(job, trap_nan, &(Trap){function, launch, &observer}) != STATUS_OK) {
        dumps_deliver(dumps, launch, &observer, false);
        job_fail_again(job);
    }
    if (!options->dumped_count)
        return;
    bool has_finished = code->settings.device->methods->runs == TILEC_STAGE_IR
                            ? observe_in_reference(function, launch, &observer)
                            : observe_in_simulator(function, &probes, launch, &observer);
    dumps_deliver(dumps, launch, &observer, has_finished);
}
