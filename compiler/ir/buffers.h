// Which memory a buffer is a view of.
#ifndef TILEC_COMPILER_IR_BUFFERS_H
#define TILEC_COMPILER_IR_BUFFERS_H

#include "compiler/ir/ir.h"

// The `share` or `allocate` behind a buffer; null if it comes through a loop or a branch.
Op *buffer_maker(const Value *buffer);

// All that may be behind it, whichever way loops and branches go.
OpList buffer_makers(Job *job, const Value *buffer);

#endif
