// Registers such as %tid. Naming one implies an instruction that reads it into an ordinary register.
#include "runtime/sim/decoder.h"
#include "runtime/sim/machine.h"

typedef enum Special {
    THREAD_ID,
    THREAD_COUNT,
    PROGRAM_ID,
    CLUSTER_ID,
    CLUSTER_COUNT,
    ID_IN_CLUSTER,
    COUNT_IN_CLUSTER,
    PROGRAM_COUNT, // the last with axes
    RANK,
    RANK_COUNT,
    LANE_ID,
    WARP_ID,
    LANES_EQUAL,
    LANES_BELOW,
    LANES_UP_TO,
    LANES_ABOVE,
    LANES_FROM,
    MULTIPROCESSOR_ID,
    TIME,
    WORKSPACE_HIGH,
    WORKSPACE_LOW,
    DYNAMIC_SHARED_BYTES,
    FIXED,
} Special;

static const struct {
    const char *name;
    Special special;
    int value;
} SPECIALS[] = {
    {"%tid", THREAD_ID, 0},
    {"%ntid", THREAD_COUNT, 0},
    {"%ctaid", PROGRAM_ID, 0},
    {"%nctaid", PROGRAM_COUNT, 0},
    {"%clusterid", CLUSTER_ID, 0},
    {"%nclusterid", CLUSTER_COUNT, 0},
    {"%cluster_ctaid", ID_IN_CLUSTER, 0},
    {"%cluster_nctaid", COUNT_IN_CLUSTER, 0},
    {"%cluster_ctarank", RANK, 0},
    {"%cluster_nctarank", RANK_COUNT, 0},
    {"%laneid", LANE_ID, 0},
    {"%warpid", WARP_ID, 0},
    {"%nwarpid", FIXED, 64},
    {"%lanemask_eq", LANES_EQUAL, 0},
    {"%lanemask_lt", LANES_BELOW, 0},
    {"%lanemask_le", LANES_UP_TO, 0},
    {"%lanemask_gt", LANES_ABOVE, 0},
    {"%lanemask_ge", LANES_FROM, 0},
    {"%smid", MULTIPROCESSOR_ID, 0},
    {"%nsmid", FIXED, CPU_MULTIPROCESSORS},
    {"%gridid", FIXED, 1},
    {"%clock", TIME, 0},
    {"%clock64", TIME, 0},
    {"%clock_hi", TIME, 32},
    {"%globaltimer", TIME, 0},
    {"%globaltimer_lo", TIME, 0},
    {"%globaltimer_hi", TIME, 32},
    {"%envreg1", WORKSPACE_HIGH, 0},
    {"%envreg2", WORKSPACE_LOW, 0},
    {"%dynamic_smem_size", DYNAMIC_SHARED_BYTES, 0},
};

// `value` is the row's, or else the axis.
static uint64_t special_value(const Warp *warp, Special special, int value, int lane) {
    const Machine *machine = warp->machine;
    uint64_t cluster = value ? 1 : (uint64_t)machine->kernel->cluster_programs;
    switch (special) {
    case THREAD_ID: return value ? 0 : (uint64_t)warp->index * WARP_SIZE + (uint64_t)lane;
    case THREAD_COUNT: return value ? 1 : (uint64_t)machine->launch->threads;
    case PROGRAM_ID:
        if (machine->launch->reversed_axes >> value & 1)
            return machine->launch->common.grid[value] - 1 - warp->program->id[value];
        return warp->program->id[value];
    case PROGRAM_COUNT: return machine->launch->common.grid[value];
    case CLUSTER_ID: return special_value(warp, PROGRAM_ID, value, lane) / cluster;
    case CLUSTER_COUNT: return machine->launch->common.grid[value] / cluster;
    case ID_IN_CLUSTER:
    case RANK: return warp->program->id[value] % cluster;
    case COUNT_IN_CLUSTER:
    case RANK_COUNT: return cluster;
    case LANE_ID: return (uint64_t)lane;
    case WARP_ID: return (uint64_t)warp->index;
    case LANES_EQUAL: return UINT64_C(1) << lane;
    case LANES_BELOW: return low_mask(lane);
    case LANES_UP_TO: return low_mask(lane + 1);
    case LANES_ABOVE: return ~low_mask(lane + 1);
    case LANES_FROM: return ~low_mask(lane);
    case MULTIPROCESSOR_ID: return (uint64_t)warp->program->multiprocessor;
    case TIME: return machine->steps >> value;
    case WORKSPACE_HIGH: return (uint64_t)(uintptr_t)machine->workspace.bytes >> 32;
    case WORKSPACE_LOW: return (uint32_t)(uintptr_t)machine->workspace.bytes;
    case DYNAMIC_SHARED_BYTES: return (uint64_t)machine->launch->shared_bytes;
    case FIXED: break;
    }
    return (uint64_t)value;
}

LANEWISE(run_special, special_value(warp, in->variant, (int)in->offset, lane))

// A loop that watches the clock is no deadlock.
static void run_time(Warp *warp, const Instruction *in) {
    warp->machine->changes++;
    run_special(warp, in);
}

int ptx_read_special_register(Decoder *d, const Term *term) {
    for (int i = 0; i < COUNT_OF(SPECIALS); i++) {
        if (!token_is(term->name, SPECIALS[i].name))
            continue;
        Instruction in = ptx_blank_instruction(d, SPECIALS[i].special == TIME ? run_time : run_special);
        in.variant = (uint8_t)SPECIALS[i].special;
        in.offset = SPECIALS[i].value;
        if (in.variant <= PROGRAM_COUNT) {
            in.offset = term->component.length == 1 ? term->component.text[0] - 'x' : -1;
            if (in.offset < 0 || in.offset > 2)
                ptx_fail(&d->lexer, "%s needs .x, .y or .z", SPECIALS[i].name);
        }
        return ptx_emit_implied(d, in, ZERO_OPERAND);
    }
    return -1;
}
