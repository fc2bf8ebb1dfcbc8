// cp.async.bulk, with and without a tensor map. As with cp.async, the bytes move at once, and a use of the shared
// memory before the wait is a fault.
#include "runtime/sim/decoder.h"
#include "runtime/sim/global_checks.h"
#include "runtime/sim/tensor_map.h"

enum { CHUNK_BYTES = 16, BOX_ALIGNMENT = 128, MAP_ALIGNMENT = 64 };

// The operands, in the order of the text.
typedef struct Copy {
    bool is_load, is_multicast;   // the second has a mask after the mbarrier
    int rank;                     // 0 without a tensor map
    int shared, global, mbarrier; // positions among the sources
    int extra;                    // that of the first coordinate, or of the size
    int64_t shared_offset, global_offset, mbarrier_offset;
} Copy;

// One lane's copy while it is made.
typedef struct Transfer {
    Warp *warp;
    int lane;
    bool is_load;
    uint64_t pointers; // that the global addresses come from
    uint64_t last_sector;
    BulkCopy landing;
} Transfer;

// Chunks that follow one another share one record.
static void await_landing(Transfer *t, uint32_t address) {
    Program *program = t->warp->program;
    BulkCopy *last = t->landing.size ? &program->bulk_copies.items[program->bulk_copies.count - 1] : NULL;
    if (last && last->address + (uint32_t)last->size == address) {
        last->size += CHUNK_BYTES;
        return;
    }
    t->landing.address = address;
    t->landing.size = CHUNK_BYTES;
    PUSH(t->warp->machine->job, program->bulk_copies, t->landing);
}

static void hold_source(const Transfer *t, const unsigned char *source, int size) {
    BulkCopy held = {.size = size, .mbarrier = t->landing.mbarrier, .phase = t->landing.phase, .source = source};
    sim_check_global(t->warp, t->lane, source, size, NULL);
    PUSH(t->warp->machine->job, t->warp->program->bulk_copies, held);
}

// Only the first `size` bytes of the chunk are in the tensor.
static void move_chunk(Transfer *t, uint32_t address, uint64_t global_address, int size) {
    Warp *warp = t->warp;
    Machine *machine = warp->machine;
    unsigned char *shared = sim_locate_bytes(warp, t->lane, SPACE_SHARED, address, CHUNK_BYTES);
    unsigned char value[CHUNK_BYTES] = {0};
    AccessKind kind = t->is_load ? ACCESS_LOAD : ACCESS_STORE;
    bool is_watched = false;
    unsigned char *global =
        size ? sim_locate_global(warp, t->lane, kind, t->pointers, global_address, size, &is_watched) : value;
    machine->counts->global_bytes += (uint64_t)size;
    if (size && global_address / SECTOR_BYTES != t->last_sector) {
        t->last_sector = global_address / SECTOR_BYTES;
        ++*(t->is_load ? &machine->counts->global_load_sectors : &machine->counts->global_store_sectors);
    }
    if (t->is_load) {
        if (is_watched)
            hold_source(t, global, size);
        memmove(value, global, (size_t)size);
        sim_note_write(warp, address, CHUNK_BYTES, value, WRITE_BULK);
        memcpy(shared, value, CHUNK_BYTES);
        await_landing(t, address);
    } else {
        sim_note_hold(warp, address, CHUNK_BYTES);
        sim_enqueue(warp, QUEUE_BULK, t->lane, address, CHUNK_BYTES);
        if (is_watched) {
            sim_check_global(warp, t->lane, global, size, shared);
            sim_enqueue_global(warp, QUEUE_BULK, t->lane, global, size);
        }
        machine->changes += memcmp(global, shared, (size_t)size) != 0;
        memcpy(global, shared, (size_t)size);
    }
}

static int move_bytes(Transfer *t, uint32_t shared, uint64_t global, uint32_t size) {
    if ((shared | global | size) % CHUNK_BYTES)
        sim_fault(t->warp, t->lane, "misaligned address: a bulk copy's addresses and size must be multiples of 16");
    for (uint32_t at = 0; at < size; at += CHUNK_BYTES)
        move_chunk(t, shared + at, global + at, CHUNK_BYTES);
    return (int)size;
}

