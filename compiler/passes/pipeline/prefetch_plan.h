// Which loads of a loop run ahead, by how much, and what must run ahead with them. pipeline_loops lowers such a plan to
// copies by every thread, and specialise_warps to a producer.
#ifndef TILEC_COMPILER_PASSES_PIPELINE_PREFETCH_PLAN_H
#define TILEC_COMPILER_PASSES_PIPELINE_PREFETCH_PLAN_H

#include "compiler/analysis/addresses.h"
#include "compiler/analysis/origins.h"
#include "compiler/ir/builder.h"

// A few scales or biases are not worth a producer's time.
enum { SMALL_LOAD_BYTES = 1024 };

typedef struct Prefetch {
    Op *load;
    Vector vector;
    const Type *stage_type; // of the buffer that one iteration's tile arrives in
} Prefetch;

typedef struct PrefetchPlan {
    Op *loop;
    int stages; // buffers for each load
    // The dots' operands alone overflow shared memory, as they would under Triton. That is the user's to mend.
    bool asks_too_much;
    LIST(Prefetch) loads;
    LIST(Op *) address_ops;  // those of the body that the loads' pointers and masks need, in order
    LIST(int) address_slots; // and the carried values that they need
} PrefetchPlan;

typedef struct PrefetchPlanner {
    Function *function;
    const AddressFacts *facts;
    Use **uses;
    const Origins *origins;
    uint8_t *marks; // by value id
} PrefetchPlanner;

PrefetchPlanner prefetch_planner(Function *function);

// Whether the loop is of a kind that asks for prefetching. Needs no analysis.
bool wants_prefetch(const Function *function, const Op *loop);

// The plan has no loads where none may or should run ahead.
PrefetchPlan plan_prefetch(PrefetchPlanner *planner, Op *loop, int spared_stages);

// A plan of one stage for the operands that the kernel loads once and the loop keeps reading, such as a query.
PrefetchPlan plan_residents(PrefetchPlanner *planner, Op *loop);

// The same for the tiles that the kernel loads once, after the loop, and never writes: such as a matrix to add.
PrefetchPlan plan_epilogue(PrefetchPlanner *planner, Op *loop);

// Removes a load, in front of which the builder stands, and maps it and its shares to the buffer that has its tile.
void replace_load(Builder *builder, Use *const *uses, const Prefetch *prefetch, Value *buffer, ValueMap *replaced);

#endif
