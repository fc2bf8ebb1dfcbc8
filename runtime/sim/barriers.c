// Barriers and fences, and the order that they give to the accesses of a program's warps.
#include "runtime/sim/decoder.h"
#include "runtime/sim/sanitizer.h"

typedef enum Arrival { REDUCE_POPC, REDUCE_AND, REDUCE_OR, ARRIVE_AND_WAIT, ARRIVE_ONLY } Arrival;

static void join_clocks(const Machine *machine, Clock *into, const Clock *from) {
    for (int i = 0; i < machine->warp_count; i++)
        into->of[i] = into->of[i] > from->of[i] ? into->of[i] : from->of[i];
}

void sim_publish(Warp *warp, Clock *clock) {
    warp->seen.of[warp->index] = ++warp->epoch;
    join_clocks(warp->machine, clock, &warp->seen);
}

// Epochs are brought level, since a cell can remember several warps only if they are in the same one.
void sim_observe(Warp *warp, const Clock *clock) {
    join_clocks(warp->machine, &warp->seen, clock);
    warp->all_past = UINT32_MAX;
    for (int i = 0; i < warp->machine->warp_count; i++) {
        uint32_t seen = warp->seen.of[i];
        warp->epoch = seen > warp->epoch ? seen : warp->epoch;
        warp->all_past = seen < warp->all_past ? seen : warp->all_past;
    }
}

void sim_order_accesses(Warp *warp, const Instruction *in) {
    if (in->flags & FLAG_RELEASE)
        sim_publish(warp, &warp->program->released);
    if (in->flags & FLAG_ACQUIRE)
        sim_observe(warp, &warp->program->released);
}

static void give_reduction(const Warp *warp, const Barrier *barrier) {
    const Instruction *in = warp->current;
    int value = in->variant == REDUCE_POPC  ? barrier->yes_votes
                : in->variant == REDUCE_AND ? barrier->yes_votes == barrier->votes
                                            : barrier->yes_votes > 0;
    FOR_EACH_BIT (lane, warp->active)
        result(warp, in, 0)[lane] = (uint64_t)value;
}

static void open_if_complete(Machine *machine, Program *program, Barrier *barrier) {
    if (!barrier->arrived ||
        barrier->arrived < (barrier->expected ? barrier->expected : count_bits(program->live_warps)))
        return;
    if (!barrier->expected)
        join_clocks(machine, &barrier->clock, &program->exited);
    FOR_EACH_BIT (index, barrier->waiting) {
        Warp *warp = &program->warps[index];
        sim_observe(warp, &barrier->clock);
        if (warp->current->result_count)
            give_reduction(warp, barrier);
        warp->state = WARP_READY;
    }
    machine->counts.barriers++;
    *barrier = (Barrier){0};
}

void sim_retire_warp(Warp *warp) {
    Program *program = warp->program;
    if (warp->queues[QUEUE_BULK].pending.count)
        sim_fault(warp, -1, "a warp exits before the wait for a bulk store that reads shared memory");
    warp->state = WARP_EXITED;
    program->live_warps &= ~(1u << warp->index);
    sim_publish(warp, &program->exited);
    for (int i = 0; i < BARRIER_COUNT; i++)
        open_if_complete(warp->machine, program, &program->barriers[i]);
}

// The sources are the barrier's number, the count of threads and the vote.
static void run_barrier(Warp *warp, const Instruction *in) {
    int lane = lowest_bit(warp->active);
    uint32_t number = (uint32_t)source(warp, in, 0)[lane], threads = (uint32_t)source(warp, in, 1)[lane];
    if (number >= BARRIER_COUNT)
        sim_fault(warp, -1, "there is no barrier %u", number);
    if ((in->flags & FLAG_COUNTED) && (!threads || threads % WARP_SIZE))
        sim_fault(warp, -1, "barrier %u expects %u threads, which is no number of whole warps", number, threads);
    Barrier *barrier = &warp->program->barriers[number];
    int expected = (int)(threads / WARP_SIZE) == warp->machine->warp_count ? 0 : (int)(threads / WARP_SIZE);
    if (barrier->arrived && barrier->expected != expected)
        sim_fault(warp, -1, "divergent barrier: warps come to barrier %u with different counts of threads", number);
    barrier->expected = expected;
    barrier->arrived++;
    barrier->votes += count_bits(warp->active);
    barrier->yes_votes += in->result_count ? count_bits(warp->active & true_lanes(source(warp, in, 2))) : 0;
    sim_publish(warp, &barrier->clock);
    if (in->variant != ARRIVE_ONLY) {
        barrier->waiting |= 1u << warp->index;
        warp->state = WARP_AT_BARRIER;
    }
    open_if_complete(warp->machine, warp->program, barrier);
}

static void decode_barrier(Decoder *d, int sources) {
    Instruction *in = &d->in;
    ptx_ignore(d, "cta aligned");
    if (ptx_take(d, "warp") && ptx_take(d, "sync")) {
        in->run = sim_run_nothing;
        in->gathering = GATHER_MEMBERS;
        ptx_add_sources(d, BITS_TYPE(32), sources);
        return;
    }
    bool reduces = ptx_take(d, "red");
    in->gathering = GATHER_WARP;
    in->variant = (uint8_t)ptx_take_choice(d, reduces ? "popc and or" : "- - - sync arrive", -1);
    if (reduces)
        ptx_add_results(d, 1);
    ptx_add_sources(d, BITS_TYPE(32), sources);
    if (ptx_operands_left(d) > reduces) {
        in->flags |= FLAG_COUNTED;
        ptx_add_sources(d, BITS_TYPE(32), 1);
    } else {
        ptx_add_constant(d, 0);
    }
    ptx_add_sources(d, PREDICATE_TYPE, reduces);
}

static void run_fence(Warp *warp, const Instruction *in) {
    sim_order_accesses(warp, in);
    if (warp->machine->sanitizer)
        sim_order_fence(warp);
}

static void run_proxy_fence(Warp *warp, const Instruction *in) {
    (void)in;
    warp->program->proxy_fences++;
}

static void decode_fence(Decoder *d, int sources) {
    (void)sources;
    if (ptx_take(d, "proxy")) {
        d->in.run = ptx_take_choice(d, "alias async", -1) && !ptx_take(d, "global") ? run_proxy_fence : sim_run_nothing;
        ptx_take_space(d);
        return;
    }
    ptx_ignore(d, "sc gl mbarrier_init");
    ptx_take_ordering(d);
    if (!(d->in.flags & FLAG_STRONG))
        d->in.flags |= FLAG_ACQUIRE | FLAG_RELEASE;
}

const Opcode SIM_BARRIER_OPCODES[] = {
    {"bar", decode_barrier, 1, run_barrier, NULL, 0},
    {"barrier", decode_barrier, 1, run_barrier, NULL, 0},
    {"fence", decode_fence, 0, run_fence, NULL, 0},
    {"membar", decode_fence, 0, run_fence, NULL, 0},
    {0},
};
