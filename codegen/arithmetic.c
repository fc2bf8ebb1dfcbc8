// Elementwise operations. A product and a sum are contracted here and not by LLVM or ptxas, so that every thread that
// computes a value rounds it in the same way.
#include "codegen/control_flow.h"
#include "codegen/demand.h"
#include "codegen/elementwise.h"
#include "codegen/instructions.h"
#include "codegen/integers.h"
#include "codegen/packing.h"
#include "codegen/state.h"

static bool is_half(DType type) {
    return type == DTYPE_FP16 || type == DTYPE_BF16;
}

static bool may_fuse(const Emitter *e) {
    return !(e->function->target.modes & MODE_NO_FP_FUSION);
}

static bool can_contract(const Emitter *e, LLVMValueRef value) {
    // A product from outside a loop would keep both its factors in registers.
    if (!may_fuse(e) || !is_instruction(value, LLVMFMul) || !emit_is_from_here(e, value))
        return false;
    // In a reduction, a product that is in use may have gone to another thread, which adds it as it was rounded.
    return !e->state->inlined_blocks || !LLVMGetFirstUse(value);
}

static LLVMValueRef negate(Emitter *e, LLVMValueRef value) {
    uintptr_t key[] = {LLVMFNeg, (uintptr_t)value};
    LLVMValueRef *slot = emit_numbered(e, key, COUNT_OF(key));
    if (!*slot)
        *slot = emit_pure(e, LLVMBuildFNeg(e->builder, value, ""));
    return *slot;
}

// ptxas knows the range of a sum only if its rounding is left open, and then spares a division by 1 + exp(x) its
// checks. Products keep theirs, so it can contract only those that it makes itself; in a reduction, not even those.
static LLVMValueRef separate_sum(Emitter *e, LLVMOpcode code, LLVMValueRef left, LLVMValueRef right) {
    left = emit_addend(e, left, right);
    LLVMValueRef sum = emit_plain_binary(e, code, left, emit_addend(e, right, left));
    if (may_fuse(e) && !e->state->inlined_blocks && LLVMIsAInstruction(sum))
        LLVMSetFastMathFlags(sum, LLVMFastMathAllowContract);
    return sum;
}

static LLVMValueRef float_sum(Emitter *e, bool subtracts, LLVMValueRef left, LLVMValueRef right) {
    bool is_left = can_contract(e, left);
    if (!is_left && !can_contract(e, right))
        return separate_sum(e, subtracts ? LLVMFSub : LLVMFAdd, left, right);
    LLVMValueRef product = is_left ? left : right;
    LLVMValueRef terms[] = {LLVMGetOperand(product, 0), LLVMGetOperand(product, 1), is_left ? right : left};
    if (subtracts)
        terms[is_left ? 2 : 1] = negate(e, terms[is_left ? 2 : 1]);
    return emit_overloaded(e, "llvm.fma", terms, 3);
}

static LLVMValueRef approximate_quotient(Emitter *e, LLVMValueRef *operands) {
    // The reciprocal of a power of two is exact.
    uint64_t bits = 0;
    if (emit_constant_bits(e, operands[1], &bits) && !(bits & low_mask(23))) {
        uint64_t exponent = bits >> 23 & 0xFF;
        if (exponent > 0 && exponent < 254)
            return emit_plain_binary(e, LLVMFMul, operands[0],
                                     emit_constant(e, e->f32, (bits & 0x80000000) | (254 - exponent) << 23));
    }
    LLVMValueRef logistic = emit_logistic(e, operands[0], operands[1]);
    return logistic ? logistic : emit_intrinsic(e, "llvm.nvvm.div.full", e->f32, operands, 2);
}

// Whether several of a thread's quotients have one divisor that is known only at run time, as in a softmax.
static bool shares_divisor(const Emitter *e, const Op *op) {
    enum { FEWEST_SHARING_BITS = 3 };
    const Value *divisor = op->operands[1];
    if (op->attributes.exact || divisor->type->element != DTYPE_FP32 || !type_is_tile(divisor->type) ||
        ir_made_by(divisor, OP_CONSTANT))
        return false;
    uint32_t repeats = derived_index_bits(e, divisor) & ~derived_index_bits(e, op->results[0]);
    return count_bits(repeats & layout_register_mask(&divisor->type->layout)) >= FEWEST_SHARING_BITS;
}

