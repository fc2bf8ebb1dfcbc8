// Folds integer arithmetic as it is built. A constant term is kept outermost, so that a thread's elements share the
// rest of their index and the term can end as an instruction's immediate offset.
#include "codegen/integers.h"
#include "codegen/instructions.h"
#include "codegen/state.h"

// How far possible bits are traced. Each answer is kept, so this bounds only the stack.
enum { TRACE_DEPTH = 12 };

int emit_type_bits(LLVMTypeRef type) {
    switch (LLVMGetTypeKind(type)) {
    case LLVMHalfTypeKind:
    case LLVMBFloatTypeKind: return 16;
    case LLVMFloatTypeKind: return 32;
    case LLVMDoubleTypeKind: return 64;
    default: return (int)LLVMGetIntTypeWidth(type);
    }
}

static bool is_integer(LLVMValueRef value) {
    return LLVMGetTypeKind(LLVMTypeOf(value)) == LLVMIntegerTypeKind;
}

static int width_of(LLVMValueRef value) {
    return (int)LLVMGetIntTypeWidth(LLVMTypeOf(value));
}

LLVMValueRef emit_constant(Emitter *e, LLVMTypeRef type, uint64_t bits) {
    int width = emit_type_bits(type);
    LLVMValueRef integer =
        LLVMConstInt(LLVMIntTypeInContext(e->context, (unsigned)width), bits & low_mask(width), false);
    return LLVMTypeOf(integer) == type ? integer : LLVMConstBitCast(integer, type);
}

LLVMValueRef emit_i32(Emitter *e, int64_t value) {
    return LLVMConstInt(e->i32, (uint32_t)value, false);
}

bool emit_constant_bits(Emitter *e, LLVMValueRef value, uint64_t *bits) {
    if (LLVMIsAConstantFP(value))
        value = LLVMConstBitCast(value, LLVMIntTypeInContext(e->context, (unsigned)emit_type_bits(LLVMTypeOf(value))));
    if (!LLVMIsAConstantInt(value))
        return false;
    *bits = LLVMConstIntGetZExtValue(value);
    return true;
}

static uint64_t possible_in_sum(uint64_t a, uint64_t b) {
    uint64_t carries = (a + b) ^ a ^ b;
    return a | b | carries;
}

static uint64_t up_to_highest(uint64_t bits) {
    return bits ? UINT64_MAX >> __builtin_clzll(bits) : 0;
}

static uint64_t possible_in_product(uint64_t a, uint64_t b) {
    uint64_t largest = 0;
    if (is_power_of_two(b))
        return a * b;
    uint64_t high = __builtin_mul_overflow(a, b, &largest) ? UINT64_MAX : up_to_highest(largest);
    return high & ~low_mask(lowest_bit(a) + lowest_bit(b));
}

static uint64_t possible_bits(Emitter *e, LLVMValueRef value, int depth);

static uint64_t trace_bits(Emitter *e, LLVMValueRef value, int depth) {
    LLVMOpcode code = LLVMGetInstructionOpcode(value);
    if (code == LLVMZExt || code == LLVMTrunc || code == LLVMSExt) {
        LLVMValueRef source = LLVMGetOperand(value, 0);
        uint64_t bits = possible_bits(e, source, depth);
        return code == LLVMSExt ? (uint64_t)sign_extend(bits, width_of(source)) : bits;
    }
    if (!LLVMIsABinaryOperator(value))
        return UINT64_MAX;
    uint64_t a = possible_bits(e, LLVMGetOperand(value, 0), depth);
    uint64_t b = possible_bits(e, LLVMGetOperand(value, 1), depth);
    bool is_fixed_shift = LLVMIsAConstantInt(LLVMGetOperand(value, 1)) && b < 64;
    switch (code) {
    case LLVMAdd: return possible_in_sum(a, b);
    case LLVMSub: return ~low_mask(lowest_bit(a | b));
    case LLVMMul: return possible_in_product(a, b);
    case LLVMAnd: return a & b;
    case LLVMOr:
    case LLVMXor: return a | b;
    case LLVMShl: return is_fixed_shift ? a << b : UINT64_MAX;
    case LLVMLShr: return is_fixed_shift ? a >> b : UINT64_MAX;
    default: return UINT64_MAX;
    }
}

