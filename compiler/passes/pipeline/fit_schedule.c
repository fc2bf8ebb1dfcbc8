// Cuts the planned schedule down to what a multiprocessor has room for. Each candidate is only data, and is judged by
// the shared memory that it is predicted to take and the registers that are estimated. They are tried fastest first:
//
//   1. A producer, with the loads that its loops need. It is passed over if it would cost a second resident program.
//   2. The threads' own copies.
//   3. Both again with a stage fewer, down to two; then without the loads that no dot reads in place; then no rings.
//
// What is merely good to have comes after that: a multiplier, persistence, stores by TMA, and the other loads. Each is
// kept only if as many programs stay resident. Last, the threads' rings are shortened if that lets another program in,
// and a producer's are lengthened while that keeps none out.
//
// Needs: layout IR, with the transports of plan_schedule. Leaves: function->schedule complete, and the transports and
// stages to match.
#include "compiler/analysis/registers.h"
#include "compiler/ir/dot.h"
#include "compiler/ir/tensor_dot.h"
#include "compiler/passes/explain.h"
#include "compiler/passes/passes.h"
#include "compiler/passes/pipeline/candidates.h"
#include "compiler/passes/pipeline/flatten.h"
#include "compiler/passes/pipeline/lowering.h"
#include "compiler/passes/pipeline/multiplier.h"
#include "compiler/passes/plan_launch.h"
#include "compiler/target/occupancy.h"

// More stages than these hide no more.
enum { ENOUGH_STAGES = 8, MOST_EARLY_REGISTERS = 8, THIN_TILE = 16 };

// Whether the operands alone overflow shared memory, as they would under Triton. That is the user's to mend. Triton
// keeps a stage of mma.sync's operands in registers, and spends half its stages on indices that a loop loads. Of
// operands that are gathered so for mma.sync, it may keep only one stage.
static bool asks_too_much(const Fitter *fitter) {
    const Schedule *planned = &fitter->planned;
    int64_t bytes = 0;
    for (int i = 0; i < planned->loads.count; i++) {
        const StagedLoad *staged = &planned->loads.items[i];
        bytes = i && staged->loop == staged[-1].loop ? bytes : 0;
        if (staged->purpose != PURPOSE_OPERAND)
            continue;
        bool has_wgmma = false, has_indices = false;
        FOR_EACH_OP (op, staged->loop->blocks[0]) {
            has_wgmma |= is_wgmma(op);
            has_indices |=
                op->code == OP_LOAD && !is_staged_load(op) && dtype_is_integer(op->results[0]->type->element);
        }
        int ahead = (staged->stages - 1) / (1 + has_indices);
        int stages = has_wgmma ? ahead + 1 : has_indices ? min_int(ahead, 1) : ahead;
        bytes += (int64_t)stages * type_tile_bytes(staged->stage_type);
        if (bytes > target_shared_limit(&fitter->function->target))
            return true;
    }
    return false;
}

// A lone warpgroup leaves the tensor cores idle whenever it does anything else. A producer's rings all last from the
// kernel's start, so the threads' own may let a second program in.
static bool is_left_alone(const Fitter *fitter, const Verdict *verdict) {
    return verdict->programs == 1 && fitter->function->target.num_warps == WARPGROUP_WARPS &&
           !verdict->schedule.multiplier.warps;
}

static Verdict judge_both_ways(const Fitter *fitter, Candidate *candidate) {
    candidate->has_producer = fitter->planned.has_producer;
    Verdict with = judge_candidate(fitter, candidate);
    if (!candidate->has_producer || (with.programs && !is_left_alone(fitter, &with)))
        return with;
    candidate->has_producer = false;
    Verdict without = judge_candidate(fitter, candidate);
    candidate->has_producer = with.programs && without.programs <= with.programs;
    if (candidate->has_producer)
        return with;
    if (without.programs)
        remark(fitter->function, NULL, "no producer warp",
               with.programs ? "its rings would leave no room for a second resident program" : with.reason);
    return without;
}

