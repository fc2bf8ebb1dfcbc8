#include "compiler/passes/passes.h"

#include "compiler/ir/verify.h"

// Past this a thread's tile cannot be anything but spills, and LLVM and ptxas take minutes.
enum { MAX_ELEMENTS_A_THREAD = 8192 };

static void run(Function *function, void (*pass)(Function *)) {
    pass(function);
    if (ir_verifies_passes())
        ir_verify(function, STATUS_INTERNAL);
}

void passes_to_layouts(Function *function, PhaseTimer *timer) {
    if (function->has_layouts)
        return;
    phase_enter(timer, PHASE_SIMPLIFY);
    run(function, carry_offsets);
    run(function, simplify);
    run(function, guard_divisions);
    run(function, shrink_loads);
    run(function, prepare_dots);
    run(function, hoist_invariants);

    phase_enter(timer, PHASE_ASSIGN_LAYOUTS);
    run(function, assign_layouts);
    run(function, hoist_invariants);
    run(function, remove_dead_code);
    run(function, delay_casts);

    phase_enter(timer, PHASE_PIPELINE);
    run(function, feed_loops);
}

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
    phase_enter(timer, PHASE_PLAN_SHARED);
    check_register_limit(function);
    run(function, plan_shared_memory);
    run(function, place_barriers);
    run(function, alternate_warpgroups);
}
