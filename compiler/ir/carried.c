#include "compiler/ir/carried.h"

Slot slot_values(const Op *owner, int slot) {
    Value *result = owner->results[slot];
    Block *const *blocks = owner->blocks;
    if (owner->code == OP_IF)
        return (Slot){{result, blocks[0]->last->operands[slot], blocks[1]->last->operands[slot]}, 3};
    if (owner->code == OP_FOR)
        return (Slot){{result, owner->operands[FOR_FIRST_CARRIED + slot], blocks[0]->arguments.items[1 + slot],
                       blocks[0]->last->operands[slot]},
                      4};
    return (Slot){{result, owner->operands[slot], blocks[0]->arguments.items[slot], blocks[1]->arguments.items[slot],
                   blocks[1]->last->operands[slot]},
                  5};
}

const Op *slot_of_use(const Op *user, int operand, int *slot) {
    *slot = operand - (user->code == OP_FOR ? FOR_FIRST_CARRIED : 0);
    if (user->code != OP_YIELD)
        return is_loop(user) && *slot >= 0 ? user : NULL;
    const Op *owner = user->parent->owner;
    bool is_test = owner->code == OP_WHILE && user->parent == owner->blocks[0];
    return is_control_flow(owner) && !is_test ? owner : NULL;
}

const Op *slot_of_value(const Value *value, int *slot) {
    const Op *owner = value->op ? value->op : value->block->owner;
    if (!owner || !is_control_flow(owner))
        return NULL;
    *slot = value->index - (!value->op && owner->code == OP_FOR);
    return *slot >= 0 ? owner : NULL;
}
