// All threads of a kernel start with the same number of registers, so even one more warp can cost the consumers many:
// beside eight warps that could have 255 each, a ninth leaves 168. A producer of a whole warpgroup can hand its share
// over instead, and leaves them 232.
#include "compiler/passes/pipeline/shares.h"

#include "compiler/target/occupancy.h"

// A producer needs some registers for its skeleton, and an address for each copy that a thread starts in a trip.
enum { SKELETON_REGISTERS = 40, REGISTERS_A_COPY = 2, MOST_COPIES_FOR_ONE_WARP = 24 };
// With no more than this, the assembler works the addresses out afresh.
enum { FRUGAL_REGISTERS = 56, GENEROUS_REGISTERS = 128 };
// The estimate may be short, and ptxas schedules better with some to spare. But it can also do with a few less.
enum { SPARE_REGISTERS = 24, SQUEEZED_REGISTERS = 8 };

// In the busiest loop, if one warp made them all.
static int copies_a_lane(const Schedule *schedule) {
    int most = 0, in_loop = 0;
    for (int i = 0; i < schedule->loads.count; i++) {
        const StagedLoad *staged = &schedule->loads.items[i];
        in_loop = i && staged->loop == staged[-1].loop ? in_loop : 0;
        if (staged->transport == TRANSPORT_PRODUCER_COPY)
            in_loop += 1 << max_int(0, shape_bits(&staged->stage_type->shape) - staged->vector.bits - LANE_BITS);
        most = max_int(most, in_loop);
    }
    return most;
}

// What each consumer gets if a producer's warpgroup keeps only what it needs, as does a multiplier's.
static int registers_after_trade(const Target *target, int programs, int kept, int more_groups) {
    if (!target_has(target, FEATURE_SETMAXNREG) || target->max_registers || target->num_warps % WARPGROUP_WARPS)
        return 0;
    int warps = target->num_warps + WARPGROUP_WARPS * (1 + more_groups);
    int pool = warps * (register_budget(target, warps, programs) / REGISTER_STEP * REGISTER_STEP);
    int each = (pool - WARPGROUP_WARPS * (kept + more_groups * SKELETON_REGISTERS)) / target->num_warps;
    return min_int(each, MAX_THREAD_REGISTERS) / REGISTER_STEP * REGISTER_STEP;
}

int share_out_registers(const Target *target, Schedule *schedule, int registers, int programs) {
    int copies = copies_a_lane(schedule), consumers = target->num_warps, multipliers = schedule->sums.count > 0;
    // A producer that makes no copies is one warp, and the multiplier joins its warpgroup.
    int more_groups = multipliers && copies;
    // A role starts at a multiple of its own warps, and the producer follows the consumers.
    int warps = copies > MOST_COPIES_FOR_ONE_WARP ? min_int(consumers, WARPGROUP_WARPS) : 1;
    registers = min_int(registers, register_budget(target, consumers, 1));
    programs = min_int(programs, occupancy_by_registers(target, consumers, registers));

    int wanted = min_int(programs, 2);
    int untraded = register_budget(target, consumers + warps + multipliers, wanted);
    int kept = (int)round_up(SKELETON_REGISTERS + REGISTERS_A_COPY * copies / WARPGROUP_WARPS, REGISTER_STEP);
    // In a pair it works out its partner's boxes too.
    kept = schedule->is_paired ? max_int(kept, FRUGAL_REGISTERS) : kept;
    if (registers + SPARE_REGISTERS > registers_after_trade(target, wanted, kept, more_groups))
        kept = min_int(kept, FRUGAL_REGISTERS);
    // Beside a multiplier the consumers hold no sums in their loops, and can often spare some.
    while (more_groups && kept < GENEROUS_REGISTERS &&
           registers + SPARE_REGISTERS <= registers_after_trade(target, wanted, kept + REGISTER_STEP, more_groups))
        kept += REGISTER_STEP;
    int traded = registers_after_trade(target, wanted, kept, more_groups);
    // Attention gains more by a producer, with which its warpgroups play ping-pong, than by a second program.
    bool plays_ping_pong = consumers == 2 * WARPGROUP_WARPS && schedule->has_residents;
    if (wanted > 1 && registers - SQUEEZED_REGISTERS > max_int(untraded, traded))
        return plays_ping_pong ? share_out_registers(target, schedule, registers, 1) : 0;
    bool wants_more = registers + SPARE_REGISTERS > untraded || (wanted == 1 && schedule->has_residents);
    // A lone program has nothing to save registers for, and its epilogue takes all the sums at once.
    wants_more |= wanted == 1 && multipliers;
    if (wants_more && traded > untraded) {
        schedule->consumers = (RoleShare){consumers, traded};
        schedule->producer = (RoleShare){copies ? WARPGROUP_WARPS : 1, kept};
        schedule->multiplier = (RoleShare){multipliers, SKELETON_REGISTERS};
        return wanted;
    }
    schedule->resident = wanted > 1 && registers + SPARE_REGISTERS > untraded ? wanted : 0;
    schedule->consumers = (RoleShare){.warps = consumers};
    schedule->producer = (RoleShare){.warps = warps};
    schedule->multiplier = (RoleShare){.warps = multipliers};
    return max_int(wanted,
                   min_int(programs, occupancy_by_registers(target, consumers + warps + multipliers, registers)));
}
