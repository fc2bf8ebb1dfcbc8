#include "compiler/passes/memory/leases.h"

#include "compiler/ir/buffers.h"
#include "compiler/ir/carried.h"
#include "compiler/ir/roles.h"
#include "compiler/ir/tensor_dot.h"
#include "compiler/passes/memory/scratch.h"

// A swizzle's pattern repeats after eight lines of 128 bytes, and wgmma counts those from address 0.
enum { BUFFER_ALIGNMENT = 1024 };

typedef struct Finder {
    Job *job;
    const int64_t *bytes;
    Timeline timeline;
    LeaseList filling; // buffers with copies that may still be under way
    Lease *small_scratch;
    int role;
} Finder;

static bool makes_buffer(const Op *op) {
    return OP_INFO[op->code].traits & MAKES_BUFFER;
}

static int64_t shared_bytes_of(Function *function, const Op *op, Use *const *uses) {
    if (op->code == OP_SPECIALISE) {
        int64_t stages = 0;
        for (int i = 0; i < op->operand_count; i++)
            stages += op->operands[i]->type->stages;
        return stages * STAGE_BARRIER_BYTES;
    }
    if (!makes_buffer(op))
        return scratch_bytes(function, op, uses);
    const Type *buffer = op->results[0]->type;
    return type_is_in_tensor_memory(buffer) ? 0 : (int64_t)buffer->stages * type_tile_bytes(buffer);
}

int buffer_alignment(const Type *buffer) {
    if (type_is_in_tensor_memory(buffer))
        return TENSOR_COLUMN_UNIT;
    return type_tile_bytes(buffer) > SCRATCH_ALIGNMENT ? BUFFER_ALIGNMENT : SCRATCH_ALIGNMENT;
}

int64_t *measure_shared_bytes(Function *function, Use *const *uses) {
    int64_t *bytes = NEW_ARRAY(function->job, int64_t, function->op_count);
    for (const Op *op = function->body.first; op; op = ir_walk_next(&function->body, op))
        bytes[op->id] = shared_bytes_of(function, op, uses);
    return bytes;
}

int64_t *measure_tensor_columns(Function *function) {
    int64_t *columns = NEW_ARRAY(function->job, int64_t, function->op_count);
    for (const Op *op = function->body.first; op; op = ir_walk_next(&function->body, op))
        if (makes_buffer(op) && type_is_in_tensor_memory(op->results[0]->type))
            columns[op->id] = (int64_t)op->results[0]->type->stages * tensor_columns(op->results[0]->type);
    return columns;
}

int64_t with_tensor_record(int64_t bytes) {
    return round_up(bytes, TENSOR_RECORD_ALIGNMENT) + TENSOR_RECORD_BYTES;
}

static void use_buffer(Finder *finder, const Value *buffer, const Op *user) {
    OpList makers = buffer_makers(finder->job, buffer);
    for (int i = 0; i < makers.count; i++) {
        Lease *lease = finder->timeline.lease_of[makers.items[i]->id];
        if (!lease) // it is made further on in a loop
            continue;
        lease->end = finder->timeline.end;
        for (const Block *block = user->parent; block->owner; block = block->owner->parent)
            if (is_loop(block->owner) && !ir_is_inside(lease->op->parent, block->owner))
                lease->loop = block->owner;
        if (user->code == OP_ASYNC_COPY)
            PUSH(finder->job, finder->filling, lease);
    }
}

static void open_lease(Finder *finder, Op *op) {
    int now = finder->timeline.end;
    Lease *lease = finder->timeline.lease_of[op->id] = NEW(finder->job, Lease);
    *lease = (Lease){op, finder->bytes[op->id], .start = now, .end = now, .role = finder->role};
    lease->alignment = makes_buffer(op) ? buffer_alignment(op->results[0]->type) : SCRATCH_ALIGNMENT;
    lease->loop = op->code == OP_SPECIALISE ? op : NULL;
    if (!lease->bytes)
        return;
    PUSH(finder->job, finder->timeline.leases, lease);
    // Successive reductions then alternate between two places, and each one's own barrier guards the other's.
    if (makes_buffer(op) || op->code == OP_SPECIALISE)
        return;
    bool is_small = lease->bytes <= SMALL_SCRATCH;
    if (is_small && finder->small_scratch)
        finder->small_scratch->lingers_to = now;
    finder->small_scratch = is_small ? lease : NULL;
}

