// The *leader* of a pair may fill a stage of both programs' rings, so it must know that both are empty. Each `empty`
// barrier of such a ring therefore counts one arrival more, which is that of the other program's producer:
//
//     follower    waits for `empty`, expects its bytes, signals
//     leader                                            waits for `empty`, which has that signal; loads; signals
//
// The leader's signal counts towards the follower's next round, and keeps it from signalling twice in one round of the
// leader's. So the leader's barriers are a phase ahead: its first round has a phase of its own to wait for.
#include "codegen/pairs.h"

#include "codegen/instructions.h"
#include "compiler/ir/roles.h"

LLVMValueRef emit_worker(Emitter *e, int query) {
    LLVMValueRef number = emit_special_register(e, query == WORKER_COUNT ? "nctaid.x" : "ctaid.x");
    int rank_bits = e->function->is_paired;
    return query == WORKER_RANK ? emit_binary_with(e, LLVMAnd, number, rank_bits)
                                : emit_binary_with(e, LLVMLShr, number, rank_bits);
}

LLVMValueRef emit_leads_pair(Emitter *e) {
    return emit_compare(e, LLVMIntEQ, emit_worker(e, WORKER_RANK), emit_i32(e, 0));
}

void emit_wait_for_pair(Emitter *e, const char *order) {
    emit_effect(e, job_format(e->job, "barrier.cluster.arrive%s.aligned;\n\tbarrier.cluster.wait.aligned;", order), "",
                NULL, 0);
}

// A leader that has no partner left arrives in its place.
void emit_wait_for_partner(Emitter *e, Stage stage, LLVMValueRef has_partner) {
    LLVMValueRef empty = emit_binary_with(e, LLVMAdd, stage.barriers, EMPTY_BARRIER_OFFSET);
    emit_effect(e,
                "{\n\t.reg .pred one;\n\telect.sync _|one, -1;\n\tand.pred one, one, $1;\n\t"
                "@one mbarrier.arrive.shared::cta.b64 _, [$0];\n\t}",
                "r,b", (LLVMValueRef[]){empty, emit_binary_with(e, LLVMXor, has_partner, 1)}, 2);
    LLVMValueRef parity = emit_binary(e, LLVMXor, stage.parity, emit_worker(e, WORKER_RANK));
    emit_effect(e, WAIT_FOR_PARITY("$1"), "r,r", (LLVMValueRef[]){empty, parity}, 2);
}

// The signal hands no data over, since the stage's readers have finished by then. So it needs no fence for the cluster.
void emit_signal_partner(Emitter *e, Stage stage, LLVMValueRef has_partner) {
    LLVMValueRef arguments[] = {emit_binary_with(e, LLVMAdd, stage.barriers, EMPTY_BARRIER_OFFSET),
                                emit_binary_with(e, LLVMXor, emit_worker(e, WORKER_RANK), 1), has_partner};
    emit_effect(e,
                "{\n\t.reg .pred one;\n\t.reg .b32 there;\n\telect.sync _|one, -1;\n\tand.pred one, one, $2;\n\t"
                "mapa.shared::cluster.u32 there, $0, $1;\n\t@one mbarrier.arrive.shared::cluster.b64 _, [there];\n\t}",
                "r,r,b", arguments, COUNT_OF(arguments));
}
