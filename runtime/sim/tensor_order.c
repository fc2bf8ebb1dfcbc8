// Orders the asynchronous tcgen05 instructions. Each takes effect at once, and it is a fault to touch its memory before
// knowing that it is done.
//
// A warp numbers its loads, its stores and its products, which are the mmas and copies. It learns how many of its own
// are done from a wait or a commit, and passes that on through barriers, in `finished`. The ISA also demands a fence on
// each side of the barrier, so the same news travels a second time: from the warp's `tensor_past` into `fenced` at the
// one fence, and out again at the other.
#include "runtime/sim/memory.h"
#include "runtime/sim/shared_operands.h"
#include "runtime/sim/tensor_memory.h"

static const struct {
    const char *name, *wait;
    TensorStream stream;
} ACTIONS[] = {
    [TENSOR_LOAD] = {"tcgen05.ld", "tcgen05.wait::ld", STREAM_LOADS},
    [TENSOR_STORE] = {"tcgen05.st", "tcgen05.wait::st", STREAM_STORES},
    [TENSOR_COPY] = {"tcgen05.cp", "tcgen05.commit and wait", STREAM_PRODUCTS},
    [TENSOR_MMA] = {"tcgen05.mma", "tcgen05.commit and wait", STREAM_PRODUCTS},
    [TENSOR_DEALLOC] = {"tcgen05.dealloc", NULL, STREAM_STORES},
};

static void raise_to(uint32_t *count, uint32_t least) {
    *count = *count > least ? *count : least;
}

void sim_join_tensor_clocks(const Machine *machine, TensorClock *into, const TensorClock *from) {
    for (int stream = 0; stream < STREAM_COUNT; stream++)
        for (int warp = 0; warp < machine->warp_count; warp++)
            raise_to(&into->of[stream][warp], from->of[stream][warp]);
}

static void learn_of_own(Warp *warp, TensorStream stream) {
    warp->seen.tensor_finished.of[stream][warp->index] = warp->tensor_past.of[stream][warp->index] =
        warp->tensor_issued[stream == STREAM_ISSUED_PRODUCTS ? STREAM_PRODUCTS : stream];
}

void sim_begin_tensor_use(Warp *warp, TensorAction action, int lane, uint64_t accumulator) {
    TensorStream stream = ACTIONS[action].stream;
    uint32_t serial = ++warp->tensor_issued[stream];
    warp->program->tensor_memory->current =
        (TensorUse){serial, (uint8_t)action, (uint8_t)warp->index, warp->current->ptx_line, accumulator};
    if (stream == STREAM_PRODUCTS) {
        warp->last_products[lane] = serial;
        learn_of_own(warp, STREAM_ISSUED_PRODUCTS);
    }
}

// Whether the two run in the order of their issue.
static bool are_pipelined(const TensorUse *earlier, const TensorUse *later) {
    return later->action == TENSOR_MMA &&
           (earlier->action == TENSOR_COPY ||
            (earlier->action == TENSOR_MMA && earlier->accumulator == later->accumulator));
}

static const char *describe_use(const Warp *warp, const TensorUse *use) {
    return job_format(warp->machine->job, "warp %d's %s (%s)", use->warp, ACTIONS[use->action].name,
                      sim_describe_line(warp->machine, use->ptx_line));
}

// Null if `earlier` is ordered before the current use.
static const char *missing_step(const Warp *warp, const TensorUse *earlier) {
    const TensorUse *now = &warp->program->tensor_memory->current;
    if (!earlier->serial)
        return NULL;
    TensorStream stream = are_pipelined(earlier, now) ? STREAM_ISSUED_PRODUCTS : ACTIONS[earlier->action].stream;
    if (warp->seen.tensor_finished.of[stream][earlier->warp] < earlier->serial) {
        bool is_known_to_issuer =
            warp->program->warps[earlier->warp].seen.tensor_finished.of[stream][earlier->warp] >= earlier->serial;
        return is_known_to_issuer ? "barrier" : ACTIONS[earlier->action].wait;
    }
    if (warp->tensor_past.of[stream][earlier->warp] >= earlier->serial || now->action == TENSOR_DEALLOC ||
        warp->machine->launch->excuses_tensor_fences)
        return NULL;
    return warp->seen.tensor_fenced.of[stream][earlier->warp] < earlier->serial ? "tcgen05.fence::before_thread_sync"
                                                                                : "tcgen05.fence::after_thread_sync";
}

static void check_after(const Warp *warp, TensorAddress place, const TensorUse *earlier) {
    const char *missing = missing_step(warp, earlier);
    if (missing)
        sim_fault(warp, -1, "race in tensor memory: %s reaches lane %d of column %d after %s, with no %s between",
                  ACTIONS[warp->program->tensor_memory->current.action].name, place.lane, place.column,
                  describe_use(warp, earlier), missing);
}