// Where nothing fits, the answer is a schedule for plan_shared_memory to refuse.
static Verdict fit_needs(const Fitter *fitter, Candidate *candidate) {
    static const unsigned NEEDS[] = {KEEPS(OPERAND) | KEEPS(WANTED), KEEPS(OPERAND)};
    for (int i = 0; i < COUNT_OF(NEEDS); i++)
        for (int spared = 0; spared <= fitter->most_stages - 2; spared++) {
            *candidate = (Candidate){.spared_stages = spared, .keeps = NEEDS[i]};
            Verdict verdict = judge_both_ways(fitter, candidate);
            if (verdict.programs || (!i && !spared && asks_too_much(fitter)))
                return verdict;
        }
    *candidate = (Candidate){0};
    return judge_candidate(fitter, candidate);
}

static bool plans_for(const Schedule *planned, unsigned keeps) {
    bool has =
        (keeps & KEEPS_PERSISTENCE && planned->is_persistent) || (keeps & KEEPS_BOX_STORES && planned->stores.count);
    has |= keeps & (KEEPS_MULTIPLIER | KEEPS_SECOND_SUMS) && planned->sums.count;
    for (int i = 0; i < planned->loads.count; i++)
        has |= keeps >> planned->loads.items[i].purpose & 1;
    return has;
}

// A persistent kernel's rings stay in use through its epilogue, so it may fit only with box stores in place of
// conversions: those two are tried together first.
static Verdict add_extras(const Fitter *fitter, Candidate *candidate, Verdict best) {
    static const unsigned EXTRAS[] = {KEEPS(OTHER),
                                      KEEPS(RESIDENT),
                                      KEEPS_MULTIPLIER,
                                      KEEPS_PERSISTENCE | KEEPS_BOX_STORES,
                                      KEEPS_PERSISTENCE | KEEPS_BOX_STORES | KEEPS_STAGING_SMALL,
                                      KEEPS_PERSISTENCE,
                                      KEEPS_BOX_STORES,
                                      KEEPS_SECOND_SUMS,
                                      KEEPS(EPILOGUE),
                                      KEEPS(EPILOGUE) | KEEPS_STAGING_SMALL};
    for (int i = 0; i < (candidate->has_producer ? COUNT_OF(EXTRAS) : 1); i++) {
        if (!plans_for(&fitter->planned, EXTRAS[i] & ~candidate->keeps))
            continue;
        Candidate richer = *candidate;
        richer.keeps |= EXTRAS[i];
        Verdict verdict = judge_candidate(fitter, &richer);
        // Attention's trips are long, so it loses less by a stage than by waiting for each program's first loads.
        if (!verdict.programs && EXTRAS[i] & KEEPS_PERSISTENCE && richer.keeps & KEEPS(RESIDENT) &&
            !best.schedule.sums.count) {
            richer.spared_stages++;
            verdict = judge_candidate(fitter, &richer);
        }
        // A multiplier keeps the tensor cores busy by itself, so it is worth any program past a second.
        bool multiplies = EXTRAS[i] & (KEEPS_MULTIPLIER | KEEPS_SECOND_SUMS);
        if (verdict.programs >= (multiplies ? min_int(best.programs, 2) : best.programs)) {
            *candidate = richer;
            best = verdict;
        }
    }
    return best;
}

static int resident_programs(const Fitter *fitter, const Schedule *schedule) {
    const Target *target = &fitter->function->target;
    int warps = target->num_warps + schedule->producer.warps + schedule->multiplier.warps;
    int registers = min_int(fitter->registers, register_budget(target, warps, 1));
    return min_int(occupancy_by_shared_memory(target, schedule->shared_bytes),
                   occupancy_by_registers(target, warps, registers));
}

// A grid is often a power of two, and a card's multiprocessors are often a few more than one. So seven resident
// programs leave a last wave of few, where eight leave none. Says whether only shared memory is sure to stand in the
// way, given that the estimate of registers may be a step too high.
static bool may_reach_power_of_two(const Fitter *fitter, const Schedule *schedule) {
    const Target *target = &fitter->function->target;
    int programs = occupancy_by_shared_memory(target, schedule->shared_bytes) + 1;
    if (!is_power_of_two((uint64_t)programs) || programs <= ENOUGH_PROGRAMS)
        return false;
    Registers registers =
        registers_in_block(estimate_registers(fitter->function, fitter->facts), &fitter->function->body);
    return registers.need - REGISTER_STEP <= register_budget(target, target->num_warps, programs);
}

