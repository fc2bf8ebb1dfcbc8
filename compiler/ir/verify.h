// Checks scopes, types, attributes and layouts, so that later stages may trust them.
#ifndef TILEC_COMPILER_IR_VERIFY_H
#define TILEC_COMPILER_IR_VERIFY_H

#include "compiler/ir/ir.h"

// Fails with `status` at the first fault: STATUS_INVALID for a user's text, STATUS_INTERNAL after a pass.
void ir_verify(Function *function, Status status);

// Whether the IR is verified after every pass, and LLVM's before its back end: without NDEBUG, or under TILEC_VERIFY=1.
bool ir_verifies_passes(void);

// Null if there is such a target; otherwise, what is wrong with it.
const char *ir_target_fault(const Target *target);

#endif
