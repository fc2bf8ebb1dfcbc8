// Gives a kernel's loops the fastest way of getting their operands that fits in shared memory. Whether a form fits is
// known only once it is built, so each is tried on a copy of the function.
// Needs: layout IR. Leaves: what specialise_warps or pipeline_loops does, with overlapped dots.
#include "compiler/ir/builder.h"
#include "compiler/passes/explain.h"
#include "compiler/passes/passes.h"
#include "compiler/passes/pipeline/prefetch_plan.h"
#include "compiler/passes/pipeline/rings.h"
#include "compiler/target/occupancy.h"

static void start_over(Function *function, const Op *original) {
    function->body.first = function->body.last = NULL;
    function->plan = (LaunchPlan){0};
    build_clones(function, original, &function->body);
}

static void try_to_fit(Job *job, void *function) {
    (void)job;
    plan_shared_memory(function);
}

static bool finishes_within_memory(Function *function) {
    overlap_dots(function);
    Status status = job_run(function->job, try_to_fit, function);
    if (status != STATUS_OK && status != STATUS_DOES_NOT_FIT)
        job_fail_again(function->job);
    return status == STATUS_OK;
}

static Specialised try_form(Function *function, const Op *original, ProducerForm form) {
    start_over(function, original);
    Specialised outcome = specialise_warps(function, form);
    if (outcome != SPECIALISED)
        return outcome;
    pipeline_loops(function, 0);
    return finishes_within_memory(function) ? SPECIALISED : SPECIALISED_NOT_IN_THIS_FORM;
}

// On one multiprocessor, as far as that matters. A producer warpgroup's program takes all the registers.
static int resident_programs(const Function *function) {
    enum { ENOUGH = 3 };
    return function->plan.producer_warps > 1
               ? 1
               : min_int(occupancy_by_shared_memory(&function->target, function->shared_bytes), ENOUGH);
}

// Persistence and box stores take more memory, which is worth less than a second program beside this one.
static bool feed_by_producer(Function *function, const Op *original) {
    static const ProducerForm RICHER[] = {{true, true, true, true},
                                          {true, true, true, false},
                                          {true, false, true, false},
                                          {false, true, true, false},
                                          {false, false, true, false}};
    Specialised outcome = try_form(function, original, (ProducerForm){0});
    if (outcome == SPECIALISED_NOT_IN_THIS_FORM)
        remark(function, NULL, "no producer warp", "all its rings together would not fit in shared memory");
    if (outcome != SPECIALISED)
        return false;
    int resident = resident_programs(function);
    if (resident > 1 && producer_crowds_out_a_program(function)) {
        remark(function, NULL, "no producer warp", "its registers would leave no room for a second resident program");
        return false;
    }
    for (int i = 0; i < COUNT_OF(RICHER); i++)
        if (try_form(function, original, RICHER[i]) == SPECIALISED && resident_programs(function) == resident)
            return true;
    return try_form(function, original, (ProducerForm){0}) == SPECIALISED;
}

static void feed_by_copies(Function *function, const Op *original) {
    for (int spared = 0;; spared++) {
        start_over(function, original);
        bool may_spare_more = pipeline_loops(function, spared);
        if (finishes_within_memory(function) || !may_spare_more)
            return;
    }
}

void feed_loops(Function *function) {
    const Op *original = function->body.first, *op = original;
    while (op && !wants_prefetch(function, op))
        op = ir_walk_next(&function->body, op);
    if (!op)
        overlap_dots(function);
    else if (!wants_a_producer(function) || !feed_by_producer(function, original))
        feed_by_copies(function, original);
}
