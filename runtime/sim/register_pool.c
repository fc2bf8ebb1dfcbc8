// setmaxnreg: the warps of a program trade registers through a pool. Only the sums are modelled.
#include "runtime/sim/decoder.h"
#include "runtime/sim/machine.h"

enum { REGISTER_FILE = 65536, FEWEST_REGISTERS = 24, MOST_REGISTERS = 256, REGISTER_STEP = 8 };

// What the assembler gives each thread of a kernel that uses setmaxnreg.
static int registers_at_entry(const Warp *warp) {
    const SimKernel *kernel = warp->machine->kernel;
    int threads = warp->machine->warp_count * WARP_SIZE * max_int(kernel->fewest_resident, 1);
    int room = min_int(REGISTER_FILE / threads / REGISTER_STEP * REGISTER_STEP, MOST_REGISTERS);
    return kernel->most_registers ? min_int((int)round_up(kernel->most_registers, REGISTER_STEP), room) : room;
}

// The variant says whether the count, which is the offset, is a rise. A rise is tried again until it can be met.
static void run_set_registers(Warp *warp, const Instruction *in) {
    int held = registers_at_entry(warp) + warp->extra_registers, rise = (int)in->offset - held;
    if (in->variant ? rise < 0 : rise > 0)
        sim_fault(warp, -1, "setmaxnreg.%s asks for %d registers, but the warp has %d", in->variant ? "inc" : "dec",
                  (int)in->offset, held);
    int spare = 0;
    for (int i = 0; i < warp->machine->warp_count; i++)
        spare -= warp->program->warps[i].extra_registers;
    if (rise <= spare) {
        warp->extra_registers += rise;
        sim_check_warpgroup_step(warp, in);
    } else {
        sim_jump(warp, warp->pc - 1);
        warp->state = WARP_YIELDED;
    }
}

static void decode_set_registers(Decoder *d, int sources) {
    (void)sources;
    ptx_ignore(d, "sync aligned");
    d->in.variant = (uint8_t)ptx_take_choice(d, "dec inc", -1);
    d->in.gathering = GATHER_WARP;
    d->in.offset = (int64_t)ptx_take_integer(d);
    ptx_require(d, d->in.offset >= FEWEST_REGISTERS && d->in.offset <= MOST_REGISTERS &&
                       d->in.offset % REGISTER_STEP == 0);
}

const Opcode SIM_REGISTER_POOL_OPCODES[] = {{"setmaxnreg", decode_set_registers, 0, run_set_registers, NULL, 0}, {0}};
