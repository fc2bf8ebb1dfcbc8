#include "runtime/sim/global_checks.h"

// What a message says of one lane's access.
typedef struct Attempt {
    const Warp *warp;
    int lane;
    AccessKind kind;
    int size;
    uint64_t pointers;
} Attempt;

static const char *describe(Attempt attempt) {
    static const char *const KINDS[] = {"a load", "a store", "an atomic operation"};
    return job_format(attempt.warp->machine->job, "%s of %d byte%s", KINDS[attempt.kind], attempt.size,
                      attempt.size == 1 ? "" : "s");
}

static bool fits(uint64_t offset, int size, uint64_t room) {
    return offset <= room && (uint64_t)size <= room - offset;
}

static _Noreturn void fault_in_global(Attempt attempt, const char *problem, uint64_t address) {
    sim_fault(attempt.warp, attempt.lane, "%s: %s at %s", problem, describe(attempt),
              sim_describe_bad_address(attempt.warp->machine, attempt.pointers, address, attempt.size));
}

static unsigned char *bytes_in(const Buffer *buffer, uint64_t address) {
    return buffer->region.bytes + (address - (uintptr_t)buffer->region.bytes);
}

// Real kernels leave out the mask of a sum whose spare lanes hold zero, and pad its buffer instead.
static const Buffer *find_harmless_padding(Attempt attempt, uint64_t address) {
    const Buffer *buffer = sim_find_padding(attempt.warp->machine, attempt.pointers, address, attempt.size);
    if (!buffer)
        return NULL;
    uint64_t end = (uintptr_t)buffer->region.bytes + buffer->region.size;
    return sim_adds_zero_from(attempt.warp, attempt.lane, address < end ? (int)(end - address) : 0) ? buffer : NULL;
}

static unsigned char *find_in_buffers(Attempt attempt, uint64_t address) {
    Machine *machine = attempt.warp->machine;
    const Buffer *buffer = sim_find_buffer(machine, attempt.pointers, address, attempt.size);
    if (!buffer && attempt.kind == ACCESS_ATOMIC)
        buffer = find_harmless_padding(attempt, address);
    if (!buffer)
        fault_in_global(attempt, "out of bounds", address);
    machine->last_buffer = buffer;
    return bytes_in(buffer, address);
}

static unsigned char *find_in(Attempt attempt, Region region, uint32_t offset) {
    if (!fits(offset, attempt.size, region.size))
        sim_fault(attempt.warp, attempt.lane, "out of bounds: %s at byte %d of %s (%zu bytes)", describe(attempt),
                  (int32_t)offset, region.name, region.size);
    return region.bytes + offset;
}

static uint64_t generic_address(Space space, uint64_t address) {
    if (space == SPACE_SHARED || space == SPACE_LOCAL)
        return in_window(space == SPACE_SHARED ? WINDOW_SHARED : WINDOW_LOCAL, address);
    return address;
}

static bool is_in_window(uint64_t address) {
    return address >> 32 >= WINDOW_SHARED && address >> 32 <= WINDOW_VARIABLES;
}

static inline unsigned char *find(Attempt attempt, Space space, uint64_t address) {
    const Warp *warp = attempt.warp;
    const Machine *machine = warp->machine;
    const Buffer *last = machine->last_buffer;
    if (last->pointers & attempt.pointers && region_holds(&last->region, address, (size_t)attempt.size))
        return bytes_in(last, address);
    uint32_t window = (uint32_t)(address >> 32), offset = (uint32_t)address;
    if (window == WINDOW_SHARED && space != SPACE_GLOBAL) {
        Region shared = {"shared memory", warp->program->shared + SHARED_START,
                         .size = machine->shared_end - SHARED_START};
        return find_in(attempt, shared, offset - SHARED_START);
    }
    if (window == WINDOW_LOCAL && space != SPACE_GLOBAL) {
        Region local = {"local memory", local_bytes(warp, (uint32_t)attempt.lane, 0),
                        .size = (size_t)machine->kernel->local_bytes};
        return find_in(attempt, local, offset);
    }
    if (window == WINDOW_VARIABLES || (window == WINDOW_PARAMETERS && attempt.kind == ACCESS_LOAD))
        return find_in(attempt, window == WINDOW_VARIABLES ? machine->variables : machine->parameters, offset);
    return find_in_buffers(attempt, address);
}

unsigned char *sim_locate_bytes(Warp *warp, int lane, Space space, uint64_t address, int size) {
    return find((Attempt){warp, lane, ACCESS_LOAD, size, ANY_POINTER}, space, generic_address(space, address));
}

// Of a global address that has just been found.
static bool is_watched_at(const Machine *machine, uint64_t address) {
    return is_in_window(address) ? address >> 32 == WINDOW_VARIABLES : machine->last_buffer->is_watched;
}

unsigned char *sim_locate_global(Warp *warp, int lane, AccessKind kind, uint64_t pointers, uint64_t address, int size,
                                 bool *is_watched) {
    unsigned char *bytes = find((Attempt){warp, lane, kind, size, pointers}, SPACE_GLOBAL, address);
    if (is_watched)
        *is_watched = is_watched_at(warp->machine, address);
    return bytes;
}

static _Noreturn void fault_misaligned(Attempt attempt, uint64_t address) {
    if (!is_in_window(address))
        fault_in_global(attempt, "misaligned address", address);
    bool is_shared = address >> 32 == WINDOW_SHARED;
    sim_fault(attempt.warp, attempt.lane, "misaligned address: %s at byte %d of %s", describe(attempt),
              (int32_t)(address - (is_shared ? SHARED_START : 0)), is_shared ? "shared memory" : "a variable");
}

void sim_locate(Warp *warp, Access *access, const uint64_t *bases, int64_t offset) {
    FOR_EACH_BIT (lane, access->lanes) {
        Attempt attempt = {warp, (int)lane, access->kind, access->size, address_pointers(warp, lane)};
        uint64_t address = generic_address(access->space, bases[lane] + (uint64_t)offset);
        access->bytes[lane] = find(attempt, access->space, address);
        if (address & (uint64_t)(access->size - 1))
            fault_misaligned(attempt, address);
        access->shared_lanes |= (uint32_t)(address >> 32 == WINDOW_SHARED) << lane;
        access->global_lanes |= (uint32_t)(!is_in_window(address) || address >> 32 == WINDOW_VARIABLES) << lane;
        access->watched_lanes |= (uint32_t)is_watched_at(warp->machine, address) << lane;
    }
    if (access->global_lanes)
        sim_count_sectors(warp->machine, access);
    if (access->shared_lanes)
        sim_count_wavefronts(warp, access);
}

void sim_store(Warp *warp, const Access *access, int lane, const void *value, bool is_strong) {
    if (access->shared_lanes >> lane & 1)
        sim_note_write(warp, shared_address(warp, access, (uint32_t)lane), access->size, value,
                       is_strong ? WRITE_STRONG : WRITE_PLAIN);
    if (access->watched_lanes >> lane & 1)
        sim_check_global(warp, lane, access->bytes[lane], access->size, value);
    if (access->global_lanes >> lane & 1)
        warp->machine->changes += memcmp(access->bytes[lane], value, (size_t)access->size) != 0;
    memcpy(access->bytes[lane], value, (size_t)access->size);
}