static void find_in_block(Finder *finder, const Block *block) {
    Timeline *timeline = &finder->timeline;
    FOR_EACH_OP (op, block) {
        timeline->starts[op->id] = ++timeline->end;
        // A ring is free once its readers have taken all that was put in, so only their uses count.
        for (int i = 0; i < op->operand_count; i++)
            if (type_is_buffer(op->operands[i]->type) && !fills_a_ring(op))
                use_buffer(finder, op->operands[i], op);
        if (op->code == OP_ASYNC_WAIT && op->attributes.pending == 0)
            while (finder->filling.count)
                finder->filling.items[--finder->filling.count]->end = timeline->end;
        if (finder->bytes[op->id] || makes_buffer(op))
            open_lease(finder, op);
        if (makes_buffer(op) && finder->bytes[op->id])
            finder->small_scratch = NULL;
        for (int i = 0; i < ir_block_count(op); i++)
            find_in_block(finder, op->blocks[i]);
        finder->role += op->code == OP_ROLE;
        timeline->ends[op->id] = timeline->end;
    }
}

Timeline find_leases(Function *function, const int64_t *bytes) {
    Job *job = function->job;
    Finder finder = {.job = job, .bytes = bytes};
    Timeline *timeline = &finder.timeline;
    timeline->lease_of = NEW_ARRAY(job, Lease *, function->op_count);
    timeline->starts = NEW_ARRAY(job, int, function->op_count);
    timeline->ends = NEW_ARRAY(job, int, function->op_count);
    find_in_block(&finder, &function->body);
    for (int id = 0; id < function->op_count; id++) {
        Lease *lease = timeline->lease_of[id];
        if (lease && lease->loop)
            lease->end = max_int(lease->end, timeline->ends[lease->loop->id]);
    }
    return *timeline;
}

bool end_lingering(const LeaseList *leases) {
    bool any = false;
    for (int i = 0; i < leases->count; i++) {
        any |= leases->items[i]->lingers_to != 0;
        leases->items[i]->lingers_to = 0;
    }
    return any;
}

static void drop_ended(LeaseList *live, int now) {
    int kept = 0;
    for (int i = 0; i < live->count; i++)
        if (max_int(live->items[i]->end, live->items[i]->lingers_to) >= now)
            live->items[kept++] = live->items[i];
    live->count = kept;
}

// `live` is sorted by offset, and short: each entry takes 128 bytes or more of a bounded memory.
static void fit_first(Job *job, LeaseList *live, Lease *lease, int64_t floor) {
    int at = 0;
    lease->offset = round_up(floor, lease->alignment);
    for (; at < live->count && lease->offset + lease->bytes > live->items[at]->offset; at++) {
        int64_t after = round_up(live->items[at]->offset + live->items[at]->bytes, lease->alignment);
        lease->offset = after > lease->offset ? after : lease->offset;
    }
    PUSH(job, *live, lease);
    memmove((void *)&live->items[at + 1], (void *)&live->items[at], (size_t)(live->count - 1 - at) * sizeof(Lease *));
    live->items[at] = lease;
}

Packing place_leases(Job *job, const LeaseList *leases, int64_t limit) {
    Packing packing = {0};
    int64_t floor = 0;
    for (int next = 0; next < leases->count && packing.bytes <= limit; next++) {
        Lease *lease = leases->items[next];
        if (next && lease->role != leases->items[next - 1]->role)
            floor = packing.bytes;
        drop_ended(&packing.live, lease->start);
        fit_first(job, &packing.live, lease, floor);
        if (lease->offset + lease->bytes > packing.bytes)
            packing.bytes = lease->offset + lease->bytes;
    }
    return packing;
}
