// Arithmetic, casts and mathematical functions, an element at a time.
#ifndef TILEC_CODEGEN_ELEMENTWISE_H
#define TILEC_CODEGEN_ELEMENTWISE_H

#include "codegen/emitter.h"

void emit_elementwise(Emitter *e, const Op *op);
// The same for one element, of an operation with at most three operands.
LLVMValueRef emit_one_element(Emitter *e, const Op *op, LLVMValueRef *operands);
// One element of an operation from OP_ADD to OP_FMA.
LLVMValueRef emit_arithmetic(Emitter *e, Opcode code, Attributes attributes, DType type, LLVMValueRef *operands);
void emit_casts(Emitter *e, const LLVMValueRef *values, int count, DType from, DType to, Rounding rounding,
                LLVMValueRef *results);
// The libdevice function that an operation needs, or null.
const char *libdevice_function_for(const Op *op);
LLVMValueRef emit_math(Emitter *e, MathFunction function, LLVMValueRef value);
// Brings the functions that the kernel needs into its module, while that is still empty; and takes them out again.
void libdevice_link(Emitter *e);
void libdevice_unlink(Emitter *e);
LLVMValueRef emit_libdevice_call(Emitter *e, const char *name, LLVMTypeRef result, LLVMValueRef *arguments, int count);

#endif
