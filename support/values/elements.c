#include "support/values/elements.h"

#include <inttypes.h>
#include <string.h>

#include "support/bits.h"

static const ElementType TYPES[] = {
    {"i1", TILEC_I1, ELEMENT_BOOL, .bytes = 1},
    {"i8", TILEC_I8, ELEMENT_SIGNED, .bytes = 1},
    {"i16", TILEC_I16, ELEMENT_SIGNED, .bytes = 2},
    {"i32", TILEC_I32, ELEMENT_SIGNED, .bytes = 4},
    {"i64", TILEC_I64, ELEMENT_SIGNED, .bytes = 8},
    {"u8", TILEC_U8, ELEMENT_UNSIGNED, .bytes = 1},
    {"u16", TILEC_U16, ELEMENT_UNSIGNED, .bytes = 2},
    {"u32", TILEC_U32, ELEMENT_UNSIGNED, .bytes = 4},
    {"u64", TILEC_U64, ELEMENT_UNSIGNED, .bytes = 8},
    {"fp16", TILEC_FP16, ELEMENT_FLOAT, .bytes = 2, .format = FLOAT_FP16},
    {"bf16", TILEC_BF16, ELEMENT_FLOAT, .bytes = 2, .format = FLOAT_BF16, .numpy_lacks = true},
    {"fp32", TILEC_FP32, ELEMENT_FLOAT, .bytes = 4, .format = FLOAT_FP32},
    {"fp64", TILEC_FP64, ELEMENT_FLOAT, .bytes = 8, .format = FLOAT_FP64},
    {"fp8e4nv", TILEC_FP8E4NV, ELEMENT_FLOAT, .bytes = 1, .format = FLOAT_E4M3, .numpy_lacks = true},
    {"fp8e5", TILEC_FP8E5, ELEMENT_FLOAT, .bytes = 1, .format = FLOAT_E5M2, .numpy_lacks = true},
};

const char ELEMENT_TYPE_NAMES[] = "i1 i8 i16 i32 i64 u8 u16 u32 u64 fp16 bf16 fp32 fp64 fp8e4nv fp8e5";

const ElementType *element_type_named(const char *name) {
    for (int i = 0; i < COUNT_OF(TYPES); i++)
        if (strcmp(TYPES[i].name, name) == 0)
            return &TYPES[i];
    return NULL;
}

const ElementType *element_type_of_numpy(char kind, int bytes) {
    for (int i = 0; i < COUNT_OF(TYPES); i++)
        if ((char)TYPES[i].kind == kind && TYPES[i].bytes == bytes && !TYPES[i].numpy_lacks)
            return &TYPES[i];
    return NULL;
}

uint64_t element_load(const ElementType *type, const unsigned char *elements, size_t index) {
    switch (type->bytes) {
    case 1: return elements[index];
    case 2: return ((const uint16_t *)elements)[index];
    case 4: return ((const uint32_t *)elements)[index];
    default: return ((const uint64_t *)elements)[index];
    }
}

void element_store(const ElementType *type, unsigned char *elements, size_t index, uint64_t bits) {
    switch (type->bytes) {
    case 1: elements[index] = (uint8_t)bits; break;
    case 2: ((uint16_t *)elements)[index] = (uint16_t)bits; break;
    case 4: ((uint32_t *)elements)[index] = (uint32_t)bits; break;
    default: ((uint64_t *)elements)[index] = bits;
    }
}

uint64_t element_from_integer(const ElementType *type, __int128 value) {
    if (type->kind == ELEMENT_FLOAT)
        return float_from_integer(type->format, value < 0, (uint64_t)(value < 0 ? -value : value), ROUND_NEAREST_EVEN);
    return type->kind == ELEMENT_BOOL ? value != 0 : (uint64_t)value;
}

const char *element_describe(Job *job, const ElementType *type, uint64_t bits) {
    // Enough digits to tell neighbouring values apart.
    int digits = type->bytes == 8 ? 17 : type->bytes == 4 ? 9 : 5;
    switch (type->kind) {
    case ELEMENT_FLOAT: return job_format(job, "%.*g", digits, float_decode(type->format, bits));
    case ELEMENT_SIGNED: return job_format(job, "%" PRId64, sign_extend(bits, 8 * type->bytes));
    default: return job_format(job, "%" PRIu64, bits);
    }
}
