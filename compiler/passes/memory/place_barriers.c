// Puts a barrier wherever a thread may meet another's unfinished access: in shared memory, and in global memory
// through one parameter, or through any two for a tile that is regrouped (in_place.h). An asynchronous access is
// checked when it starts, and becomes pending at its wait. Needs: planned shared memory. Leaves: barriers, and fences
// between the threads' accesses and wgmma's or TMA's.
#include "compiler/ir/builder.h"
#include "compiler/ir/carried.h"
#include "compiler/ir/dot.h"
#include "compiler/passes/memory/hazards.h"
#include "compiler/passes/memory/in_place.h"
#include "compiler/passes/memory/shared_memory.h"
#include "compiler/passes/passes.h"

typedef struct Placer {
    Function *function;
    HazardJudge judge;
    const Origins *origins;
    int *bytes;               // by operation id: of its buffer or scratch
    bool *feeds_wgmma;        // by operation id: its buffer
    bool *is_fetched;         // likewise: threads read it themselves
    const bool *is_regrouped; // by operation id: a load
    int known_ops;
    Hazards copies; // under way
} Placer;

// What an operation touches before any barrier of its own.
typedef struct Touches {
    int count;
    Access accesses[2];
} Touches;

static Access shared_access(const Placer *placer, const Op *holder, bool writes) {
    return (Access){
        .low = holder->shared_offset, .high = holder->shared_offset + placer->bytes[holder->id], .writes = writes};
}

static Access global_access(const Placer *placer, const Op *op) {
    return (Access){.origins = placer->origins[op->operands[ACCESS_POINTERS]->id],
                    .writes = op->code == OP_STORE || op->code == OP_ATOMIC,
                    .is_regrouped = op->code == OP_LOAD && placer->is_regrouped[op->id],
                    .is_global = true,
                    .op = op->code == OP_ASYNC_COPY ? NULL : op};
}

static bool has_scratch(const Placer *placer, const Op *op) {
    return op->id < placer->known_ops && placer->bytes[op->id] && !makes_buffer(op);
}

static bool has_barrier(const Placer *placer, const Op *op) {
    return op->code == OP_BARRIER || op->code == OP_GRID_SYNC || has_scratch(placer, op);
}

static Touches touches_of(const Placer *placer, const Op *op) {
    Touches touches = {0};
    if (op->code == OP_LOAD || op->code == OP_STORE || op->code == OP_ATOMIC || op->code == OP_ASYNC_COPY)
        touches.accesses[touches.count++] = global_access(placer, op);
    if (op->code == OP_BOX_STORE) // nothing else goes through its parameter
        touches.accesses[touches.count++] = (Access){.writes = true, .is_global = true};
    if (op->code == OP_SHARE || has_scratch(placer, op))
        touches.accesses[touches.count++] = shared_access(placer, op, true);
    bool fills = op->code == OP_ASYNC_COPY || op->code == OP_BOX_STORE;
    if (op->code == OP_DOT || op->code == OP_FETCH || fills)
        for (int i = 0; i < op->operand_count; i++)
            if (type_is_buffer(op->operands[i]->type))
                touches.accesses[touches.count++] = shared_access(placer, buffer_origin(op->operands[i]), fills);
    return touches;
}

static bool conflicts(const Placer *placer, const Hazards *pending, const Op *op) {
    Touches touches = touches_of(placer, op);
    for (int i = 0; i < touches.count; i++)
        if (hazards_conflict(&placer->judge, pending, &touches.accesses[i]))
            return true;
    return false;
}

static void insert(Placer *placer, Opcode code, const Op *near, Op *before) {
    Builder builder = builder_at(placer->function, near->parent, before);
    builder.place = near->place;
    build_op(&builder, code, NULL, 0);
}

typedef enum Fate { FATE_CLEARED, FATE_SURVIVES, FATE_CONFLICTS } Fate;

// Follows pending accesses through a block whose own barriers are placed, up to the first barrier that is sure to
// run. With `repairs`, a conflict gets a barrier and so clears them.
static Fate follow(Placer *placer, const Hazards *pending, Block *block, bool repairs) {
    FOR_EACH_OP (op, block) {
        if (conflicts(placer, pending, op)) {
            if (!repairs)
                return FATE_CONFLICTS;
            insert(placer, OP_BARRIER, op, op);
            return FATE_CLEARED;
        }
        if (has_barrier(placer, op))
            return FATE_CLEARED;
        int cleared = 0;
        for (int i = 0; is_control_flow(op) && i < ir_block_count(op); i++) {
            Fate fate = follow(placer, pending, op->blocks[i], repairs);
            if (fate == FATE_CONFLICTS || (fate == FATE_CLEARED && op->code == OP_WHILE && i == 0))
                return fate;
            cleared += fate == FATE_CLEARED;
        }
        if (op->code == OP_IF && cleared == 2)
            return FATE_CLEARED;
    }
    return FATE_SURVIVES;
}

static Fate follow_iteration(Placer *placer, const Hazards *pending, const Op *loop, bool repairs) {
    Fate fate = follow(placer, pending, loop->blocks[0], repairs);
    return fate == FATE_SURVIVES && loop->code == OP_WHILE ? follow(placer, pending, loop->blocks[1], repairs) : fate;
}

static void place_in_block(Placer *placer, Block *block, Hazards *pending);

