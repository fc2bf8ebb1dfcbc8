// Dots by mma.sync. Fragments are loaded from buffers as K reaches them, which keeps few in registers at a time.
#include "codegen/dot.h"

typedef struct Instruction {
    const char *name;
    LLVMTypeRef word_type, result_type;
} Instruction;

// LLVM names an instruction by the types that tell it from its kin.
static Instruction choose_instruction(Emitter *e, DType left, DType right, LLVMTypeRef sum_type) {
    const char *types = dot_type_name(left);
    if (left == DTYPE_FP16)
        types = "f32.f32";
    else if (dtype_is_fp8(left))
        types = job_format(e->job, "f32.%s.%s.f32", types, dot_type_name(right));
    if (dtype_is_fp8(left))
        emit_require(e, FEATURE_FP8_MMA);
    return (Instruction){
        job_format(e->job, "llvm.nvvm.mma.m16n8k%d.row.col.%s", DOT_STEP_BYTES / dtype_bytes(left), types),
        left == DTYPE_FP16 ? LLVMVectorType(emit_element_type(e, left), 2) : e->i32,
        outputs_type(e, (LLVMTypeRef[]){sum_type, sum_type, sum_type, sum_type}, 4)};
}

static void multiply_fragments(Emitter *e, const Instruction *instruction, Matrix *operands, Cell first, int k) {
    enum { WORDS = 6, SUMS = 4 };
    Matrix *result = &operands[DOT_ACCUMULATOR];
    LLVMValueRef arguments[WORDS + SUMS];
    left_fragment(e, &operands[DOT_LEFT], (Cell){first.batch, first.row, k}, arguments);
    right_fragment(e, &operands[DOT_RIGHT], (Cell){first.batch, k, first.column}, arguments + 4);
    for (int i = 0; i < WORDS; i++)
        arguments[i] = emit_cast(e, LLVMBitCast, arguments[i], instruction->word_type);
    for (int i = 0; i < SUMS; i++)
        arguments[WORDS + i] = matrix_element(e, result, accumulator_cell(result, first, i));
    LLVMValueRef sums = emit_intrinsic(e, instruction->name, instruction->result_type, arguments, WORDS + SUMS);
    for (int i = 0; i < SUMS; i++)
        result->registers[matrix_register(result, accumulator_cell(result, first, i))] = output_of(e, sums, i, SUMS);
}

void emit_mma_dot(Emitter *e, const Op *dot) {
    Matrix operands[] = {dot_operand_matrix(e, dot, DOT_LEFT), dot_operand_matrix(e, dot, DOT_RIGHT),
                         dot_result_matrix(e, dot)};
    const Matrix *result = &operands[DOT_ACCUMULATOR];
    Instruction instruction = choose_instruction(e, operands[DOT_LEFT].element, operands[DOT_RIGHT].element,
                                                 emit_element_type(e, result->element));
    for (int k = 0; k < dot_depth(dot); k += DOT_STEP_BYTES / dtype_bytes(operands[DOT_LEFT].element))
        for (int i = 0; i < layout_registers(&result->layout); i++) {
            Cell first = matrix_cell(result, i);
            if (first.row % 16 == 0 && first.column % 8 == 0)
                multiply_fragments(e, &instruction, operands, first, k);
        }
}
