#include "compiler/target/occupancy.h"

#include "support/bits.h"

// Each quarter of a multiprocessor has its own registers, and a share of the warps.
enum { QUARTERS = 4, LANES = 32 };
// The driver keeps this much shared memory for each program.
enum { RESERVED_BYTES = 1024 };

static int registers_of_a_lane(const Target *target) {
    return target_architecture(target)->registers / QUARTERS / LANES;
}

int occupancy_by_shared_memory(const Target *target, int shared_bytes) {
    return (target_shared_limit(target) + RESERVED_BYTES) / (shared_bytes + RESERVED_BYTES);
}

int occupancy_by_registers(const Target *target, int warps, int registers) {
    int warps_a_quarter = registers_of_a_lane(target) / (int)round_up(registers, REGISTER_STEP);
    return min_int(QUARTERS * warps_a_quarter, target_architecture(target)->resident_warps) / warps;
}

int register_budget(const Target *target, int warps, int programs) {
    int warps_a_quarter = (programs * warps + QUARTERS - 1) / QUARTERS;
    int registers = registers_of_a_lane(target) / warps_a_quarter / REGISTER_STEP * REGISTER_STEP;
    return min_int(registers, target->max_registers ? target->max_registers : MAX_THREAD_REGISTERS);
}
