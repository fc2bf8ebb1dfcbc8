// The steps of lower_schedule, each in a file of its own, with what the planner must know of them.
#ifndef TILEC_COMPILER_PASSES_PIPELINE_LOWERING_H
#define TILEC_COMPILER_PASSES_PIPELINE_LOWERING_H

#include "compiler/analysis/origins.h"
#include "compiler/passes/pipeline/schedule.h"

typedef struct Lowering {
    Function *function;
    const Schedule *schedule;
    Use **uses;        // as before any step
    ValueMap replaced; // loads and shares, by what takes their place
    ValueMap ahead;    // for lower_copies, so that many loops need but one
    ValueList rings;   // that a producer fills, whose allocations are in no block yet
    bool has_copies;   // by the threads for themselves, which clone address computations
} Lowering;

static inline void unstage(Op *access) {
    access->attributes.access.transport = TRANSPORT_REGISTERS;
    access->attributes.access.stages = access->attributes.access.is_optional = 0;
}

// lower_schedule.c

// In no block.
Op *make_ring(Function *function, const Type *stage, int stages, const Place *place);

// Starts a copy of these pointers and this mask in the load's manner.
void build_async_copy(Builder *builder, const StagedLoad *staged, Value *pointers, Value *mask, Value *stage);

// Removes a load, in front of which the builder stands, and has its users take its tile from a stage.
void read_from_stage(Lowering *lowering, Builder *builder, const StagedLoad *staged, Value *stage);

// copy_rings.c: `loads` are those of one loop.
void lower_copies(Lowering *lowering, const StagedLoad *const *loads, int count);
void lower_early_loads(Lowering *lowering, Op *const *loads, int count);
// Unsigned, and right even where stop - start overflows.
Value *build_trip_count(Builder *builder, const Op *loop);

// held_operands.c
void hold_left_operands(Lowering *lowering);

// producer_rings.c
void lower_producer_load(Lowering *lowering, const StagedLoad *staged, Value *ring);
// Gives the operations on rings their phases, and releases each stage after its last use.
void thread_phases(Lowering *lowering);

// persistence.c

// Whether every loop with a producer's ring is at the top level, with bounds that follow from the parameters alone.
bool programs_are_alike(Function *function);
void make_persistent(Function *function);

// pairs.c
bool gains_by_pairs(Function *function, const Schedule *schedule);
// Takes the loop over a persistent kernel's programs, whose ids have their operands.
void pair_loads(Function *function, Op *programs, Value *has_partner, Value *partners_program);

// last_wave.c: takes the loop over a persistent kernel's programs, and gives the number of the program at hand.
Value *share_last_wave(Function *function, Op *programs);

// box_stores.c

// The stores that may leave by TMA, as far as their order with other accesses goes.
OpList find_lone_stores(Function *function, const Origins *origins);
// Has the schedule's stores stage one piece at a time, which leaves room for something that gains more.
void shrink_staging(Function *function, Schedule *schedule);
// A box store's buffer is made before this operation, and lasts to the end of its block.
Op *first_user_of_staging(const Schedule *schedule, const BoxStore *planned);
void lower_box_store(Function *function, const BoxStore *planned);

// split_roles.c
void split_roles(Lowering *lowering);

#endif
