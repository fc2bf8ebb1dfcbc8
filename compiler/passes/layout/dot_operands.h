// Where a dot's operands come from.
#ifndef TILEC_COMPILER_PASSES_LAYOUT_DOT_OPERANDS_H
#define TILEC_COMPILER_PASSES_LAYOUT_DOT_OPERANDS_H

#include "compiler/analysis/addresses.h"
#include "compiler/ir/dot.h"

typedef struct OperandSource {
    Value *tile;        // the operand, or the tile that it is the transpose of
    bool is_transposed; // in its last two axes
    int depth_axis;     // of `tile`
    Op *load;           // that gives `tile`, or null
    int memory_axis;    // of `tile`, along which that load has vectors; -1 if there is none
} OperandSource;

OperandSource find_operand_source(const AddressFacts *facts, const Op *dot, int operand);

// Whether the operand's buffer must run along K. wgmma transposes only 16-bit elements.
bool needs_depth_major(const Function *function, const Op *dot, int operand);

// The permutation that swaps the last two axes.
Attributes transposition(int rank);

// mma.sync reads 8-bit and 32-bit elements across K from rows that meet in the banks, unless the swizzle is skewed. A
// tile may have several readers, so that is done only for sizes whose buffers mma.sync alone reads, and no TMA fills.
// Gives those sizes in bytes, each as its own bit.
unsigned skewed_element_sizes(const Function *function);

#endif
