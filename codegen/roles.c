// The split of a program's warps into a producer and consumers, and the turns that two consumer warpgroups take.
#include "codegen/state.h"
#include "compiler/passes/memory/shared_memory.h"

// Barrier 0 is the whole program's, and 1 the consumers'.
enum { FIRST_TURN_BARRIER = 2 };

LLVMValueRef emit_turn_barrier(Emitter *e, bool is_others) {
    const uint32_t warpgroup[MAX_THREAD_BITS] = {[LANE_BITS + 2] = 1};
    return emit_binary_with(e, LLVMXor, emit_warp_function(e, warpgroup), FIRST_TURN_BARRIER | is_others);
}

void emit_turn_change(Emitter *e, const Op *op) {
    LLVMBasicBlockRef after = NULL;
    if (op->attributes.only) {
        LLVMValueRef own = emit_i32(e, FIRST_TURN_BARRIER + (op->attributes.only == ONLY_SECOND));
        after = emit_begin_when(e, emit_compare(e, LLVMIntEQ, emit_turn_barrier(e, false), own));
    }
    LLVMValueRef barrier = emit_turn_barrier(e, op->code == OP_HAND_OVER);
    emit_effect(e, job_format(e->job, "bar.%s $0, %d;", op->code == OP_HAND_OVER ? "arrive" : "sync", TURN_THREADS),
                "r", &barrier, 1);
    if (after)
        emit_end_when(e, after);
}

// The producer warp, which the others wait for, sets the barriers up and asks for the maps early.
static void initialise_barriers(Emitter *e, const Op *roles, LLVMValueRef is_producer) {
    LLVMBasicBlockRef after = emit_begin_when(e, is_producer);
    Text code = {.job = e->job};
    text_add(&code, "{\n\t.reg .pred one;\n\telect.sync _|one, -1;\n\t");
    for (int i = 0, offset = 0; i < roles->operand_count; i++)
        for (int stage = 0; stage < roles->operands[i]->type->stages; stage++, offset += STAGE_BARRIER_BYTES)
            text_printf(&code,
                        "@one mbarrier.init.shared::cta.b64 [$0+%d], 1;\n\t"
                        "@one mbarrier.init.shared::cta.b64 [$0+%d], %d;\n\t",
                        offset, offset + EMPTY_BARRIER_OFFSET, e->function->target.num_warps);
    text_add(&code, "fence.mbarrier_init.release.cluster;\n\t}");
    for (int i = 0; i < e->function->plan.tensor_map_count; i++) {
        LLVMValueRef map =
            emit_cast(e, LLVMPtrToInt, LLVMGetParam(e->kernel, (unsigned)(e->function->parameters.count + i)), e->i64);
        emit_effect(e, "prefetch.tensormap [$0];", "l", &map, 1);
    }
    emit_effect(e, text_string(&code), "r", (LLVMValueRef[]){emit_shared_base(e, roles)}, 1);
    emit_end_when(e, after);
    emit_effect(e, "bar.sync 0;", "", NULL, 0);
}

void emit_specialise(Emitter *e, const Op *op) {
    LLVMValueRef warp = emit_asm(e, "mov.u32 $0, %tid.x;\n\tshr.u32 $0, $0, 5;\n\tshfl.sync.idx.b32 $0, $0, 0, 31, -1;",
                                 "=r", e->i32, NULL, 0);
    LLVMValueRef consumers = emit_i32(e, e->function->target.num_warps);
    LLVMValueRef is_producer = emit_compare(e, LLVMIntEQ, warp, consumers);
    initialise_barriers(e, op, is_producer);
    LLVMBasicBlockRef roles[] = {emit_new_block(e), NULL}, after = NULL;
    roles[ROLE_CONSUMERS] = emit_new_block(e);
    after = emit_new_block(e);
    LLVMBuildCondBr(e->builder, emit_compare(e, LLVMIntUGE, warp, consumers), roles[ROLE_PRODUCER],
                    roles[ROLE_CONSUMERS]);
    for (int role = 0; role < 2; role++) {
        emit_continue_in(e, roles[role]);
        emit_open_stretch(e);
        if (e->function->plan.producer_warps == REGISTER_TRADING_WARPS)
            emit_effect(e,
                        job_format(e->job, "setmaxnreg.%s.sync.aligned.u32 %d;", role == ROLE_PRODUCER ? "dec" : "inc",
                                   role == ROLE_PRODUCER ? PRODUCER_REGISTERS : CONSUMER_REGISTERS),
                        "", NULL, 0);
        LLVMBasicBlockRef idle = role == ROLE_PRODUCER ? emit_begin_when(e, is_producer) : NULL;
        emit_block(e, op->blocks[role]);
        if (idle)
            emit_end_when(e, idle);
        emit_close_stretch(e);
        LLVMBuildBr(e->builder, after);
    }
    emit_continue_in(e, after);
}
