// A box store needs no barrier: each warp passes its own share of the tile through its own shared memory, piece by
// piece, and goes on while the last pieces drain. Nothing orders it with other accesses, so it serves only a store
// that is the kernel's only access through its parameter, and that runs once, or seldom enough to wait for its last
// run.
#include "compiler/ir/carried.h"
#include "compiler/passes/pipeline/lowering.h"
#include "compiler/passes/pipeline/transfers.h"

// The parameters that exactly one operation goes through; none if anything orders all accesses.
static Origins find_private_origins(Function *function, const Origins *origins) {
    Origins once = 0, again = 0;
    for (const Op *op = function->body.first; op; op = ir_walk_next(&function->body, op)) {
        if (orders_all_accesses(op))
            return 0;
        Origins these = is_pointer_access(op) ? origins[op->operands[ACCESS_POINTERS]->id] : 0;
        again |= once & these;
        once |= these;
    }
    return once & ~again;
}

static bool holds_a_loop(const Block *block) {
    FOR_EACH_OP (op, block)
        if (is_loop(op))
            return true;
    return false;
}

static void find_rare_stores(Job *job, const Block *block, OpList *stores) {
    FOR_EACH_OP (op, block) {
        if (op->code == OP_STORE)
            PUSH(job, *stores, op);
        if (op->code == OP_IF || (op->code == OP_FOR && holds_a_loop(op->blocks[0])))
            for (int i = 0; i < ir_block_count(op); i++)
                find_rare_stores(job, op->blocks[i], stores);
    }
}

OpList find_lone_stores(Function *function, const Origins *origins) {
    Origins private_origins = find_private_origins(function, origins);
    OpList rare = {0}, lone = {0};
    find_rare_stores(function->job, &function->body, &rare);
    for (int i = 0; i < rare.count; i++) {
        Origins these = origins[rare.items[i]->operands[ACCESS_POINTERS]->id];
        if (these && !(these & ~private_origins))
            PUSH(function->job, lone, rare.items[i]);
    }
    return lone;
}

void shrink_staging(Function *function, Schedule *schedule) {
    if (!schedule->stores.count)
        return;
    // Other candidates share the list.
    size_t bytes = (size_t)schedule->stores.count * sizeof(BoxStore);
    schedule->stores.items = job_copy(function->job, schedule->stores.items, bytes);
    for (int i = 0; i < schedule->stores.count; i++) {
        const Type **staging = &schedule->stores.items[i].pieces.staging;
        *staging = ir_buffer_type(function, (*staging)->element, &(*staging)->shape, &(*staging)->encoding, 1);
    }
}

// After an early return, the whole kernel is one branch. The buffer is made within it, so that it can take the bytes of
// the rings.
Op *first_user_of_staging(const Schedule *schedule, const BoxStore *planned) {
    return schedule->is_persistent || ir_repeats(planned->store) ? ir_outermost(planned->store) : planned->store;
}

void lower_box_store(Function *function, const BoxStore *planned) {
    Op *store = planned->store, *first = first_user_of_staging(function->schedule, planned);
    Builder outside = builder_at(function, first->parent, first);
    Builder builder = builder_at(function, store->parent, store);
    outside.place = builder.place = store->place;
    Value *buffer = ir_add_result(function, build_op(&outside, OP_ALLOCATE, NULL, 0), planned->pieces.staging);
    if (ir_repeats(store)) {
        build_op(&builder, OP_BOX_WAIT, &buffer, 1)->attributes.until_written = true;
        build_op(&builder, OP_BARRIER, NULL, 0);
    }
    Op *op = build_transfer_op(&builder, OP_BOX_STORE, buffer, planned->tile, store, &planned->transfer);
    op->attributes.column_axis = planned->column_axis;
    outside.before = outside.block->owner ? outside.block->last : NULL;
    build_op(&outside, OP_BOX_WAIT, &buffer, 1);
    ir_unlink(store);
}
