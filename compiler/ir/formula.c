#include "compiler/ir/formula.h"

#include "compiler/ir/evaluate.h"

bool is_formula_step(const Op *op) {
    switch (op->code) {
    case OP_ARANGE:
    case OP_CONVERT:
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

static bool is_wide_signed(DType type) {
    return type == DTYPE_I32 || type == DTYPE_I64;
}

static bool is_host_step(const Op *op) {
    const Op *divisor = op->code == OP_DIV ? ir_made_by(op->operands[1], OP_CONSTANT) : NULL;
    DType element = op->results[0]->type->element;
    switch (op->code) {
    case OP_CONSTANT:
    case OP_HINT: return true;
    case OP_ADDPTR:
    case OP_CAST:
    case OP_ADD:
    case OP_SUB:
    case OP_MUL:
    case OP_AND: return is_wide_signed(element) || element == DTYPE_U64 || dtype_is_pointer(element);
    case OP_DIV: return divisor && is_wide_signed(element) && integer_value(element, divisor->attributes.bits) > 0;
    default: return false;
    }
}

// `room` bounds the steps of one value, and so the recursion.
static bool fits_host_steps(const Value *value, int *room) {
    DType element = value->type->element;
    if (--*room < 0 || !type_is_scalar(value->type) || dtype_is_float(element) || element == DTYPE_I1)
        return false;
    if (!value->op)
        return !value->block->owner;
    bool fits = is_host_step(value->op);
    for (int i = 0; fits && i < value->op->operand_count; i++)
        fits = fits_host_steps(value->op->operands[i], room);
    return fits;
}

bool is_host_value(const Value *scalar) {
    enum { MAX_STEPS_A_VALUE = 24 };
    int room = MAX_STEPS_A_VALUE;
    return fits_host_steps(scalar, &room);
}
