// Conversions between number types. Each rounds once: on the way to a narrow float, a value that fp32 cannot hold is
// rounded to odd, which keeps what the last step needs to know of the lost digits.
#include "codegen/elementwise.h"
#include "codegen/instructions.h"
#include "codegen/integers.h"
#include "codegen/packing.h"

// The most elements that one word holds.
enum { GROUP = 4 };

typedef struct Cast {
    DType from, to;
    Rounding rounding;
} Cast;

static bool is_narrow_float(DType type) {
    return dtype_is_float(type) && dtype_bits(type) < 32;
}

static bool has_fp8_instructions(Emitter *e) {
    if (!emit_has(e, FEATURE_FP8))
        return false;
    emit_require(e, FEATURE_FP8);
    return true;
}

// As NVVM's intrinsics spell a type of 32 or 64 bits.
static const char *short_name(DType type) {
    if (dtype_is_float(type))
        return type == DTYPE_FP64 ? "d" : "f";
    if (dtype_bits(type) == 64)
        return dtype_is_signed(type) ? "ll" : "ull";
    return dtype_is_signed(type) ? "i" : "ui";
}

// LLVM's own conversion to an integer is undefined out of range.
static LLVMValueRef convert_toward_zero(Emitter *e, LLVMValueRef value, DType from, DType to) {
    char name[32];
    stpcpy(stpcpy(stpcpy(stpcpy(stpcpy(name, "llvm.nvvm."), short_name(from)), "2"), short_name(to)), ".rz");
    return emit_intrinsic(e, name, emit_element_type(e, to), &value, 1);
}

static DType at_least_32_bits(DType integer) {
    return dtype_integer(max_int(dtype_bits(integer), 32), dtype_is_signed(integer));
}

// A bf16 is the high half of an fp32. To convert the high one of a pair, ptxas would first move it down.
static LLVMValueRef half_to_fp32(Emitter *e, LLVMValueRef value, DType from) {
    LLVMValueRef pair =
        from == DTYPE_BF16 && is_instruction(value, LLVMExtractElement) ? LLVMGetOperand(value, 0) : NULL;
    if (!pair || LLVMGetVectorSize(LLVMTypeOf(pair)) != 2)
        return emit_plain_cast(e, LLVMFPExt, value, e->f32);
    LLVMValueRef word = emit_bitcast(e, pair, e->i32);
    bool is_low = LLVMIsNull(LLVMGetOperand(value, 1));
    return emit_bitcast(
        e, is_low ? emit_binary_with(e, LLVMShl, word, 16) : emit_binary_with(e, LLVMAnd, word, 0xFFFF0000), e->f32);
}

// Between integers, fp32 and fp64; also from the halves.
static LLVMValueRef convert_directly(Emitter *e, LLVMValueRef value, Cast cast) {
    LLVMTypeRef type = emit_element_type(e, cast.to);
    bool is_signed = dtype_is_signed(cast.from), truncates = cast.rounding == ROUND_TOWARD_ZERO;
    if (!dtype_is_float(cast.from)) {
        if (cast.to == DTYPE_I1)
            return emit_compare(e, LLVMIntNE, value, LLVMConstNull(LLVMTypeOf(value)));
        if (!dtype_is_float(cast.to))
            return emit_resize(e, value, type, is_signed);
        if (cast.from == DTYPE_I1)
            return emit_select(e, value, LLVMConstReal(type, 1), LLVMConstNull(type));
        if (truncates && dtype_bits(cast.from) >= 32)
            return convert_toward_zero(e, value, cast.from, cast.to);
        return emit_plain_cast(e, is_signed ? LLVMSIToFP : LLVMUIToFP, value, type);
    }
    if (cast.to == DTYPE_I1)
        return emit_float_compare(e, LLVMRealUNE, value, LLVMConstNull(LLVMTypeOf(value)));
    if (cast.from != DTYPE_FP64)
        value = half_to_fp32(e, value, cast.from);
    if (!dtype_is_float(cast.to)) {
        DType wide = cast.from == DTYPE_FP64 ? DTYPE_FP64 : DTYPE_FP32;
        return emit_resize(e, convert_toward_zero(e, value, wide, at_least_32_bits(cast.to)), type, false);
    }
    if (cast.from != DTYPE_FP64)
        return emit_plain_cast(e, LLVMFPExt, value, type);
    return truncates ? convert_toward_zero(e, value, cast.from, cast.to) : emit_plain_cast(e, LLVMFPTrunc, value, type);
}