// div.full scales both operands so that the divisor and its reciprocal are normal, and then multiplies. ptxas tests and
// scales anew for each quotient. Here they share the scale and the reciprocal, and the bits are the same.
static LLVMValueRef shared_quotient(Emitter *e, LLVMValueRef dividend, LLVMValueRef divisor) {
    LLVMValueRef size = emit_overloaded(e, "llvm.fabs", &divisor, 1);
    LLVMValueRef is_huge = emit_float_compare(e, LLVMRealOGT, size, LLVMConstReal(e->f32, 0x1p126));
    LLVMValueRef is_tiny = emit_float_compare(e, LLVMRealOLT, size, LLVMConstReal(e->f32, 0x1p-126));
    LLVMValueRef scale = emit_select(e, is_huge, LLVMConstReal(e->f32, 0.25), LLVMConstReal(e->f32, 1));
    scale = emit_select(e, is_tiny, LLVMConstReal(e->f32, 0x1p24), scale);
    LLVMValueRef normal = emit_plain_binary(e, LLVMFMul, divisor, scale);
    LLVMValueRef reciprocal = emit_intrinsic(e, "llvm.nvvm.rcp.approx.ftz.f", e->f32, &normal, 1);
    return emit_plain_binary(e, LLVMFMul, emit_plain_binary(e, LLVMFMul, dividend, scale), reciprocal);
}

static LLVMValueRef float_arithmetic(Emitter *e, Opcode code, Attributes attributes, LLVMValueRef *operands) {
    switch (code) {
    case OP_ADD:
    case OP_SUB: return float_sum(e, code == OP_SUB, operands[0], operands[1]);
    case OP_MUL: return emit_plain_binary(e, LLVMFMul, operands[0], operands[1]);
    case OP_DIV:
        if (LLVMTypeOf(operands[0]) == e->f32 && !attributes.exact)
            return approximate_quotient(e, operands);
        return emit_plain_binary(e, LLVMFDiv, operands[0], operands[1]);
    case OP_MIN: return emit_overloaded(e, attributes.keeps_nan ? "llvm.minimum" : "llvm.minimumnum", operands, 2);
    case OP_MAX: return emit_overloaded(e, attributes.keeps_nan ? "llvm.maximum" : "llvm.maximumnum", operands, 2);
    case OP_ABS: return emit_overloaded(e, "llvm.fabs", operands, 1);
    default: JOB_REQUIRE(e->job, code == OP_FMA); return emit_overloaded(e, "llvm.fma", operands, 3);
    }
}

static LLVMValueRef divide_low_words(Emitter *e, LLVMOpcode code, LLVMValueRef left, LLVMValueRef right) {
    left = emit_resize(e, left, e->i32, false);
    right = emit_resize(e, right, e->i32, false);
    LLVMOpcode narrow = code == LLVMSDiv || code == LLVMUDiv ? LLVMUDiv : LLVMURem;
    return emit_resize(e, emit_binary(e, narrow, left, right), e->i64, false);
}

// A 64-bit division is a long subroutine, and most are of indices that fit in 32 bits.
static LLVMValueRef divide_64_bits(Emitter *e, LLVMOpcode code, LLVMValueRef left, LLVMValueRef right) {
    LLVMValueRef fits =
        emit_compare(e, LLVMIntULT, emit_binary(e, LLVMOr, left, right), emit_constant(e, e->i64, UINT64_C(1) << 32));
    if (fits == LLVMConstAllOnes(e->i1))
        return divide_low_words(e, code, left, right);
    uintptr_t key[] = {LLVMPHI, code, (uintptr_t)left, (uintptr_t)right};
    LLVMValueRef *slot = emit_numbered(e, key, COUNT_OF(key));
    if (*slot)
        return *slot;
    LLVMValueRef results[] = {divide_low_words(e, code, left, right), NULL};
    LLVMBasicBlockRef from[2] = {LLVMGetInsertBlock(e->builder)};
    LLVMBasicBlockRef after = emit_begin_when(e, emit_binary_with(e, LLVMXor, fits, 1));
    results[1] = emit_binary(e, code, left, right);
    from[1] = LLVMGetInsertBlock(e->builder);
    emit_end_when(e, after);
    *slot = emit_pure(e, LLVMBuildPhi(e->builder, e->i64, ""));
    LLVMAddIncoming(*slot, results, from, 2);
    return *slot;
}

