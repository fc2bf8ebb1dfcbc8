// The groups in which a thread commits its asynchronous operations and waits for them.
#include "runtime/sim/decoder.h"
#include "runtime/sim/memory.h"

enum { MAX_PENDING = 1 << 22 };

void sim_enqueue(Warp *warp, QueueKind kind, int lane, uint32_t address, int size) {
    Queue *queue = &warp->queues[kind];
    if (queue->pending.count == MAX_PENDING)
        sim_fault(warp, -1, "more than the limit of %d asynchronous accesses have not been waited for", MAX_PENDING);
    PUSH(warp->machine->job, queue->pending,
         ((Pending){address, queue->committed[lane], (uint8_t)size, (uint8_t)lane}));
}

static void run_commit(Warp *warp, const Instruction *in) {
    FOR_EACH_BIT (lane, warp->active)
        warp->queues[in->variant].committed[lane]++;
}

// The offset is the number of groups that may stay unfinished.
static void run_wait(Warp *warp, const Instruction *in) {
    Queue *queue = &warp->queues[in->variant];
    FOR_EACH_BIT (lane, warp->active)
        if (queue->committed[lane] - queue->finished[lane] > (uint64_t)in->offset)
            queue->finished[lane] = queue->committed[lane] - (uint32_t)in->offset;
    int kept = 0;
    for (int i = 0; i < queue->pending.count; i++) {
        Pending pending = queue->pending.items[i];
        if (pending.group >= queue->finished[pending.lane])
            queue->pending.items[kept++] = pending;
        else if (in->variant == QUEUE_COPY)
            sim_note_landing(warp, warp->epoch, pending.address, pending.size);
        else
            sim_note_release(warp, pending.address, pending.size);
    }
    queue->pending.count = kept;
}

static void run_wait_all(Warp *warp, const Instruction *in) {
    run_commit(warp, in);
    run_wait(warp, in);
}

bool ptx_decode_group(Decoder *d, int queue_kind) {
    static Handler *const HANDLERS[] = {NULL, run_commit, run_wait, run_wait_all};
    Handler *run = HANDLERS[ptx_take_choice(d, "- commit_group wait_group wait_all", 0)];
    if (!run)
        return false;
    d->in.run = run;
    d->in.variant = (uint8_t)queue_kind;
    d->in.offset = run == run_wait ? (int64_t)ptx_take_integer(d) : 0;
    ptx_ignore(d, "read");
    return true;
}
