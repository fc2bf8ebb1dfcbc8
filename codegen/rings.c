// Each stage of a ring has two mbarriers. `full` counts what has come: the bytes of a tensor map's copy, or the threads
// whose own copies are done. `empty` counts the warps that have finished reading. Where tensor_dots fill a
// stage, or read it, a commit arrives for them once they are done.
#include "codegen/rings.h"

#include "codegen/control_flow.h"
#include "codegen/emitter.h"
#include "codegen/instructions.h"
#include "codegen/pairs.h"
#include "codegen/roles.h"
#include "codegen/state.h"
#include "codegen/tensor_memory.h"

RingUse emit_ring_use(Emitter *e, const Value *ring) {
    if (!e->state->ring_uses)
        e->state->ring_uses = find_ring_uses(e->function, ir_specialise(e->function));
    return e->state->ring_uses[ring->id];
}

LLVMValueRef emit_ring_copies(Emitter *e) {
    int roomy = e->function->plan->roomy_bytes;
    if (!roomy)
        return emit_i32(e, 1);
    LLVMValueRef given = emit_special_register(e, "dynamic_smem_size");
    return emit_select(e, emit_compare(e, LLVMIntUGE, given, emit_i32(e, roomy)), emit_i32(e, 2), emit_i32(e, 1));
}

static void set_up_barriers(Emitter *e, const Op *specialise, LLVMValueRef base) {
    Text code = {.job = e->job};
    text_add(&code, "{\n\t.reg .pred one;\n\telect.sync _|one, -1;\n\t");
    bool is_paired = e->function->is_paired;
    if (is_paired)
        text_add(&code, ".reg .pred leads;\n\tsetp.eq.and.u32 leads, $1, 0, one;\n\t");
    for (int i = 0, offset = 0; i < specialise->operand_count; i++) {
        const Value *ring = specialise->operands[i];
        RingUse use = emit_ring_use(e, ring);
        int copiers = type_is_in_tensor_memory(ring->type) ? 0 : warps_of_roles(specialise, use.publishers);
        int fillers = max_int(1, WARP_SIZE * copiers);
        int readers = warps_of_roles(specialise, use.readers & ~use.lone_multipliers) + count_bits(use.multipliers);
        readers = max_int(1, readers);
        for (int stage = 0; stage < ring->type->stages; stage++, offset += STAGE_BARRIER_BYTES) {
            text_printf(&code,
                        "@one mbarrier.init.shared::cta.b64 [$0+%d], %d;\n\t"
                        "@one mbarrier.init.shared::cta.b64 [$0+%d], %d;\n\t",
                        offset, fillers, offset + EMPTY_BARRIER_OFFSET, readers + use.has_paired_loads);
            // A leader waits for its partner even in the first round, when there is nothing to read yet.
            if (use.has_paired_loads)
                text_printf(&code, "@leads mbarrier.arrive.shared::cta.b64 _, [$0+%d], %d;\n\t",
                            offset + EMPTY_BARRIER_OFFSET, readers);
        }
    }
    text_add(&code, "fence.mbarrier_init.release.cluster;\n\t}");
    LLVMValueRef arguments[] = {base, is_paired ? emit_worker(e, WORKER_RANK) : NULL};
    emit_effect(e, text_string(&code), is_paired ? "r,r" : "r", arguments, 1 + is_paired);
}

void emit_ring_setup(Emitter *e, const Op *specialise) {
    LLVMValueRef base = emit_shared_base(e, specialise);
    set_up_barriers(e, specialise, base);
    if (!e->function->plan->roomy_bytes)
        return;
    LLVMBasicBlockRef after = emit_begin_when(e, emit_compare(e, LLVMIntNE, emit_ring_copies(e), emit_i32(e, 1)));
    set_up_barriers(e, specialise, emit_binary_with(e, LLVMAdd, base, e->function->plan->roomy_bytes / 2));
    emit_end_when(e, after);
}

// Takes `count` from the index if it is no less, and says whether it did.
static LLVMValueRef wrap(Emitter *e, LLVMValueRef *index, LLVMValueRef count) {
    LLVMValueRef is_past = emit_compare(e, LLVMIntSGE, *index, count);
    *index = emit_select(e, is_past, emit_binary(e, LLVMSub, *index, count), *index);
    return is_past;
}

