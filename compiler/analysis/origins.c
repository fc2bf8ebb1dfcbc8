#include "compiler/analysis/origins.h"

#include "compiler/ir/box.h"
#include "compiler/ir/carried.h"

typedef struct Spread {
    Job *job;
    Origins *origins;
    ValueList changed;
} Spread;

// Addresses also travel as 64-bit integers.
static void add_origins(Spread *spread, Value *const *values, int count, Origins more) {
    for (int i = 0; i < count; i++) {
        DType element = values[i]->type->element;
        if (dtype_bits(element) == 64 && element != DTYPE_FP64 && more & ~spread->origins[values[i]->id]) {
            spread->origins[values[i]->id] |= more;
            PUSH(spread->job, spread->changed, values[i]);
        }
    }
}

static void pass_on(Spread *spread, const Use *use, Origins origins) {
    int slot = 0;
    const Op *owner = slot_of_use(use->op, use->operand, &slot);
    if (owner) {
        Slot carried = slot_values(owner, slot);
        for (int i = 0; i < carried.count; i++)
            if (slot_of_value(carried.values[i], &slot) == owner)
                add_origins(spread, &carried.values[i], 1, origins);
    } else if (!is_control_flow(use->op) && use->op->code != OP_LOAD && use->op->code != OP_ATOMIC) {
        add_origins(spread, use->op->results, use->op->result_count, origins);
    }
}

const Origins *find_origins(Function *function, Use *const *uses) {
    Spread spread = {.job = function->job, .origins = NEW_ARRAY(function->job, Origins, function->value_count)};
    const ValueList *parameters = &function->body.arguments;
    for (int i = 0, pointers = 0; i < parameters->count; i++)
        if (dtype_is_pointer(parameters->items[i]->type->element))
            add_origins(&spread, &parameters->items[i], 1, UINT64_C(1) << pointers++ % 64);
    while (spread.changed.count) {
        const Value *value = spread.changed.items[--spread.changed.count];
        for (const Use *use = uses[value->id]; use; use = use->next)
            pass_on(&spread, use, spread.origins[value->id]);
    }
    return spread.origins;
}

Origins written_origins(const Block *block, const Origins *origins) {
    Origins written = 0;
    for (const Op *op = block->first; op; op = ir_walk_next(block, op))
        if (OP_INFO[op->code].traits & STORES)
            written |= origins[access_addresses(op)->id];
    return written;
}
