// Elements side by side in 32-bit words. Narrow ones are lanes of a vector, so packing can see where they came from.
#include "codegen/packing.h"
#include "codegen/instructions.h"
#include "codegen/integers.h"

LLVMValueRef emit_lane(Emitter *e, LLVMValueRef vector, int index) {
    for (; is_instruction(vector, LLVMInsertElement); vector = LLVMGetOperand(vector, 0))
        if (LLVMGetOperand(vector, 2) == emit_i32(e, index))
            return LLVMGetOperand(vector, 1);
    uintptr_t key[] = {LLVMExtractElement, (uintptr_t)vector, (uintptr_t)index};
    LLVMValueRef *slot = emit_numbered(e, key, COUNT_OF(key));
    if (!*slot)
        *slot = emit_pure(e, LLVMBuildExtractElement(e->builder, vector, emit_i32(e, index), ""));
    return *slot;
}

// The vector of `lanes` lanes whose first ones these are, in order; or null.
static LLVMValueRef common_source(const LLVMValueRef *elements, int count, int lanes) {
    LLVMValueRef source = NULL;
    for (int i = 0; i < count; i++) {
        LLVMValueRef lane = is_instruction(elements[i], LLVMBitCast) ? LLVMGetOperand(elements[i], 0) : elements[i];
        if (!is_instruction(lane, LLVMExtractElement) || (source && LLVMGetOperand(lane, 0) != source) ||
            LLVMConstIntGetZExtValue(LLVMGetOperand(lane, 1)) != (uint64_t)i)
            return NULL;
        source = LLVMGetOperand(lane, 0);
    }
    return source && LLVMGetVectorSize(LLVMTypeOf(source)) == (unsigned)lanes ? source : NULL;
}

// By the type, and then the rounding. The first operand goes to the high half.
static const char *const CONVERSIONS[] = {"cvt.rn.f16x2.f32 $0, $1, $2;", "cvt.rz.f16x2.f32 $0, $1, $2;",
                                          "cvt.rn.bf16x2.f32 $0, $1, $2;", "cvt.rz.bf16x2.f32 $0, $1, $2;"};

static LLVMValueRef convert_by(Emitter *e, const char *code, LLVMTypeRef half, LLVMValueRef low, LLVMValueRef high) {
    return emit_pure_asm(e, code, "=r,f,f", LLVMVectorType(half, 2), (LLVMValueRef[]){high, low}, 2);
}

LLVMValueRef emit_converted_pair(Emitter *e, DType to, Rounding rounding, LLVMValueRef low, LLVMValueRef high) {
    const char *code = CONVERSIONS[2 * (to == DTYPE_BF16) + (rounding == ROUND_TOWARD_ZERO)];
    return convert_by(e, code, emit_element_type(e, to), low, high);
}

typedef struct Converted {
    const char *code;
    LLVMValueRef source;
} Converted;

// Where an element is a lane of a pair that was converted in the current block. Else both are null.
static Converted as_converted(const Emitter *e, LLVMValueRef element) {
    LLVMValueRef call =
        is_instruction(element, LLVMExtractElement) ? LLVMIsACallInst(LLVMGetOperand(element, 0)) : NULL;
    if (!call || LLVMGetInstructionParent(call) != LLVMGetInsertBlock(e->builder))
        return (Converted){0};
    for (int i = 0; i < COUNT_OF(CONVERSIONS); i++)
        if (is_asm_of(call, CONVERSIONS[i]))
            return (Converted){CONVERSIONS[i], LLVMGetOperand(call, LLVMIsNull(LLVMGetOperand(element, 1)) ? 1 : 0)};
    return (Converted){0};
}

// Halves that were converted in other pairs than their reader wants are converted again, which spares a permutation.
static LLVMValueRef convert_again(Emitter *e, const LLVMValueRef *elements) {
    Converted low = as_converted(e, elements[0]), high = as_converted(e, elements[1]);
    if (!low.code || low.code != high.code)
        return NULL;
    return convert_by(e, low.code, LLVMTypeOf(elements[0]), low.source, high.source);
}

// Lanes past `count` hold anything.
static LLVMValueRef build_vector(Emitter *e, const LLVMValueRef *elements, int count, int lanes) {
    LLVMTypeRef type = LLVMVectorType(LLVMTypeOf(elements[0]), (unsigned)lanes);
    LLVMValueRef vector = common_source(elements, count, lanes);
    if (!vector && count == 2)
        vector = convert_again(e, elements);
    if (vector)
        return emit_bitcast(e, vector, type);
    vector = LLVMConstNull(type);
    for (int i = 0; i < count; i++) {
        uintptr_t key[] = {LLVMInsertElement, (uintptr_t)vector, (uintptr_t)elements[i], (uintptr_t)i};
        LLVMValueRef *slot = emit_numbered(e, key, COUNT_OF(key));
        if (!*slot)
            *slot = emit_pure(e, LLVMBuildInsertElement(e->builder, vector, elements[i], emit_i32(e, i), ""));
        vector = *slot;
    }
    return vector;
}