static SimTensorMap read_map(const Transfer *t, uint64_t address, int rank) {
    SimTensorMap map;
    if (!sim_decode_tensor_map(
            sim_locate_global(t->warp, t->lane, ACCESS_LOAD, ANY_POINTER, address, SIM_TENSOR_MAP_BYTES, NULL), &map))
        sim_fault(t->warp, t->lane, "the operand of a bulk copy is not a tensor map");
    if (address % MAP_ALIGNMENT)
        sim_fault(t->warp, t->lane, "misaligned address: a tensor map must be aligned to %d bytes", MAP_ALIGNMENT);
    if (map.rank != rank)
        sim_fault(t->warp, t->lane, "a bulk copy of rank %d is given a tensor map of rank %d", rank, map.rank);
    if (map.swizzle_bytes > CHUNK_BYTES && map.box[0] * map.element_bytes != map.swizzle_bytes)
        sim_fault(t->warp, t->lane, "the simulator does not support a box that is narrower than its swizzle");
    return map;
}

static void check_box(const Transfer *t, const SimTensorMap *map, uint32_t shared, const int64_t *start) {
    if (shared % BOX_ALIGNMENT)
        sim_fault(t->warp, t->lane, "misaligned address: a box in shared memory must be aligned to %d bytes",
                  BOX_ALIGNMENT);
    if (start[0] * map->element_bytes % CHUNK_BYTES)
        sim_fault(t->warp, t->lane, "misaligned address: a box must start at a multiple of 16 bytes in its row");
    for (int i = 0; i < map->rank && !t->is_load; i++)
        if (start[i] < 0)
            sim_fault(t->warp, t->lane, "a bulk store cannot start at a negative coordinate");
    // Seen on the hardware, which pads a box only past its first element.
    for (int i = 0; i < map->rank && t->is_load && !map->base; i++)
        if (start[i] >= (int64_t)map->extents[i] || start[i] < 0)
            sim_fault(t->warp, t->lane, "illegal address: the box starts outside a tensor map whose base is null");
}

static int move_box(Transfer *t, const SimTensorMap *map, uint32_t shared, const int64_t *start) {
    check_box(t, map, shared, start);
    int run = CHUNK_BYTES / map->element_bytes;
    uint32_t address = shared;
    for (int in_box[SIM_MAX_TENSOR_RANK + 1] = {0}; !in_box[map->rank]; address += CHUNK_BYTES) {
        uint64_t global = map->base;
        int size = CHUNK_BYTES;
        for (int i = 0; i < map->rank; i++) {
            uint64_t at = (uint64_t)(start[i] + in_box[i]);
            global += at * (i ? map->strides[i - 1] : map->element_bytes);
            if (at >= map->extents[i])
                size = 0;
            else if (!i && map->extents[0] - at < (uint64_t)run)
                size = (int)(map->extents[0] - at) * map->element_bytes;
        }
        move_chunk(t, swizzled(address, map->swizzle_bytes, 0), global, size);
        in_box[0] += run;
        for (int i = 0; i < map->rank && in_box[i] == map->box[i]; i++) {
            in_box[i] = 0;
            in_box[i + 1]++;
        }
    }
    return (int)(address - shared);
}

// Returns the bytes of shared memory that it covers.
static int move(Transfer *t, const Instruction *in) {
    const Copy *copy = in->detail;
    uint32_t shared = (uint32_t)(source(t->warp, in, copy->shared)[t->lane] + (uint64_t)copy->shared_offset);
    uint64_t global = source(t->warp, in, copy->global)[t->lane] + (uint64_t)copy->global_offset;
    t->pointers = address_pointers(t->warp, (uint32_t)t->lane);
    if (!copy->rank)
        return move_bytes(t, shared, global, (uint32_t)source(t->warp, in, copy->extra)[t->lane]);
    int64_t start[SIM_MAX_TENSOR_RANK] = {0};
    for (int i = 0; i < copy->rank; i++)
        start[i] = (int32_t)source(t->warp, in, copy->extra + i)[t->lane];
    SimTensorMap map = read_map(t, global, copy->rank);
    if (map.base)
        t->pointers = sim_pointers_to(t->warp->machine, map.base);
    return move_box(t, &map, shared, start);
}

