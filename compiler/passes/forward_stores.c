// A load of what the program has just stored waits for a barrier and for the second-level cache. Kernels written for
// early versions of Triton do that in every trip, to change a tile's layout. The load takes the stored tile instead:
//
//     store(scratch + rows, scale)             store(scratch + rows, scale)
//     sums *= load(scratch + rows)      to     sums *= scale
//
// Only the last write of the same block counts, since any other might reach the same bytes. Takes tile IR, after
// simplify has shared equal pointers.
#include "compiler/analysis/addresses.h"
#include "compiler/ir/builder.h"
#include "compiler/ir/carried.h"
#include "compiler/passes/passes.h"

typedef struct Forwarder {
    Function *function;
    const AddressFacts *facts; // once they are needed
    ValueMap stored;           // loads, by what takes their place
} Forwarder;

static bool reads_back(const Op *load, const Op *store) {
    const Value *mask = store->operands[ACCESS_MASK];
    return load->operands[ACCESS_POINTERS] == store->operands[ACCESS_POINTERS] &&
           (load->operands[ACCESS_MASK] == mask || ir_is_constant(mask, 1)) &&
           load->results[0]->type == store->operands[ACCESS_VALUES]->type &&
           load->attributes.access.cache == CACHE_NONE && !load->attributes.access.is_volatile;
}

// Memory rounds a product, which a sum might otherwise take unrounded.
static bool may_fuse(const Value *value) {
    return ir_made_by(value, OP_MUL) && dtype_is_float(value->type->element);
}

// Of elements that share an address, all would read the one that was stored last.
static bool has_distinct_addresses(Forwarder *forwarder, const Value *pointers) {
    if (!forwarder->facts) {
        forwarder->facts = analyse_addresses(forwarder->function);
        forwarder->stored = ir_value_map(forwarder->function);
    }
    uint64_t bits = 0;
    return distinct_element_bits(forwarder->facts, pointers, &bits) &&
           !facts_rest_on(forwarder->facts, pointers, RESTS_ON_EITHER);
}

static void forward_in(Forwarder *forwarder, Block *block) {
    const Op *store = NULL;
    FOR_EACH_OP (op, block) {
        for (int i = 0; i < ir_block_count(op); i++)
            forward_in(forwarder, op->blocks[i]);
        if (is_control_flow(op) || ir_own_effects(op) & WRITES)
            store = op->code == OP_STORE ? op : NULL;
        if (op->code != OP_LOAD || !store || !reads_back(op, store) || may_fuse(store->operands[ACCESS_VALUES]) ||
            !has_distinct_addresses(forwarder, op->operands[ACCESS_POINTERS]))
            continue;
        Builder builder = builder_at(forwarder->function, block, op);
        builder.place = op->place;
        forwarder->stored.to[op->results[0]->id] = build_select(
            &builder, op->operands[ACCESS_MASK], store->operands[ACCESS_VALUES], op->operands[ACCESS_VALUES]);
        ir_unlink(op);
    }
}

void forward_stores(Function *function) {
    Forwarder forwarder = {.function = function};
    forward_in(&forwarder, &function->body);
    if (forwarder.facts)
        ir_apply_map(&function->body, &forwarder.stored);
}
