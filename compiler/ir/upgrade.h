// Brings printed IR of version 1 up to the current one, so that nothing else need know of it.
#ifndef TILEC_COMPILER_IR_UPGRADE_H
#define TILEC_COMPILER_IR_UPGRADE_H

#include "compiler/ir/parser.h"

enum { OLDEST_IR_VERSION = 1 };

// An operation's attributes in that version, spelt as in ops.def.
const char *attributes_in_version(Opcode code, int version);

// The `launch` and `map` lines, if there are any; and the two blocks of a `specialise`.
void read_old_launch(Parser *parser);
void read_old_roles(Parser *parser, Op *specialise);

// For a function that was just read, and is not yet verified. What it cannot make sense of, it leaves to the verifier.
void upgrade_function(Parser *parser);

#endif
