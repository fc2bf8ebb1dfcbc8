// What a warp's accesses cost: sectors of global memory, and wavefronts of shared memory.
#include "runtime/sim/memory.h"

enum { BANK_BYTES = 4, BANK_ROW_BYTES = 128, CACHE_LINE_BYTES = 128 };

void sim_add_counts(SimCounts *total, const SimCounts *counts) {
    total->warp_instructions += counts->warp_instructions;
    total->global_loads += counts->global_loads;
    total->global_stores += counts->global_stores;
    total->global_load_sectors += counts->global_load_sectors;
    total->global_store_sectors += counts->global_store_sectors;
    total->global_bytes += counts->global_bytes;
    total->excess_sectors += counts->excess_sectors;
    total->shared_accesses += counts->shared_accesses;
    total->shared_wavefronts += counts->shared_wavefronts;
    total->bank_conflicts += counts->bank_conflicts;
    total->split_copies += counts->split_copies;
    total->barriers += counts->barriers;
    total->tensor_core_instructions += counts->tensor_core_instructions;
}

int sim_line_count(const SimKernel *kernel) {
    int last = 0;
    for (int i = 0; i < kernel->code.count; i++)
        last = max_int(last, kernel->code.items[i].ptx_line);
    return last + 1;
}

// At most one member for each lane.
typedef struct Set {
    uintptr_t members[WARP_SIZE], highest;
    int count;
} Set;

// Returns the member's position. Lanes mostly come in ascending order, which needs no search.
static inline int set_add(Set *set, uintptr_t member) {
    for (int i = set->count - 1; member <= set->highest && i >= 0; i--)
        if (set->members[i] == member)
            return i;
    set->highest = member > set->highest ? member : set->highest;
    set->members[set->count] = member;
    return set->count++;
}

void sim_count_sectors(Machine *machine, const Access *access) {
    Set sectors;
    sectors.highest = 0;
    sectors.count = 0;
    uint32_t starts[WARP_SIZE] = {0}; // for each sector, the bytes at which a lane's access starts
    int bytes = 0;
    FOR_EACH_BIT (lane, access->global_lanes) {
        uintptr_t address = (uintptr_t)access->bytes[lane];
        uint32_t *known = &starts[set_add(&sectors, address / SECTOR_BYTES)], start = 1u << address % SECTOR_BYTES;
        bytes += *known & start ? 0 : access->size;
        *known |= start;
    }
    SimCounts *counts = machine->counts;
    bool is_load = access->kind == ACCESS_LOAD;
    *(is_load ? &counts->global_loads : &counts->global_stores) += sectors.count > 0;
    *(is_load ? &counts->global_load_sectors : &counts->global_store_sectors) += (uint64_t)sectors.count;
    counts->global_bytes += (uint64_t)bytes;
    counts->excess_sectors += (uint64_t)max_int(sectors.count - (bytes + SECTOR_BYTES - 1) / SECTOR_BYTES, 0);
}

// Of lanes that the hardware serves together, each `1 << shift` bytes wide. Those that want the same word share it.
static int wavefronts_of(const Warp *warp, const Access *access, uint32_t lanes, int shift) {
    Set words;
    words.highest = 0;
    words.count = 0;
    uint8_t depths[WARP_SIZE] = {0};
    int deepest = 0;
    FOR_EACH_BIT (lane, lanes) {
        uint32_t word = shared_address(warp, access, lane) >> shift;
        int known = words.count;
        if (set_add(&words, word) == known)
            deepest = max_int(deepest, ++depths[word % (BANK_ROW_BYTES >> shift)]);
    }
    return deepest;
}

// The hardware serves as many lanes together as could fill one row of banks.
void sim_count_wavefronts(const Warp *warp, const Access *access) {
    SimCounts *counts = warp->machine->counts;
    int shift = lowest_bit((uint64_t)max_int(access->size, BANK_BYTES)), together = BANK_ROW_BYTES >> shift;
    for (int first = 0; first < WARP_SIZE; first += together) {
        int wavefronts =
            wavefronts_of(warp, access, access->shared_lanes & (uint32_t)low_mask(together) << first, shift);
        counts->shared_wavefronts += (uint64_t)wavefronts;
        counts->bank_conflicts += (uint64_t)max_int(wavefronts - 1, 0);
    }
    counts->shared_accesses++;
}

// The bytes of one cache line arrive together, and are written apart from those of any other.
void sim_count_split_copies(Machine *machine, const Access *from) {
    int together = BANK_ROW_BYTES / from->size;
    for (int first = 0; first < WARP_SIZE; first += together) {
        Set lines;
        lines.highest = 0;
        lines.count = 0;
        FOR_EACH_BIT (lane, from->global_lanes & (uint32_t)low_mask(together) << first)
            set_add(&lines, (uintptr_t)from->bytes[lane] / CACHE_LINE_BYTES);
        machine->counts->split_copies += (uint64_t)max_int(lines.count - 1, 0);
    }
}