// LLVM takes a zero divisor and an overflow to be unreachable, which matters only where it can see them.
static LLVMValueRef divide(Emitter *e, bool wants_remainder, bool is_signed, LLVMValueRef left, LLVMValueRef right) {
    LLVMTypeRef type = LLVMTypeOf(left);
    if (LLVMIsNull(right))
        return wants_remainder ? left : LLVMConstAllOnes(type);
    if (type == e->i1)
        return wants_remainder ? LLVMConstNull(type) : left;
    if (is_signed && right == LLVMConstAllOnes(type))
        return wants_remainder ? LLVMConstNull(type) : emit_binary(e, LLVMSub, LLVMConstNull(type), left);
    LLVMOpcode code = wants_remainder ? (is_signed ? LLVMSRem : LLVMURem) : (is_signed ? LLVMSDiv : LLVMUDiv);
    return (type == e->i64 && !LLVMIsConstant(right) ? divide_64_bits : emit_binary)(e, code, left, right);
}

static LLVMValueRef shift(Emitter *e, LLVMOpcode code, LLVMValueRef value, LLVMValueRef amount) {
    LLVMTypeRef type = LLVMTypeOf(value);
    uint64_t width = (uint64_t)emit_type_bits(type);
    LLVMValueRef is_within = emit_compare(e, LLVMIntULT, amount, emit_constant(e, type, width));
    if (code == LLVMAShr)
        return emit_binary(e, code, value, emit_select(e, is_within, amount, emit_constant(e, type, width - 1)));
    if (width < 64 || LLVMIsConstant(is_within))
        return emit_select(e, is_within, emit_binary(e, code, value, amount), LLVMConstNull(type));
    // LLVM 22 would turn that selection into PTX's clamping shift, but cut the amount to 32 bits first.
    LLVMValueRef operands[] = {value,
                               emit_select(e, is_within, emit_resize(e, amount, e->i32, false), emit_i32(e, 64))};
    return emit_pure_asm(e, code == LLVMShl ? "shl.b64 $0, $1, $2;" : "shr.u64 $0, $1, $2;", "=l,l,r", type, operands,
                         2);
}

// ptxas 13.0 forgets to wrap the results of neg.s16 and abs.s16 before it widens them.
static LLVMValueRef through_32_bits(Emitter *e, const char *instruction, LLVMValueRef value) {
    LLVMValueRef wide = emit_plain_cast(e, LLVMSExt, value, e->i32);
    return emit_plain_cast(e, LLVMTrunc, emit_pure_asm(e, instruction, "=r,r", e->i32, &wide, 1), e->i16);
}

// One instruction gives both halves of a product of words, as a round of Philox needs them. Given mul.hi and mul.lo,
// ptxas spends two.
static LLVMValueRef half_of_product(Emitter *e, LLVMValueRef *factors, bool is_high) {
    LLVMTypeRef halves = LLVMStructTypeInContext(e->context, (LLVMTypeRef[]){e->i32, e->i32}, 2, false);
    const char *code = "{\n\t.reg .b64 whole;\n\tmul.wide.u32 whole, $2, $3;\n\tmov.b64 {$0, $1}, whole;\n\t}";
    return emit_field(e, emit_pure_asm(e, code, "=r,=r,r,r", halves, factors, 2), is_high);
}

// Whether the kernel also takes the high half of this product of words.
static bool has_high_half(Emitter *e, const Op *product) {
    if (!e->state->has_op[OP_MULHI] || dtype_bits(product->results[0]->type->element) != 32)
        return false;
    for (const Use *use = emit_uses(e, product->operands[0]); use; use = use->next)
        if (use->op->code == OP_MULHI && use->op->operands[0] == product->operands[0] &&
            use->op->operands[1] == product->operands[1])
            return true;
    return false;
}

