// IR as text that reads back.
#ifndef TILEC_COMPILER_IR_TEXT_H
#define TILEC_COMPILER_IR_TEXT_H

#include "compiler/ir/ir.h"

// The text starts with its format's version, and depends on nothing but the function's content. Encodings are named
// once at the top, so that one edit changes every use.
void ir_print(Text *out, const Function *function);

// As in messages: `fp16[128, 64]`.
const char *ir_type_name(Job *job, const Type *type);

// Whether this is printed IR and not kernel source.
bool ir_is_text(const char *text, size_t length);

// Parses and verifies. Operations get places in `file`.
Function *ir_parse(Job *job, LayoutSource *layouts, const SourceFile *file);

#endif
