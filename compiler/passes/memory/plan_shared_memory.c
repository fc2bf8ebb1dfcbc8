// Gives each buffer and each operation's scratch an offset, reusing what is no longer live.
// Needs: layout IR. Leaves: shared_offset and shared_bytes set, or fails if the target has too little.
#include "compiler/analysis/origins.h"
#include "compiler/ir/carried.h"
#include "compiler/ir/text.h"
#include "compiler/passes/memory/shared_memory.h"
#include "compiler/passes/passes.h"

// A swizzle's pattern repeats after eight lines of 128 bytes, and wgmma counts those from address 0.
enum { BUFFER_ALIGNMENT = 1024, SMALL_SCRATCH = 1024 };

// Times number the operations in program order.
typedef struct Lease {
    Op *op;
    int64_t bytes, offset;
    int start, end;
    const Op *loop; // the outermost one that uses it but does not make it, with whose end it ends at the earliest
} Lease;

typedef struct Planner {
    Function *function;
    Use **uses;
    LIST(Lease *) leases;  // by start
    Lease **lease_of;      // by operation id
    int *end_of;           // by operation id: the time of the last operation within it
    LIST(Lease *) filling; // buffers with copies that may still be under way
    Lease *small_scratch;
    int now;
} Planner;

static void use_lease(Planner *planner, Lease *lease, const Op *user) {
    lease->end = planner->now;
    for (const Block *block = user->parent; block->owner && block != lease->op->parent; block = block->owner->parent)
        if (is_loop(block->owner))
            lease->loop = block->owner;
}

static void open_lease(Planner *planner, Op *op, int64_t bytes) {
    Lease *lease = NEW(planner->function->job, Lease);
    *lease = (Lease){.op = op, .bytes = bytes, .start = planner->now, .end = planner->now};
    PUSH(planner->function->job, planner->leases, lease);
    planner->lease_of[op->id] = lease;
    if (op->code == OP_SPECIALISE) {
        lease->loop = op;
        return;
    }
    // Successive reductions then alternate between two places, and each one's own barrier guards the other's.
    bool is_small = !makes_buffer(op) && bytes <= SMALL_SCRATCH;
    if (is_small && planner->small_scratch)
        planner->small_scratch->end = planner->now;
    planner->small_scratch = is_small ? lease : NULL;
}

static void find_leases(Planner *planner, const Block *block) {
    FOR_EACH_OP (op, block) {
        planner->now++;
        for (int i = 0; i < op->operand_count; i++)
            if (type_is_buffer(op->operands[i]->type))
                use_lease(planner, planner->lease_of[buffer_origin(op->operands[i])->id], op);
        if (op->code == OP_ASYNC_COPY)
            PUSH(planner->function->job, planner->filling,
                 planner->lease_of[buffer_origin(op->operands[ACCESS_VALUES])->id]);
        if (op->code == OP_ASYNC_WAIT && op->attributes.pending == 0)
            while (planner->filling.count)
                planner->filling.items[--planner->filling.count]->end = planner->now;
        int64_t bytes = shared_bytes_of(planner->function, op, planner->uses);
        if (bytes)
            open_lease(planner, op, bytes);
        for (int i = 0; i < ir_block_count(op); i++)
            find_leases(planner, op->blocks[i]);
        planner->end_of[op->id] = planner->now;
    }
}

static int alignment_of(const Lease *lease) {
    bool is_swizzled = makes_buffer(lease->op) && type_tile_bytes(lease->op->results[0]->type) > SCRATCH_ALIGNMENT;
    return is_swizzled ? BUFFER_ALIGNMENT : SCRATCH_ALIGNMENT;
}

static _Noreturn void fail_to_fit(Function *function, Lease *const *live, int count) {
    const Lease *largest = live[0];
    for (int i = 1; i < count; i++)
        largest = live[i]->bytes > largest->bytes ? live[i] : largest;
    const Op *op = largest->op;
    const Type *type = op->result_count ? op->results[0]->type : op->operands[0]->type;
    const char *tile = ir_type_name(function->job, ir_tile_type(function, type->element, &type->shape, NULL));
    fail_at_with(function->job, STATUS_DOES_NOT_FIT, op->place ? op->place : function->place,
                 "the kernel needs at least %lld bytes of shared memory, but %s has %d; %lld are for %s%s here. "
                 "Use smaller blocks%s",
                 (long long)live[count - 1]->offset + live[count - 1]->bytes, target_name(&function->target),
                 target_shared_limit(&function->target), (long long)largest->bytes,
                 type->stages > 1 ? job_format(function->job, "%d stages of ", type->stages) : "", tile,
                 type->stages > 1 ? " or a lower num_stages" : "");
}

// First fit. `live` is sorted by offset, and short: each entry takes 128 bytes or more of a bounded memory.
static void place_leases(Planner *planner) {
    Function *function = planner->function;
    LIST(Lease *) live = {0};
    for (int next = 0; next < planner->leases.count; next++) {
        Lease *lease = planner->leases.items[next];
        int kept = 0, at = 0;
        for (int i = 0; i < live.count; i++)
            if (live.items[i]->end >= lease->start)
                live.items[kept++] = live.items[i];
        live.count = kept;
        for (; at < live.count && lease->offset + lease->bytes > live.items[at]->offset; at++)
            lease->offset = round_up(live.items[at]->offset + live.items[at]->bytes, alignment_of(lease));
        PUSH(function->job, live, lease);
        for (int i = live.count - 1; i > at; i--)
            live.items[i] = live.items[i - 1];
        live.items[at] = lease;
        if (lease->offset + lease->bytes > target_shared_limit(&function->target))
            fail_to_fit(function, live.items, live.count);
        lease->op->shared_offset = (int)lease->offset;
        function->shared_bytes = max_int(function->shared_bytes, (int)(lease->offset + lease->bytes));
    }
}

static Planner time_leases(Function *function) {
    Planner planner = {.function = function,
                       .uses = ir_find_uses(function),
                       .lease_of = NEW_ARRAY(function->job, Lease *, function->op_count),
                       .end_of = NEW_ARRAY(function->job, int, function->op_count)};
    find_leases(&planner, &function->body);
    for (int i = 0; i < planner.leases.count; i++) {
        Lease *lease = planner.leases.items[i];
        if (lease->loop)
            lease->end = max_int(lease->end, planner.end_of[lease->loop->id]);
    }
    return planner;
}

void plan_shared_memory(Function *function) {
    Planner planner = time_leases(function);
    function->shared_bytes = 0;
    place_leases(&planner);
}

SharedLeases shared_leases(Function *function) {
    Planner planner = time_leases(function);
    SharedLeases all = {0};
    for (int i = 0; i < planner.leases.count; i++) {
        const Lease *lease = planner.leases.items[i];
        PUSH(function->job, all, ((SharedLease){lease->op, lease->bytes, lease->start, lease->end}));
    }
    return all;
}