static uint64_t possible_bits(Emitter *e, LLVMValueRef value, int depth) {
    if (LLVMIsAConstantInt(value))
        return LLVMConstIntGetZExtValue(value);
    const uint64_t *known = table_get(&e->state->possible_bits, &value, sizeof value);
    if (known)
        return *known;
    if (!depth)
        return low_mask(width_of(value));
    uint64_t bits = trace_bits(e, value, depth - 1) & low_mask(width_of(value));
    emit_limit_bits(e, value, bits);
    return bits;
}

uint64_t emit_possible_bits(Emitter *e, LLVMValueRef value) {
    return possible_bits(e, value, TRACE_DEPTH);
}

void emit_limit_bits(Emitter *e, LLVMValueRef value, uint64_t possible) {
    possible &= low_mask(width_of(value));
    *table_slot(e->job, &e->state->possible_bits, &value, sizeof value) = job_copy(e->job, &possible, sizeof possible);
}

// rest + constant; `rest` is null for a constant alone.
typedef struct Sum {
    LLVMValueRef rest;
    uint64_t constant;
} Sum;

static Sum as_sum(LLVMValueRef value) {
    if (LLVMIsAConstantInt(value))
        return (Sum){NULL, LLVMConstIntGetZExtValue(value)};
    if (is_instruction(value, LLVMAdd) && LLVMIsAConstantInt(LLVMGetOperand(value, 1)))
        return (Sum){LLVMGetOperand(value, 0), LLVMConstIntGetZExtValue(LLVMGetOperand(value, 1))};
    return (Sum){value, 0};
}

static LLVMValueRef from_sum(Emitter *e, LLVMTypeRef type, LLVMValueRef rest, uint64_t constant) {
    LLVMValueRef term = emit_constant(e, type, constant);
    return !rest ? term : LLVMIsNull(term) ? rest : emit_plain_binary(e, LLVMAdd, rest, term);
}

Address split_address(LLVMValueRef address) {
    Sum sum = as_sum(address);
    int64_t offset = sign_extend(sum.constant, width_of(address));
    if (!sum.rest || offset <= INT32_MIN || offset > INT32_MAX)
        return (Address){address, 0};
    return (Address){sum.rest, (int32_t)offset};
}

static LLVMValueRef add(Emitter *e, LLVMValueRef left, LLVMValueRef right) {
    Sum a = as_sum(left), b = as_sum(right);
    LLVMValueRef rest = !a.rest ? b.rest : !b.rest ? a.rest : emit_plain_binary(e, LLVMAdd, a.rest, b.rest);
    return from_sum(e, LLVMTypeOf(left), rest, a.constant + b.constant);
}

static LLVMValueRef subtract(Emitter *e, LLVMValueRef left, LLVMValueRef right) {
    Sum a = as_sum(left), b = as_sum(right);
    LLVMTypeRef type = LLVMTypeOf(left);
    uint64_t constant = a.constant - b.constant;
    if (a.rest == b.rest || !b.rest)
        return from_sum(e, type, b.rest ? NULL : a.rest, constant);
    if (!a.rest)
        return emit_plain_binary(e, LLVMSub, emit_constant(e, type, constant), b.rest);
    return from_sum(e, type, emit_plain_binary(e, LLVMSub, a.rest, b.rest), constant);
}

static LLVMValueRef scale(Emitter *e, LLVMValueRef value, uint64_t factor) {
    Sum sum = as_sum(value);
    LLVMTypeRef type = LLVMTypeOf(value);
    LLVMValueRef rest = factor ? sum.rest : NULL;
    if (rest && is_power_of_two(factor) && factor > 1)
        rest = emit_plain_binary(e, LLVMShl, rest, emit_constant(e, type, (uint64_t)lowest_bit(factor)));
    else if (rest && factor > 1)
        rest = emit_plain_binary(e, LLVMMul, rest, emit_constant(e, type, factor));
    return from_sum(e, type, rest, sum.constant * factor);
}

static bool is_negative_possible(Emitter *e, LLVMValueRef value) {
    return emit_possible_bits(e, value) >> (width_of(value) - 1);
}