Stage emit_stage_of(Emitter *e, const Op *op) {
    const Op *specialise = ir_specialise(e->function);
    const Value *ring = op->operands[RING_BUFFER];
    int earlier_stages = 0;
    for (int i = 0; specialise->operands[i] != ring; i++)
        earlier_stages += specialise->operands[i]->type->stages;
    int second_copy = ring->type->stages > 1 ? e->function->plan->roomy_bytes / 2 : 0;
    LLVMValueRef stage = scalar_operand(e, op, RING_PHASE), stages = emit_i32(e, ring->type->stages),
                 shift = emit_i32(e, 0);
    LLVMValueRef is_odd = wrap(e, &stage, second_copy ? emit_binary(e, LLVMMul, stages, emit_ring_copies(e)) : stages);
    if (second_copy)
        shift = emit_select(e, wrap(e, &stage, stages), emit_i32(e, second_copy), shift);
    LLVMValueRef barriers = emit_binary(e, LLVMAdd, emit_binary_with(e, LLVMMul, stage, STAGE_BARRIER_BYTES), shift);
    barriers = emit_binary(e, LLVMAdd, emit_shared_base(e, specialise), barriers);
    LLVMValueRef offset =
        emit_binary(e, LLVMAdd, emit_binary_with(e, LLVMMul, stage, buffer_stage_size(ring->type)), shift);
    return (Stage){emit_binary(e, LLVMAdd, scalar_operand(e, op, RING_BUFFER), offset),
                   emit_binary_with(e, LLVMAdd, barriers, (int64_t)earlier_stages * STAGE_BARRIER_BYTES),
                   emit_cast(e, LLVMZExt, is_odd, e->i32)};
}

// Parity 1 passes on an mbarrier that has never been used: the first round finds all stages empty.
void emit_wait_until_empty(Emitter *e, Stage stage) {
    LLVMValueRef empty[] = {emit_binary_with(e, LLVMAdd, stage.barriers, EMPTY_BARRIER_OFFSET), NULL};
    empty[1] = emit_binary_with(e, LLVMXor, stage.parity, 1);
    emit_effect(e, WAIT_FOR_PARITY("$1"), "r,r", empty, 2);
}

void emit_reserve(Emitter *e, const Op *op) {
    Stage stage = emit_stage_of(e, op);
    emit_wait_until_empty(e, stage);
    *emit_define(e, op->results[0]) = stage.buffer;
}

// The thread goes on, and its arrival follows when its copies have landed.
void emit_publish(Emitter *e, const Op *op) {
    Stage stage = emit_stage_of(e, op);
    if (type_is_in_tensor_memory(op->operands[RING_BUFFER]->type))
        emit_tensor_commit(e, stage.barriers);
    else
        emit_effect(e, "cp.async.mbarrier.arrive.noinc.shared::cta.b64 [$0];", "r", &stage.barriers, 1);
}

void emit_acquire(Emitter *e, const Op *op) {
    Stage stage = emit_stage_of(e, op);
    emit_effect(e, WAIT_FOR_PARITY("$1"), "r,r", (LLVMValueRef[]){stage.barriers, stage.parity}, 2);
    *emit_define(e, op->results[0]) = stage.buffer;
}

// One lane speaks for its warp, once all have read what they need.
void emit_release(Emitter *e, const Op *op) {
    LLVMValueRef is_held = emit_compare(e, LLVMIntSGE, scalar_operand(e, op, RING_PHASE), emit_i32(e, 0));
    LLVMValueRef arguments[] = {emit_binary_with(e, LLVMAdd, emit_stage_of(e, op).barriers, EMPTY_BARRIER_OFFSET),
                                NULL};
    RingUse use = emit_ring_use(e, op->operands[RING_BUFFER]);
    unsigned own = 1U << emit_role_index(e);
    if (use.multipliers & own)
        emit_tensor_commit(e, arguments[0]);
    if (use.lone_multipliers & own)
        return;
    arguments[1] = emit_binary(e, LLVMAnd, emit_thread_is_first(e, WARP_SIZE - 1), is_held);
    emit_effect(e, "bar.warp.sync -1;\n\t@$1 mbarrier.arrive.shared::cta.b64 _, [$0];", "r,b", arguments, 2);
}
