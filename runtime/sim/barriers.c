// Barriers and fences, and the order that they give to the accesses of a program's warps.
#include "runtime/sim/decoder.h"
#include "runtime/sim/global_checks.h"
#include "runtime/sim/tensor_memory.h"

typedef enum Arrival { REDUCE_POPC, REDUCE_AND, REDUCE_OR, ARRIVE_AND_WAIT, ARRIVE_ONLY } Arrival;

static void join_epochs(const Machine *machine, uint32_t *into, const uint32_t *from) {
    for (int i = 0; i < machine->warp_count; i++)
        into[i] = into[i] > from[i] ? into[i] : from[i];
}

void sim_join_clocks(const Machine *machine, Clock *into, const Clock *from) {
    join_epochs(machine, into->of, from->of);
    for (int proxy = 0; proxy < PROXY_COUNT; proxy++)
        join_epochs(machine, into->fenced[proxy], from->fenced[proxy]);
    if (machine->kernel->uses_tensor_memory) {
        sim_join_tensor_clocks(machine, &into->tensor_finished, &from->tensor_finished);
        sim_join_tensor_clocks(machine, &into->tensor_fenced, &from->tensor_fenced);
    }
}

static void end_epoch(Warp *warp) {
    warp->seen.of[warp->index] = ++warp->epoch;
}

void sim_publish(Warp *warp, Clock *clock) {
    end_epoch(warp);
    sim_join_clocks(warp->machine, clock, &warp->seen);
}

// Epochs are brought level, since a cell can remember several warps only if they are in the same one.
void sim_observe(Warp *warp, const Clock *clock) {
    sim_join_clocks(warp->machine, &warp->seen, clock);
    warp->all_past = UINT32_MAX;
    for (int i = 0; i < warp->machine->warp_count; i++) {
        uint32_t seen = warp->seen.of[i];
        warp->epoch = seen > warp->epoch ? seen : warp->epoch;
        warp->all_past = seen < warp->all_past ? seen : warp->all_past;
    }
}

// All of a program's releases are taken to be to one place.
void sim_order_strong_access(Warp *warp, const Instruction *in, bool is_shared) {
    if (is_shared && in->flags & FLAG_RELEASE)
        sim_publish(warp, &warp->program->released);
    if (is_shared && in->flags & FLAG_ACQUIRE)
        sim_observe(warp, &warp->program->released);
    else if (in->result_count)
        sim_join_clocks(warp->machine, &warp->observed, &warp->program->released);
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
        count_bits(barrier->arrived) < (barrier->expected ? barrier->expected : count_bits(program->live_warps)))
        return;
    if (!barrier->expected)
        sim_join_clocks(machine, &barrier->clock, &program->exited);
    FOR_EACH_BIT (index, barrier->waiting) {
        Warp *warp = &program->warps[index];
        sim_observe(warp, &barrier->clock);
        if (warp->current->result_count)
            give_reduction(warp, barrier);
        warp->state = WARP_READY;
    }
    machine->counts->barriers++;
    *barrier = (Barrier){0};
}

static void check_program_at_end(const Warp *last) {
    Program *program = last->program;
    if (program->bulk_copies.count)
        sim_fault(last, -1, "a program ends before the wait for a bulk load that writes its shared memory");
    if (program->tensor_memory)
        sim_check_tensor_memory_at_end(last);
    sim_check_warpgroups_at_end(program);
    sim_check_suspects(program);
}

void sim_retire_warp(Warp *warp) {
    Program *program = warp->program;
    if (warp->queues[QUEUE_BULK].shared.count)
        sim_fault(warp, -1, "a warp exits before the wait for a bulk store that reads shared memory");
    warp->state = WARP_EXITED;
    program->live_warps &= ~(1u << warp->index);
    warp->machine->changes += program->partner != NULL;
    sim_publish(warp, &program->exited);
    for (int i = 0; i < BARRIER_COUNT; i++)
        open_if_complete(warp->machine, program, &program->barriers[i]);
    if (!program->live_warps)
        check_program_at_end(warp);
}

// Producers that only arrive may do so at an instruction of their own.
static void check_arrival(const Warp *warp, const Barrier *barrier, uint32_t number) {
    const Instruction *in = warp->current;
    if (barrier->arrived >> warp->index & 1)
        sim_fault(warp, -1, "a warp comes to barrier %u a second time before it has completed", number);
    if (!barrier->waiting || in->variant == ARRIVE_ONLY)
        return;
    const Instruction *other = warp->program->warps[lowest_bit(barrier->waiting)].current;
    if (other != in && (other->flags | in->flags) & FLAG_ALIGNED)
        sim_fault(warp, -1, "divergent barrier: barrier %u is .aligned, but warp %d waits at another instruction (%s)",
                  number, lowest_bit(barrier->waiting), sim_describe_line(warp->machine, other->ptx_line));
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
    check_arrival(warp, barrier, number);
    barrier->expected = expected;
    barrier->arrived |= 1u << warp->index;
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
    if (ptx_take(d, "cluster")) {
        ptx_decode_cluster_barrier(d);
        return;
    }
    ptx_ignore(d, "cta");
    if (ptx_take(d, "aligned") || token_is(d->statement.opcode, "bar"))
        in->flags |= FLAG_ALIGNED;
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
    if (in->flags & FLAG_ACQUIRE) {
        sim_land_observed_copies(warp);
        sim_observe(warp, &warp->observed);
    }
    if (in->flags & FLAG_RELEASE) {
        sim_publish(warp, &warp->program->released);
        warp->at_fence = warp->seen;
    }
    sim_order_fence(warp);
}

// It covers what is past for this warp, and helps those for whom it is past in turn. With no space it covers both.
static void run_proxy_fence(Warp *warp, const Instruction *in) {
    end_epoch(warp);
    if (in->space != SPACE_GLOBAL)
        join_epochs(warp->machine, warp->seen.fenced[PROXY_SHARED], warp->seen.of);
    if (in->space != SPACE_SHARED) {
        join_epochs(warp->machine, warp->seen.fenced[PROXY_GLOBAL], warp->seen.of);
        sim_order_proxy_fence(warp);
    }
}

static void decode_fence(Decoder *d, int sources) {
    (void)sources;
    if (ptx_take(d, "proxy")) {
        d->in.run = ptx_take_choice(d, "alias async", -1) ? run_proxy_fence : sim_run_nothing;
        d->in.space = (uint8_t)ptx_take_space(d);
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
