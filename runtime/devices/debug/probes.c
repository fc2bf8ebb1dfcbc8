#include "runtime/devices/debug/probes.h"

#include <string.h>

#include "codegen/codegen.h"
#include "compiler/passes/passes.h"
#include "runtime/devices/foreign_ops.h"
#include "runtime/sim/sim.h"

Probes probes_list(Function *function) {
    Probes probes = {0};
    for (Op *op = function->body.first; op; op = ir_walk_next(&function->body, op)) {
        if (op->code != OP_OBSERVE)
            continue;
        const Type *type = op->operands[0]->type;
        size_t dot = strcspn(op->text, ".");
        Probe probe = {.op = op,
                       .function = job_copy(function->job, op->text, dot),
                       .variable = op->text + dot + (op->text[dot] == '.'),
                       .place = op->place ? place_in_user_code(op->place) : function->place,
                       .element = type->element,
                       .shape = type->shape};
        op->attributes.probe = probes.count;
        PUSH(function->job, probes, probe);
    }
    return probes;
}

void probe_pack(const Probe *probe, const uint64_t *elements, unsigned char *bytes) {
    size_t size = (size_t)dtype_bytes(probe->element);
    for (size_t i = 0, count = (size_t)shape_elements(&probe->shape); i < count; i++)
        memcpy(bytes + i * size, &elements[i], size);
}

typedef struct Observation {
    Function *function;
    CpuLaunch launch;
    const Observer *observer;
    // In the simulator.
    const Probes *probes;
    Generated ptx;
    uint64_t *tile; // that the threads are showing
    int elements_shown;
} Observation;

static Observation start_observation(Function *function, const CpuLaunch *launch, const Observer *observer) {
    Observation observation = {.function = function, .launch = *launch, .observer = observer};
    observation.launch.print = NULL;
    observation.launch.parameter_count = function->parameters.count;
    return observation;
}

static void interpret(Job *job, void *data) {
    const Observation *observation = data;
    reference_probe(job, observation->function, &observation->launch,
                    foreign_ops_hook(job, observation->function->target),
                    (Probing){.observer = *observation->observer});
}

bool observe_in_reference(Function *function, const CpuLaunch *launch, const Observer *observer) {
    Observation observation = start_observation(function, launch, observer);
    return cpu_launch_rehearse(function->job, launch, interpret, &observation);
}

// Each element is shown by one thread, and a barrier follows the probe. So tiles come whole, one after another.
static void collect_element(Job *job, void *data, const SimObservation *seen) {
    Observation *observation = data;
    const Observer *observer = observation->observer;
    if (memcmp(seen->program, observer->program, sizeof observer->program) != 0)
        return;
    JOB_REQUIRE(job, seen->probe < (uint32_t)observation->probes->count);
    int count = shape_elements(&observation->probes->items[seen->probe].shape);
    JOB_REQUIRE(job, seen->element < (uint32_t)count);
    observation->tile[seen->element] = seen->bits;
    if (++observation->elements_shown < count)
        return;
    observation->elements_shown = 0;
    observer->see(job, observer->data, (int)seen->probe, observation->tile);
}

static void simulate(Job *job, void *data) {
    Observation *observation = data;
    const Function *function = observation->function;
    const Generated *ptx = &observation->ptx;
    SimLaunch launch = {.common = observation->launch,
                        .threads = WARP_SIZE * function->target.num_warps,
                        .shared_bytes = function->shared_bytes,
                        .cooperative = ptx->cooperative,
                        .allows_races = true,
                        .observe = collect_element,
                        .observer = observation};
    sim_run(job, sim_decode(job, ptx->text, ptx->length, ptx->symbol), &launch, &(SimCounts){0}, &(SimFault){0});
}

bool observe_in_simulator(Function *function, const Probes *probes, const CpuLaunch *launch, const Observer *observer) {
    Observation observation = start_observation(function, launch, observer);
    int largest = 1;
    for (int i = 0; i < probes->count; i++)
        largest = max_int(largest, shape_elements(&probes->items[i].shape));
    observation.probes = probes;
    observation.tile = NEW_ARRAY(function->job, uint64_t, largest);
    passes_to_layouts(function, NULL);
    passes_finish(function, NULL);
    JOB_REQUIRE(function->job, !function->plan->extra_warps);
    observation.ptx = codegen(function, &(CodegenOptions){0});
    return cpu_launch_rehearse(function->job, launch, simulate, &observation);
}
