// Arithmetic, casts and mathematical functions, an element at a time.
#ifndef TILEC_CODEGEN_ELEMENTWISE_H
#define TILEC_CODEGEN_ELEMENTWISE_H

#include "codegen/emitter.h"

void emit_elementwise(Emitter *e, const Op *op);
// The same for these registers of a result that is already defined.
void emit_some_elements(Emitter *e, const Op *op, const uint32_t *registers, int count);
// The same for one element, of an operation with at most three operands.
LLVMValueRef emit_one_element(Emitter *e, const Op *op, LLVMValueRef *operands);
// One element of an operation from OP_ADD to OP_FMA.
LLVMValueRef emit_arithmetic(Emitter *e, Opcode code, Attributes attributes, DType type, LLVMValueRef *operands);
void emit_casts(Emitter *e, const LLVMValueRef *values, int count, DType from, DType to, Rounding rounding,
                LLVMValueRef *results);
// The libdevice function that an operation needs, or null.
const char *libdevice_function_for(const Op *op);
LLVMValueRef emit_math(Emitter *e, MathFunction function, LLVMValueRef value);
// Of an fp32, with zero for a subnormal result.
LLVMValueRef emit_flushed_exp2(Emitter *e, LLVMValueRef exponent);
// `addend`, or something cheaper that gives the same sum with `other`.
LLVMValueRef emit_addend(Emitter *e, LLVMValueRef addend, LLVMValueRef other);
// The approximate quotient of a constant by another plus a power of two. Null if the operands have no such form.
LLVMValueRef emit_logistic(Emitter *e, LLVMValueRef dividend, LLVMValueRef divisor);
// Brings the functions that the kernel needs into its module, while that is still empty; and takes them out again.
void libdevice_link(Emitter *e);
void libdevice_unlink(Emitter *e);
LLVMValueRef emit_libdevice_call(Emitter *e, const char *name, LLVMTypeRef result, LLVMValueRef *arguments, int count);

// The first or the second two of the four fp8 numbers in a word, as a vector. The target must have FEATURE_FP8.
LLVMValueRef emit_fp8_pair_as_fp16(Emitter *e, DType from, LLVMValueRef word, int pair);

#endif
