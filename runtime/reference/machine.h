// What the parts of the reference interpreter share. Every element is a 64-bit word in its program's frame. A buffer's
// elements are the positions of other words there, so that views of it alias.
#ifndef TILEC_RUNTIME_REFERENCE_MACHINE_H
#define TILEC_RUNTIME_REFERENCE_MACHINE_H

#include "runtime/reference/reference.h"

// Where things lie in a frame. Values that are never live together share words.
typedef struct FramePlan {
    size_t *values;  // by value id
    size_t *storage; // by operation id: a buffer's content, or a while loop's memory version
    size_t size;
} FramePlan;

typedef enum ProgramState {
    PROGRAM_ABSENT,
    PROGRAM_READY,
    PROGRAM_SPINNING, // it would repeat itself until memory changes
    PROGRAM_AT_GRID_SYNC,
} ProgramState;

// Names a NaN by the operation and the element that made it; see nans.c. Earlier ones are greater, and zero is none.
typedef uint64_t Taint;

// Control flow is structured, so the next operation and the frame are all of a program's state.
typedef struct Program {
    ProgramState state;
    uint32_t id[3];
    const Op *next;
    uint64_t *frame;      // null until it first runs
    uint64_t memory_seen; // the version on which it spins
    uint64_t turn;        // how many programs started before it
    Taint used_nan;
} Program;

typedef struct Scratch {
    void *bytes;
    size_t size;
} Scratch;

// A set of parameters. Past 63 they share bits, so that none of them makes the whole set.
typedef uint64_t Origins;
#define ANY_ORIGIN UINT64_MAX

static inline Origins origin_of(int parameter) {
    return UINT64_C(1) << parameter % 63;
}

// A frame may be doubled, so that beside each element lies a word that tells of its past.
typedef enum Shadows { SHADOWS_NONE, SHADOWS_OF_LOSSES, SHADOWS_OF_NANS } Shadows;

// The two elements on which the block of a reduction or scan is running.
typedef struct Combining {
    const Op *op; // null outside such a block
    size_t earlier, later;
} Combining;

typedef struct Machine {
    Job *job;
    const Function *function;
    const CpuLaunch *launch;
    ForeignHook hook;
    FramePlan plan;
    Program *program;        // that is running
    uint64_t memory_version; // goes up whenever a byte changes
    uint64_t steps;          // since a program last finished
    uint64_t last_polled;
    uint64_t random;
    const Origins *origins; // by value id
    Origins exposed;
    Probing probing;
    Scratch scratch;
    Table foreign_arrays; // by operation id
    Text line;            // being printed
    Shadows shadows;
    Combining combining;
    bool has_wrapped;    // the failure is a wrapped offset
    uint64_t operations; // that have run, while NaNs are followed
    Taint sought_nan;    // at whose making the run stops
} Machine;

static inline uint64_t *words_of(const Machine *machine, const Value *value) {
    return machine->program->frame + machine->plan.values[value->id];
}

static inline uint64_t *shadow_of(const Machine *machine, const Value *value) {
    return words_of(machine, value) + machine->plan.size;
}

static inline size_t word_count(const Value *value) {
    return (size_t)shape_elements(&value->type->shape) * (size_t)max_int(value->type->stages, 1);
}

FramePlan plan_frame(Job *job, const Function *function);

// Room that is valid until the next call.
void *machine_scratch(Machine *machine, size_t size);

// Fails at the operation's place, and adds the running program's id to the message.
_Noreturn void machine_fail(const Machine *machine, const Op *op, const char *format, ...) PRINTF_LIKE(3, 4);

static inline const char *element_place(const Machine *machine, const Type *type, size_t index) {
    return reference_element_place(machine->job, &type->shape, index);
}

// Runs the current program until it should give way. It has finished if `next` is then null.
void run_program(Machine *machine);

// Runs the block of a reduction or scan up to its yield.
void run_combiner(Machine *machine, const Block *block);

// Any operation but control flow.
void execute(Machine *machine, const Op *op);
void execute_with_losses(Machine *machine, const Op *op);
// If the operation only moves elements, moves their shadows the same way and returns true.
bool move_shadows(Machine *machine, const Op *op);

// nans.c
void execute_with_taints(Machine *machine, const Op *op);
// A NaN is used once it has decided a branch or a loop.
void note_decision(const Machine *machine, const Op *op);

// origins.c
void trace_origins(Machine *machine);
// Each gives null if there is none: a buffer that these pointers may reach and that holds the bytes, and the buffer to
// blame for an address.
const Region *reachable_region(const Machine *machine, const Value *pointers, uint64_t address, size_t size);
const Region *blamed_region(const Machine *machine, const Value *pointers, uint64_t address);

uint32_t machine_random(Machine *machine);
// Below `count`: zero unless the run varies; then the last for an odd seed, which turns the order round, and else any.
uint64_t machine_pick_order(Machine *machine, uint64_t count);
// Moves each inexact result of a floating-point operation a step up or down, or leaves it.
void execute_dot(Machine *machine, const Op *op);
void vary_rounding(Machine *machine, const Op *op);

void execute_access(Machine *machine, const Op *op);
void execute_libdevice(Machine *machine, const Op *op);
void execute_foreign(Machine *machine, const Op *op);
void execute_print(Machine *machine, const Op *op);

#endif
