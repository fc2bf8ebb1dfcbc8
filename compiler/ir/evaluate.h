// What elementwise operations do to one element. Folding and the reference interpreter both use it. Values are
// zero-extended bits.
#ifndef TILEC_COMPILER_IR_EVALUATE_H
#define TILEC_COMPILER_IR_EVALUATE_H

#include "compiler/ir/ir.h"

typedef struct ScalarOp {
    Opcode code;
    DType result;
    DType operands[3];
    Attributes attributes;
} ScalarOp;

// For any elementwise operation but libdevice calls and assembly. What the GPU approximates is computed in double
// and rounded, and a computed NaN has every bit set but the sign.
uint64_t evaluate_scalar(const ScalarOp *op, const uint64_t *operands);

// The same on `count` elements. There are three arrays of operands, even where the operation reads fewer.
void evaluate_elements(const ScalarOp *op, const uint64_t *const *operands, uint64_t *results, size_t count);

uint64_t evaluate_cast(DType from, DType to, uint64_t bits, Rounding rounding);

// An integer's value, extended by its own signedness.
static inline int64_t integer_value(DType type, uint64_t bits) {
    return dtype_is_signed(type) ? sign_extend(bits, dtype_bits(type)) : (int64_t)bits;
}

// Between a float type's bits and a double, rounding to nearest.
double float_value(DType type, uint64_t bits);
uint64_t float_bits(DType type, double value);

#endif
