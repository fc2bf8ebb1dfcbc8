// A schedule says how a kernel's tiles travel, and which warps do what. It is plain data, made in three steps:
//
//   1. plan_schedule, on tile IR, gives each dot its unit and each access its transport, and says whether there is a
//      producer. Layouts come next, and need not suit a load that goes through shared memory.
//   2. fit_schedule, on layout IR, counts shared memory and registers. It settles the stages and the roles' shares, and
//      gives up what does not fit. It changes no operation.
//   3. lower_schedule rewrites the function, once.
#ifndef TILEC_COMPILER_PASSES_PIPELINE_SCHEDULE_H
#define TILEC_COMPILER_PASSES_PIPELINE_SCHEDULE_H

#include "compiler/analysis/addresses.h"
#include "compiler/ir/box.h"

// A few scales or biases are not worth a tensor map, nor a producer's time outside a loop.
enum { SMALL_LOAD_BYTES = 1024 };

// The `stages` of a load that no ring can take, but that may run a trip ahead in registers.
enum { EARLY_STAGES = 2 };

// Why a load goes through a ring. Where memory is short, the later kinds are given up first.
typedef enum Purpose {
    PURPOSE_OPERAND,  // a dot reads it in place
    PURPOSE_WANTED,   // a dot needs what is computed from it, or its loop asks for stages
    PURPOSE_OTHER,    // it is in a loop that prefetches anyway
    PURPOSE_RESIDENT, // an operand that is loaded once, before a loop, such as a query
    PURPOSE_EPILOGUE, // loaded once, after the loops, such as a matrix to add
} Purpose;

// What a `produce` or a `box_store` takes, beside its buffer.
typedef struct Transfer {
    Value *map;
    Value *corner[MAX_MAP_RANK];
    int corner_count;
    Value *holds;
} Transfer;

typedef enum Readers { READ_BY_CONSUMERS = 1, READ_BY_MULTIPLIER = 2 } Readers;

typedef struct StagedLoad {
    Op *load;
    Op *loop; // that it runs ahead in; null if it is loaded once
    Purpose purpose;
    Transport transport;
    int stages;
    bool is_refilled_late; // by the threads, once they have read the stage; the ring then needs none to spare
    bool is_flattened;     // its first copies are started in the trip before of the loop around its own
    int ring;              // the first of the loads that take turns on its ring
    Readers readers;       // where there is a multiplier
    const Type *stage_type;
    Vector vector; // of its copies
    bool can_be_copied;
    Transfer transfer; // for TRANSPORT_TMA
} StagedLoad;

typedef struct BoxStore {
    Op *store;
    Value *tile; // in the layout that it leaves from
    int column_axis;
    BoxPieces pieces;
    Transfer transfer;
} BoxStore;

// A buffer in tensor memory that a multiplier can fill, with all its users.
typedef struct Sums {
    Op *allocation, *clearing, *fetch; // `clearing` may be null
    OpList dots;
    int stages, ring; // as for a load
} Sums;

typedef LIST(Sums) SumsList;

typedef struct RoleShare {
    int warps, registers; // as `role` takes them
} RoleShare;

struct Schedule {
    bool has_producer, is_persistent;
    // From fit_schedule.
    bool is_paired;     // see pairs.c
    bool has_residents; // for a wgmma, in the plan, whether or not there is room to fetch them
    RoleShare consumers, producer, multiplier;
    bool can_double_rings; // in a launch whose programs each have a multiprocessor to themselves
    int spare_registers;   // of the consumers, beyond what their loops are estimated to need
    int programs;          // that are expected to be resident
    int resident;          // as `specialise` takes it
    LIST(StagedLoad) loads;
    LIST(BoxStore) stores;
    SumsList sums;      // that the multiplier hands over; with none, there is no such role
    OpList early_loads; // that go to registers, a trip ahead
    int shared_bytes;   // as predicted
};

// The registers that a thread's share of a tile fills.
static inline int tile_words(const Type *tile) {
    return (layout_registers(&tile->layout) * dtype_bytes(tile->element) + 3) / 4;
}

static inline bool is_by_producer(Transport transport) {
    return transport == TRANSPORT_PRODUCER_COPY || transport == TRANSPORT_TMA;
}

// Whether a user of the load is a `share` of just what its stage holds, and so is the stage itself.
static inline bool reads_stage_in_place(const StagedLoad *staged, const Op *user) {
    return user->code == OP_SHARE && types_agree(user->results[0]->type, staged->stage_type);
}

#endif
