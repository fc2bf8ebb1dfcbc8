// The whole pipeline, in order.
#include "compiler/passes/passes.h"

#include "compiler/ir/verify.h"
#include "compiler/passes/explain.h"

typedef struct Pass {
    const char *name;
    void (*run)(Function *function);
    Phase phase;
} Pass;

#define PASS(name, phase) {#name, name, PHASE_##phase}

static const Pass TO_LAYOUTS[] = {
    PASS(lower_scaled_dots, SIMPLIFY),
    PASS(carry_offsets, SIMPLIFY),
    PASS(simplify, SIMPLIFY),
    PASS(forward_stores, SIMPLIFY),
    PASS(unroll_guarded_loads, SIMPLIFY),
    PASS(guess_whole_rows, SIMPLIFY),
    PASS(guard_divisions, SIMPLIFY),
    PASS(shrink_loads, SIMPLIFY),
    PASS(guess_whole_edges, SIMPLIFY),
    PASS(prepare_dots, SIMPLIFY),
    PASS(hoist_invariants, SIMPLIFY),
    PASS(plan_schedule, PIPELINE),
    PASS(assign_layouts, ASSIGN_LAYOUTS),
    PASS(hoist_invariants, ASSIGN_LAYOUTS),
    PASS(remove_dead_code, ASSIGN_LAYOUTS),
    PASS(delay_casts, ASSIGN_LAYOUTS),
    PASS(roll_repeats, PIPELINE),
    PASS(lower_tensor_dots, PIPELINE),
    PASS(fit_schedule, PIPELINE),
    PASS(start_longest_first, PIPELINE),
    PASS(lower_schedule, PIPELINE),
    PASS(delay_dots, PIPELINE),
    PASS(overlap_dots, PIPELINE),
    PASS(plan_ping_pong, PIPELINE),
    PASS(gather_loads, PIPELINE),
    PASS(prefetch_loads, PIPELINE),
};

static const Pass TO_FINISH[] = {
    PASS(count_groups, PLAN_SHARED),       PASS(plan_tensor_memory, PLAN_SHARED), PASS(plan_shared_memory, PLAN_SHARED),
    PASS(place_tensor_waits, PLAN_SHARED), PASS(place_barriers, PLAN_SHARED),     PASS(settle_ping_pong, PLAN_SHARED),
    PASS(overlap_epilogues, PLAN_SHARED),  PASS(plan_launch, PLAN_SHARED),
};

const char *pass_name(int index) {
    if (index < COUNT_OF(TO_LAYOUTS))
        return TO_LAYOUTS[index].name;
    index -= COUNT_OF(TO_LAYOUTS);
    return index < COUNT_OF(TO_FINISH) ? TO_FINISH[index].name : NULL;
}

static void run_passes(Function *function, PhaseTimer *timer, const Pass *passes, int count) {
    for (const Pass *pass = passes; pass < passes + count; pass++) {
        if (pass == passes || pass->phase != pass[-1].phase)
            phase_enter(timer, pass->phase);
        pass->run(function);
        if (function->watcher)
            function->watcher->after_pass(function->watcher->data, pass->name, function);
        if (ir_verifies_passes())
            ir_verify(function, STATUS_INTERNAL);
    }
}

// A program that waits for columns which another on its multiprocessor holds would never reach the grid's barrier.
static void spare_tensor_memory(Function *function) {
    if (!target_has_unit(&function->target, UNIT_TCGEN05) || !ir_has_op(function, OP_GRID_SYNC))
        return;
    function->target.withheld.dot_units |= UNIT_TCGEN05;
    remark(function, NULL, "no tcgen05", "the kernel has a grid_sync");
}

void passes_to_layouts(Function *function, PhaseTimer *timer) {
    if (function->has_layouts)
        return;
    spare_tensor_memory(function);
    run_passes(function, timer, TO_LAYOUTS, COUNT_OF(TO_LAYOUTS));
}

// Past this a thread's tile cannot be anything but spills, and LLVM and ptxas take minutes.
enum { MAX_ELEMENTS_A_THREAD = 8192 };

static void check_register_limit(Function *function) {
    for (const Op *op = function->body.first; op; op = ir_walk_next(&function->body, op))
        for (int i = 0; i < op->result_count; i++) {
            const Type *type = op->results[i]->type;
            if (type_is_tile(type) && layout_registers(&type->layout) > MAX_ELEMENTS_A_THREAD)
                fail_at_with(function->job, STATUS_DOES_NOT_FIT, op->place,
                             "each thread would hold %d elements of this tile, past the limit of %d. "
                             "Use smaller blocks or more warps",
                             layout_registers(&type->layout), MAX_ELEMENTS_A_THREAD);
        }
}

void passes_finish(Function *function, PhaseTimer *timer) {
    check_register_limit(function);
    run_passes(function, timer, TO_FINISH, COUNT_OF(TO_FINISH));
}
