// Clusters of two programs. Each may arrive on the other's mbarriers, and load into its shared memory by multicast.
//
// Clocks count one program's warps, so what orders the partner's accesses travels as a Word, apart from them. A program
// hears such words as a whole. It acts in its partner through an *envoy*: a stand-in for the warp there that it last
// heard from, for which just so much is past as that word said.
#include "runtime/sim/decoder.h"
#include "runtime/sim/memory.h"

enum { PAIR = 2 };

static int rank_of(const Warp *warp) {
    return (int)(warp->program->number % (uint32_t)warp->machine->kernel->cluster_programs);
}

void sim_join_words(const Machine *machine, Word *into, const Word *from) {
    if (!from->is_said)
        return;
    sim_join_clocks(machine, &into->past, &from->past);
    into->warp = from->warp;
    into->is_said = true;
}

Warp sim_envoy_of(const Warp *warp, int lane) {
    const Program *program = warp->program;
    if (!program->partner)
        sim_fault(warp, lane, "the other program of the cluster has %s",
                  program->has_lost_partner ? "ended" : "not started");
    Warp envoy = *warp;
    envoy.program = program->partner;
    envoy.index = program->heard.warp;
    envoy.seen = program->heard.past;
    envoy.all_past = 0;
    envoy.epoch = (uint32_t)max_int((int)envoy.seen.of[envoy.index] - 1, 0);
    return envoy;
}

uint32_t sim_multicast_targets(const Warp *warp, int lane, uint64_t ranks) {
    int programs = warp->machine->kernel->cluster_programs, rank = rank_of(warp);
    if (!ranks || ranks >> programs)
        sim_fault(warp, lane, "a multicast names no program, or one that is not in the cluster");
    return (ranks >> rank & 1 ? TO_OWN_PROGRAM : 0) | (ranks >> (rank ^ 1) & 1 ? TO_PARTNER : 0);
}

static void run_map_address(Warp *warp, const Instruction *in) {
    FOR_EACH_BIT (lane, warp->active) {
        uint32_t address = (uint32_t)source(warp, in, 0)[lane] & ~IN_PARTNER,
                 rank = (uint32_t)source(warp, in, 1)[lane];
        if (rank >= (uint32_t)warp->machine->kernel->cluster_programs)
            sim_fault(warp, (int)lane, "the cluster has no program of rank %u", rank);
        result(warp, in, 0)[lane] = address | (rank == (uint32_t)rank_of(warp) ? 0 : IN_PARTNER);
    }
}

static void decode_map_address(Decoder *d, int sources) {
    ptx_require(d, ptx_take(d, "shared::cluster"));
    ptx_decode_plain(d, sources);
}

// The cluster's barrier.

static bool has_all_arrived(const Program *program) {
    return !(program->live_warps & ~program->cluster_barrier.arrived);
}

static void open_for(const Machine *machine, Program *program, const Program *partner) {
    ClusterBarrier *barrier = &program->cluster_barrier;
    barrier->passed = barrier->arriving;
    barrier->may_pass |= barrier->arrived;
    barrier->arrived = 0;
    if (partner)
        sim_join_words(machine, &program->heard, &(Word){partner->cluster_barrier.arriving, .is_said = true});
}

static void open_if_complete(Machine *machine, Program *program) {
    Program *partner = program->partner;
    bool is_alone = machine->kernel->cluster_programs < PAIR || program->has_lost_partner;
    if (!has_all_arrived(program) || (!is_alone && (!partner || !has_all_arrived(partner))))
        return;
    open_for(machine, program, partner);
    if (partner)
        open_for(machine, partner, program);
    machine->changes++;
}

static void run_cluster_arrive(Warp *warp, const Instruction *in) {
    ClusterBarrier *barrier = &warp->program->cluster_barrier;
    if ((barrier->arrived | barrier->may_pass) >> warp->index & 1)
        sim_fault(warp, -1, "a warp arrives at the cluster's barrier a second time before its wait");
    barrier->arrived |= 1u << warp->index;
    if (sim_is_relaxed(in))
        sim_join_clocks(warp->machine, &barrier->arriving, &warp->at_fence);
    else
        sim_publish(warp, &barrier->arriving);
    warp->machine->changes++;
}

// Warps that end need not arrive, so a waiting one looks again at each of its turns.
static void run_cluster_wait(Warp *warp, const Instruction *in) {
    (void)in;
    ClusterBarrier *barrier = &warp->program->cluster_barrier;
    uint32_t own = 1u << warp->index;
    if (barrier->arrived & own)
        open_if_complete(warp->machine, warp->program);
    if (!(barrier->may_pass & own)) {
        warp->pc--;
        warp->state = WARP_YIELDED;
        return;
    }
    barrier->may_pass &= ~own;
    sim_observe(warp, &barrier->passed);
}

void ptx_decode_cluster_barrier(Decoder *d) {
    d->in.run = ptx_take_choice(d, "arrive wait", -1) ? run_cluster_wait : run_cluster_arrive;
    d->in.gathering = GATHER_WARP;
    ptx_ignore(d, "aligned");
    ptx_take_ordering(d);
}

const Opcode SIM_PAIR_OPCODES[] = {{"mapa", decode_map_address, 2, run_map_address, NULL, 0}, {0}};