// The body is placed once, as if nothing were pending. Then what its end leaves is followed round the back edge, and
// what was pending before the loop is followed in; a barrier for that goes outside.
static void place_in_loop(Placer *placer, Op *loop, Hazards *pending) {
    Job *job = placer->function->job;
    Hazards *at_end = NEW(job, Hazards), *at_exit = at_end;
    place_in_block(placer, loop->blocks[0], at_end);
    if (loop->code == OP_WHILE) {
        at_exit = job_copy(job, at_end, sizeof *at_end);
        place_in_block(placer, loop->blocks[1], at_end);
        hazards_merge(at_exit, at_end);
    }
    placer->judge.crossed_loop = loop;
    follow_iteration(placer, at_end, loop, true);
    placer->judge.crossed_loop = NULL;
    if (pending->count && follow_iteration(placer, pending, loop, false) == FATE_CONFLICTS) {
        insert(placer, OP_BARRIER, loop, loop);
        pending->count = 0;
    }
    hazards_merge(pending, at_exit);
}

static void place_in_branches(Placer *placer, Op *branch, Hazards *pending) {
    Hazards *otherwise = job_copy(placer->function->job, pending, sizeof *pending);
    place_in_block(placer, branch->blocks[0], pending);
    place_in_block(placer, branch->blocks[1], otherwise);
    hazards_merge(pending, otherwise);
}

static bool follows_a_fence(const Op *release) {
    const Op *op = release->previous;
    while (op && (op->code == OP_RELEASE || OP_INFO[op->code].traits & ELEMENTWISE))
        op = op->previous;
    return op && op->code == OP_ASYNC_FENCE;
}

static void place_fence(Placer *placer, Op *op) {
    // The ISA asks for one after cp.async too. CUTLASS's cp.async main loop for sm_90 has none either, and on an H100
    // it costs a product up to 5%. Only sm_90a has wgmma, so no other target relies on this.
    if (op->code == OP_SHARE && placer->feeds_wgmma[op->id])
        insert(placer, OP_ASYNC_FENCE, op, op->next);
    // An mbarrier does not keep TMA's next write behind loads that are still under way.
    if (op->code == OP_RELEASE && placer->is_fetched[buffer_origin(op->operands[RING_BUFFER])->id] &&
        !follows_a_fence(op))
        insert(placer, OP_ASYNC_FENCE, op, op);
}

static void record(Placer *placer, Op *op, Hazards *pending) {
    if (has_barrier(placer, op)) {
        pending->count = 0;
        if (has_scratch(placer, op))
            hazards_add(pending, shared_access(placer, op, false));
        return;
    }
    bool runs_on = op->code == OP_BOX_STORE || (op->code == OP_DOT && op->attributes.dot.async);
    Touches touches = runs_on ? (Touches){0} : touches_of(placer, op);
    for (int i = 0; i < touches.count; i++)
        hazards_add(op->code == OP_ASYNC_COPY ? &placer->copies : pending, touches.accesses[i]);
    for (int i = 0; (op->code == OP_DOT_WAIT || op->code == OP_BOX_WAIT) && i < op->operand_count; i++)
        if (type_is_buffer(op->operands[i]->type))
            hazards_add(pending, shared_access(placer, buffer_origin(op->operands[i]), false));
    place_fence(placer, op);
    if (op->code != OP_ASYNC_WAIT)
        return;
    hazards_merge(pending, &placer->copies);
    if (op->attributes.pending == 0)
        placer->copies.count = 0;
}

static void place_in_block(Placer *placer, Block *block, Hazards *pending) {
    FOR_EACH_OP (op, block) {
        if (is_loop(op)) {
            place_in_loop(placer, op, pending);
        } else if (op->code == OP_SPECIALISE) {
            place_in_block(placer, op->blocks[ROLE_CONSUMERS], pending);
        } else if (op->code == OP_IF) {
            place_in_branches(placer, op, pending);
        } else {
            if (conflicts(placer, pending, op)) {
                insert(placer, OP_BARRIER, op, op);
                pending->count = 0;
            }
            record(placer, op, pending);
        }
    }
}

void place_barriers(Function *function) {
    Use **uses = ir_find_uses(function);
    Placer placer = {.function = function,
                     .judge = {.facts = analyse_addresses(function), .uses = uses},
                     .origins = find_origins(function, uses),
                     .bytes = NEW_ARRAY(function->job, int, function->op_count),
                     .feeds_wgmma = NEW_ARRAY(function->job, bool, function->op_count),
                     .is_fetched = NEW_ARRAY(function->job, bool, function->op_count),
                     .known_ops = function->op_count};
    placer.is_regrouped = find_regrouped_loads(function, placer.judge.facts);
    for (const Op *op = function->body.first; op; op = ir_walk_next(&function->body, op)) {
        placer.bytes[op->id] = (int)shared_bytes_of(function, op, uses);
        for (int i = 0; (op->code == OP_DOT || op->code == OP_FETCH) && i < op->operand_count; i++) {
            bool in_place = is_wgmma(op) && !(i == DOT_LEFT && dot_streams_left(op));
            if (type_is_buffer(op->operands[i]->type))
                (in_place ? placer.feeds_wgmma : placer.is_fetched)[buffer_origin(op->operands[i])->id] = true;
        }
    }
    place_in_block(&placer, &function->body, NEW(function->job, Hazards));
}
