#include "support/values/elements.h"

#include <inttypes.h>
#include <string.h>

#include "support/bits.h"

static const ElementType TYPES[] = {
#define NUMBER_TYPE(id, public, name, language_name, array_name, kind, bits, format)                                   \
    {name, array_name, public, ELEMENT_##kind, ((bits) + 7) / 8, format},
#include "support/types.def"
#undef NUMBER_TYPE
};

static const char SPACED_NAMES[] =
#define NUMBER_TYPE(id, public, name, ...) " " name
#include "support/types.def"
#undef NUMBER_TYPE
    ;
const char *const ELEMENT_TYPE_NAMES = SPACED_NAMES + 1;

const ElementType *element_type_at(int index) {
    return index < COUNT_OF(TYPES) ? &TYPES[index] : NULL;
}

bool numpy_has(const ElementType *type) {
    return type->kind != ELEMENT_FLOAT || type->format == FLOAT_FP16 || type->bytes >= 4;
}

const ElementType *element_type_named(const char *name) {
    for (int i = 0; i < COUNT_OF(TYPES); i++)
        if (strcmp(TYPES[i].name, name) == 0)
            return &TYPES[i];
    return NULL;
}

const ElementType *element_type_of_numpy(char kind, int bytes) {
    for (int i = 0; i < COUNT_OF(TYPES); i++)
        if ((char)TYPES[i].kind == kind && TYPES[i].bytes == bytes && numpy_has(&TYPES[i]))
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