LLVMValueRef emit_pair(Emitter *e, LLVMValueRef low, LLVMValueRef high) {
    return build_vector(e, (LLVMValueRef[]){low, high}, 2, 2);
}

// Null unless every element is a constant.
static LLVMValueRef constant_word(Emitter *e, const LLVMValueRef *elements, int count, int bytes) {
    uint64_t word = 0;
    for (int i = 0; i < count; i++) {
        uint64_t bits = 0;
        if (!emit_constant_bits(e, elements[i], &bits))
            return NULL;
        word |= bits << (8 * bytes * i);
    }
    return emit_i32(e, (int64_t)word);
}

static LLVMValueRef pack_word(Emitter *e, DType element, const LLVMValueRef *elements, int count) {
    int bytes = dtype_bytes(element);
    LLVMValueRef word = constant_word(e, elements, count, bytes);
    if (word)
        return word;
    if (count == 1 && !common_source(elements, 1, 4 / bytes)) {
        LLVMTypeRef integer = LLVMIntTypeInContext(e->context, (unsigned)dtype_bits(element));
        return emit_plain_cast(e, LLVMZExt, emit_bitcast(e, elements[0], integer), e->i32);
    }
    LLVMValueRef lanes[4] = {0};
    for (int i = 0; i < count; i++)
        lanes[i] = element == DTYPE_I1 ? emit_plain_cast(e, LLVMZExt, elements[i], e->i8) : elements[i];
    return emit_bitcast(e, build_vector(e, lanes, count, 4 / bytes), e->i32);
}

static LLVMValueRef unpack_lane(Emitter *e, DType element, LLVMValueRef word, int index) {
    int bytes = dtype_bytes(element);
    LLVMTypeRef type = element == DTYPE_I1 ? e->i8 : emit_element_type(e, element);
    uint64_t bits = 0;
    LLVMValueRef lane = emit_constant_bits(e, word, &bits)
                            ? emit_constant(e, type, bits >> (8 * bytes * index))
                            : emit_lane(e, emit_bitcast(e, word, LLVMVectorType(type, (unsigned)(4 / bytes))), index);
    return element == DTYPE_I1 ? emit_compare(e, LLVMIntNE, lane, LLVMConstNull(type)) : lane;
}

int emit_pack(Emitter *e, DType element, const LLVMValueRef *elements, int count, LLVMValueRef *words) {
    int bytes = dtype_bytes(element);
    int word_count = (count * bytes + 3) / 4;
    for (int i = 0; i < word_count; i++) {
        int first = i * 4 / bytes;
        uint64_t bits = 0;
        if (bytes == 8 && emit_constant_bits(e, elements[first], &bits))
            words[i] = emit_i32(e, (int64_t)(bits >> (32 * (i % 2))));
        else if (bytes == 8)
            words[i] = emit_lane(e, emit_bitcast(e, elements[first], LLVMVectorType(e->i32, 2)), i % 2);
        else if (bytes == 4)
            words[i] = emit_bitcast(e, elements[i], e->i32);
        else
            words[i] = pack_word(e, element, elements + first, min_int(4 / bytes, count - first));
    }
    return word_count;
}

void emit_unpack(Emitter *e, DType element, const LLVMValueRef *words, int count, LLVMValueRef *elements) {
    int bytes = dtype_bytes(element);
    LLVMTypeRef type = emit_element_type(e, element);
    for (int i = 0; i < count; i++) {
        const LLVMValueRef *word = words + i * bytes / 4;
        if (bytes >= 4)
            elements[i] = emit_bitcast(e, bytes == 8 ? build_vector(e, word, 2, 2) : *word, type);
        else
            elements[i] = unpack_lane(e, element, *word, i % (4 / bytes));
    }
}

Units emit_units(Emitter *e, DType element, int count) {
    int bytes = dtype_bytes(element);
    if (bytes >= 4 || (bytes == 2 && count == 1))
        return (Units){emit_element_type(e, element), count, 8 * bytes,
                       bytes == 8   ? 'l'
                       : bytes == 4 ? 'r'
                                    : 'h',
                       false};
    return (Units){e->i32, (count * bytes + 3) / 4, min_int(32, 8 * count * bytes), 'r', true};
}

void emit_to_units(Emitter *e, DType element, const LLVMValueRef *elements, int count, LLVMValueRef *units) {
    if (emit_units(e, element, count).are_words)
        emit_pack(e, element, elements, count, units);
    else
        memcpy((void *)units, (const void *)elements, (size_t)count * sizeof *units);
}

void emit_from_units(Emitter *e, DType element, const LLVMValueRef *units, int count, LLVMValueRef *elements) {
    if (emit_units(e, element, count).are_words)
        emit_unpack(e, element, units, count, elements);
    else
        memcpy((void *)elements, (const void *)units, (size_t)count * sizeof *units);
}
