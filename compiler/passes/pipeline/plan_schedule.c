// Chooses the fastest schedule that a kernel's form allows, before any layout is chosen.
//
// As in Triton, an innermost loop prefetches if it has a dot, or stages of its own. Its loads then go through rings in
// shared memory. On any target the threads can fill those for themselves, by cp.async, a few trips ahead. Where the
// loop has a wgmma and a box to load, a *producer* does better: warps of their own that run ahead of the whole program,
// so that the others need no barrier. It takes each load in the best way that this load allows:
//
//     for k in range(0, K, 64):
//         a = load(x + tokens[:, None] * K + ...)      its rows are gathered, so by cp.async
//         b = load(w + columns[None, :] * K + ...)     a box, so by TMA
//         sums = dot(a, b, sums)
//
// A producer also fetches the tiles that are loaded once around its loops, and stores may then leave by TMA. If all
// programs are equally long, the kernel becomes persistent. fit_schedule gives up whatever of this has no room.
//
// Needs: tile IR after prepare_dots. Leaves: units, transports, boxes on what goes by TMA, and function->schedule.
#include "compiler/analysis/boxes.h"
#include "compiler/ir/carried.h"
#include "compiler/ir/dot.h"
#include "compiler/passes/explain.h"
#include "compiler/passes/passes.h"
#include "compiler/passes/pipeline/lowering.h"
#include "compiler/passes/pipeline/running_ahead.h"
#include "compiler/passes/pipeline/transfers.h"
#include "compiler/target/occupancy.h"

// A shorter loop does not repay the producer's start.
enum { MAX_STAGES = 64, FEWEST_TRIPS = 4, SECTOR_BYTES = 32, SMALL_BOX_BYTES = 4096 };

typedef struct Planner {
    Function *function;
    Schedule *schedule;
    const AddressFacts *facts;
    Survey survey;
    OpList loops; // that prefetch
    OpList loads; // that are staged
    Slice slice;
} Planner;

static int stages_of(const Function *function, const Op *loop) {
    int asked = loop->attributes.loop.stages ? loop->attributes.loop.stages : function->target.num_stages;
    return min_int(asked, MAX_STAGES);
}

static bool asks_to_prefetch(const Function *function, const Op *loop) {
    if (loop->code != OP_FOR || stages_of(function, loop) < 2)
        return false;
    bool asks = loop->attributes.loop.stages > 0;
    for (const Op *op = loop->blocks[0]->first; op; op = ir_walk_next(loop->blocks[0], op)) {
        if (is_loop(op))
            return false;
        asks |= op->code == OP_DOT;
    }
    return asks;
}

// Rings that the threads fill.

static bool is_tile_load(const Op *op) {
    return op->code == OP_LOAD && type_is_tile(op->results[0]->type);
}

static bool is_small(const Op *load) {
    return type_tile_bytes(load->results[0]->type) <= SMALL_LOAD_BYTES;
}

static bool can_be_copied(const Planner *planner, const Op *load) {
    DType element = load->results[0]->type->element;
    return element != DTYPE_I1 && dtype_bytes(element) << widest_vector(planner->facts, load).bits >= NARROWEST_COPY;
}

// One register holds such a tile, and a ring would hide that.
static bool has_one_value(const Planner *planner, const Op *load) {
    const Value *loaded = load->results[0];
    return repeating_index_bits(planner->facts, loaded) == low_mask(shape_bits(&loaded->type->shape)) &&
           !facts_rest_on(planner->facts, loaded, RESTS_ON_EITHER);
}

static void stage(Planner *planner, Op *load, Transport transport, int stages) {
    if (!is_staged_load(load))
        PUSH(planner->function->job, planner->loads, load);
    load->attributes.access.transport = transport;
    load->attributes.access.stages = stages;
}

// A load that is not to be copied can still go by TMA, if it has a box already.
static void choose_copy(Planner *planner, Op *loop, Op *load, const char *order_fault) {
    const Survey *survey = &planner->survey;
    if (feeds_an_address(survey, load) || has_one_value(planner, load))
        return;
    const char *fault = order_fault;
    if (!fault && !can_run_ahead(survey, load))
        fault = "the loop writes through the same parameter, or computes its addresses late";
    if (fault)
        remark(planner->function, load->place, "not prefetched", fault);
    else if (can_be_copied(planner, load) || access_has_box(load))
        stage(planner, load, TRANSPORT_COPY, stages_of(planner->function, loop));
    else
        load->attributes.access.stages = EARLY_STAGES;
}