static LLVMValueRef integer_arithmetic(Emitter *e, Opcode code, bool is_signed, LLVMValueRef *operands) {
    LLVMValueRef a = operands[0];
    LLVMTypeRef type = LLVMTypeOf(a);
    switch (code) {
    case OP_ADD: return emit_binary(e, LLVMAdd, a, operands[1]);
    case OP_SUB:
        if (type == e->i16 && LLVMIsNull(a))
            return through_32_bits(e, "neg.s32 $0, $1;", operands[1]);
        return emit_binary(e, LLVMSub, a, operands[1]);
    case OP_MUL: return emit_binary(e, LLVMMul, a, operands[1]);
    case OP_DIV:
    case OP_REM: return divide(e, code == OP_REM, is_signed, a, operands[1]);
    case OP_AND: return emit_binary(e, LLVMAnd, a, operands[1]);
    case OP_OR: return emit_binary(e, LLVMOr, a, operands[1]);
    case OP_XOR: return emit_binary(e, LLVMXor, a, operands[1]);
    case OP_SHL: return shift(e, LLVMShl, a, operands[1]);
    case OP_SHR: return shift(e, is_signed ? LLVMAShr : LLVMLShr, a, operands[1]);
    case OP_MIN: return emit_overloaded(e, is_signed ? "llvm.smin" : "llvm.umin", operands, 2);
    case OP_MAX: return emit_overloaded(e, is_signed ? "llvm.smax" : "llvm.umax", operands, 2);
    case OP_MULHI:
        return type == e->i32 ? half_of_product(e, operands, true)
                              : emit_intrinsic(e, "llvm.nvvm.mulhi.ull", type, operands, 2);
    default:
        JOB_REQUIRE(e->job, code == OP_ABS);
        if (is_signed && type == e->i16)
            return through_32_bits(e, "abs.s32 $0, $1;", a);
        return is_signed ? emit_overloaded(e, "llvm.abs", (LLVMValueRef[]){a, LLVMConstNull(e->i1)}, 2) : a;
    }
}

// Predicates have only logic instructions.
static LLVMValueRef boolean_arithmetic(Emitter *e, Opcode code, LLVMValueRef *operands) {
    switch (code) {
    case OP_ADD:
    case OP_SUB: return emit_binary(e, LLVMXor, operands[0], operands[1]);
    case OP_MUL:
    case OP_MIN: return emit_binary(e, LLVMAnd, operands[0], operands[1]);
    case OP_MAX: return emit_binary(e, LLVMOr, operands[0], operands[1]);
    case OP_SHL:
    case OP_SHR: return emit_binary(e, LLVMAnd, operands[0], emit_binary_with(e, LLVMXor, operands[1], 1));
    default: return integer_arithmetic(e, code, false, operands);
    }
}

LLVMValueRef emit_arithmetic(Emitter *e, Opcode code, Attributes attributes, DType type, LLVMValueRef *operands) {
    if (dtype_is_float(type))
        return float_arithmetic(e, code, attributes, operands);
    if (type == DTYPE_I1)
        return boolean_arithmetic(e, code, operands);
    return integer_arithmetic(e, code, dtype_is_signed(type), operands);
}

static LLVMValueRef compare(Emitter *e, Predicate predicate, DType type, LLVMValueRef left, LLVMValueRef right) {
    static const LLVMRealPredicate OF_FLOATS[] = {LLVMRealOEQ, LLVMRealUNE, LLVMRealOLT,
                                                  LLVMRealOLE, LLVMRealOGT, LLVMRealOGE};
    static const LLVMIntPredicate OF_INTEGERS[2][6] = {
        {LLVMIntEQ, LLVMIntNE, LLVMIntULT, LLVMIntULE, LLVMIntUGT, LLVMIntUGE},
        {LLVMIntEQ, LLVMIntNE, LLVMIntSLT, LLVMIntSLE, LLVMIntSGT, LLVMIntSGE},
    };
    if (dtype_is_float(type))
        return emit_float_compare(e, OF_FLOATS[predicate], left, right);
    return emit_compare(e, OF_INTEGERS[dtype_is_signed(type)][predicate], left, right);
}

// Whether the time of the kernel is a few waits for memory, and a thread makes one or two addresses here.
static bool counts_latency(const Emitter *e, const Op *op) {
    const bool *has = e->state->has_op;
    const Value *pointers = op->results[0];
    if (has[OP_FOR] || has[OP_WHILE] || has[OP_DOT] || has[OP_TENSOR_DOT])
        return false;
    return type_is_scalar(pointers->type) ||
           count_bits(layout_register_mask(&pointers->type->layout) & ~derived_index_bits(e, pointers)) <= 1;
}

