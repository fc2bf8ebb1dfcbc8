// mbarriers. Their state is kept beside shared memory. A bulk copy reports its bytes as soon as it is issued, but they
// stay unreadable until some warp has waited for the phase.
#include "runtime/sim/decoder.h"
#include "runtime/sim/global_checks.h"

enum { MBARRIER_BYTES = 8, MAX_COUNT = (1 << 20) - 1 };

// What init leaves in shared memory, so that an overwritten barrier is noticed.
static const char MARK[MBARRIER_BYTES] = "barrier";

typedef enum Action { EXPECT = 1, COMPLETE = 2, ARRIVE = 4, DROP = 8 } Action;

static Mbarrier *find_mbarrier(const Program *program, uint32_t address) {
    for (int i = 0; i < program->mbarriers.count; i++)
        if (program->mbarriers.items[i].address == address)
            return &program->mbarriers.items[i];
    return NULL;
}

static unsigned char *locate(Warp *warp, int lane, Space space, uint64_t address) {
    unsigned char *bytes = sim_locate_bytes(warp, lane, space, address, MBARRIER_BYTES);
    if ((space != SPACE_SHARED && address >> 32 != WINDOW_SHARED) || address % MBARRIER_BYTES)
        sim_fault(warp, lane, "an mbarrier must be in shared memory and aligned to %d bytes", MBARRIER_BYTES);
    return bytes;
}

Mbarrier *sim_mbarrier_at(Warp *warp, int lane, Space space, uint64_t address) {
    const unsigned char *bytes = locate(warp, lane, space, address);
    Mbarrier *barrier = find_mbarrier(warp->program, (uint32_t)address);
    if (!barrier || memcmp(bytes, MARK, sizeof MARK) != 0)
        sim_fault(warp, lane, "the mbarrier at byte %u of shared memory is not initialised, or was overwritten",
                  (uint32_t)address - SHARED_START);
    sim_note_read(warp, barrier->address, MBARRIER_BYTES, true);
    return barrier;
}

static uint64_t address_operand(const Warp *warp, const Instruction *in, uint32_t lane) {
    return source(warp, in, 0)[lane] + (uint64_t)in->offset;
}

static int count_operand(const Warp *warp, const Instruction *in, uint32_t lane, uint32_t least) {
    uint32_t count = (uint32_t)source(warp, in, 1)[lane];
    if (count < least || count > MAX_COUNT)
        sim_fault(warp, (int)lane, "an mbarrier's count must be from %u to %d, not %u", least, MAX_COUNT, count);
    return (int)count;
}

static void run_init(Warp *warp, const Instruction *in) {
    Program *program = warp->program;
    FOR_EACH_BIT (lane, warp->active) {
        uint64_t address = address_operand(warp, in, lane);
        unsigned char *bytes = locate(warp, (int)lane, in->space, address);
        if (find_mbarrier(program, (uint32_t)address))
            sim_fault(warp, (int)lane,
                      "the mbarrier at byte %u of shared memory is initialised again with no mbarrier.inval",
                      (uint32_t)address - SHARED_START);
        sim_note_write(warp, (uint32_t)address, MBARRIER_BYTES, MARK, WRITE_PLAIN);
        memcpy(bytes, MARK, sizeof MARK);
        int count = count_operand(warp, in, lane, 1);
        Mbarrier barrier = {.address = (uint32_t)address, .expected = count, .missing = count};
        PUSH(warp->machine->job, program->mbarriers, barrier);
    }
}

static void run_invalidate(Warp *warp, const Instruction *in) {
    Program *program = warp->program;
    FOR_EACH_BIT (lane, warp->active) {
        Mbarrier *barrier = sim_mbarrier_at(warp, (int)lane, in->space, address_operand(warp, in, lane));
        *barrier = program->mbarriers.items[--program->mbarriers.count];
    }
}

void sim_advance_mbarrier(Warp *warp, Mbarrier *barrier, int arrivals, int bytes_done) {
    if (arrivals > barrier->missing)
        sim_fault(warp, -1, "an mbarrier gets more arrivals in one phase than it expects");
    if (arrivals && barrier->awaits_wait)
        sim_fault(warp, -1, "an mbarrier gets an arrival before any wait has seen its last phase complete");
    barrier->missing -= arrivals;
    barrier->missing_bytes -= bytes_done;
    if (barrier->missing_bytes > MAX_COUNT || barrier->missing_bytes < -MAX_COUNT)
        sim_fault(warp, -1, "an mbarrier's count of bytes passes the limit of %d", MAX_COUNT);
    warp->machine->changes++;
    if (barrier->missing || barrier->missing_bytes)
        return;
    barrier->phase++;
    barrier->awaits_wait = true;
    barrier->missing = barrier->expected;
    barrier->completed = barrier->arriving;
    sim_join_words(warp->machine, &barrier->completed_word, &barrier->arriving_word);
}

static void arrive_in_partner(Warp *warp, const Instruction *in, uint32_t lane, uint64_t address) {
    Warp envoy = sim_envoy_of(warp, (int)lane);
    if (in->variant != ARRIVE)
        sim_fault(warp, (int)lane, "the simulator supports only plain arrivals on another program's mbarrier");
    Mbarrier *barrier = sim_mbarrier_at(&envoy, (int)lane, in->space, address & ~(uint64_t)IN_PARTNER);
    Word word = {warp->at_fence, warp->index, .is_said = true};
    if (!sim_is_relaxed(in))
        sim_publish(warp, &word.past);
    sim_join_words(warp->machine, &barrier->arriving_word, &word);
    sim_advance_mbarrier(warp, barrier, count_operand(warp, in, lane, 1), 0);
}

