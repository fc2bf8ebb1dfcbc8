#include "compiler/ir/formula.h"

bool is_formula_step(const Op *op) {
    switch (op->code) {
    case OP_ARANGE:
    case OP_BROADCAST:
    case OP_RESHAPE:
    case OP_PERMUTE: return type_is_tile(op->results[0]->type);
    case OP_ASM:
    case OP_LIBDEVICE:
    case OP_MATH: return false;
    default: return OP_INFO[op->code].traits & ELEMENTWISE;
    }
}

static void add_once(Job *job, Table *seen, ValueList *values, Value *value) {
    void **slot = table_slot(job, seen, &value->id, sizeof value->id);
    if (!*slot)
        PUSH(job, *values, value);
    *slot = value;
}

bool collect_formulas(Job *job, Value *const *operands, int limit, ValueList *values) {
    Table seen = {0};
    *values = (ValueList){0};
    add_once(job, &seen, values, operands[ACCESS_POINTERS]);
    add_once(job, &seen, values, operands[ACCESS_MASK]);
    for (int next = 0; next < values->count && values->count <= limit; next++) {
        const Value *value = values->items[next];
        if (type_is_scalar(value->type))
            continue;
        if (!value->op || !is_formula_step(value->op))
            return false;
        for (int i = 0; i < value->op->operand_count; i++)
            add_once(job, &seen, values, value->op->operands[i]);
    }
    return values->count <= limit;
}
