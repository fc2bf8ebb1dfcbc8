// The passes, and the order in which they run.
#ifndef TILEC_COMPILER_PASSES_PASSES_H
#define TILEC_COMPILER_PASSES_PASSES_H

#include "compiler/ir/ir.h"
#include "support/phases.h"

// Settles which elements packed assembly takes together. That is part of a kernel's meaning, so it comes before the IR
// is printed or interpreted.
void align_packs(Function *function);

// Tile IR to layout IR, in place; layout IR is left alone. What it leaves can be printed, edited and read back.
void passes_to_layouts(Function *function, PhaseTimer *timer);

// Plans shared memory and places barriers, which depend on every layout; codegen comes next. Fails with
// STATUS_DOES_NOT_FIT if the target has too little shared memory.
void passes_finish(Function *function, PhaseTimer *timer);

// The names of the passes in the order in which they run, some more than once; null past the last.
const char *pass_name(int index);

struct PassWatcher {
    void (*after_pass)(void *data, const char *name, const Function *function);
    void *data;
};

// Each pass has a file, headed by what it needs and leaves.
void simplify(Function *function);
void remove_dead_code(Function *function);
void delay_casts(Function *function);
void hoist_invariants(Function *function);
void hoist_invariants_within(Function *function, Block *block);
void lower_scaled_dots(Function *function);
void carry_offsets(Function *function);
void forward_stores(Function *function);
void unroll_guarded_loads(Function *function);
void guess_whole_rows(Function *function);
void guard_divisions(Function *function);
void shrink_loads(Function *function);
void guess_whole_edges(Function *function);
void prepare_dots(Function *function);
void plan_schedule(Function *function);
void assign_layouts(Function *function);
void roll_repeats(Function *function);
void lower_tensor_dots(Function *function);
void fit_schedule(Function *function);
void start_longest_first(Function *function);
void lower_schedule(Function *function);
void delay_dots(Function *function);
void overlap_dots(Function *function);
void plan_ping_pong(Function *function);
void gather_loads(Function *function);
void prefetch_loads(Function *function);
void count_groups(Function *function);
void plan_tensor_memory(Function *function);
void plan_shared_memory(Function *function);
void place_tensor_waits(Function *function);
void place_barriers(Function *function);
void settle_ping_pong(Function *function);
void overlap_epilogues(Function *function);
void plan_launch(Function *function);

#endif