// Of a product and a sum, ptxas makes one instruction, for which the parameter must first be loaded into registers.
// Of mad.wide it makes two that read the parameter in place, or that run on the uniform datapath. Null unless the
// count is an extended word.
static LLVMValueRef offset_parameter(Emitter *e, LLVMValueRef parameter, LLVMValueRef count, int bytes) {
    Address sum = split_address(count);
    bool is_extended = is_instruction(sum.base, LLVMSExt) || is_instruction(sum.base, LLVMZExt);
    LLVMValueRef word = is_extended ? LLVMGetOperand(sum.base, 0) : NULL;
    if (!word || LLVMTypeOf(word) != e->i32)
        return NULL;
    bool is_signed = is_instruction(sum.base, LLVMSExt) && emit_possible_bits(e, word) > INT32_MAX;
    const char *code = is_signed ? "mad.wide.s32 $0, $1, $2, $3;" : "mad.wide.u32 $0, $1, $2, $3;";
    LLVMValueRef start =
        emit_pure_asm(e, code, "=l,r,n,l", e->i64, (LLVMValueRef[]){word, emit_i32(e, bytes), parameter}, 3);
    return emit_binary_with(e, LLVMAdd, start, (int64_t)sum.offset * bytes);
}

static LLVMValueRef offset_pointer(Emitter *e, const Op *op, LLVMValueRef pointer, LLVMValueRef count) {
    LLVMValueRef wide = emit_resize(e, count, e->i64, dtype_is_signed(op->operands[1]->type->element));
    int bytes = dtype_bytes(dtype_pointee(op->results[0]->type->element));
    bool reads_parameter = bytes > 1 && LLVMIsAArgument(pointer) && counts_latency(e, op);
    LLVMValueRef address = reads_parameter ? offset_parameter(e, pointer, wide, bytes) : NULL;
    if (address)
        return address;
    return emit_binary(e, LLVMAdd, pointer, emit_binary_with(e, LLVMMul, wide, bytes));
}

static LLVMValueRef compute_one(Emitter *e, const Op *op, LLVMValueRef *operands) {
    LLVMTypeRef result = emit_element_type(e, op->results[0]->type->element);
    const char *function = libdevice_function_for(op);
    if (function)
        return emit_libdevice_call(e, function, result, operands, op->operand_count);
    if (op->code == OP_DIV && shares_divisor(e, op))
        return shared_quotient(e, operands[0], operands[1]);
    if (op->code == OP_MUL && has_high_half(e, op))
        return half_of_product(e, operands, false);
    switch (op->code) {
    case OP_CONSTANT: return emit_constant(e, result, op->attributes.bits);
    case OP_HINT: return operands[0];
    case OP_COMPARE:
        return compare(e, op->attributes.predicate, op->operands[0]->type->element, operands[0], operands[1]);
    case OP_SELECT: return emit_select(e, operands[0], operands[1], operands[2]);
    case OP_BITCAST: return emit_bitcast(e, operands[0], result);
    case OP_ADDPTR: return offset_pointer(e, op, operands[0], operands[1]);
    case OP_MATH: return emit_math(e, op->attributes.function, operands[0]);
    default: return emit_arithmetic(e, op->code, op->attributes, op->results[0]->type->element, operands);
    }
}

// Whether a tile is a few steps of arithmetic from tensor memory, which gives neighbours in aligned pairs of registers.
// Elsewhere, pairing them would take moves.
static bool lies_in_pairs(const Value *value, int steps) {
    const Op *op = value->op;
    if (op && op->code == OP_FETCH)
        return op->operands[0]->type->encoding.kind == ENCODING_TENSOR;
    for (int i = 0; op && steps && op->code >= OP_ADD && op->code <= OP_MUL && i < op->operand_count; i++)
        if (lies_in_pairs(op->operands[i], steps - 1))
            return true;
    return false;
}

// The assembler may contract a product and a sum of pairs, whatever their rounding says.
static bool takes_fp32_pairs(const Emitter *e, const Value *result) {
    enum { MOST_STEPS = 4 };
    return result->type->element == DTYPE_FP32 && may_fuse(e) && lies_in_pairs(result, MOST_STEPS);
}

