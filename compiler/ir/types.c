#include "compiler/ir/types.h"

// Each name follows as many stars as a type can have, so that a pointer's name is a suffix of the same string.
#define STARS "*******"
enum { MAX_STARS = DTYPE_LIMIT / POINTER_STEP - 1 };
_Static_assert(sizeof STARS - 1 == MAX_STARS, "one star for each level of pointer");

typedef struct NumberType {
    const char *starred_name;
    int bits;
    FloatFormat format;
} NumberType;

static const NumberType NUMBER_TYPES[POINTER_STEP] = {
#define NUMBER_TYPE(id, public, name, language_name, array_name, kind, bits, format) {STARS name, bits, format},
#include "support/types.def"
#undef NUMBER_TYPE
};

int dtype_bits(DType type) {
    return dtype_is_pointer(type) ? 64 : NUMBER_TYPES[type].bits;
}

int dtype_bytes(DType type) {
    return (dtype_bits(type) + 7) / 8;
}

FloatFormat dtype_float_format(DType type) {
    return NUMBER_TYPES[type % POINTER_STEP].format;
}

DType dtype_integer(int bits, bool is_signed) {
    if (bits == 1)
        return DTYPE_I1;
    return (DType)((is_signed ? DTYPE_I8 : DTYPE_U8) + lowest_bit((uint64_t)bits / 8));
}

const char *dtype_name(DType type) {
    return NUMBER_TYPES[type % POINTER_STEP].starred_name + MAX_STARS - type / POINTER_STEP;
}

bool dtype_parse(const char *text, size_t length, DType *type) {
    size_t stars = 0;
    while (stars < length && stars < MAX_STARS && text[stars] == '*')
        stars++;
    for (int number = 0; number < DTYPE_NUMBER_COUNT; number++) {
        DType candidate = (DType)(number + (int)stars * POINTER_STEP);
        const char *name = dtype_name(candidate);
        if (strlen(name) == length && memcmp(name, text, length) == 0) {
            *type = candidate;
            return true;
        }
    }
    return false;
}