// The variant is a set of Actions. The count is of bytes if they are expected or completed, and else of arrivals.
static void run_update(Warp *warp, const Instruction *in) {
    bool counts_bytes = in->variant & (EXPECT | COMPLETE);
    FOR_EACH_BIT (lane, warp->active) {
        uint64_t address = address_operand(warp, in, lane);
        if (in->space == SPACE_SHARED && address & IN_PARTNER) {
            arrive_in_partner(warp, in, lane, address);
            continue;
        }
        Mbarrier *barrier = sim_mbarrier_at(warp, (int)lane, in->space, address);
        int count = count_operand(warp, in, lane, !counts_bytes);
        int arrivals = !(in->variant & ARRIVE) ? 0 : counts_bytes ? 1 : count;
        if (in->result_count)
            result(warp, in, 0)[lane] = barrier->phase;
        if (in->variant & DROP)
            barrier->expected -= arrivals;
        if (arrivals && sim_is_relaxed(in))
            sim_join_clocks(warp->machine, &barrier->arriving, &warp->at_fence);
        else if (arrivals)
            sim_publish(warp, &barrier->arriving);
        sim_advance_mbarrier(warp, barrier, arrivals, in->variant & EXPECT ? -count : counts_bytes ? count : 0);
    }
    warp->state = WARP_READY;
}

void sim_land_observed_copies(Warp *warp) {
    Program *program = warp->program;
    int kept = 0;
    sim_begin_deed(warp, DEED_LAND);
    for (int i = 0; i < program->bulk_copies.count; i++) {
        BulkCopy copy = program->bulk_copies.items[i];
        if (!(copy.observers >> warp->index & 1))
            program->bulk_copies.items[kept++] = copy;
        else if (copy.source)
            sim_check_global(warp, 0, copy.source, copy.size, NULL);
        else
            sim_note_landing(&program->warps[copy.warp], copy.epoch, copy.address, copy.size);
    }
    program->bulk_copies.count = kept;
}

static void observe_phase(Warp *warp, const Instruction *in, Mbarrier *barrier) {
    Program *program = warp->program;
    barrier->awaits_wait = false;
    sim_join_words(warp->machine, &program->heard, &barrier->completed_word);
    for (BulkCopy *copy = program->bulk_copies.items; copy < program->bulk_copies.items + program->bulk_copies.count;
         copy++)
        if (copy->mbarrier == barrier->address && copy->phase < barrier->phase)
            copy->observers |= 1u << warp->index;
    if (sim_is_relaxed(in)) {
        sim_join_clocks(warp->machine, &warp->observed, &barrier->completed);
        return;
    }
    sim_land_observed_copies(warp);
    sim_observe(warp, &barrier->completed);
}

// The state that an arrival returns is its phase, so both forms wait on a parity.
static void run_wait(Warp *warp, const Instruction *in) {
    const Mbarrier *observed = NULL;
    FOR_EACH_BIT (lane, warp->active) {
        Mbarrier *barrier = sim_mbarrier_at(warp, (int)lane, in->space, address_operand(warp, in, lane));
        bool is_complete = (barrier->phase ^ source(warp, in, 1)[lane]) & 1;
        result(warp, in, 0)[lane] = is_complete;
        if (!is_complete) {
            warp->state = WARP_YIELDED;
        } else if (barrier != observed) {
            observe_phase(warp, in, barrier);
            observed = barrier;
        }
    }
}

static void take_actions(Decoder *d) {
    static const uint8_t ARRIVALS[] = {0, ARRIVE, ARRIVE | DROP};
    d->in.variant = ARRIVALS[ptx_take_choice(d, "- arrive arrive_drop", 0)];
    d->in.variant |= (uint8_t)ptx_take_choice(d, "- expect_tx complete_tx", 0);
    ptx_ignore(d, "noComplete");
    ptx_require(d, d->in.variant);
}

static void decode_mbarrier(Decoder *d, int sources) {
    Instruction *in = &d->in;
    in->space = (uint8_t)ptx_take_space(d);
    ptx_take_ordering(d);
    if (ptx_take(d, "init")) {
        in->run = run_init;
        ptx_note_shared_write(d, MBARRIER_BYTES);
    } else if (ptx_take(d, "inval")) {
        in->run = run_invalidate;
        sources = 0;
    } else if (ptx_take(d, "try_wait test_wait")) {
        in->run = run_wait;
        ptx_ignore(d, "parity");
    } else {
        take_actions(d);
    }
    if (in->run == run_wait || (in->variant & ARRIVE))
        ptx_add_results(d, 1);
    in->offset = ptx_add_address(d, in->space);
    if ((in->variant & ARRIVE) && !ptx_operands_left(d))
        ptx_add_constant(d, 1);
    else
        ptx_add_sources(d, BITS_TYPE(32), sources);
    // A wait may have a time limit.
    ptx_add_sources(d, BITS_TYPE(32), in->run == run_wait && ptx_operands_left(d));
}

const Opcode SIM_MBARRIER_OPCODES[] = {{"mbarrier", decode_mbarrier, 1, run_update, NULL, 0}, {0}};