static void choose_copies(Planner *planner, Op *loop) {
    const char *order_fault = check_loop_order(&planner->survey, loop);
    survey_loop(&planner->survey, loop);
    int before = planner->loads.count;
    bool is_wanted = false;
    FOR_EACH_OP (op, loop->blocks[0]) {
        if (!is_tile_load(op))
            continue;
        choose_copy(planner, loop, op, order_fault);
        if (!is_staged_load(op))
            continue;
        op->attributes.access.is_optional = !loop->attributes.loop.stages && !feeds_a_dot(&planner->survey, op);
        is_wanted |= !op->attributes.access.is_optional;
    }
    while (!is_wanted && planner->loads.count > before)
        unstage(planner->loads.items[--planner->loads.count]);
}

// A producer.

static bool is_short(const Op *loop) {
    int64_t range[FOR_FIRST_CARRIED];
    for (int i = 0; i < FOR_FIRST_CARRIED; i++) {
        const Op *constant = ir_made_by(loop->operands[i], OP_CONSTANT);
        if (!constant)
            return false;
        range[i] = sign_extend(constant->attributes.bits, 32);
    }
    return range[FOR_STEP] > 0 && range[FOR_STOP] - range[FOR_START] < FEWEST_TRIPS * range[FOR_STEP];
}

// The test of a `while` cannot hand a phase on.
static bool is_in_a_test(const Op *op) {
    for (const Block *block = op->parent; block->owner; block = block->owner->parent)
        if (block->owner->code == OP_WHILE && block == block->owner->blocks[0])
            return true;
    return false;
}

static bool has_mappable_box(const Planner *planner, const Op *load) {
    if (!access_has_box(load) || planner->function->target.avoids_tensor_maps)
        return false;
    Box box = box_of(load);
    return !check_box_for_maps(planner->function, planner->facts, load, &box);
}

// On a card with no wgmma, mma.sync takes a producer only for the sake of a descriptor's TMA.
static bool gains_by_a_producer(const Planner *planner, const Op *loop) {
    bool lacks_wgmma = !target_has_unit(&planner->function->target, UNIT_WGMMA), has_ring = false, has_box = false;
    unsigned units = 0;
    FOR_EACH_OP (op, loop->blocks[0]) {
        units |= op->code == OP_DOT ? dot_unit(op) : 0;
        has_ring |= is_staged_load(op);
        has_box |= is_staged_load(op) && lacks_wgmma && has_mappable_box(planner, op);
    }
    bool gains = units & (UNIT_WGMMA | UNIT_TCGEN05) ? has_ring : units & UNIT_MMA_SYNC && has_box;
    return gains && !is_short(loop) && !is_in_a_test(loop);
}

static const char *check_room_for_a_producer(const Function *function) {
    if (function->target.num_warps > 2 * WARPGROUP_WARPS)
        return "there are registers for one beside at most 8 warps";
    if (ir_has_op(function, OP_OBSERVE))
        return "the kernel is compiled to be watched";
    return ir_has_op(function, OP_GRID_SYNC) ? "the kernel has a grid_sync" : NULL;
}

// Gives the access a box that a map can take, if it can.
static bool find_box_for_maps(Planner *planner, Op *access) {
    Function *function = planner->function;
    Builder builder = builder_at(function, access->parent, access);
    builder.place = access->place;
    const char *fault = NULL;
    Box box = {0};
    if (function->target.avoids_tensor_maps)
        fault = "tensor maps are turned off, or cannot take these arguments";
    else if (access_has_box(access))
        box = box_of(access);
    else
        fault = raise_to_box(&builder, planner->facts, access, &box);
    fault = fault ? fault : check_box_for_maps(function, planner->facts, access, &box);
    if (fault)
        remark(function, access->place, "not TMA", fault);
    else if (!access_has_box(access))
        ir_add_operand(function, access, build_box(&builder, &box));
    return !fault;
}

static Transport best_by_producer(Planner *planner, Op *load) {
    if (load->results[0]->type->shape.rank > 1 && find_box_for_maps(planner, load))
        return TRANSPORT_TMA;
    return can_be_copied(planner, load) ? TRANSPORT_PRODUCER_COPY : TRANSPORT_REGISTERS;
}

