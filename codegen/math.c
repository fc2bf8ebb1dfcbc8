// Mathematical functions. In fp32, exp, exp2, sqrt and rsqrt are the approximate instructions that Triton uses; the
// others, and all of fp64, are exact instructions or come from libdevice.
#include "codegen/elementwise.h"
#include "codegen/instructions.h"

// For fp32 and for fp64.
static const char *const IN_LIBDEVICE[MATH_CEIL + 1][2] = {
    [MATH_EXP] = {NULL, "__nv_exp"},        [MATH_EXP2] = {NULL, "__nv_exp2"},
    [MATH_LOG] = {"__nv_logf", "__nv_log"}, [MATH_LOG2] = {"__nv_log2f", "__nv_log2"},
    [MATH_SIN] = {"__nv_sinf", "__nv_sin"}, [MATH_COS] = {"__nv_cosf", "__nv_cos"},
    [MATH_RSQRT] = {NULL, "__nv_rsqrt"},    [MATH_ERF] = {"__nv_erff", "__nv_erf"},
};

const char *libdevice_function_for(const Op *op) {
    if (op->code == OP_LIBDEVICE)
        return op->text;
    if (op->code != OP_MATH && op->code != OP_REM)
        return NULL;
    DType type = op->results[0]->type->element;
    if (op->code == OP_MATH)
        return IN_LIBDEVICE[op->attributes.function][type == DTYPE_FP64];
    // LLVM's own remainder loses every digit once the quotient is large.
    return type == DTYPE_FP32 ? "__nv_fmodf" : type == DTYPE_FP64 ? "__nv_fmod" : NULL;
}

LLVMValueRef emit_math(Emitter *e, MathFunction function, LLVMValueRef value) {
    bool flushes = !(e->function->target.modes & MODE_KEEP_SUBNORMALS);
    if (function == MATH_SQRT && LLVMTypeOf(value) == e->f32)
        return emit_intrinsic(e, flushes ? "llvm.nvvm.sqrt.approx.ftz.f" : "llvm.nvvm.sqrt.approx.f", e->f32, &value,
                              1);
    switch (function) {
    case MATH_EXP:
        value = emit_plain_binary(e, LLVMFMul, value, LLVMConstReal(e->f32, 1.4426950408889634));
        return emit_overloaded(e, "llvm.exp2", &value, 1); // is ex2.approx.f32
    case MATH_EXP2: return flushes ? emit_flushed_exp2(e, value) : emit_overloaded(e, "llvm.exp2", &value, 1);
    case MATH_RSQRT:
        return emit_intrinsic(e, flushes ? "llvm.nvvm.rsqrt.approx.ftz.f" : "llvm.nvvm.rsqrt.approx.f", e->f32, &value,
                              1);
    case MATH_FLOOR: return emit_overloaded(e, "llvm.floor", &value, 1);
    case MATH_CEIL: return emit_overloaded(e, "llvm.ceil", &value, 1);
    default:
        JOB_REQUIRE(e->job, function == MATH_SQRT || function == MATH_SQRT_RN);
        return emit_overloaded(e, "llvm.sqrt", &value, 1);
    }
}
