// Histograms: the bins lie in scratch, and threads count into them with atomic additions.
#include "codegen/integers.h"
#include "codegen/operations.h"
#include "codegen/statement.h"
#include "layouts/access.h"

static void count_values(Emitter *e, const Op *op, LLVMValueRef bins) {
    const Layout *layout = &op->operands[0]->type->layout;
    const LLVMValueRef *values = emit_registers(e, op->operands[0]), *mask = emit_registers(e, op->operands[1]);
    LLVMValueRef bin_count = emit_i32(e, shape_elements(&op->results[0]->type->shape));
    for (int r = 0; r < layout_registers(layout); r++) {
        LLVMValueRef has_bin = emit_compare(e, LLVMIntULT, values[r], bin_count);
        LLVMValueRef offset = emit_binary_with(e, LLVMShl, values[r], WORD_BITS);
        Statement count = statement_begin(e, NULL);
        statement_guard(&count, emit_binary(e, LLVMAnd, emit_once_an_element(e, layout, mask[r]), has_bin));
        statement_add(&count, "red.shared.add.u32 ");
        statement_address(&count, split_address(emit_binary(e, LLVMAdd, offset, bins)));
        statement_add(&count, ", 1");
        statement_end(&count, NULL);
    }
}

void emit_histogram(Emitter *e, const Op *op) {
    const Type *type = op->results[0]->type;
    Layout shared = layout_row_major(&type->shape);
    LLVMValueRef bins = emit_shared_base(e, op);
    LLVMValueRef *zeros = NEW_ARRAY(e->job, LLVMValueRef, layout_registers(&type->layout));
    for (int r = 0; r < layout_registers(&type->layout); r++)
        zeros[r] = emit_i32(e, 0);

    emit_tile_store(e, bins, &shared, &type->layout, type->element, zeros);
    emit_barrier(e);
    count_values(e, op, bins);
    emit_barrier(e);
    emit_tile_load(e, bins, &shared, &type->layout, type->element, 0, 0, emit_define(e, op->results[0]));
}
