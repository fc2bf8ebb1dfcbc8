// The state of a running launch, and what the handlers of instructions do to it.
#ifndef TILEC_RUNTIME_SIM_MACHINE_H
#define TILEC_RUNTIME_SIM_MACHINE_H

#include <string.h>

#include "runtime/sim/kernel.h"
#include "runtime/sim/shadow.h"
#include "support/text.h"

#define ALL_LANES UINT32_MAX
#define FOR_EACH_BIT(index, mask)                                                                                      \
    for (uint32_t index##_left = (mask), index = 0;                                                                    \
         index##_left && (index = (uint32_t)__builtin_ctz(index##_left), true); index##_left &= index##_left - 1)

enum { MAX_WARPS = 32, WARPGROUP_WARPS = 4, BARRIER_COUNT = 16 };

typedef struct Machine Machine;
typedef struct Program Program;
typedef struct Cell Cell;
typedef struct Suspect Suspect;
typedef struct TensorMemory TensorMemory;

// The memories for which a proxy fence may be given.
typedef enum Proxy { PROXY_SHARED, PROXY_GLOBAL, PROXY_COUNT } Proxy;

typedef enum TensorStream {
    STREAM_LOADS,
    STREAM_STORES,
    STREAM_PRODUCTS,
    STREAM_ISSUED_PRODUCTS,
    STREAM_COUNT
} TensorStream;

// How many of each warp's tcgen05 instructions are done, or for the last stream, issued. See tensor_order.c.
typedef struct TensorClock {
    uint32_t of[STREAM_COUNT][MAX_WARPS];
} TensorClock;

// A warp's epoch grows at each barrier and fence. A clock gives, for each warp, the epoch before which its accesses
// are past; and that before which a proxy fence lies between them and the present.
typedef struct Clock {
    uint32_t of[MAX_WARPS], fenced[PROXY_COUNT][MAX_WARPS];
    TensorClock tensor_finished, tensor_fenced;
} Clock;

// The order among programs. Each releases and acquires as a whole.
typedef struct GridOrder {
    GridClock past;
    GridClock at_fence; // what its relaxed writes release: all that was past at its last release fence
    bool has_fenced;
} GridOrder;

typedef enum WarpState {
    WARP_RUNNING,
    WARP_YIELDED, // lets other programs run too, since it may be waiting for one
    WARP_READY,   // lets the program's other warps run
    WARP_AT_BARRIER,
    WARP_EXITED,
} WarpState;

// Memory that an unfinished asynchronous operation writes or reads.
typedef struct Pending {
    union {
        uint32_t address;           // in shared memory
        const unsigned char *bytes; // in global memory
    };
    uint32_t group;
    uint16_t size, lane;
} Pending;

typedef enum QueueKind { QUEUE_COPY, QUEUE_BULK, QUEUE_WGMMA, QUEUE_KINDS } QueueKind;

typedef LIST(Pending) PendingList;

// Each lane numbers its groups from 0. Lane 0 speaks for the warp in a wgmma.
typedef struct Queue {
    PendingList shared, global;
    uint32_t committed[WARP_SIZE];
    uint32_t finished[WARP_SIZE], finished_in_global[WARP_SIZE]; // a .read wait advances only the first
} Queue;

// The last wgmma groups that wrote and read a register, counted from 1.
typedef struct RegisterUse {
    uint32_t written, read;
} RegisterUse;

struct Warp {
    Machine *machine;
    Program *program;
    Lanes *registers, *constants;
    Lanes *origins;       // for each register, if the kernel tracks them
    unsigned char *local; // each lane's, one after the other
    int index;
    WarpState state;
    const Instruction *current;
    const unsigned char *polled; // by its last atomic or strong load in global memory, to name in a deadlock

    // Lanes that have diverged take turns. Those at `pc` run; the others are parked.
    int pc, parked_at[WARP_SIZE];
    int review_at;    // a pc from which other lanes may have to join or take over
    uint32_t live;    // not exited
    uint32_t running; // at pc
    uint32_t active;  // running, and allowed by the guard
    uint32_t waiting; // parked at an instruction that needs more lanes
    uint32_t resting; // seem to spin, so the others go first
    uint32_t carries;

    uint32_t epoch, all_past; // accesses of every warp from before the epoch `all_past` are past
    Clock seen;
    Clock at_fence;             // what its relaxed arrivals release: all that was past at its last release fence
    Clock observed;             // what its relaxed reads found, which its next acquire fence makes past
    GridClock observed_in_grid; // the same, of other programs
    uint64_t used_loads;

    Queue queues[QUEUE_KINDS];
    int extra_registers; // taken from the pool by setmaxnreg, or given to it
    RegisterUse *register_uses;
    bool has_fenced_wgmma;
    uint64_t warpgroup_steps; // how many instructions with FLAG_WARPGROUP it has run

    TensorClock tensor_past; // for its next tcgen05 instruction
    uint32_t tensor_issued[STREAM_COUNT], last_products[WARP_SIZE];
};

typedef struct Barrier {
    uint32_t waiting;     // warps
    uint32_t arrived;     // warps, with those that went on
    int expected;         // warps; 0 for all that have not exited
    int votes, yes_votes; // threads
    Clock clock;
} Barrier;

// What one program of a pair has made known to the other, in its own clock; and the warp that spoke last.
typedef struct Word {
    Clock past;
    int warp;
    bool is_said;
} Word;

// One program's part in it. The first two are sets of warps.
typedef struct ClusterBarrier {
    uint32_t arrived, may_pass;
    Clock arriving, passed;
} ClusterBarrier;

typedef struct Mbarrier {
    uint32_t address, phase;
    int expected, missing, missing_bytes;
    bool awaits_wait; // a phase is complete, and no wait has said so yet
    Clock arriving, completed;
    Word arriving_word, completed_word;
} Mbarrier;

// Shared memory that a bulk copy wrote, which nothing has waited for.
typedef struct BulkCopy {
    uint32_t address;
    int size;
    uint32_t mbarrier, phase;
    int warp;
    uint32_t epoch;
    uint32_t observers;          // warps whose relaxed wait has seen the phase, for which a fence will do the rest
    const unsigned char *source; // if this stands for watched global memory that it reads, in place of `address`
} BulkCopy;

// The instructions with FLAG_WARPGROUP that some of a warpgroup's warps have run, and others not yet.
typedef struct Warpgroup {
    LIST(const Instruction *) steps;
    uint64_t steps_dropped;
} Warpgroup;

// One of the launch's regions.
typedef struct Buffer {
    Region region;
    uint64_t pointers; // that may reach it
    bool is_watched;   // the checks of global memory must see its accesses
} Buffer;

struct Program {
    uint32_t id[3], number;
    int multiprocessor;
    Warp *warps;
    uint32_t live_warps;
    unsigned char *shared; // indexed by shared address
    Cell *cells;
    TensorMemory *tensor_memory; // null unless the kernel uses it
    GridOrder order;
    LIST(Suspect) suspects;
    Warpgroup warpgroups[MAX_WARPS / WARPGROUP_WARPS];
    Barrier barriers[BARRIER_COUNT];
    LIST(Mbarrier) mbarriers;
    LIST(BulkCopy) bulk_copies;
    Clock exited, released;
    Program *partner; // in a cluster of two, while both run
    bool has_lost_partner;
    Word heard;
    ClusterBarrier cluster_barrier;
    Program *next_unused;
};

struct Machine {
    Job *job;
    const SimKernel *kernel;
    const SimLaunch *launch;
    SimCounts *counts; // of the line that is running, or else of the whole launch
    uint64_t steps, step_limit;
    int warp_count;
    uint32_t shared_end;
    int cell_shift;
    Region parameters, variables, workspace;
    Buffer *buffers; // the launch's regions, and last the workspace
    const Buffer *last_buffer;
    uint64_t loose_pointers; // parameters that were given no region, and so may reach any
    uint64_t last_polled;
    uint64_t changes; // grows whenever something happens that a spinning program could be waiting for
    Text printed;     // the line that is not yet ended
    const Instruction *faulty;

    Shadow shadow;
    uint32_t releases; // so far, which is the time of GridClocks
    // The access to global memory that is being checked.
    int deed;
    Visit visit;
    Release *release;
};

static inline const uint64_t *operand_lanes(const Warp *warp, int operand) {
    return operand < 0 ? warp->constants[~operand] : warp->registers[operand];
}

static inline const uint64_t *source(const Warp *warp, const Instruction *in, int index) {
    return operand_lanes(warp, in->operands[in->result_count + index]);
}

static inline uint64_t *result(const Warp *warp, const Instruction *in, int index) {
    return warp->registers[in->operands[index]];
}

static inline uint64_t pointers_from(const Warp *warp, const Instruction *in, Origin origin, uint32_t lane) {
    return origin.tracked_operand < 0 ? origin.pointers : warp->origins[in->operands[origin.tracked_operand]][lane];
}

// The parameters that a lane's global address comes from.
static inline uint64_t address_pointers(const Warp *warp, uint32_t lane) {
    return pointers_from(warp, warp->current, warp->current->address, lane);
}

// Writes the active lanes of a result.
static inline void set_result(const Warp *warp, const Instruction *in, int index, const uint64_t *values) {
    uint64_t *out = result(warp, in, index);
    if (warp->active == ALL_LANES)
        memmove(out, values, sizeof(Lanes));
    else
        FOR_EACH_BIT (lane, warp->active)
            out[lane] = values[lane];
}

static inline uint32_t true_lanes(const uint64_t *predicate) {
    uint32_t lanes = 0;
    for (int lane = 0; lane < WARP_SIZE; lane++)
        lanes |= (uint32_t)(predicate[lane] & 1) << lane;
    return lanes;
}

// Defines a handler with one result from an expression of `in` and the sources a, b and c. It is computed for idle
// lanes too, which lets the loop be vectorised, so it must be safe on any bits.
#define LANEWISE(name, expression)                                                                                     \
    static void name(Warp *warp, const Instruction *in) {                                                              \
        const uint64_t *as = operand_lanes(warp, in->operands[1]), *bs = operand_lanes(warp, in->operands[2]),         \
                       *cs = operand_lanes(warp, in->operands[3]);                                                     \
        Lanes out;                                                                                                     \
        for (int lane = 0; lane < WARP_SIZE; lane++) {                                                                 \
            __attribute__((unused)) uint64_t a = as[lane], b = bs[lane], c = cs[lane];                                 \
            out[lane] = (expression);                                                                                  \
        }                                                                                                              \
        set_result(warp, in, 0, out);                                                                                  \
    }

// warp.c
// Runs until the warp yields, waits or exits, or for `steps` instructions.
void sim_run_warp(Warp *warp, int steps);
// Sends the active lanes to `target`, or each to its own.
void sim_jump(Warp *warp, int target);
void sim_scatter(Warp *warp, const int *targets);
void sim_exit_lanes(Warp *warp);
// Lets the warp's other lanes go before those that are running.
void sim_rest_lanes(Warp *warp);
// Fails the launch at the warp's current instruction. `lane` is -1 where the whole warp is at fault.
_Noreturn void sim_fault(const Warp *warp, int lane, const char *format, ...) PRINTF_LIKE(3, 4);
// Where the instruction is in the source, if the PTX says.
SimFault sim_place_of(const SimKernel *kernel, const Instruction *in);
// A line of the PTX for a message: the source's file and line where they are known.
const char *sim_describe_line(const Machine *machine, int ptx_line);
// Applies the instruction's lane function to each active lane, and to each half of a packed type.
Handler sim_run_function, sim_run_packed_function, sim_run_nothing;

// barriers.c
void sim_retire_warp(Warp *warp);
// Ends the warp's epoch, and adds all that is past for it to `clock`.
void sim_publish(Warp *warp, Clock *clock);
// What is past in `clock` becomes past for the warp.
void sim_observe(Warp *warp, const Clock *clock);
void sim_join_clocks(const Machine *machine, Clock *into, const Clock *from);
// The order that a strong access gives among the warps of the program.
void sim_order_strong_access(Warp *warp, const Instruction *in, bool is_shared);

// Those of the other `warps` whose accesses in `epoch` nothing orders before this warp's.
static inline uint32_t unordered_warps(const Warp *warp, uint32_t warps, uint32_t epoch) {
    uint32_t rivals = 0;
    if (epoch >= warp->all_past)
        FOR_EACH_BIT (other, warps & ~(1u << warp->index))
            rivals |= (uint32_t)(warp->seen.of[other] <= epoch) << other;
    return rivals;
}

// Those of the `warps` whose accesses in `epoch` no proxy fence parts from what this warp does next.
static inline uint32_t unfenced_warps(const Warp *warp, Proxy proxy, uint32_t warps, uint32_t epoch) {
    uint32_t unfenced = 0;
    FOR_EACH_BIT (other, warps)
        unfenced |= (uint32_t)(warp->seen.fenced[proxy][other] <= epoch) << other;
    return unfenced;
}

// Unless they say otherwise, a barrier's arrivals release and its waits acquire.
static inline bool sim_is_relaxed(const Instruction *in) {
    return (in->flags & (FLAG_STRONG | FLAG_ACQUIRE | FLAG_RELEASE)) == FLAG_STRONG;
}

// pairs.c
// The bit by which `mapa` marks an address in the partner's shared memory.
#define IN_PARTNER (UINT32_C(1) << 24)
enum { TO_OWN_PROGRAM = 1, TO_PARTNER = 2 };
void sim_join_words(const Machine *machine, Word *into, const Word *from);
// Faults unless the partner is running.
Warp sim_envoy_of(const Warp *warp, int lane);
uint32_t sim_multicast_targets(const Warp *warp, int lane, uint64_t ranks);

// warpgroups.c
void sim_check_warpgroup_step(Warp *warp, const Instruction *in);
void sim_check_warpgroups_at_end(Program *program);

// wgmma.c
void sim_check_wgmma_registers(Warp *warp, const Instruction *in);

// print.c. Both take the arguments of the Call in the instruction's detail.
Handler sim_run_vprintf, sim_run_assertfail;
void sim_flush_printed(Machine *machine);

#endif
