// A persistent kernel's workers, and how the two programs of a pair keep step.
#ifndef TILEC_CODEGEN_PAIRS_H
#define TILEC_CODEGEN_PAIRS_H

#include "codegen/rings.h"

// As a mask of ranks.
enum { BOTH_OF_A_PAIR = 3 };

// `query` is that of a `worker`.
LLVMValueRef emit_worker(Emitter *e, int query);
LLVMValueRef emit_leads_pair(Emitter *e);

// Until every thread of both programs has come to such a wait, or ended. `order` is that of the arrival.
void emit_wait_for_pair(Emitter *e, const char *order);

// These two stand around the filling of a paired ring's stage, and the first takes the place of emit_wait_until_empty.
void emit_wait_for_partner(Emitter *e, Stage stage, LLVMValueRef has_partner);
void emit_signal_partner(Emitter *e, Stage stage, LLVMValueRef has_partner);

#endif
