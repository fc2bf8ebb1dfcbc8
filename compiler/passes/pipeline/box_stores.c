// A box store needs no barrier: each warp passes its own share of the tile through its own shared memory, piece by
// piece, and goes on while the last pieces drain. Nothing orders it with other accesses, so it serves only a store
// that is the kernel's only access through its parameter, and that runs once, or seldom enough to wait for its last
// run.
#include "compiler/analysis/boxes.h"
#include "compiler/analysis/origins.h"
#include "compiler/ir/box_store.h"
#include "compiler/ir/carried.h"
#include "compiler/passes/explain.h"
#include "compiler/passes/pipeline/rings.h"

typedef LIST(Op *) OpList;

static bool is_access(const Op *op) {
    return op->code == OP_LOAD || op->code == OP_STORE || op->code == OP_ATOMIC || op->code == OP_PRODUCE;
}

// The parameters that exactly one operation goes through; none if anything orders all accesses.
static Origins find_private_origins(Function *function, const Origins *origins) {
    Origins once = 0, again = 0;
    for (const Op *op = function->body.first; op; op = ir_walk_next(&function->body, op)) {
        if (orders_all_accesses(op))
            return 0;
        if (!is_access(op))
            continue;
        Origins these = origins[op->operands[op->code == OP_PRODUCE ? RING_CORNER : ACCESS_POINTERS]->id];
        again |= once & these;
        once |= these;
    }
    return once & ~again;
}

// The body of one of the grid's programs.
static const Block *program_body(const Function *function) {
    const Op *op = function->body.last;
    while (function->plan.is_persistent && op->code != OP_FOR)
        op = op->previous;
    return function->plan.is_persistent ? op->blocks[0] : &function->body;
}

static bool repeats(const Function *function, const Op *op) {
    for (const Block *block = op->parent; block != program_body(function); block = block->owner->parent)
        if (is_loop(block->owner))
            return true;
    return false;
}

static bool lower_store(Function *function, const AddressFacts *facts, Op *store) {
    Builder builder = builder_at(function, store->parent, store);
    builder.place = store->place;
    const Op *convert = ir_made_by(store->operands[ACCESS_VALUES], OP_CONVERT);
    Box box;
    if (!convert)
        return false;
    const char *fault = find_box(&builder, facts, store, &box);
    if (fault) {
        remark(function, store->place, "not TMA", fault);
        return false;
    }
    Value *tile = convert->operands[0];
    const Type *staging = box_store_staging(function, tile->type, box.column_axis, &box.map);
    int map = staging ? plan_tensor_map(function, &box.map) : -1;
    if (map < 0)
        return false;
    // The staging buffer stays in use from one program to the next.
    Op *outermost = store;
    while (outermost->parent->owner)
        outermost = outermost->parent->owner;
    Builder outside = builder_at(function, &function->body, outermost);
    outside.place = store->place;
    Value *buffer = ir_add_result(function, build_op(&outside, OP_ALLOCATE, NULL, 0), staging);
    if (repeats(function, store)) {
        build_op(&builder, OP_BOX_WAIT, &buffer, 1)->attributes.until_written = true;
        build_op(&builder, OP_BARRIER, NULL, 0);
    }
    Op *op = build_box_op(&builder, OP_BOX_STORE, buffer, tile, &box);
    op->attributes.box.map = map;
    op->attributes.box.column_axis = box.column_axis;
    outside.before = NULL;
    build_op(&outside, OP_BOX_WAIT, &buffer, 1);
    ir_unlink(store);
    return true;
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

bool store_through_maps(Function *function) {
    const Origins *origins = find_origins(function, ir_find_uses(function));
    Origins private_origins = find_private_origins(function, origins);
    const AddressFacts *facts = analyse_addresses(function);
    OpList stores = {0};
    find_rare_stores(function->job, program_body(function), &stores);
    bool has_lowered = false;
    for (int i = 0; i < stores.count; i++) {
        Origins these = origins[stores.items[i]->operands[ACCESS_POINTERS]->id];
        if (these && !(these & ~private_origins))
            has_lowered |= lower_store(function, facts, stores.items[i]);
    }
    return has_lowered;
}
