// Steps a warp. Diverged lanes run lowest place first, and join where they meet. An instruction that needs several
// lanes holds those that come early, so the order of blocks in the text affects only speed.
#include <inttypes.h>
#include <limits.h>

#include "runtime/sim/machine.h"

void sim_fault(const Warp *warp, int lane, const char *format, ...) {
    Job *job = warp->machine->job;
    va_list arguments;
    va_start(arguments, format);
    const char *cause = job_vformat(job, format, arguments);
    va_end(arguments);
    warp->machine->faulty = warp->current;
    const uint32_t *id = warp->program->id;
    job_fail(job, STATUS_INVALID, "%s, in program (%u, %u, %u), %s %d", cause, id[0], id[1], id[2],
             lane < 0 ? "warp" : "thread", lane < 0 ? warp->index : warp->index * WARP_SIZE + lane);
}

SimFault sim_place_of(const SimKernel *kernel, const Instruction *in) {
    SimFault place = {.line = in->line, .column = in->column, .ptx_line = in->ptx_line};
    for (int i = 0; i < kernel->files.count && in->line; i++)
        if (kernel->files.items[i].number == in->file)
            place.file = kernel->files.items[i].path;
    return place;
}

const char *sim_describe_line(const Machine *machine, int ptx_line) {
    const SimKernel *kernel = machine->kernel;
    SimFault place = {0};
    for (int i = 0; i < kernel->code.count && !place.file; i++)
        if (kernel->code.items[i].ptx_line == ptx_line)
            place = sim_place_of(kernel, &kernel->code.items[i]);
    if (!place.file)
        return job_format(machine->job, "line %d of the PTX", ptx_line);
    const char *slash = strrchr(place.file, '/');
    return job_format(machine->job, "%s:%d:%d", slash ? slash + 1 : place.file, place.line, place.column);
}

static void park(Warp *warp, uint32_t lanes, int pc) {
    FOR_EACH_BIT (lane, lanes)
        warp->parked_at[lane] = pc;
    warp->running &= ~lanes;
    warp->review_at = 0;
}

static void choose_lanes(Warp *warp) {
    park(warp, warp->running, warp->pc);
    uint32_t ready = warp->live & ~warp->waiting;
    if (!ready)
        sim_fault(warp, -1, "divergent barrier: the lanes of a warp wait for each other at different instructions");
    if (!(ready & ~warp->resting))
        warp->resting = 0;
    warp->pc = warp->review_at = INT_MAX;
    FOR_EACH_BIT (lane, ready & ~warp->resting)
        warp->pc = min_int(warp->pc, warp->parked_at[lane]);
    FOR_EACH_BIT (lane, warp->live) {
        if (warp->parked_at[lane] == warp->pc)
            warp->running |= 1u << lane;
        else if (warp->parked_at[lane] > warp->pc)
            warp->review_at = min_int(warp->review_at, warp->parked_at[lane]);
    }
    warp->waiting &= ~warp->running;
    warp->resting &= ~warp->running;
}

void sim_jump(Warp *warp, int target) {
    if (warp->active == warp->live)
        warp->pc = target;
    else
        park(warp, warp->active, target);
}

void sim_scatter(Warp *warp, const int *targets) {
    FOR_EACH_BIT (lane, warp->active)
        park(warp, 1u << lane, targets[lane]);
}

void sim_exit_lanes(Warp *warp) {
    warp->live &= ~warp->active;
    warp->running &= ~warp->active;
    warp->waiting = 0; // they may have been waiting for these
    warp->review_at = 0;
    if (!warp->live)
        sim_retire_warp(warp);
}

void sim_rest_lanes(Warp *warp) {
    warp->resting |= warp->running;
    warp->review_at = 0;
}

