// Long runs of arithmetic on tiles, done for a few of a thread's elements at a time.
#ifndef TILEC_CODEGEN_CHAINS_H
#define TILEC_CODEGEN_CHAINS_H

#include "codegen/emitter.h"

bool starts_chain(const Emitter *e, const Op *op);

// Emits the operations from `first` on that belong to its chain or stand between them, and gives the last.
const Op *emit_chain(Emitter *e, const Op *first);

#endif
