// Rings that a producer fills. Each load becomes a pair, of which split_roles later gives one half to each role:
//
//     produce ring, phase, map, corner              or    stage = reserve ring, phase
//                                                         async_copy pointers, mask, stage
//                                                         publish ring, phase
//     stage = acquire ring, phase
//     ... the load's users ...
//     release ring, phase
#include "compiler/ir/buffers.h"
#include "compiler/ir/carried.h"
#include "compiler/passes/pipeline/lowering.h"
#include "compiler/passes/pipeline/transfers.h"

static Value *build_stage_view(Builder *builder, Opcode code, const StagedLoad *staged, Value *ring, Value *phase) {
    return ir_add_result(builder->function, build_op(builder, code, (Value *[]){ring, phase}, 2), staged->stage_type);
}

void lower_producer_load(Lowering *lowering, const StagedLoad *staged, Value *ring) {
    Op *load = staged->load;
    Builder builder = builder_at(lowering->function, load->parent, load);
    builder.place = load->place;
    Value *phase = build_i32(&builder, 0); // until thread_phases
    if (staged->transport == TRANSPORT_TMA) {
        build_transfer_op(&builder, OP_PRODUCE, ring, phase, load, &staged->transfer);
    } else {
        Value *stage = build_stage_view(&builder, OP_RESERVE, staged, ring, phase);
        build_async_copy(&builder, staged, load->operands[ACCESS_POINTERS], load->operands[ACCESS_MASK], stage);
        build_op(&builder, OP_PUBLISH, (Value *[]){ring, phase}, 2);
    }
    read_from_stage(lowering, &builder, staged, build_stage_view(&builder, OP_ACQUIRE, staged, ring, phase));
}

static bool uses_ring(const Op *op, const Value *ring) {
    for (int i = 0; i < op->operand_count; i++)
        if (type_is_buffer(op->operands[i]->type) && buffer_maker(op->operands[i]) == ring->op)
            return true;
    for (int i = 0; i < ir_block_count(op); i++)
        FOR_EACH_OP (inner, op->blocks[i])
            if (uses_ring(inner, ring))
                return true;
    return false;
}

// Waiting is a branch, which ptxas schedules nothing across, so it comes as late as it can.
static void hold_stage_briefly(Function *function, Op *acquire) {
    const Value *ring = acquire->operands[RING_BUFFER];
    Op *first_user = acquire->next, *last_user = acquire->parent->last;
    while (!uses_ring(first_user, ring))
        first_user = first_user->next;
    ir_unlink(acquire);
    ir_insert(first_user->parent, first_user, acquire);
    while (!uses_ring(last_user, ring))
        last_user = last_user->previous;
    Builder builder = builder_at(function, acquire->parent, last_user->next);
    builder.place = acquire->place;
    build_op(&builder, OP_RELEASE, acquire->operands, 2);
}

static bool takes_phase(const Op *op, const void *ring) {
    return op->operand_count > RING_PHASE && op->operands[RING_BUFFER] == ring;
}

// Phases count twice round the ring, as an mbarrier tells only odd rounds from even ones.
static void give_phase(Function *function, Op *op, Value **phase, const void *data) {
    const Value *ring = data;
    op->operands[RING_PHASE] = *phase;
    if (op->code != OP_RELEASE)
        return;
    Builder builder = builder_at(function, op->parent, op->next);
    builder.place = op->place;
    Value *is_last = build_compare(&builder, COMPARE_EQ, *phase, build_i32(&builder, 2 * ring->type->stages - 1));
    Value *next = build_binary(&builder, OP_ADD, *phase, build_i32(&builder, 1));
    *phase = build_select(&builder, is_last, build_i32(&builder, 0), next);
}

void thread_phases(Lowering *lowering) {
    Function *function = lowering->function;
    OpList acquires = {0};
    for (Op *op = function->body.first; op; op = ir_walk_next(&function->body, op))
        if (op->code == OP_ACQUIRE)
            PUSH(function->job, acquires, op);
    for (int i = 0; i < acquires.count; i++)
        hold_stage_briefly(function, acquires.items[i]);
    Builder builder = builder_at(function, &function->body, function->body.first);
    for (int i = 0; i < lowering->rings.count; i++) {
        Value *phase = build_i32(&builder, 0);
        thread_variables(&(Threading){function, 1, takes_phase, give_phase, lowering->rings.items[i]}, &function->body,
                         &phase);
    }
}
