// What a dot's types say about how it runs.
#ifndef TILEC_COMPILER_IR_DOT_H
#define TILEC_COMPILER_IR_DOT_H

#include "compiler/ir/ir.h"

// Every tensor-core instruction takes this many bytes of K.
enum { DOT_STEP_BYTES = 32 };

// The set of the target's units that take the dot's element types and shapes, and the fastest of them.
unsigned dot_units(const Function *function, const Op *dot);
DotUnit dot_best_unit(const Function *function, const Op *dot);

// In layout IR the result's encoding names the unit.
DotUnit dot_unit(const Op *dot);

static inline bool is_wgmma(const Op *op) {
    return op->code == OP_DOT && dot_unit(op) == UNIT_WGMMA;
}

// The axis of DOT_LEFT or DOT_RIGHT along which K runs.
int dot_depth_axis(const Op *dot, int operand);
int dot_depth(const Op *dot);

// Whether products are summed apart from the accumulator, to be added to it at full precision.
bool dot_sums_apart(const Op *dot);

// Whether a wgmma's left operand is a buffer that the threads must read for it, half of K at a time.
bool dot_streams_left(const Op *dot);

// The layout in which the unit wants an operand in registers: K in each thread for UNIT_FMA, else fragments.
Layout dot_operand_layout(Function *function, const Op *dot, int operand);

// Null if a dot of layout IR can be emitted; otherwise, why not.
const char *dot_check_layouts(Function *function, const Op *dot);

#endif