static LLVMValueRef to_odd_fp32(Emitter *e, LLVMValueRef value, DType from) {
    enum { FP32_DIGITS = 24 };
    if (from == DTYPE_FP32)
        return value;
    if (dtype_is_integer(from) && !(emit_possible_bits(e, value) >> FP32_DIGITS))
        return convert_directly(e, value, (Cast){from, DTYPE_FP32, ROUND_NEAREST_EVEN});
    LLVMValueRef truncated = convert_directly(e, value, (Cast){from, DTYPE_FP32, ROUND_TOWARD_ZERO});
    if (dtype_bits(from) < 32)
        return truncated;
    LLVMValueRef back = convert_directly(e, truncated, (Cast){DTYPE_FP32, from, ROUND_TOWARD_ZERO});
    LLVMValueRef is_inexact =
        from == DTYPE_FP64 ? emit_float_compare(e, LLVMRealONE, back, value) : emit_compare(e, LLVMIntNE, back, value);
    LLVMValueRef bits = emit_bitcast(e, truncated, e->i32);
    return emit_bitcast(e, emit_binary(e, LLVMOr, bits, emit_cast(e, LLVMZExt, is_inexact, e->i32)), e->f32);
}

static LLVMValueRef fp8_to_fp16_in_software(Emitter *e, LLVMValueRef byte, DType from) {
    LLVMTypeRef half = emit_element_type(e, DTYPE_FP16);
    LLVMValueRef high = emit_binary_with(e, LLVMShl, emit_plain_cast(e, LLVMZExt, byte, e->i16), 8);
    if (from == DTYPE_FP8E5)
        return emit_bitcast(e, high, half);
    // With its exponent moved into place the number is 2^8 too small, subnormal or not.
    LLVMValueRef bits = emit_binary_with(e, LLVMAnd, emit_binary_with(e, LLVMAShr, high, 1), 0xBFFF);
    LLVMValueRef number = emit_plain_binary(e, LLVMFMul, emit_bitcast(e, bits, half), LLVMConstReal(half, 256));
    LLVMValueRef magnitude = emit_binary_with(e, LLVMAnd, high, 0x7F00);
    LLVMValueRef is_nan = emit_compare(e, LLVMIntEQ, magnitude, emit_constant(e, e->i16, 0x7F00));
    return emit_select(e, is_nan, emit_constant(e, half, 0x7FFF), number);
}

LLVMValueRef emit_fp8_pair_as_fp16(Emitter *e, DType from, LLVMValueRef word, int pair) {
    const char *name = from == DTYPE_FP8E4 ? "llvm.nvvm.e4m3x2.to.f16x2.rn" : "llvm.nvvm.e5m2x2.to.f16x2.rn";
    LLVMValueRef pairs[2];
    emit_require(e, FEATURE_FP8);
    emit_unpack(e, DTYPE_U16, &word, 2, pairs);
    return emit_intrinsic(e, name, LLVMVectorType(emit_element_type(e, DTYPE_FP16), 2), &pairs[pair], 1);
}

static void fp8_to_fp16(Emitter *e, LLVMValueRef *values, int count, DType from) {
    if (!has_fp8_instructions(e)) {
        for (int i = 0; i < count; i++)
            values[i] = fp8_to_fp16_in_software(e, values[i], from);
        return;
    }
    LLVMValueRef word = NULL;
    emit_pack(e, from, values, count, &word);
    for (int i = 0; i < count; i++)
        values[i] = emit_lane(e, emit_fp8_pair_as_fp16(e, from, word, i / 2), i % 2);
}

static LLVMValueRef fp32_to_fp8_in_software(Emitter *e, LLVMValueRef value, Cast cast) {
    bool is_e4m3 = cast.to == DTYPE_FP8E4, to_nearest = cast.rounding == ROUND_NEAREST_EVEN;
    int fraction_bits = is_e4m3 ? 3 : 2, bias = is_e4m3 ? 7 : 15, dropped = 23 - fraction_bits;
    LLVMValueRef limited[] = {emit_overloaded(e, "llvm.fabs", &value, 1), LLVMConstReal(e->f32, is_e4m3 ? 448 : 57344)};
    LLVMValueRef magnitude = emit_overloaded(e, "llvm.minimumnum", limited, 2);

    LLVMValueRef bits = emit_bitcast(e, magnitude, e->i32), rounded = bits;
    if (to_nearest) {
        LLVMValueRef is_odd = emit_binary_with(e, LLVMAnd, emit_binary_with(e, LLVMLShr, bits, dropped), 1);
        rounded = emit_binary_with(e, LLVMAdd, emit_binary(e, LLVMAdd, bits, is_odd), (int64_t)low_mask(dropped - 1));
    }
    LLVMValueRef normal =
        emit_binary_with(e, LLVMLShr, emit_binary_with(e, LLVMSub, rounded, (127 - bias) << 23), dropped);
    LLVMValueRef steps =
        emit_plain_binary(e, LLVMFMul, magnitude, LLVMConstReal(e->f32, 1 << (bias - 1 + fraction_bits)));
    LLVMValueRef subnormal = emit_intrinsic(e, to_nearest ? "llvm.nvvm.f2i.rn" : "llvm.nvvm.f2i.rz", e->i32, &steps, 1);
    LLVMValueRef is_subnormal = emit_compare(e, LLVMIntULT, bits, emit_i32(e, (128 - bias) << 23));

    LLVMValueRef sign =
        emit_binary_with(e, LLVMAnd, emit_binary_with(e, LLVMLShr, emit_bitcast(e, value, e->i32), 24), 0x80);
    LLVMValueRef code = emit_binary(e, LLVMOr, emit_select(e, is_subnormal, subnormal, normal), sign);
    code = emit_select(e, emit_float_compare(e, LLVMRealUNO, value, value), emit_i32(e, 0x7F), code);
    return emit_plain_cast(e, LLVMTrunc, code, e->i8);
}

