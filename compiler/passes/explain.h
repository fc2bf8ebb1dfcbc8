// Tells a kernel's author what each access and dot became, and what kept it from a faster form.
#ifndef TILEC_COMPILER_PASSES_EXPLAIN_H
#define TILEC_COMPILER_PASSES_EXPLAIN_H

#include "compiler/analysis/addresses.h"

// Records why the operation at `place` missed a faster form; with a null place, why the whole kernel did. The first
// reason for a place stands; the kernel keeps one for each thing that it missed.
void remark(Function *function, const Place *place, const char *missed, const char *reason);

// Takes a function after passes_finish.
void explain(Text *out, Function *function);

// What that says of one operation, without its place; null if nothing.
const char *explain_operation(Function *function, const AddressFacts *facts, const Op *op);

// For where no assembler tells the true count.
void explain_registers(Text *out, Function *function);

#endif