// Null if the producer can run all the loop's rings, but for small ones; otherwise, why not.
static const char *add_loop_to_slice(Planner *planner, const Op *loop) {
    FOR_EACH_OP (op, loop->blocks[0]) {
        const char *fault = is_staged_load(op) ? slice_add(&planner->slice, op) : NULL;
        if (fault && !is_small(op))
            return job_format(planner->function->job, "it could not run a load, as %s", fault);
    }
    return NULL;
}

static bool is_in_slice(const Planner *planner, const Op *load) {
    return planner->slice.has[load->results[0]->id];
}

// A vector of scales would hold the producer up as long as a whole operand, so the consumers load it themselves.
static void give_load_to_producer(Planner *planner, Op *load) {
    bool is_vector = is_small(load) && load->results[0]->type->shape.rank == 1;
    bool can_go = !is_vector && !slice_add(&planner->slice, load);
    load->attributes.access.transport = can_go ? best_by_producer(planner, load) : TRANSPORT_REGISTERS;
    if (!is_staged_load(load))
        unstage(load);
    if (is_vector)
        load->attributes.access.stages = EARLY_STAGES;
}

static void give_loop_to_producer(Planner *planner, const Op *loop) {
    FOR_EACH_OP (op, loop->blocks[0])
        if (is_staged_load(op))
            give_load_to_producer(planner, op);
}

static void fetch_once(Planner *planner, Op *load, bool may_copy) {
    if (is_staged_load(load) || load->parent->owner || is_small(load) || slice_add(&planner->slice, load))
        return;
    if (load->results[0]->type->shape.rank == 2 && find_box_for_maps(planner, load))
        stage(planner, load, TRANSPORT_TMA, 1);
    else if (may_copy && can_be_copied(planner, load))
        stage(planner, load, TRANSPORT_PRODUCER_COPY, 1);
}

// The load that gives a dot's operand, or its transpose; or null.
static Op *load_of_operand(const Op *dot, int operand) {
    const Op *transposition = ir_made_by(dot->operands[operand], OP_PERMUTE);
    return ir_made_by(transposition ? transposition->operands[0] : dot->operands[operand], OP_LOAD);
}

static bool suits_a_multiplier(const Op *op) {
    return is_tcgen05(op) && load_of_operand(op, DOT_LEFT) && load_of_operand(op, DOT_RIGHT);
}

static void fetch_residents(Planner *planner, const Op *loop) {
    FOR_EACH_OP (dot, loop->blocks[0])
        for (int i = DOT_LEFT; dot->code == OP_DOT && i <= DOT_RIGHT; i++) {
            Op *load = load_of_operand(dot, i);
            if (load)
                fetch_once(planner, load, suits_a_multiplier(dot));
        }
}

static void fetch_epilogue(Planner *planner, const Op *last_loop) {
    for (Op *op = last_loop->parent->owner ? NULL : last_loop->next; op; op = op->next)
        if (is_tile_load(op))
            fetch_once(planner, op, false);
}

static void choose_box_stores(Planner *planner) {
    OpList stores = find_lone_stores(planner->function, planner->survey.origins);
    for (int i = 0; i < stores.count; i++)
        if (stores.items[i]->operands[ACCESS_VALUES]->type->shape.rank > 1 &&
            find_box_for_maps(planner, stores.items[i]))
            stores.items[i]->attributes.access.transport = TRANSPORT_TMA;
}

// On average.
static bool has_small_boxes(const Block *trip) {
    int64_t excess = 0;
    FOR_EACH_OP (op, trip)
        if (is_staged_load(op) && !is_small(op))
            excess += type_tile_bytes(op->results[0]->type) - SMALL_BOX_BYTES;
    return excess <= 0;
}

// A multiprocessor spends some 150 cycles on a box however small it is, and the threads' copies need less.
static bool repays_tma(const Planner *planner, const Op *load) {
    const Type *tile = load->results[0]->type;
    if (tile->shape.rank < 2)
        return false;
    int row_bytes = dtype_bytes(tile->element) * shape_extent(&tile->shape, widest_vector(planner->facts, load).axis);
    const char *fault = NULL;
    if (row_bytes <= SECTOR_BYTES)
        fault = "its rows have at most 32 bytes, which cp.async moves sooner";
    else if (has_small_boxes(load->parent) && !access_has_box(load))
        fault = "a trip's tiles average at most 4 KiB, which cp.async moves sooner";
    if (!fault || !can_be_copied(planner, load))
        return true;
    remark(planner->function, load->place, "not TMA", fault);
    return false;
}

