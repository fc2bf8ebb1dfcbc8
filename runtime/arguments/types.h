// Between the types of tilec.h, whose numbers never change, and the compiler's own.
#ifndef TILEC_RUNTIME_ARGUMENTS_TYPES_H
#define TILEC_RUNTIME_ARGUMENTS_TYPES_H

#include "compiler/ir/types.h"
#include "tilec.h"

enum { PUBLIC_TYPE_LIMIT = DTYPE_LIMIT / POINTER_STEP * TILEC_POINTER };

// One more than the DType of each tilec_type that is no pointer, so that a gap holds zero.
extern const unsigned char DTYPES_FROM_ONE[TILEC_POINTER];
extern const tilec_type PUBLIC_TYPES[DTYPE_NUMBER_COUNT];

static inline bool is_public_type(tilec_type type) {
    return (unsigned)type < PUBLIC_TYPE_LIMIT && DTYPES_FROM_ONE[type % TILEC_POINTER];
}

// The type must be a public one.
static inline DType dtype_of(tilec_type type) {
    unsigned stars = (unsigned)type / TILEC_POINTER;
    return (DType)(DTYPES_FROM_ONE[(unsigned)type % TILEC_POINTER] - 1 + stars * POINTER_STEP);
}

static inline tilec_type public_type_of(DType type) {
    return PUBLIC_TYPES[type % POINTER_STEP] + (int)(type / POINTER_STEP) * TILEC_POINTER;
}

#endif
