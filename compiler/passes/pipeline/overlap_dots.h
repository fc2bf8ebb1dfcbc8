// What the pipeliner needs to know of overlap_dots, to put its copies where they cost nothing.
#ifndef TILEC_COMPILER_PASSES_PIPELINE_OVERLAP_DOTS_H
#define TILEC_COMPILER_PASSES_PIPELINE_OVERLAP_DOTS_H

#include "compiler/ir/ir.h"

// The operation after the last of the wgmmas that can be in flight together with this one.
Op *after_overlapped_dots(Op *dot);

#endif