// Copies alone are started sooner by all the threads than by a producer, unless that also frees the threads from the
// loop.
static bool find_boxes_or_multiplier(Planner *planner, const OpList *loops) {
    for (int i = 0; i < loops->count; i++)
        FOR_EACH_OP (op, loops->items[i]->blocks[0]) {
            if (is_staged_load(op) && repays_tma(planner, op) && find_box_for_maps(planner, op))
                return true;
            if (suits_a_multiplier(op) && !planner->function->target.avoids_tensor_maps)
                return true;
        }
    return false;
}

static void choose_producer(Planner *planner) {
    Function *function = planner->function;
    OpList loops = {0};
    for (int i = 0; target_has(&function->target, FEATURE_TMA) && i < planner->loops.count; i++)
        if (gains_by_a_producer(planner, planner->loops.items[i]))
            PUSH(function->job, loops, planner->loops.items[i]);
    if (!loops.count)
        return;
    planner->slice = empty_slice(&planner->survey);
    const char *fault = check_room_for_a_producer(function);
    for (int i = 0; !fault && i < loops.count; i++)
        fault = add_loop_to_slice(planner, loops.items[i]);
    if (!fault && !find_boxes_or_multiplier(planner, &loops))
        fault = "none of its loads could go by TMA";
    if (fault) {
        remark(function, NULL, "no producer warp", fault);
        return;
    }
    for (int i = 0; i < loops.count; i++) {
        give_loop_to_producer(planner, loops.items[i]);
        fetch_residents(planner, loops.items[i]);
    }
    fetch_epilogue(planner, loops.items[loops.count - 1]);
    // The producer needs some loads in its own registers.
    for (int i = 0; i < planner->loads.count; i++)
        if (is_in_slice(planner, planner->loads.items[i]))
            unstage(planner->loads.items[i]);
    choose_box_stores(planner);
    planner->schedule->has_producer = true;
    planner->schedule->is_persistent = !function->target.avoids_tensor_maps && programs_are_alike(function);
}

// Copies and maps write zeros where a load is masked, so any other value is put in afterwards.
static void select_others(Planner *planner) {
    Function *function = planner->function;
    for (int i = 0; i < planner->loads.count; i++) {
        Op *load = planner->loads.items[i];
        Value *other = load->operands[ACCESS_VALUES], *loaded = load->results[0];
        if (!is_staged_load(load) || ir_is_constant(other, 0))
            continue;
        Builder before = builder_at(function, load->parent, load),
                after = builder_at(function, load->parent, load->next);
        before.place = after.place = load->place;
        load->operands[ACCESS_VALUES] = build_constant(&before, other->type, 0);
        Value *chosen = build_select(&after, load->operands[ACCESS_MASK], loaded, other);
        for (const Use *use = planner->survey.uses[loaded->id]; use; use = use->next)
            use->op->operands[use->operand] = chosen;
    }
}

// Says whether any access had a box.
static bool start_afresh(Planner *planner) {
    Function *function = planner->function;
    bool has_boxes = false;
    for (Op *op = function->body.first; op; op = ir_walk_next(&function->body, op)) {
        if (op->code == OP_DOT)
            dot_set_unit(op, dot_best_unit(function, op));
        if (op->code == OP_LOAD || op->code == OP_STORE)
            unstage(op);
        if (asks_to_prefetch(function, op))
            PUSH(function->job, planner->loops, op);
        has_boxes |= access_has_box(op);
    }
    return has_boxes;
}

static void drop_unused_boxes(Planner *planner) {
    Function *function = planner->function;
    for (Op *op = function->body.first; op; op = ir_walk_next(&function->body, op)) {
        if (!access_has_box(op) || op->attributes.access.transport == TRANSPORT_TMA)
            continue;
        op->operand_count = ACCESS_BOX;
        if (is_staged_load(op) && !can_be_copied(planner, op))
            unstage(op);
    }
}

void plan_schedule(Function *function) {
    Planner planner = {.function = function, .schedule = NEW(function->job, Schedule)};
    function->schedule = planner.schedule;
    bool has_boxes = start_afresh(&planner);
    if (planner.loops.count) {
        planner.facts = analyse_addresses(function);
        planner.survey = survey_function(function);
        for (int i = 0; i < planner.loops.count; i++)
            choose_copies(&planner, planner.loops.items[i]);
        choose_producer(&planner);
    }
    if (has_boxes || planner.schedule->has_producer)
        drop_unused_boxes(&planner);
    select_others(&planner);
    if (has_boxes || planner.schedule->has_producer)
        remove_dead_code(function);
}
