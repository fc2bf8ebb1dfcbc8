// `observe.b64 PROBE, ELEMENT, BITS;` is the one instruction that is not PTX. Each lane shows the host one element of a
// tile, and no memory is touched.
#include "runtime/sim/decoder.h"
#include "runtime/sim/machine.h"

enum { PROBE, ELEMENT, BITS };

static void run_observe(Warp *warp, const Instruction *in) {
    const SimLaunch *launch = warp->machine->launch;
    if (!launch->observe)
        return;
    FOR_EACH_BIT (lane, warp->active) {
        SimObservation seen = {.program = warp->program->id,
                               .probe = (uint32_t)source(warp, in, PROBE)[lane],
                               .element = (uint32_t)source(warp, in, ELEMENT)[lane],
                               .bits = source(warp, in, BITS)[lane]};
        launch->observe(warp->machine->job, launch->observer, &seen);
    }
}

static void decode_observe(Decoder *d, int sources) {
    ptx_add_sources(d, ptx_take_types(d, 1), sources);
}

const Opcode SIM_OBSERVE_OPCODES[] = {{"observe", decode_observe, 3, run_observe, NULL, 0}, {0}};
