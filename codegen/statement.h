// Puts together a statement of inline PTX, numbering its operands as they are named.
#ifndef TILEC_CODEGEN_STATEMENT_H
#define TILEC_CODEGEN_STATEMENT_H

#include "codegen/integers.h"
#include "codegen/packing.h"

enum { MAX_STATEMENT_INPUTS = 16 };

typedef struct Statement {
    Emitter *emitter;
    Text code, constraints;
    Units outputs;
    LLVMValueRef inputs[MAX_STATEMENT_INPUTS];
    int input_count;
} Statement;

// `outputs` may be null.
Statement statement_begin(Emitter *e, const Units *outputs);
void statement_add(Statement *statement, const char *code);
// A register, or a number for a constant.
void statement_input(Statement *statement, LLVMValueRef value);
// `$1`, or `{$1, $2}` for several.
void statement_inputs(Statement *statement, const LLVMValueRef *values, int count);
void statement_outputs(Statement *statement);
void statement_address(Statement *statement, Address address);
// Gives the outputs the values that they keep where the instruction is skipped.
void statement_defaults(Statement *statement, const LLVMValueRef *values);
// Guards the next instruction, unless `predicate` is null or always true.
void statement_guard(Statement *statement, LLVMValueRef predicate);
// `.v4.b32`, or with another kind of type in place of the `b`.
void statement_type(Statement *statement, Units units, char kind);
void statement_end(Statement *statement, LLVMValueRef *outputs);

static inline bool is_always(LLVMValueRef predicate) {
    return !predicate || (LLVMIsAConstantInt(predicate) && !LLVMIsNull(predicate));
}

#endif