// A last one of an odd count is paired with zero.
static LLVMValueRef partner_of(Emitter *e, const LLVMValueRef *values, int count, int i) {
    return i + 1 < count ? values[i + 1] : LLVMConstNull(e->f32);
}

static void fp32_to_fp8(Emitter *e, LLVMValueRef *values, int count, Cast cast) {
    if (cast.rounding != ROUND_NEAREST_EVEN || !has_fp8_instructions(e)) {
        for (int i = 0; i < count; i++)
            values[i] = fp32_to_fp8_in_software(e, values[i], cast);
        return;
    }
    const char *name = cast.to == DTYPE_FP8E4 ? "llvm.nvvm.ff.to.e4m3x2.rn" : "llvm.nvvm.ff.to.e5m2x2.rn";
    LLVMValueRef word = NULL, pairs[2];
    for (int i = 0; i < count; i += 2) // the first operand goes to the high half
        pairs[i / 2] = emit_intrinsic(e, name, e->i16, (LLVMValueRef[]){partner_of(e, values, count, i), values[i]}, 2);
    emit_pack(e, DTYPE_U16, pairs, (count + 1) / 2, &word);
    emit_unpack(e, cast.to, &word, count, values);
}

static void fp32_to_half(Emitter *e, LLVMValueRef *values, int count, Cast cast) {
    if (count == 1 && cast.rounding != ROUND_TOWARD_ZERO) {
        values[0] = emit_plain_cast(e, LLVMFPTrunc, values[0], emit_element_type(e, cast.to));
        return;
    }
    for (int i = 0; i < count; i += 2) {
        LLVMValueRef pair = emit_converted_pair(e, cast.to, cast.rounding, values[i], partner_of(e, values, count, i));
        for (int lane = 0; lane < 2 && i + lane < count; lane++)
            values[i + lane] = emit_lane(e, pair, lane);
    }
}

static void convert_group(Emitter *e, LLVMValueRef *values, int count, Cast cast) {
    if (dtype_is_fp8(cast.from) && cast.from != cast.to) {
        fp8_to_fp16(e, values, count, cast.from);
        cast.from = DTYPE_FP16;
    }
    if (cast.from == cast.to)
        return;
    // An integer that fp32 must round is too large for fp16 anyway. The direct instruction has a quarter of the rate.
    if (cast.to == DTYPE_FP16 && dtype_is_integer(cast.from) && cast.rounding == ROUND_NEAREST_EVEN) {
        for (int i = 0; i < count; i++)
            values[i] = convert_directly(e, values[i], (Cast){cast.from, DTYPE_FP32, cast.rounding});
        cast.from = DTYPE_FP32;
    }
    bool is_direct = !is_narrow_float(cast.to);
    for (int i = 0; i < count; i++)
        values[i] = is_direct ? convert_directly(e, values[i], cast) : to_odd_fp32(e, values[i], cast.from);
    if (!is_direct)
        (dtype_is_fp8(cast.to) ? fp32_to_fp8 : fp32_to_half)(e, values, count, cast);
}

void emit_casts(Emitter *e, const LLVMValueRef *values, int count, DType from, DType to, Rounding rounding,
                LLVMValueRef *results) {
    for (int i = 0; i < count; i++)
        results[i] = values[i];
    for (int i = 0; i < count; i += GROUP)
        convert_group(e, results + i, min_int(GROUP, count - i), (Cast){from, to, rounding});
}

LLVMValueRef emit_number_cast(Emitter *e, LLVMValueRef value, DType from, DType to) {
    convert_group(e, &value, 1, (Cast){from, to, ROUND_NEAREST_EVEN});
    return value;
}
