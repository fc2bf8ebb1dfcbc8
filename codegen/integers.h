// What is known of integers' bits, and addresses as a base and an offset.
#ifndef TILEC_CODEGEN_INTEGERS_H
#define TILEC_CODEGEN_INTEGERS_H

#include "codegen/emitter.h"

// Whether a scalar of any type is a constant, and its zero-extended bits.
bool emit_constant_bits(Emitter *e, LLVMValueRef value, uint64_t *bits);
LLVMValueRef emit_constant(Emitter *e, LLVMTypeRef type, uint64_t bits);
int emit_type_bits(LLVMTypeRef type);
// Truncates or extends an integer.
LLVMValueRef emit_resize(Emitter *e, LLVMValueRef value, LLVMTypeRef type, bool is_signed);
// The bits of an integer that may be set.
uint64_t emit_possible_bits(Emitter *e, LLVMValueRef value);
void emit_limit_bits(Emitter *e, LLVMValueRef value, uint64_t possible);

// An address as an instruction takes it.
typedef struct Address {
    LLVMValueRef base;
    int32_t offset;
} Address;

Address split_address(LLVMValueRef address);

#endif
