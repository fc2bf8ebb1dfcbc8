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

// Each pass has a file, headed by what it needs and leaves.
void simplify(Function *function);
void remove_dead_code(Function *function);
void delay_casts(Function *function);
void hoist_invariants(Function *function);
void hoist_invariants_within(Function *function, Block *block);
void carry_offsets(Function *function);
void guard_divisions(Function *function);
void shrink_loads(Function *function);
void prepare_dots(Function *function);
void assign_layouts(Function *function);
void feed_loops(Function *function);
// Gives each ring `spared` stages fewer than were asked for, and says whether it is right to spare more.
bool pipeline_loops(Function *function, int spared);
void overlap_dots(Function *function);
void plan_shared_memory(Function *function);
void place_barriers(Function *function);
void alternate_warpgroups(Function *function);

#endif