// False if the running lanes must wait for others.
static bool gather_lanes(Warp *warp, const Instruction *in) {
    uint32_t needed = ALL_LANES;
    if (in->gathering == GATHER_MEMBERS) {
        const uint64_t *members = operand_lanes(warp, in->operands[in->operand_count - 1]);
        needed = 0;
        FOR_EACH_BIT (lane, warp->active)
            needed |= (uint32_t)members[lane];
    }
    uint32_t missing = needed & warp->live & ~warp->active;
    if (missing & warp->running)
        sim_fault(warp, -1, "divergent barrier: a predicate keeps lanes 0x%08x from an instruction that needs them",
                  missing & warp->running);
    if (missing) {
        warp->waiting |= warp->running;
        park(warp, warp->running, warp->pc - 1);
    }
    return !missing;
}

static void track_origins(const Warp *warp, const Instruction *in) {
    FOR_EACH_BIT (lane, warp->active) {
        bool takes_second = in->flow == FLOW_CHOICE && !(source(warp, in, 2)[lane] & 1);
        warp->origins[in->operands[0]][lane] = pointers_from(warp, in, in->result_origins[takes_second], lane);
    }
}

static void step(Warp *warp, const Instruction *in) {
    warp->current = in;
    warp->active = warp->running;
    if (in->guard >= 0)
        warp->active &= true_lanes(warp->registers[in->guard]) ^ (in->guard_negated ? ALL_LANES : 0);
    // A branch depends on its guard even where no lane takes it.
    warp->used_loads |= warp->active || in->flags & FLAG_JUMPS ? in->used_loads : 0;
    if (!warp->active || (in->gathering && warp->active != warp->live && !gather_lanes(warp, in)))
        return;
    if (in->result_origins)
        track_origins(warp, in);
    if (in->flags & FLAG_WARPGROUP)
        sim_check_warpgroup_step(warp, in);
    if (in->flags & FLAG_NEAR_WGMMA)
        sim_check_wgmma_registers(warp, in);
    in->run(warp, in);
}

void sim_run_warp(Warp *warp, int steps) {
    Machine *machine = warp->machine;
    const Instruction *code = machine->kernel->code.items;
    SimCounts *by_line = machine->launch->by_line;
    for (warp->state = WARP_RUNNING; steps > 0 && warp->state == WARP_RUNNING; steps--) {
        if (warp->pc >= warp->review_at)
            choose_lanes(warp);
        const Instruction *in = &code[warp->pc++];
        bool is_counted = !(in->flags & FLAG_IMPLIED);
        if (by_line)
            machine->counts = &by_line[in->ptx_line];
        machine->counts->warp_instructions += is_counted;
        machine->steps += is_counted;
        step(warp, in);
    }
    cpu_launch_poll(machine->job, &machine->launch->common, &machine->last_polled);
    if (machine->steps > machine->step_limit)
        sim_fault(warp, -1,
                  "the kernel passed the simulator's step limit of %" PRIu64
                  " warp instructions; --step-limit raises it",
                  machine->step_limit);
}

void sim_run_function(Warp *warp, const Instruction *in) {
    const uint64_t *a = source(warp, in, 0), *b = source(warp, in, 1), *c = source(warp, in, 2),
                   *d = source(warp, in, 3);
    uint64_t *out = result(warp, in, 0);
    FOR_EACH_BIT (lane, warp->active)
        out[lane] = in->function(in, a[lane], b[lane], c[lane], d[lane]);
}

void sim_run_packed_function(Warp *warp, const Instruction *in) {
    const uint64_t *a = source(warp, in, 0), *b = source(warp, in, 1), *c = source(warp, in, 2);
    uint64_t *out = result(warp, in, 0);
    int bits = in->type.bits;
    FOR_EACH_BIT (lane, warp->active) {
        uint64_t low = in->function(in, a[lane], b[lane], c[lane], 0);
        uint64_t high = in->function(in, a[lane] >> bits, b[lane] >> bits, c[lane] >> bits, 0);
        out[lane] = (high & low_mask(bits)) << bits | (low & low_mask(bits));
    }
}

void sim_run_nothing(Warp *warp, const Instruction *in) {
    (void)warp;
    (void)in;
}
