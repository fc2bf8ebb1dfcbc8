// Emits a block's operations. Those that need no header of their own are declared here.
#ifndef TILEC_CODEGEN_OPERATIONS_H
#define TILEC_CODEGEN_OPERATIONS_H

#include "codegen/emitter.h"

// operations.c

// Up to the block's yield.
void emit_block(Emitter *e, const Block *block);
// The results that something reads, of an operation that is computed on demand.
void emit_on_demand(Emitter *e, const Op *op);

// threads.c

// `mask`, and false in all but one of the threads that hold the same elements.
LLVMValueRef emit_once_an_element(Emitter *e, const Layout *layout, LLVMValueRef mask);
void emit_grid_sync(Emitter *e);
void emit_async_fence(Emitter *e);
// `wait` or `launch_dependents`.
void emit_dependency_control(Emitter *e, const char *action);

// inline_asm.c and print.c

void emit_inline_asm(Emitter *e, const Op *op);
void emit_print(Emitter *e, const Op *op);
void emit_observe(Emitter *e, const Op *op);
void emit_assert(Emitter *e, const Op *op);

#endif