// Whether the kernel has one dot, with so few rows or columns that it is done long before its operands can come.
static bool only_streams(const Fitter *fitter) {
    const Block *body = &fitter->function->body;
    int dots = 0, narrowest = 0;
    for (const Op *op = body->first; op; op = ir_walk_next(body, op)) {
        const Shape *shape = op->code == OP_DOT ? &op->results[0]->type->shape : NULL;
        dots += shape != NULL;
        narrowest =
            shape ? min_int(shape_extent(shape, shape->rank - 2), shape_extent(shape, shape->rank - 1)) : narrowest;
    }
    return dots == 1 && narrowest <= THIN_TILE;
}

// The threads' rings do with a stage less, at the price of a second barrier in each trip. A kernel that only streams
// has no arithmetic for one more program to hide, so it keeps a number of them that leaves no last wave of few.
static Verdict shorten_rings(const Fitter *fitter, Candidate candidate, Verdict best) {
    candidate.refills_late = true;
    Verdict verdict = judge_candidate(fitter, &candidate);
    const Target *target = &fitter->function->target;
    bool has_more_room = occupancy_by_shared_memory(target, verdict.schedule.shared_bytes) >
                         occupancy_by_shared_memory(target, best.schedule.shared_bytes);
    int more = resident_programs(fitter, &verdict.schedule), fewer = resident_programs(fitter, &best.schedule);
    bool admits_more = more > fewer && !(only_streams(fitter) && is_power_of_two((uint64_t)fewer) && more < 2 * fewer);
    return admits_more || (has_more_room && may_reach_power_of_two(fitter, &best.schedule)) ? verdict : best;
}

// A producer takes memory that would lie idle, to run further ahead than was asked.
static Verdict lengthen_rings(const Fitter *fitter, Candidate candidate, Verdict best) {
    int programs = max_int(best.programs, resident_programs(fitter, &best.schedule));
    while (fitter->most_stages - --candidate.spared_stages <= ENOUGH_STAGES) {
        Verdict verdict = judge_candidate(fitter, &candidate);
        if (!verdict.programs ||
            occupancy_by_shared_memory(&fitter->function->target, verdict.schedule.shared_bytes) < programs)
            break;
        best = verdict;
    }
    return best;
}

// A thin product has few programs, each of which waits for memory, and no second one to use the room that was left. A
// dependent launch needs that room for the next kernel.
static bool can_double_rings(const Fitter *fitter, const Verdict *verdict) {
    const Target *target = &fitter->function->target;
    return verdict->schedule.has_producer && verdict->programs > 1 && !target->is_dependent &&
           !target->avoids_tensor_maps && !target_has_unit(target, UNIT_TCGEN05) &&
           roomy_bytes(target, verdict->schedule.shared_bytes);
}

// The outcome.

static void record_loads(const Fitter *fitter, const Schedule *schedule) {
    const StagedLoad *kept = schedule->loads.items, *end = kept + schedule->loads.count;
    for (int i = 0; i < fitter->planned.loads.count; i++) {
        const StagedLoad *planned = &fitter->planned.loads.items[i];
        Op *load = planned->load;
        bool is_kept = kept < end && kept->load == load;
        load->attributes.access.transport = is_kept ? kept->transport : TRANSPORT_REGISTERS;
        load->attributes.access.stages = is_kept ? kept->stages : 0;
        if (!is_kept && planned->loop && !planned->can_be_copied)
            load->attributes.access.stages = EARLY_STAGES;
        else if (!is_kept && planned->loop)
            remark(fitter->function, load->place, "not prefetched",
                   "its stages would not fit, or would cost a resident program");
        if (is_kept && load->attributes.access.evict != EVICT_NORMAL)
            remark(fitter->function, load->place, "no eviction policy", "a prefetched load takes none");
        if (is_kept && kept->stages + kept->is_refilled_late < planned->stages)
            remark(fitter->function, NULL, "fewer stages", "those that were asked for would not fit in shared memory");
        kept += is_kept;
    }
}

static void record(const Fitter *fitter, const Schedule *schedule) {
    static const char TOO_LARGE[] = "its shared memory would not fit, or would cost a resident program";
    Function *function = fitter->function;
    record_loads(fitter, schedule);
    if (schedule->has_producer && fitter->planned.is_persistent && !schedule->is_persistent)
        remark(function, NULL, "not persistent", TOO_LARGE);
    for (int i = schedule->stores.count; schedule->has_producer && i < fitter->planned.stores.count; i++)
        remark(function, fitter->planned.stores.items[i].store->place, "not TMA", TOO_LARGE);
    *function->schedule = *schedule;
}

