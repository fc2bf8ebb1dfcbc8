// Brings printed IR of an earlier version up to the current one, so that nothing else need know of it.
#ifndef TILEC_COMPILER_IR_UPGRADE_H
#define TILEC_COMPILER_IR_UPGRADE_H

#include "compiler/ir/ir.h"

enum { OLDEST_IR_VERSION = 1 };

// An operation's attributes in that version, spelt as in ops.def.
const char *attributes_in_version(Opcode code, int version);

// Takes a function that was just parsed, and is not yet verified. What it cannot make sense of, it leaves to the
// verifier.
void ir_upgrade(Function *function, int version);

#endif