// Null where no rule applies.
static LLVMValueRef fold_with_constant(Emitter *e, LLVMOpcode code, LLVMValueRef left, LLVMValueRef right) {
    uint64_t constant = LLVMConstIntGetZExtValue(right);
    int width = width_of(left);
    switch (code) {
    case LLVMMul: return scale(e, left, constant);
    case LLVMShl: return scale(e, left, constant < (uint64_t)width ? UINT64_C(1) << constant : 0);
    case LLVMAnd: {
        uint64_t possible = emit_possible_bits(e, left);
        return !(possible & constant) ? LLVMConstNull(LLVMTypeOf(left)) : !(possible & ~constant) ? left : NULL;
    }
    case LLVMOr: return !constant ? left : constant == low_mask(width) ? right : NULL;
    case LLVMXor:
    case LLVMLShr:
    case LLVMAShr: return constant ? NULL : left;
    case LLVMSDiv:
    case LLVMUDiv:
    case LLVMSRem:
    case LLVMURem:
        if (!is_power_of_two(constant) || ((code == LLVMSDiv || code == LLVMSRem) && is_negative_possible(e, left)))
            return NULL;
        if (code == LLVMSDiv || code == LLVMUDiv)
            return emit_binary_with(e, LLVMLShr, left, lowest_bit(constant));
        return emit_binary_with(e, LLVMAnd, left, (int64_t)(constant - 1));
    default: return NULL;
    }
}

LLVMValueRef emit_binary(Emitter *e, LLVMOpcode code, LLVMValueRef left, LLVMValueRef right) {
    if (!is_integer(left))
        return emit_plain_binary(e, code, left, right);
    if (code == LLVMAdd)
        return add(e, left, right);
    if (code == LLVMSub)
        return subtract(e, left, right);
    bool commutes = code == LLVMMul || code == LLVMAnd || code == LLVMOr || code == LLVMXor;
    if (commutes && LLVMIsAConstantInt(left)) {
        LLVMValueRef constant = left;
        left = right;
        right = constant;
    }
    if (left == right && (code == LLVMAnd || code == LLVMOr))
        return left;
    LLVMValueRef folded = LLVMIsAConstantInt(right) ? fold_with_constant(e, code, left, right) : NULL;
    return folded ? folded : emit_plain_binary(e, code, left, right);
}

LLVMValueRef emit_binary_with(Emitter *e, LLVMOpcode code, LLVMValueRef left, int64_t constant) {
    return emit_binary(e, code, left, emit_constant(e, LLVMTypeOf(left), (uint64_t)constant));
}

// The most that a sum's rest may be; or -1 if the sum may be negative or wrap.
static int64_t largest_rest(Emitter *e, Sum sum, int width) {
    uint64_t largest = sum.rest ? emit_possible_bits(e, sum.rest) : 0, limit = low_mask(width - 1);
    return largest <= limit && sum.constant <= limit - largest ? (int64_t)largest : -1;
}

// Of two sums that are never negative, compares the rests' difference with the constants'. A triangular mask then has
// one comparison for each diagonal, and none far from the main one. Null for other operands.
static LLVMValueRef compare_small_sums(Emitter *e, LLVMIntPredicate predicate, LLVMValueRef left, LLVMValueRef right) {
    Sum a = as_sum(left), b = as_sum(right);
    int64_t most = largest_rest(e, a, width_of(left)), least = -largest_rest(e, b, width_of(left));
    if (most < 0 || least > 0)
        return NULL;
    if (predicate >= LLVMIntUGT && predicate <= LLVMIntULE)
        predicate += LLVMIntSGT - LLVMIntUGT;
    LLVMTypeRef type = LLVMTypeOf(left);
    int64_t bound = (int64_t)b.constant - (int64_t)a.constant;
    LLVMValueRef constant = emit_constant(e, type, (uint64_t)bound);
    LLVMValueRef at_least = emit_plain_compare(e, predicate, emit_constant(e, type, (uint64_t)least), constant);
    LLVMValueRef at_most = emit_plain_compare(e, predicate, emit_constant(e, type, (uint64_t)most), constant);
    bool is_order = predicate != LLVMIntEQ && predicate != LLVMIntNE;
    if (at_least == at_most && (is_order || bound <= least || bound >= most))
        return at_least;
    LLVMValueRef zero = LLVMConstNull(type);
    return emit_plain_compare(e, predicate, subtract(e, a.rest ? a.rest : zero, b.rest ? b.rest : zero), constant);
}

