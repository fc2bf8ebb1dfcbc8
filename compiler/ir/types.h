// The types of IR values.
#ifndef TILEC_COMPILER_IR_TYPES_H
#define TILEC_COMPILER_IR_TYPES_H

#include "layouts/encoding.h"
#include "support/float_formats.h"

// An element's type. Adding POINTER_STEP to a type gives a pointer to it; pointers point to global memory. These
// numbers are the compiler's own, and are not those of tilec.h.
typedef enum DType {
#define NUMBER_TYPE(id, ...) DTYPE_##id,
#include "support/types.def"
#undef NUMBER_TYPE
    DTYPE_NUMBER_COUNT,
    POINTER_STEP = DTYPE_NUMBER_COUNT,
    DTYPE_LIMIT = 8 * POINTER_STEP,
} DType;

static inline bool dtype_is_pointer(DType type) {
    return type >= POINTER_STEP;
}

static inline DType dtype_pointer_to(DType type) {
    return (DType)(type + POINTER_STEP);
}

static inline DType dtype_pointee(DType pointer) {
    return (DType)(pointer - POINTER_STEP);
}

static inline bool dtype_is_integer(DType type) {
    return type <= DTYPE_U64;
}

static inline bool dtype_is_signed(DType type) {
    return type >= DTYPE_I8 && type <= DTYPE_I64;
}

static inline bool dtype_is_float(DType type) {
    return type >= DTYPE_FP8E4 && type <= DTYPE_FP64;
}

static inline bool dtype_is_fp8(DType type) {
    return type >= DTYPE_FP8E4 && type <= DTYPE_FP8E4B15;
}

int dtype_bits(DType type);  // 1 for i1
int dtype_bytes(DType type); // in memory
FloatFormat dtype_float_format(DType type);
DType dtype_integer(int bits, bool is_signed);

// The spellings of the command line: `fp16`, `fp8e4nv`, `*i32`. Names are static strings.
const char *dtype_name(DType type);
bool dtype_parse(const char *text, size_t length, DType *type);

// Types are interned in their function, so equal types are the same pointer. A type is one of:
//   a scalar   rank 0; every thread of a program holds the same value
//   a tile     spread over the threads' registers; it has an encoding in layout IR and none in tile IR
//   a buffer   `stages` tiles one after another in the memory that its encoding is for; only in layout IR
//   a token    no data: it only ties one operation to another, and passes through loops and branches as a scalar does
// Two encodings can give one layout, so operands *agree* when element, shape and layout are equal.
typedef struct Type {
    DType element;
    int stages; // 0 unless a buffer
    int is_token;
    Shape shape;
    Encoding encoding;
    Layout layout; // follows from the encoding. A scalar's is all zero: one register
} Type;

extern const Type TOKEN_TYPE;

static inline bool type_is_scalar(const Type *type) {
    return type->shape.rank == 0;
}

static inline bool type_is_buffer(const Type *type) {
    return type->stages > 0;
}

static inline bool type_is_tile(const Type *type) {
    return !type_is_scalar(type) && !type_is_buffer(type);
}

static inline bool types_agree(const Type *a, const Type *b) {
    return a == b || (a->element == b->element && a->stages == b->stages && a->is_token == b->is_token &&
                      shape_equal(&a->shape, &b->shape) && layout_equal(&a->layout, &b->layout));
}

// The bytes of a tile, or of one stage of a buffer.
static inline int type_tile_bytes(const Type *type) {
    return shape_elements(&type->shape) * dtype_bytes(type->element);
}

#endif
