// cp.async. The bytes are copied at once, but any use of them before the wait is a fault.
#include "runtime/sim/decoder.h"
#include "runtime/sim/global_checks.h"

// The sources are the two addresses and the number of bytes to read, of the `width` that are written.
static void run_copy(Warp *warp, const Instruction *in) {
    Access to = {.kind = ACCESS_STORE, .space = SPACE_SHARED, .size = in->width, .lanes = warp->active};
    Access from = {.kind = ACCESS_LOAD, .size = in->width};
    sim_locate(warp, &to, source(warp, in, 0), in->offset);
    sim_begin_deed(warp, DEED_START_READ);
    FOR_EACH_BIT (lane, warp->active) {
        uint64_t address = source(warp, in, 1)[lane] + (uint64_t)in->source_offset;
        uint32_t size = (uint32_t)source(warp, in, 2)[lane];
        unsigned char value[MAX_ACCESS_BYTES] = {0};
        if (size > in->width)
            sim_fault(warp, (int)lane, "a cp.async of %d bytes is asked to read %u", in->width, size);
        if (size) {
            bool is_watched = false;
            from.bytes[lane] = sim_locate_global(warp, (int)lane, ACCESS_LOAD, address_pointers(warp, lane), address,
                                                 (int)size, &is_watched);
            from.global_lanes |= 1u << lane;
            if (address % in->width)
                sim_fault(warp, (int)lane, "misaligned address: the source of a cp.async of %d bytes", in->width);
            if (is_watched) {
                sim_check_global(warp, (int)lane, from.bytes[lane], (int)size, NULL);
                sim_enqueue_global(warp, QUEUE_COPY, (int)lane, from.bytes[lane], (int)size);
            }
            memcpy(value, from.bytes[lane], size);
        }
        sim_note_write(warp, shared_address(warp, &to, lane), in->width, value, WRITE_COPY);
        memcpy(to.bytes[lane], value, in->width);
        sim_enqueue(warp, QUEUE_COPY, (int)lane, shared_address(warp, &to, lane), in->width);
    }
    sim_count_sectors(warp->machine, &from);
    sim_count_split_copies(warp->machine, &from);
}

LANEWISE(run_size_unless_ignored, a & 1 ? 0 : in->width)

// The optional operand is a number of bytes, or a predicate that says to read none.
static void add_source_size(Decoder *d) {
    int first = ptx_peek_operand(d).first;
    ptx_add_sources(d, BITS_TYPE(32), 1);
    Token name = d->statement.terms.items[first].name;
    const Symbol *declaration = name.length ? ptx_register_declaration(d, name) : NULL;
    if (declaration && declaration->is_predicate) {
        Instruction size = ptx_blank_instruction(d, run_size_unless_ignored);
        int *operand = &d->operands.items[d->operands.count - 1];
        size.width = d->in.width;
        *operand = ptx_emit_implied(d, size, *operand);
    }
}

static void decode_copy(Decoder *d) {
    Instruction *in = &d->in;
    ptx_require(d, ptx_take(d, "shared shared::cta") && ptx_take(d, "global"));
    bool has_policy = ptx_take_cache_hints(d);
    in->space = SPACE_SHARED;
    in->flow = FLOW_COPY_IN;
    in->offset = ptx_add_address(d, SPACE_SHARED);
    in->source_offset = ptx_add_address(d, SPACE_GLOBAL);
    uint64_t size = ptx_take_integer(d);
    ptx_require(d, size == 4 || size == 8 || size == 16);
    in->width = (uint8_t)size;
    if (ptx_operands_left(d) > has_policy)
        add_source_size(d);
    else
        ptx_add_constant(d, size);
    ptx_add_sources(d, BITS_TYPE(64), has_policy);
    ptx_note_shared_write(d, in->width);
}

// The lane's unfinished copies now land for whoever waits for the mbarrier's phase, as a bulk copy's bytes do.
static void hand_to_mbarrier(Warp *warp, int lane, const Mbarrier *barrier, PendingList *list, bool is_global) {
    int kept = 0;
    for (int i = 0; i < list->count; i++) {
        Pending pending = list->items[i];
        if (pending.lane != lane) {
            list->items[kept++] = pending;
            continue;
        }
        BulkCopy copy = {.address = is_global ? 0 : pending.address,
                         .size = pending.size,
                         .mbarrier = barrier->address,
                         .phase = barrier->phase,
                         .warp = warp->index,
                         .epoch = warp->epoch,
                         .source = is_global ? pending.bytes : NULL};
        PUSH(warp->machine->job, warp->program->bulk_copies, copy);
    }
    list->count = kept;
}

// The variant is the number of arrivals: without .noinc, the mbarrier first comes to expect the one that it gets.
static void run_arrive_when_done(Warp *warp, const Instruction *in) {
    FOR_EACH_BIT (lane, warp->active) {
        Mbarrier *barrier =
            sim_mbarrier_at(warp, (int)lane, in->space, source(warp, in, 0)[lane] + (uint64_t)in->offset);
        hand_to_mbarrier(warp, (int)lane, barrier, &warp->queues[QUEUE_COPY].shared, false);
        hand_to_mbarrier(warp, (int)lane, barrier, &warp->queues[QUEUE_COPY].global, true);
        sim_publish(warp, &barrier->arriving);
        sim_advance_mbarrier(warp, barrier, in->variant, 0);
    }
}

static void decode_arrive(Decoder *d) {
    ptx_require(d, ptx_take(d, "arrive"));
    d->in.run = run_arrive_when_done;
    d->in.variant = ptx_take(d, "noinc");
    d->in.space = (uint8_t)ptx_take_space(d);
    d->in.offset = ptx_add_address(d, d->in.space);
}

static void decode_async(Decoder *d, int sources) {
    (void)sources;
    ptx_require(d, ptx_take(d, "async"));
    bool is_bulk = ptx_take(d, "bulk");
    if (ptx_decode_group(d, is_bulk ? QUEUE_BULK : QUEUE_COPY))
        return;
    if (is_bulk)
        ptx_decode_bulk_copy(d);
    else if (ptx_take(d, "mbarrier"))
        decode_arrive(d);
    else
        decode_copy(d);
}

const Opcode SIM_ASYNC_COPY_OPCODES[] = {{"cp", decode_async, 0, run_copy, NULL, 0}, {0}};
