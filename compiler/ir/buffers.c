#include "compiler/ir/buffers.h"

#include "compiler/ir/carried.h"

// Follows views back to a maker's result, or to a value that a loop or a branch passes on.
static const Value *viewed_buffer(const Value *buffer) {
    while (buffer->op && !(OP_INFO[buffer->op->code].traits & MAKES_BUFFER) && !is_control_flow(buffer->op))
        buffer = buffer->op->operands[buffer->op->code == OP_DOT_WAIT ? buffer->index : 0];
    return buffer;
}

Op *buffer_maker(const Value *buffer) {
    Op *op = viewed_buffer(buffer)->op;
    return op && !is_control_flow(op) ? op : NULL;
}

OpList buffer_makers(Job *job, const Value *buffer) {
    OpList makers = {0};
    LIST(const Value *) pending = {0};
    Table seen = {0};
    for (PUSH(job, pending, buffer); pending.count;) {
        const Value *value = viewed_buffer(pending.items[--pending.count]);
        int index = 0;
        const Op *owner = slot_of_value(value, &index);
        if (!owner) {
            PUSH(job, makers, value->op);
            continue;
        }
        void **was_seen = table_slot(job, &seen, &owner->results[index]->id, sizeof value->id);
        Slot slot = *was_seen ? (Slot){0} : slot_values(owner, index);
        *was_seen = owner->results[index];
        for (int i = 0; i < slot.count; i++)
            PUSH(job, pending, slot.values[i]);
    }
    return makers;
}
