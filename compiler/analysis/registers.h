// An estimate of the registers that a thread needs, from the values that are live together. For tile IR, where a tile
// is taken as spread evenly over the threads, and for layout IR. bench/register_estimate.py holds it against ptxas.
#ifndef TILEC_COMPILER_ANALYSIS_REGISTERS_H
#define TILEC_COMPILER_ANALYSIS_REGISTERS_H

#include "compiler/analysis/addresses.h"

typedef struct RegisterEstimate RegisterEstimate;

// It speaks of the function as it is at the call, and takes time in proportion to its size.
const RegisterEstimate *estimate_registers(Function *function, const AddressFacts *facts);

// The most at any point of a block, be it the function's body, a loop's or a role's. Values that only pass through it
// count. There is no cap, so a count past a thread's limit stands for spills.
int registers_in_block(const RegisterEstimate *estimate, const Block *block);

// The registers that a value fills in this layout; or, if that is null, when spread evenly.
int registers_for_value(const Function *function, const AddressFacts *facts, const Value *value, const Layout *layout);

#endif
