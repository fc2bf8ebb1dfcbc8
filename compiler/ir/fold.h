// The builder's rules for replacing an operation by something simpler.
#ifndef TILEC_COMPILER_IR_FOLD_H
#define TILEC_COMPILER_IR_FOLD_H

#include "compiler/ir/builder.h"

// An operation with one result that is yet to be built.
typedef struct Request {
    Opcode code;
    const Type *type;
    Value *const *operands;
    int operand_count;
    Attributes attributes;
    const char *text;
} Request;

// A simpler value whose type agrees with the request's, or null.
Value *fold_request(Builder *builder, const Request *request);

// Folds, else shares, else inserts.
Value *build_request(Builder *builder, const Request *request);

#endif