static Strip *strip_at(const Warp *warp, TensorAddress place) {
    TensorMemory *memory = warp->program->tensor_memory;
    if (place.lane >= TENSOR_LANES || place.column >= TENSOR_COLUMNS ||
        !memory->allocations[place.column / FEWEST_COLUMNS].size)
        sim_fault(warp, -1, "out of bounds: lane %d of column %d of tensor memory is not allocated", place.lane,
                  place.column);
    return &memory->strips[place.lane / BAND_LANES][place.column];
}

void sim_note_tensor_read(Warp *warp, TensorAddress first, int columns) {
    const TensorUse *now = &warp->program->tensor_memory->current;
    for (TensorAddress place = first; place.column < first.column + columns; place.column++) {
        Strip *strip = strip_at(warp, place);
        if (!strip->write.serial && warp->machine->launch->sanitize)
            sim_fault(warp, -1, "uninitialised memory: lane %d of column %d of tensor memory is read before any write",
                      place.lane, place.column);
        check_after(warp, place, &strip->write);
        *(now->action == TENSOR_LOAD ? &strip->load : &strip->product_read) = *now;
    }
}

void sim_note_tensor_write(Warp *warp, TensorAddress first, int columns) {
    for (TensorAddress place = first; place.column < first.column + columns; place.column++) {
        Strip *strip = strip_at(warp, place);
        check_after(warp, place, &strip->write);
        check_after(warp, place, &strip->load);
        check_after(warp, place, &strip->product_read);
        *strip = (Strip){.write = warp->program->tensor_memory->current};
    }
}

void sim_hold_for_product(Warp *warp, uint32_t shared_address) {
    TensorMemory *memory = warp->program->tensor_memory;
    sim_check_tcgen05_read(warp, shared_address, CHUNK_BYTES);
    memory->shared_reads[shared_address / CHUNK_BYTES] = memory->current;
}

void sim_check_product_reads(const Warp *warp, uint32_t address, int size) {
    for (uint32_t at = address; at < address + (uint32_t)size; at = (at / CHUNK_BYTES + 1) * CHUNK_BYTES) {
        const TensorUse *read = &warp->program->tensor_memory->shared_reads[at / CHUNK_BYTES];
        if (warp->seen.tensor_finished.of[STREAM_PRODUCTS][read->warp] < read->serial)
            sim_fault(warp, -1, "race in shared memory: byte %u is written after %s read it, with no %s between",
                      at - SHARED_START, describe_use(warp, read), ACTIONS[read->action].wait);
    }
}

static void run_wait(Warp *warp, const Instruction *in) {
    learn_of_own(warp, (TensorStream)in->variant);
}

// Both fences serve relaxed arrivals and waits too.
static void run_fence_before(Warp *warp, const Instruction *in) {
    (void)in;
    sim_join_tensor_clocks(warp->machine, &warp->seen.tensor_fenced, &warp->tensor_past);
    warp->at_fence.tensor_finished = warp->seen.tensor_finished;
    warp->at_fence.tensor_fenced = warp->seen.tensor_fenced;
}

static void run_fence_after(Warp *warp, const Instruction *in) {
    (void)in;
    sim_join_tensor_clocks(warp->machine, &warp->seen.tensor_finished, &warp->observed.tensor_finished);
    sim_join_tensor_clocks(warp->machine, &warp->seen.tensor_fenced, &warp->observed.tensor_fenced);
    sim_join_tensor_clocks(warp->machine, &warp->tensor_past, &warp->seen.tensor_fenced);
}

// Only those who wait for the mbarrier learn that the thread's products are done. The thread itself does not.
static void run_commit(Warp *warp, const Instruction *in) {
    run_fence_before(warp, in);
    FOR_EACH_BIT (lane, warp->active) {
        Mbarrier *barrier = sim_mbarrier_at(warp, (int)lane, SPACE_SHARED, sim_tensor_operand(warp, 0, (int)lane));
        sim_publish(warp, &barrier->arriving);
        raise_to(&barrier->arriving.tensor_finished.of[STREAM_PRODUCTS][warp->index], warp->last_products[lane]);
        raise_to(&barrier->arriving.tensor_fenced.of[STREAM_PRODUCTS][warp->index], warp->last_products[lane]);
        sim_advance_mbarrier(warp, barrier, 1, 0);
    }
    warp->state = WARP_READY;
}

bool ptx_decode_tensor_order(Decoder *d) {
    static Handler *const HANDLERS[] = {run_wait, run_wait, run_fence_before, run_fence_after, run_commit, NULL};
    int choice = ptx_take_choice(d, "wait::ld wait::st fence::before_thread_sync fence::after_thread_sync commit",
                                 COUNT_OF(HANDLERS) - 1);
    d->in.run = HANDLERS[choice];
    d->in.variant = choice ? STREAM_STORES : STREAM_LOADS;
    if (d->in.run == run_commit) {
        ptx_require(d, ptx_take(d, "mbarrier::arrive::one"));
        ptx_ignore(d, "shared::cluster");
        ptx_add_tensor_address(d);
    }
    return d->in.run;
}
