// What the assembler is told of a kernel's registers, and the count that it then aims at.
#ifndef TILEC_COMPILER_ANALYSIS_LAUNCH_BOUNDS_H
#define TILEC_COMPILER_ANALYSIS_LAUNCH_BOUNDS_H

#include "compiler/analysis/addresses.h"

// A bound of zero is left out.
typedef struct LaunchBounds {
    int warps;          // that are launched: .reqntid
    int most_registers; // .maxnreg
    int least_programs; // that must be resident: .minnctapersm
} LaunchBounds;

// For a function that has its launch plan.
LaunchBounds launch_bounds(Function *function, const AddressFacts *facts);

// The registers that each thread starts with, at most.
int assembler_limit(const Target *target, LaunchBounds bounds);

// The most registers that the assembler takes for a kernel which cannot do with fewer than `needed`.
int assembler_target(const Target *target, LaunchBounds bounds, int needed);

#endif
