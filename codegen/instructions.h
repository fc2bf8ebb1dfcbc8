// Builds LLVM instructions, sharing equal ones where an earlier one dominates.
#ifndef TILEC_CODEGEN_INSTRUCTIONS_H
#define TILEC_CODEGEN_INSTRUCTIONS_H

#include "codegen/state.h"

// The slot of the instruction that these words describe: null unless an equal one dominates. The caller fills it.
LLVMValueRef *emit_numbered(Emitter *e, const uintptr_t *key, int count);
LLVMValueRef *emit_numbered_call(Emitter *e, LLVMValueRef callee, LLVMValueRef *arguments, int count);
// Whether emit_plain_binary made this instruction in the current stretch.
bool emit_is_from_here(const Emitter *e, LLVMValueRef binary);
void emit_open_stretch(Emitter *e);
void emit_close_stretch(Emitter *e);
// Between these two, instructions go before the outermost open loop.
Position emit_leave_loops(Emitter *e);
void emit_return_to(Emitter *e, Position position);
// Records an instruction without effects, for emit_remove_unused.
LLVMValueRef emit_pure(Emitter *e, LLVMValueRef instruction);
void emit_remove_unused(Emitter *e);

// Shared, but with no rule of integers.c applied.
LLVMValueRef emit_plain_binary(Emitter *e, LLVMOpcode code, LLVMValueRef left, LLVMValueRef right);
LLVMValueRef emit_plain_cast(Emitter *e, LLVMOpcode code, LLVMValueRef value, LLVMTypeRef type);
LLVMValueRef emit_plain_compare(Emitter *e, LLVMIntPredicate predicate, LLVMValueRef left, LLVMValueRef right);
LLVMValueRef emit_float_compare(Emitter *e, LLVMRealPredicate predicate, LLVMValueRef left, LLVMValueRef right);
LLVMValueRef emit_bitcast(Emitter *e, LLVMValueRef value, LLVMTypeRef type);
// An intrinsic whose only overloaded type is that of its result and its first argument, named without a suffix.
LLVMValueRef emit_overloaded(Emitter *e, const char *name, LLVMValueRef *arguments, int count);
LLVMValueRef emit_special_register(Emitter *e, const char *name);
LLVMTypeRef emit_signature(Emitter *e, LLVMTypeRef result, LLVMValueRef *arguments, int count);
// LLVM tries its thousands of NVVM intrinsics one by one, so those late in its list compile quicker as inline PTX.
LLVMValueRef emit_pure_asm(Emitter *e, const char *code, const char *constraints, LLVMTypeRef result,
                           LLVMValueRef *arguments, int count);
// Whether a value is what this inline PTX gives.
bool is_asm_of(LLVMValueRef value, const char *code);
// Memory of this thread's own, for the whole kernel.
LLVMValueRef emit_local_memory(Emitter *e, LLVMTypeRef type, unsigned alignment);

// Whether a value is an instruction of this kind.
static inline bool is_instruction(LLVMValueRef value, LLVMOpcode code) {
    return LLVMGetInstructionOpcode(value) == code;
}

#endif
