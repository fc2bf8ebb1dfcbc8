#include "compiler/analysis/launch_bounds.h"

#include "compiler/analysis/registers.h"
#include "compiler/ir/carried.h"
#include "compiler/ir/roles.h"
#include "compiler/target/occupancy.h"

// On any multiprocessor, however small they are.
enum { MOST_RESIDENT_PROGRAMS = 32 };

// That a thread loads in one trip.
enum { MANY_WORDS = 64 };

// Whether so few programs fit in a multiprocessor's shared memory that each thread may have all that it can use.
static bool shared_memory_limits_occupancy(const Function *function, int threads) {
    enum { THREADS_WITH_ALL_REGISTERS = 256 };
    int programs = occupancy_by_shared_memory(&function->target, function->shared_bytes);
    return programs == 1 || programs * threads <= THREADS_WITH_ALL_REGISTERS;
}

// By a thread.
static int words_loaded(const Op *op) {
    if (op->code != OP_LOAD)
        return 0;
    const Type *type = op->results[0]->type;
    return layout_registers(&type->layout) * dtype_bytes(type->element) / 4;
}

// Left to itself, ptxas would spare registers by waiting for some of such a loop's loads before it issues the rest.
static bool streams_many_loads(const Function *function) {
    for (const Op *op = function->body.first; op; op = ir_walk_next(&function->body, op))
        if (words_loaded(op) >= MANY_WORDS && op->parent->owner && op->parent->owner->code == OP_FOR)
            return !ir_has_op(function, OP_DOT);
    return false;
}

// The few programs that a kernel's rings leave room for, if its registers are sure to let them all in; else zero. Told
// of them, ptxas neither takes a few registers too many, nor spares some by loading fragments late.
static int programs_that_rings_allow(Function *function, const AddressFacts *facts, int warps) {
    enum { FEW_PROGRAMS = 3, SPARE_REGISTERS = 16 };
    int programs = occupancy_by_shared_memory(&function->target, function->shared_bytes);
    if (programs > FEW_PROGRAMS || ir_specialise(function) || !ir_has_op(function, OP_ASYNC_COPY))
        return 0;
    int need = registers_in_block(estimate_registers(function, facts), &function->body).need;
    return need + SPARE_REGISTERS <= register_budget(&function->target, warps, programs) ? programs : 0;
}

// A kernel of dots has three or four programs resident, or fewer. ptxas may give one of them up for a few registers
// that it only wishes for, where spilling a word or two was found to cost less. Zero if that cannot happen.
static int programs_worth_holding(Function *function, const AddressFacts *facts, int warps) {
    enum { FEWEST_REGISTERS = 128 };
    if (ir_specialise(function) || !ir_has_op(function, OP_DOT))
        return 0;
    const Target *target = &function->target;
    Registers registers = registers_in_block(estimate_registers(function, facts), &function->body);
    int programs = occupancy_by_registers(target, warps, min_int(registers.need, MAX_THREAD_REGISTERS));
    if (programs < 2 || programs > occupancy_by_shared_memory(target, function->shared_bytes))
        return 0;
    int budget = register_budget(target, warps, programs);
    return budget >= FEWEST_REGISTERS && budget < min_int(registers.wish, MAX_THREAD_REGISTERS) ? programs : 0;
}

// Eight programs in place of seven or six, as shorten_rings hopes for, if the need only just fits their share.
static int programs_for_whole_waves(Function *function, const AddressFacts *facts, int warps) {
    enum { PROGRAMS = 8 };
    const Target *target = &function->target;
    if (ir_specialise(function) || !ir_has_op(function, OP_ASYNC_COPY) ||
        occupancy_by_shared_memory(target, function->shared_bytes) < PROGRAMS)
        return 0;
    int need = registers_in_block(estimate_registers(function, facts), &function->body).need;
    int budget = register_budget(target, warps, PROGRAMS);
    bool just_fits = need > budget - REGISTER_STEP && need <= budget;
    return just_fits && occupancy_by_registers(target, warps, budget) == PROGRAMS ? PROGRAMS : 0;
}

// Narrow loads need so many guards and addresses that a bound would make them spill.
static int vector_words_a_trip(const AddressFacts *facts, const Op *loop) {
    int words = 0;
    FOR_EACH_OP (op, loop->blocks[0])
        if (op->code == OP_LOAD && type_is_tile(op->results[0]->type) &&
            vector_in_layout(facts, op, &op->results[0]->type->layout).bits > 0)
            words += words_loaded(op);
    return words;
}

static bool only_reads(const Op *loop) {
    for (const Op *op = loop->blocks[0]->first; op; op = ir_walk_next(loop->blocks[0], op))
        if (is_control_flow(op) || ir_own_effects(op) & WRITES)
            return false;
    return true;
}

// ptxas unrolls such a loop, and may then have the loads of several trips under way.
static bool is_counted_sum(const Op *loop) {
    return only_reads(loop) && constant_trips(loop->operands) > 1;
}

// A large program would give up a quarter of the resident threads for the few more registers that small loads can use.
static bool has_loads_to_overlap(const AddressFacts *facts, const Op *loop, int warps) {
    enum { MOST_WARPS = 8 };
    int words = vector_words_a_trip(facts, loop);
    return words >= MANY_WORDS || (words && warps <= MOST_WARPS && is_counted_sum(loop));
}

