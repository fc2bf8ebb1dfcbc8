// One element of a formula (compiler/ir/formula.h), at an index that is known only at run time. Changes of shape cost
// nothing: they only change which bits of that index reach each `arange`.
#include "codegen/demand.h"
#include "codegen/elementwise.h"
#include "codegen/slow_copies.h"

// A value of the formula, with the bit of its flat index, or zero, that each bit of the formula's own index sets.
typedef struct View {
    const Value *value;
    uint32_t columns[MAX_TILE_BITS];
} View;

typedef struct Evaluation {
    Emitter *emitter;
    LLVMValueRef index;
    Table elements; // by View
} Evaluation;

static LLVMValueRef element_of_view(Evaluation *evaluation, const View *view);

static LLVMValueRef compute_element(Evaluation *evaluation, const View *view) {
    Emitter *e = evaluation->emitter;
    const Op *op = view->value->op;
    if (op->code == OP_ARANGE) {
        LLVMValueRef position = emit_linear_function(e, evaluation->index, view->columns, MAX_TILE_BITS);
        return emit_binary_with(e, LLVMAdd, position, op->attributes.start);
    }
    View operand = *view;
    if (!(OP_INFO[op->code].traits & ELEMENTWISE)) {
        operand.value = op->operands[0];
        for (int bit = 0; bit < MAX_TILE_BITS; bit++)
            operand.columns[bit] = relabelled_index(op, view->columns[bit]);
        return element_of_view(evaluation, &operand);
    }
    LLVMValueRef *operands = NEW_ARRAY(e->job, LLVMValueRef, op->operand_count);
    for (int i = 0; i < op->operand_count; i++) {
        operand.value = op->operands[i];
        operands[i] = element_of_view(evaluation, &operand);
    }
    return emit_one_element(e, op, operands);
}

static LLVMValueRef element_of_view(Evaluation *evaluation, const View *view) {
    if (type_is_scalar(view->value->type))
        return *emit_registers(evaluation->emitter, view->value);
    void **slot = table_slot(evaluation->emitter->job, &evaluation->elements, view, sizeof *view);
    if (!*slot)
        *slot = compute_element(evaluation, view);
    return *slot;
}

LLVMValueRef emit_formula(Emitter *e, const Value *formula, LLVMValueRef index) {
    View view = {.value = formula};
    for (int bit = 0; bit < shape_bits(&formula->type->shape); bit++)
        view.columns[bit] = 1U << bit;
    return element_of_view(&(Evaluation){.emitter = e, .index = index}, &view);
}

ValueList formula_values(const Emitter *e, const Op *op, int first_operand) {
    ValueList values;
    if (!collect_formulas(e->job, op->operands + first_operand, MAX_FORMULA_VALUES, &values))
        fail_at(e->job, op->place,
                "this access rests on a guess, so its pointers and its mask must follow from ranges and scalars alone");
    return values;
}