// The i32 whose sign extension this i64 is, or null.
static LLVMValueRef before_extension(Emitter *e, LLVMValueRef value) {
    Sum sum = as_sum(value);
    if (sum.rest && (!is_instruction(sum.rest, LLVMSExt) || width_of(LLVMGetOperand(sum.rest, 0)) != 32))
        return NULL;
    LLVMValueRef narrow = emit_i32(e, (int64_t)sum.constant);
    if (sum.rest)
        narrow = add(e, LLVMGetOperand(sum.rest, 0), narrow);
    return emit_cast(e, LLVMSExt, narrow, e->i64) == value ? narrow : NULL;
}

LLVMValueRef emit_compare(Emitter *e, LLVMIntPredicate predicate, LLVMValueRef left, LLVMValueRef right) {
    // Sign extension keeps both the signed and the unsigned order.
    LLVMValueRef narrow_left = width_of(left) == 64 ? before_extension(e, left) : NULL;
    LLVMValueRef narrow_right = narrow_left ? before_extension(e, right) : NULL;
    if (narrow_right) {
        left = narrow_left;
        right = narrow_right;
    }

    if (left == right) // so they compare as any two equal numbers do
        left = right = LLVMConstNull(LLVMTypeOf(left));
    if (predicate == LLVMIntNE && LLVMIsNull(right) && is_instruction(left, LLVMZExt) &&
        LLVMTypeOf(LLVMGetOperand(left, 0)) == e->i1)
        return LLVMGetOperand(left, 0);
    LLVMValueRef simpler = compare_small_sums(e, predicate, left, right);
    return simpler ? simpler : emit_plain_compare(e, predicate, left, right);
}

// The part of a sum's constant that can be added after an extension instead, since adding it can never wrap.
static uint64_t part_that_never_wraps(Emitter *e, Sum sum, uint64_t largest) {
    uint64_t possible = emit_possible_bits(e, sum.rest);
    if (possible <= largest && sum.constant <= largest - possible)
        return sum.constant;
    uint64_t in_gaps = sum.constant & ~possible & largest;
    if (!(in_gaps & possible_in_sum(possible, sum.constant - in_gaps)))
        return in_gaps;
    return in_gaps & low_mask(lowest_bit(possible));
}

static LLVMValueRef extend(Emitter *e, LLVMOpcode code, LLVMValueRef value, LLVMTypeRef type) {
    Sum sum = as_sum(value);
    if (!sum.rest || !sum.constant)
        return emit_plain_cast(e, code, value, type);
    uint64_t outside = part_that_never_wraps(e, sum, low_mask(width_of(value) - (code == LLVMSExt)));
    LLVMValueRef inside = from_sum(e, LLVMTypeOf(value), sum.rest, sum.constant - outside);
    return from_sum(e, type, emit_plain_cast(e, code, inside, type), outside);
}

// Undoes an extension, also one that a constant was moved out of.
static LLVMValueRef cut_down(Emitter *e, LLVMValueRef value, LLVMTypeRef type) {
    Sum sum = as_sum(value);
    bool was_extended = sum.rest && (is_instruction(sum.rest, LLVMZExt) || is_instruction(sum.rest, LLVMSExt));
    if (was_extended && LLVMTypeOf(LLVMGetOperand(sum.rest, 0)) == type)
        return add(e, LLVMGetOperand(sum.rest, 0), emit_constant(e, type, sum.constant));
    return emit_plain_cast(e, LLVMTrunc, value, type);
}

LLVMValueRef emit_cast(Emitter *e, LLVMOpcode code, LLVMValueRef value, LLVMTypeRef type) {
    if (LLVMTypeOf(value) == type)
        return value;
    if (code == LLVMBitCast)
        return emit_bitcast(e, value, type);
    if (code == LLVMSExt || code == LLVMZExt)
        return extend(e, code, value, type);
    return code == LLVMTrunc ? cut_down(e, value, type) : emit_plain_cast(e, code, value, type);
}

LLVMValueRef emit_resize(Emitter *e, LLVMValueRef value, LLVMTypeRef type, bool is_signed) {
    bool narrows = emit_type_bits(type) < width_of(value);
    return emit_cast(e, narrows ? LLVMTrunc : is_signed ? LLVMSExt : LLVMZExt, value, type);
}