// A kernel with roles leaves the assembler its wish. In another, it gives up a part for more resident programs.
static int likely_registers(const Fitter *fitter, Registers registers) {
    return fitter->planned.has_producer ? registers.wish : (registers.need + registers.wish) / 2;
}

// What comes before and after the loops runs once, and the assembler can make do with fewer there.
static int registers_in_loops(const Fitter *fitter, const OpList *accesses) {
    const RegisterEstimate *estimate = estimate_registers(fitter->function, fitter->facts);
    // Sums in tensor memory come to registers all at once, and only after their loop.
    if (ir_has_op(fitter->function, OP_TENSOR_DOT))
        return likely_registers(fitter, registers_in_block(estimate, &fitter->function->body));
    int most = REGISTER_STEP;
    for (int i = 0; i < accesses->count; i++)
        if (accesses->items[i]->code == OP_LOAD && accesses->items[i]->attributes.access.stages > 1)
            most = max_int(most, likely_registers(fitter, registers_in_block(estimate, accesses->items[i]->parent)));
    return most;
}

static void fit_rings(Function *function) {
    OpList accesses = {0};
    for (Op *op = function->body.first; op; op = ir_walk_next(&function->body, op))
        if ((op->code == OP_LOAD || op->code == OP_STORE) && op->attributes.access.transport != TRANSPORT_REGISTERS)
            PUSH(function->job, accesses, op);
    if (!accesses.count) {
        *function->schedule = (Schedule){0};
        fit_flattening(&(Footprint){.function = function}, function->schedule);
        return;
    }
    Fitter *fitter = NEW(function->job, Fitter);
    *fitter = (Fitter){function, ir_find_uses(function), analyse_addresses(function), .planned = *function->schedule};
    plan_guesses(&fitter->maps, function);
    for (int i = 0; i < accesses.count; i++)
        if (accesses.items[i]->code == OP_LOAD)
            fitter_add_load(fitter, accesses.items[i]);
        else
            fitter_add_store(fitter, accesses.items[i]);
    bool counts_registers = fitter->planned.has_producer;
    for (int i = 0; i < fitter->planned.loads.count; i++)
        counts_registers |= can_refill_late(&fitter->planned.loads.items[i]);
    fitter->registers = counts_registers ? registers_in_loops(fitter, &accesses) : 0;
    fitter->footprint = footprint_of(function, ir_find_uses(function));
    if (fitter->footprint.uses_tensor_memory)
        fitter->planned.sums = find_plain_sums(function, fitter->footprint.uses);
    fitter->planned.is_paired = gains_by_pairs(function, &fitter->planned);
    Candidate candidate;
    Verdict verdict = fit_needs(fitter, &candidate);
    if (verdict.programs)
        verdict = add_extras(fitter, &candidate, verdict);
    if (verdict.programs && counts_registers)
        verdict = (candidate.has_producer ? lengthen_rings : shorten_rings)(fitter, candidate, verdict);
    fit_flattening(&fitter->footprint, &verdict.schedule);
    verdict.schedule.programs = verdict.programs;
    verdict.schedule.can_double_rings = can_double_rings(fitter, &verdict);
    verdict.schedule.spare_registers = verdict.schedule.consumers.registers - fitter->registers - REGISTER_STEP;
    record(fitter, &verdict.schedule);
}

static void choose_early_loads(Function *function) {
    for (Op *op = function->body.first; op; op = ir_walk_next(&function->body, op)) {
        if (op->code != OP_LOAD || is_staged_load(op) || op->attributes.access.stages != EARLY_STAGES ||
            op->parent->owner->code != OP_FOR)
            continue;
        bool is_early = layout_registers(&op->results[0]->type->layout) <= MOST_EARLY_REGISTERS;
        if (is_early)
            PUSH(function->job, function->schedule->early_loads, op);
        remark(function, op->place, is_early ? "loaded a trip ahead, into registers" : "not prefetched",
               function->schedule->has_producer ? "it is too small for the producer"
                                                : "cp.async moves no booleans, and no less than 32 bits");
    }
}

void fit_schedule(Function *function) {
    fit_rings(function);
    choose_early_loads(function);
}
