// Finds the bytes that an access touches, and checks that it may touch them.
#ifndef TILEC_RUNTIME_SIM_MEMORY_H
#define TILEC_RUNTIME_SIM_MEMORY_H

#include "runtime/sim/machine.h"

typedef enum AccessKind { ACCESS_LOAD, ACCESS_STORE, ACCESS_ATOMIC } AccessKind;

// One instruction's access. The caller sets the first four fields.
typedef struct Access {
    AccessKind kind;
    Space space;
    int size; // bytes a lane; a power of two
    uint32_t lanes;
    uint32_t shared_lanes, global_lanes, watched_lanes;
    unsigned char *bytes[WARP_SIZE];
} Access;

// buffers.c
void sim_set_up_buffers(Machine *machine);
// The parameters that may point at an address.
uint64_t sim_pointers_to(const Machine *machine, uint64_t address);
// Null if no buffer that these pointers may reach holds the bytes.
const Buffer *sim_find_buffer(const Machine *machine, uint64_t pointers, uint64_t address, int size);
// The same for a buffer in whose padding the bytes end.
const Buffer *sim_find_padding(const Machine *machine, uint64_t pointers, uint64_t address, int size);
// For messages: an address in a buffer, such as `element 5 of 'x'`, and one that is out of bounds or misaligned.
const char *sim_describe_element(const Warp *warp, uint64_t address);
const char *sim_describe_bad_address(const Machine *machine, uint64_t pointers, uint64_t address, int size);

// counts.c
enum { SECTOR_BYTES = 32 };
void sim_count_sectors(Machine *machine, const Access *access);
void sim_count_split_copies(Machine *machine, const Access *from);
void sim_count_wavefronts(const Warp *warp, const Access *access);

// memory.c
// Faults where an address is misaligned or out of bounds. Adds to the counts.
void sim_locate(Warp *warp, Access *access, const uint64_t *bases, int64_t offset);
// For one lane, with no regard to alignment.
unsigned char *sim_locate_bytes(Warp *warp, int lane, Space space, uint64_t address, int size);
// The same for an address that comes from these `pointers`. `is_watched` may be null.
unsigned char *sim_locate_global(Warp *warp, int lane, AccessKind kind, uint64_t pointers, uint64_t address, int size,
                                 bool *is_watched);
// Checks for races, and writes.
void sim_store(Warp *warp, const Access *access, int lane, const void *value, bool is_strong);

static inline uint32_t shared_address(const Warp *warp, const Access *access, uint32_t lane) {
    return (uint32_t)(access->bytes[lane] - warp->program->shared);
}

static inline unsigned char *local_bytes(const Warp *warp, uint32_t lane, int offset) {
    return warp->local + (size_t)lane * (size_t)warp->machine->kernel->local_bytes + offset;
}

// The swizzle of wgmma and of tensor maps, over rows of `width` bytes; 16 is none.
static inline uint32_t swizzled(uint32_t address, uint32_t width, uint32_t first_row) {
    return address ^ (((address >> 7) - first_row) & (width / 16 - 1)) << 4;
}

// The widest access of one lane.
enum { MAX_ACCESS_BYTES = 32 };

// Each case has a constant size, and so becomes one move.
static inline uint64_t read_element(const unsigned char *bytes, int size) {
    uint64_t value = 0;
    switch (size) {
    case 1: memcpy(&value, bytes, 1); break;
    case 2: memcpy(&value, bytes, 2); break;
    case 4: memcpy(&value, bytes, 4); break;
    default: memcpy(&value, bytes, 8); break;
    }
    return value;
}

// Locates the access of a load, store or atomic instruction, whose first source is its address.
static inline void locate_operand(Warp *warp, const Instruction *in, AccessKind kind, Access *access) {
    *access =
        (Access){.kind = kind, .space = in->space, .size = type_bytes(in->type) * in->width, .lanes = warp->active};
    sim_locate(warp, access, source(warp, in, 0), in->offset);
}

// Others may be waiting on a strong access, or it on them, so the warp gives up its turn.
static inline void finish_strong_access(Warp *warp, const Instruction *in, const Access *access) {
    sim_order_strong_access(warp, in, access->shared_lanes);
    if (access->global_lanes && access->kind != ACCESS_STORE)
        warp->polled = access->bytes[lowest_bit(access->global_lanes)];
    warp->state = WARP_YIELDED;
}

// atomics.c. Whether the warp's current atomic only adds zero to the lane's bytes from `start` on.
bool sim_adds_zero_from(const Warp *warp, int lane, int start);

// races.c. Each records an access to shared memory, and faults if it races with an earlier one.
typedef enum WriteKind { WRITE_PLAIN, WRITE_STRONG, WRITE_COPY, WRITE_BULK } WriteKind;

size_t sim_cell_bytes(const Machine *machine);
void sim_note_read(Warp *warp, uint32_t address, int size, bool is_strong);
// Call it before the bytes change. An asynchronous write makes them unreadable until it has landed.
void sim_note_write(Warp *warp, uint32_t address, int size, const void *value, WriteKind kind);
void sim_note_landing(const Warp *writer, uint32_t epoch, uint32_t address, int size);
// An asynchronous read, which makes the bytes unwritable until it is released.
void sim_note_hold(Warp *warp, uint32_t address, int size);
void sim_note_release(Warp *warp, uint32_t address, int size);
// It only checks. tensor_order.c keeps the record.
void sim_check_tcgen05_read(Warp *warp, uint32_t address, int size);

// queues.c. Adds an access to the lane's open group.
void sim_enqueue(Warp *warp, QueueKind kind, int lane, uint32_t address, int size);
void sim_enqueue_global(Warp *warp, QueueKind kind, int lane, const unsigned char *bytes, int size);

// mbarrier.c
Mbarrier *sim_mbarrier_at(Warp *warp, int lane, Space space, uint64_t address);
void sim_advance_mbarrier(Warp *warp, Mbarrier *barrier, int arrivals, int bytes_done);
// At an acquire fence: lands the copies that the warp's relaxed waits have seen complete.
void sim_land_observed_copies(Warp *warp);

#endif