// A loop that streams its loads through a sum needs few registers. ptxas would spend as few, and so wait for memory at
// each vector. With half the threads resident, each has room to keep many loads under way.
static int programs_that_stream(Function *function, const AddressFacts *facts, int warps) {
    enum { STREAMING_REGISTERS = 64, MOST_NEEDED = 40 };
    if (ir_has_op(function, OP_DOT))
        return 0;
    const Op *loop = function->body.first;
    while (loop && !(loop->code == OP_FOR && has_loads_to_overlap(facts, loop, warps)))
        loop = ir_walk_next(&function->body, loop);
    if (!loop || registers_in_block(estimate_registers(function, facts), &function->body).need > MOST_NEEDED)
        return 0;
    return min_int(occupancy_by_registers(&function->target, warps, STREAMING_REGISTERS),
                   occupancy_by_shared_memory(&function->target, function->shared_bytes));
}

static bool adds_to_tiles(const Op *loop) {
    FOR_EACH_OP (op, loop->blocks[0])
        if (op->code == OP_REDUCE || op->code == OP_SCAN)
            return false;
    for (int i = 0; i < loop->result_count; i++)
        if (type_is_tile(loop->results[i]->type))
            return only_reads(loop);
    return false;
}

// Where a loop adds many loads to whole tiles, as a product with a vector does, ptxas may issue them two or three at a
// time to let one more program in. That was found to cost up to 45%. These programs have room for all of a trip's
// loads.
static int programs_that_accumulate(Function *function, const AddressFacts *facts, int warps) {
    enum { MANY_ADDED_WORDS = 32 };
    if (ir_has_op(function, OP_DOT))
        return 0;
    const Op *loop = function->body.first;
    while (loop &&
           !(loop->code == OP_FOR && vector_words_a_trip(facts, loop) >= MANY_ADDED_WORDS && adds_to_tiles(loop)))
        loop = ir_walk_next(&function->body, loop);
    if (!loop)
        return 0;
    int wish = registers_in_block(estimate_registers(function, facts), &function->body).wish;
    int programs = occupancy_by_registers(&function->target, warps, min_int(wish, MAX_THREAD_REGISTERS));
    return max_int(1, min_int(programs, occupancy_by_shared_memory(&function->target, function->shared_bytes)));
}

static int programs_to_ask_for(Function *function, const AddressFacts *facts, int warps) {
    int programs = programs_that_rings_allow(function, facts, warps);
    programs = programs ? programs : programs_that_stream(function, facts, warps);
    programs = programs ? programs : programs_that_accumulate(function, facts, warps);
    programs = programs ? programs : programs_for_whole_waves(function, facts, warps);
    return programs ? programs : programs_worth_holding(function, facts, warps);
}

// Left to itself, ptxas may give up on such a kernel, keep 32 registers, and spill the rest. Only a kernel with large
// tiles is worth the estimate.
static bool is_sure_to_spill(Function *function, const AddressFacts *facts) {
    enum { LARGE_TILE_REGISTERS = 64, HOPELESS_NEED = 3 * MAX_THREAD_REGISTERS / 2 };
    if (ir_specialise(function))
        return false;
    for (const Op *op = function->body.first; op; op = ir_walk_next(&function->body, op)) {
        const Type *type = op->result_count ? op->results[0]->type : NULL;
        if (type && type_is_tile(type) && layout_registers(&type->layout) >= LARGE_TILE_REGISTERS)
            return registers_in_block(estimate_registers(function, facts), &function->body).need > HOPELESS_NEED;
    }
    return false;
}

// setmaxnreg needs ptxas to know how many registers a thread starts with. And ptxas knows nothing of dynamic shared
// memory, so it would spare registers for the sake of programs that could not be resident anyway.
LaunchBounds launch_bounds(Function *function, const AddressFacts *facts) {
    const Target *target = &function->target;
    int traded = function->plan->least_registers;
    LaunchBounds bounds = {.warps = target->num_warps + function->plan->extra_warps, .most_registers = traded};
    if (!traded && target->max_registers)
        bounds.most_registers = register_budget(target, bounds.warps, 1);
    int resident = ir_specialise(function) ? ir_specialise(function)->attributes.resident : 0;
    if (resident || traded || shared_memory_limits_occupancy(function, WARP_SIZE * bounds.warps) ||
        streams_many_loads(function) || is_sure_to_spill(function, facts))
        bounds.least_programs = max_int(resident, 1);
    else if (!bounds.most_registers)
        bounds.least_programs = programs_to_ask_for(function, facts, bounds.warps);
    return bounds;
}

int assembler_limit(const Target *target, LaunchBounds bounds) {
    return bounds.most_registers ? bounds.most_registers
                                 : register_budget(target, bounds.warps, max_int(bounds.least_programs, 1));
}

// Without bounds, it keeps as many programs resident as it can, and spends the registers that this leaves.
int assembler_target(const Target *target, LaunchBounds bounds, int needed) {
    if (!bounds.least_programs)
        bounds.least_programs = min_int(occupancy_by_registers(target, bounds.warps, needed), MOST_RESIDENT_PROGRAMS);
    return assembler_limit(target, bounds);
}