static void load_into(Warp *warp, const Instruction *in, int lane) {
    const Copy *copy = in->detail;
    uint64_t address = source(warp, in, copy->mbarrier)[lane] + (uint64_t)copy->mbarrier_offset;
    Mbarrier *barrier = sim_mbarrier_at(warp, lane, SPACE_SHARED, address);
    Transfer t = {.warp = warp, .lane = lane, .is_load = true};
    t.landing =
        (BulkCopy){.mbarrier = barrier->address, .phase = barrier->phase, .warp = warp->index, .epoch = warp->epoch};
    sim_begin_deed(warp, DEED_START_READ);
    int size = move(&t, in);
    sim_publish(warp, &barrier->arriving);
    sim_advance_mbarrier(warp, barrier, 0, size);
}

static void run_load(Warp *warp, const Instruction *in) {
    const Copy *copy = in->detail;
    SimCounts *counts = warp->machine->counts;
    FOR_EACH_BIT (lane, warp->active) {
        uint32_t targets = TO_OWN_PROGRAM;
        if (copy->is_multicast)
            targets = sim_multicast_targets(warp, (int)lane, source(warp, in, copy->mbarrier + 1)[lane]);
        SimCounts before = *counts;
        if (targets & TO_PARTNER) {
            Warp envoy = sim_envoy_of(warp, (int)lane);
            load_into(&envoy, in, (int)lane);
        }
        if (targets & TO_OWN_PROGRAM) {
            *counts = before; // memory is read once
            load_into(warp, in, (int)lane);
        }
    }
    counts->global_loads++;
}

static void run_store(Warp *warp, const Instruction *in) {
    sim_begin_deed(warp, DEED_START_WRITE);
    FOR_EACH_BIT (lane, warp->active)
        move(&(Transfer){.warp = warp, .lane = (int)lane}, in);
    warp->machine->counts->global_stores++;
}

static void add_global_operand(Decoder *d, Copy *copy) {
    copy->global = d->operands.count;
    copy->extra = copy->rank ? copy->global + 1 : 2;
    copy->global_offset = ptx_add_coordinates(d, SPACE_GLOBAL, copy->rank);
}

// The destination's space is written first.
static bool names_shared_first(const Decoder *d) {
    for (int i = 0; i < d->statement.modifier_count; i++) {
        Token word = d->statement.modifiers[i];
        if (token_is(word, "shared::cta") || token_is(word, "shared::cluster") || token_is(word, "global"))
            return !token_is(word, "global");
    }
    return false;
}

void ptx_decode_bulk_copy(Decoder *d) {
    Copy *copy = NEW(d->job, Copy);
    copy->is_load = names_shared_first(d);
    copy->rank = ptx_take(d, "tensor") ? ptx_take_choice(d, "- 1d 2d 3d 4d 5d", -1) : 0;
    copy->is_multicast = copy->is_load && ptx_take(d, "multicast::cluster");
    ptx_ignore(d, "tile");
    ptx_require(d, ptx_take(d, "shared::cta shared::cluster") && ptx_take(d, "global") &&
                       ptx_take(d, copy->is_load ? "mbarrier::complete_tx::bytes" : "bulk_group"));
    d->in.run = copy->is_load ? run_load : run_store;
    d->in.detail = copy;
    d->in.flow = copy->is_load ? FLOW_COPY_IN : FLOW_COPY_OUT;
    d->in.flags |= FLAG_BULK;
    if (!copy->is_load)
        add_global_operand(d, copy);
    copy->shared = d->operands.count;
    copy->shared_offset = ptx_add_address(d, SPACE_SHARED);
    if (copy->is_load)
        add_global_operand(d, copy);
    ptx_add_sources(d, BITS_TYPE(32), !copy->rank);
    copy->mbarrier = d->operands.count;
    if (copy->is_load)
        copy->mbarrier_offset = ptx_add_address(d, SPACE_SHARED);
    ptx_add_sources(d, BITS_TYPE(16), copy->is_multicast);
    ptx_add_sources(d, BITS_TYPE(64), ptx_take_cache_hints(d));
}
