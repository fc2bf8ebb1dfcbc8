// The logistic function 1 / (1 + exp(x)), which sigmoid, SiLU, tanh and GELU are made of. The general instructions test
// for tiny powers and for huge divisors, and scale them. Here the same bits come out without the tests.
#include "codegen/elementwise.h"
#include "codegen/instructions.h"
#include "codegen/integers.h"

// Beside such a constant a subnormal number is lost in rounding, and a quarter of it is exact.
static bool is_moderate(Emitter *e, LLVMValueRef value, double *number) {
    LLVMBool loses_bits = false;
    *number = LLVMTypeOf(value) == e->f32 && LLVMIsAConstantFP(value) ? LLVMConstRealGetDouble(value, &loses_bits) : 0;
    return *number >= 0x1p-20 && *number <= 0x1p20;
}

static bool is_call_of(LLVMValueRef value, const char *name) {
    size_t length = 0;
    return LLVMIsACallInst(value) && strcmp(LLVMGetValueName2(LLVMGetCalledValue(value), &length), name) == 0;
}

static const char FLUSHED_EXP2[] = "ex2.approx.ftz.f32 $0, $1;";

LLVMValueRef emit_flushed_exp2(Emitter *e, LLVMValueRef exponent) {
    return emit_pure_asm(e, FLUSHED_EXP2, "=f,f", e->f32, &exponent, 1);
}

LLVMValueRef emit_addend(Emitter *e, LLVMValueRef addend, LLVMValueRef other) {
    double number = 0;
    if (!is_moderate(e, other, &number) || !is_call_of(addend, "llvm.exp2.f32"))
        return addend;
    return emit_flushed_exp2(e, LLVMGetOperand(addend, 0));
}

// div.full takes a quarter of both sides where the reciprocal would be subnormal. Doing so always changes nothing else.
LLVMValueRef emit_logistic(Emitter *e, LLVMValueRef dividend, LLVMValueRef divisor) {
    double scale = 0, offset = 0;
    if (!is_moderate(e, dividend, &scale) || !is_instruction(divisor, LLVMFAdd))
        return NULL;
    int side = is_moderate(e, LLVMGetOperand(divisor, 0), &offset);
    LLVMValueRef power = LLVMGetOperand(divisor, (unsigned)side);
    if (!is_asm_of(power, FLUSHED_EXP2) || !is_moderate(e, LLVMGetOperand(divisor, !side), &offset))
        return NULL;
    LLVMValueRef terms[] = {power, LLVMConstReal(e->f32, 0.25), LLVMConstReal(e->f32, offset / 4)};
    LLVMValueRef quarter = emit_overloaded(e, "llvm.fma", terms, COUNT_OF(terms));
    LLVMValueRef reciprocal = emit_intrinsic(e, "llvm.nvvm.rcp.approx.ftz.f", e->f32, &quarter, 1);
    // As an intrinsic, it is no product for a later sum to contract with.
    LLVMValueRef factors[] = {reciprocal, LLVMConstReal(e->f32, scale / 4), LLVMConstReal(e->f32, -0.0)};
    return emit_overloaded(e, "llvm.fma", factors, COUNT_OF(factors));
}