static bool has_packed_form(const Emitter *e, const Op *op) {
    switch (op->code) {
    case OP_ADD:
    case OP_SUB:
    case OP_MUL: return is_half(op->results[0]->type->element) || takes_fp32_pairs(e, op->results[0]);
    case OP_MIN:
    case OP_MAX:
    case OP_ABS:
    case OP_FMA:
    case OP_SELECT: return is_half(op->results[0]->type->element);
    default: return false;
    }
}

// Two elements in one instruction, unless a selection chooses differently for them.
static bool compute_pair(Emitter *e, const Op *op, LLVMValueRef *const *inputs, int at, LLVMValueRef *results) {
    bool selects = op->code == OP_SELECT;
    if (selects && inputs[0][at] != inputs[0][at + 1])
        return false;
    LLVMValueRef pairs[3] = {inputs[0][at]};
    for (int i = selects; i < op->operand_count; i++)
        pairs[i] = emit_pair(e, inputs[i][at], inputs[i][at + 1]);
    LLVMValueRef pair = compute_one(e, op, pairs);
    for (int i = 0; i < 2; i++)
        results[at + i] = emit_lane(e, pair, i);
    return true;
}

static void compute(Emitter *e, const Op *op, LLVMValueRef *const *inputs, int count, LLVMValueRef *results) {
    if (op->code == OP_CAST) {
        emit_casts(e, inputs[0], count, op->operands[0]->type->element, op->results[0]->type->element,
                   op->attributes.rounding, results);
        return;
    }
    LLVMValueRef *operands = NEW_ARRAY(e->job, LLVMValueRef, max_int(op->operand_count, 3));
    bool packs = count > 1 && has_packed_form(e, op);
    for (int at = 0; at < count; at++) {
        if (results[at] || (packs && at % 2 == 0 && compute_pair(e, op, inputs, at, results)))
            continue;
        for (int i = 0; i < op->operand_count; i++)
            operands[i] = inputs[i][at];
        results[at] = compute_one(e, op, operands);
    }
}

LLVMValueRef emit_one_element(Emitter *e, const Op *op, LLVMValueRef *operands) {
    LLVMValueRef *inputs[3] = {0}, result = NULL;
    for (int i = 0; i < op->operand_count; i++)
        inputs[i] = &operands[i];
    compute(e, op, inputs, 1, &result);
    return result;
}

void emit_some_elements(Emitter *e, const Op *op, const uint32_t *registers, int count) {
    LLVMValueRef **inputs = NEW_ARRAY(e->job, LLVMValueRef *, op->operand_count);
    for (int i = 0; i < op->operand_count; i++) {
        const LLVMValueRef *operand = emit_registers(e, op->operands[i]);
        inputs[i] = NEW_ARRAY(e->job, LLVMValueRef, count);
        for (int at = 0; at < count; at++)
            inputs[i][at] = operand[registers[at]];
    }
    LLVMValueRef *results = NEW_ARRAY(e->job, LLVMValueRef, count), *defined = emit_registers(e, op->results[0]);
    compute(e, op, inputs, count, results);
    for (int at = 0; at < count; at++)
        defined[registers[at]] = results[at];
}

// Works on one of each set of demanded registers that are known to be equal, or to differ by constants.
void emit_elementwise(Emitter *e, const Op *op) {
    const Value *result = op->results[0];
    uint32_t demanded = demanded_registers(e, result);
    uint32_t held = layout_register_mask(&result->type->layout);
    uint32_t derived = gather_bits(derived_index_bits(e, result), held);
    uint32_t distinct = op->operand_count ? demanded & ~derived : 0, r = 0;
    int count = 1 << count_bits(distinct);

    uint32_t *computed = NEW_ARRAY(e->job, uint32_t, count);
    for (int at = 0; at < count; at++, r = next_within(r, distinct))
        computed[at] = r;
    LLVMValueRef *registers = emit_define(e, result);
    emit_some_elements(e, op, computed, count);
    do {
        registers[r] = registers[r & distinct];
        int64_t distance = r & derived ? strided_distance(e->addresses, result, scatter_bits(r & derived, held)) : 0;
        if (distance)
            registers[r] = emit_binary_with(e, LLVMAdd, registers[r], distance);
    } while ((r = next_within(r, demanded)));
}
