#include "cli/elements.h"

#include <inttypes.h>
#include <string.h>

#include "support/bits.h"

static const ElementType TYPES[] = {
    {.name = "i1", .kind = ELEMENT_BOOL, .bytes = 1},      {.name = "i8", .kind = ELEMENT_SIGNED, .bytes = 1},
    {.name = "i16", .kind = ELEMENT_SIGNED, .bytes = 2},   {.name = "i32", .kind = ELEMENT_SIGNED, .bytes = 4},
    {.name = "i64", .kind = ELEMENT_SIGNED, .bytes = 8},   {.name = "u8", .kind = ELEMENT_UNSIGNED, .bytes = 1},
    {.name = "u16", .kind = ELEMENT_UNSIGNED, .bytes = 2}, {.name = "u32", .kind = ELEMENT_UNSIGNED, .bytes = 4},
    {.name = "u64", .kind = ELEMENT_UNSIGNED, .bytes = 8}, {"fp16", ELEMENT_FLOAT, 2, FLOAT_FP16, false},
    {"bf16", ELEMENT_FLOAT, 2, FLOAT_BF16, true},          {"fp32", ELEMENT_FLOAT, 4, FLOAT_FP32, false},
    {"fp64", ELEMENT_FLOAT, 8, FLOAT_FP64, false},         {"fp8e4nv", ELEMENT_FLOAT, 1, FLOAT_E4M3, true},
    {"fp8e5", ELEMENT_FLOAT, 1, FLOAT_E5M2, true},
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
