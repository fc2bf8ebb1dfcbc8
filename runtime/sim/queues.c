// The groups in which a thread commits its asynchronous operations and waits for them.
#include "runtime/sim/decoder.h"
#include "runtime/sim/global_checks.h"

enum { MAX_PENDING = 1 << 22 };

static void enqueue(Warp *warp, PendingList *list, Pending pending) {
    if (list->count == MAX_PENDING)
        sim_fault(warp, -1, "more than the limit of %d asynchronous accesses have not been waited for", MAX_PENDING);
    PUSH(warp->machine->job, *list, pending);
}

void sim_enqueue(Warp *warp, QueueKind kind, int lane, uint32_t address, int size) {
    Queue *queue = &warp->queues[kind];
    enqueue(warp, &queue->shared, (Pending){{address}, queue->committed[lane], (uint16_t)size, (uint16_t)lane});
}

// Bytes that follow one another share a record, since a kernel need never wait for its bulk stores' writes.
void sim_enqueue_global(Warp *warp, QueueKind kind, int lane, const unsigned char *bytes, int size) {
    PendingList *list = &warp->queues[kind].global;
    Pending pending = {{.bytes = bytes}, warp->queues[kind].committed[lane], (uint16_t)size, (uint16_t)lane};
    Pending *last = list->count ? &list->items[list->count - 1] : NULL;
    bool follows = last && last->lane == lane && last->group == pending.group && last->bytes + last->size == bytes;
    if (follows && last->size + size <= UINT16_MAX)
        last->size += pending.size;
    else
        enqueue(warp, list, pending);
}

static void run_commit(Warp *warp, const Instruction *in) {
    FOR_EACH_BIT (lane, warp->active)
        warp->queues[in->variant].committed[lane]++;
}

static void finish_in_shared(Warp *warp, QueueKind kind, Pending pending) {
    if (kind == QUEUE_COPY)
        sim_note_landing(warp, warp->epoch, pending.address, pending.size);
    else
        sim_note_release(warp, pending.address, pending.size);
}

static void finish_in_global(Warp *warp, QueueKind kind, Pending pending) {
    (void)kind;
    sim_check_global(warp, pending.lane, pending.bytes, pending.size, NULL);
}

// The offset is the number of groups that may stay unfinished.
static void finish_groups(Warp *warp, const Instruction *in, PendingList *list, uint32_t *finished,
                          void (*finish)(Warp *warp, QueueKind kind, Pending pending)) {
    const uint32_t *committed = warp->queues[in->variant].committed;
    FOR_EACH_BIT (lane, warp->active)
        if (committed[lane] - finished[lane] > (uint64_t)in->offset)
            finished[lane] = committed[lane] - (uint32_t)in->offset;
    int kept = 0;
    for (int i = 0; i < list->count; i++) {
        Pending pending = list->items[i];
        if (pending.group >= finished[pending.lane])
            list->items[kept++] = pending;
        else
            finish(warp, in->variant, pending);
    }
    list->count = kept;
}

// The bulk stores have read their shared memory, but may not have written anything yet.
static void run_wait_for_reads(Warp *warp, const Instruction *in) {
    Queue *queue = &warp->queues[in->variant];
    finish_groups(warp, in, &queue->shared, queue->finished, finish_in_shared);
}

static void run_wait(Warp *warp, const Instruction *in) {
    Queue *queue = &warp->queues[in->variant];
    run_wait_for_reads(warp, in);
    if (queue->global.count)
        sim_begin_deed(warp, in->variant == QUEUE_BULK ? DEED_FINISH_WRITE : DEED_FINISH_READ);
    finish_groups(warp, in, &queue->global, queue->finished_in_global, finish_in_global);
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
    if (queue_kind == QUEUE_BULK && run == run_wait && ptx_take(d, "read"))
        d->in.run = run_wait_for_reads;
    return true;
}
