// Narrow elements side by side in the registers that instructions take.
#ifndef TILEC_CODEGEN_PACKING_H
#define TILEC_CODEGEN_PACKING_H

#include "codegen/emitter.h"

// Two 16-bit elements as a vector, and one element of a vector.
LLVMValueRef emit_pair(Emitter *e, LLVMValueRef low, LLVMValueRef high);
// A pair of fp16 or bf16 numbers, from two of fp32.
LLVMValueRef emit_converted_pair(Emitter *e, DType to, Rounding rounding, LLVMValueRef low, LLVMValueRef high);
LLVMValueRef emit_lane(Emitter *e, LLVMValueRef vector, int index);

// Adjacent elements as the registers of one memory instruction: themselves where each fills a register, else words.
typedef struct Units {
    LLVMTypeRef type;
    int count;
    int bits;        // that each takes in memory
    char constraint; // for inline assembly
    bool are_words;
} Units;

enum { MAX_UNITS = 4, MAX_VECTOR = 16 };

Units emit_units(Emitter *e, DType element, int count);
void emit_to_units(Emitter *e, DType element, const LLVMValueRef *elements, int count, LLVMValueRef *units);
void emit_from_units(Emitter *e, DType element, const LLVMValueRef *units, int count, LLVMValueRef *elements);

#endif
