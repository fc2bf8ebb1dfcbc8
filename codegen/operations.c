// Emits a block's operations in order: the small ones here, the others by their own files.
#include "codegen/operations.h"
#include "codegen/chains.h"
#include "codegen/control_flow.h"
#include "codegen/demand.h"
#include "codegen/elementwise.h"
#include "codegen/global_memory.h"
#include "codegen/hand_over.h"
#include "codegen/instructions.h"
#include "codegen/integers.h"
#include "codegen/invariant_operands.h"
#include "codegen/line_info.h"
#include "codegen/pairs.h"
#include "codegen/rings.h"
#include "codegen/roles.h"
#include "codegen/state.h"
#include "codegen/sums.h"
#include "codegen/tensor_memory.h"

LLVMValueRef *emit_registers(Emitter *e, const Value *value) {
    JOB_REQUIRE(e->job, e->state->registers[value->id]);
    return e->state->registers[value->id];
}

LLVMValueRef *emit_define(Emitter *e, const Value *value) {
    int count = type_is_tile(value->type) ? layout_registers(&value->type->layout) : 1;
    return e->state->registers[value->id] = NEW_ARRAY(e->job, LLVMValueRef, count);
}

const Use *emit_uses(Emitter *e, const Value *value) {
    if (!e->state->uses)
        e->state->uses = ir_find_uses(e->function);
    return e->state->uses[value->id];
}

LLVMTypeRef emit_element_type(Emitter *e, DType element) {
    switch (element) {
    case DTYPE_FP16: return LLVMHalfTypeInContext(e->context);
    case DTYPE_BF16: return LLVMBFloatTypeInContext(e->context);
    case DTYPE_FP32: return e->f32;
    case DTYPE_FP64: return LLVMDoubleTypeInContext(e->context);
    default: return LLVMIntTypeInContext(e->context, (unsigned)dtype_bits(element));
    }
}

static void emit_arange(Emitter *e, const Op *op) {
    const Layout *layout = &op->results[0]->type->layout;
    LLVMValueRef *registers = emit_define(e, op->results[0]);
    LLVMValueRef first = emit_thread_function(e, layout_thread_columns(layout), 0);
    uint32_t demanded = demanded_registers(e, op->results[0]), mask = layout_register_mask(layout), r = 0;
    do {
        registers[r] = emit_binary_with(e, LLVMAdd, first, (int64_t)op->attributes.start + scatter_bits(r, mask));
    } while ((r = next_within(r, demanded)));
}

static void relabel(Emitter *e, const Op *op, const Value *result) {
    LLVMValueRef *registers = emit_define(e, result);
    if (type_is_buffer(result->type)) {
        registers[0] = emit_registers(e, op->operands[0])[0];
        return;
    }
    uint32_t mask = layout_register_mask(&result->type->layout);
    uint32_t source_mask = layout_register_mask(&op->operands[0]->type->layout);
    uint32_t demanded = demanded_registers(e, result), r = 0;
    do {
        uint32_t index = scatter_bits(r, mask);
        uint32_t source = relabelled_index(op, index) | (uint32_t)result->index;
        const Value *operand = op->operands[op->code == OP_JOIN ? index & 1 : 0];
        registers[r] = emit_registers(e, operand)[gather_bits(source, source_mask)];
    } while ((r = next_within(r, demanded)));
}

// A persistent kernel gets the grid's extents as its last parameters.
static LLVMValueRef persistent_query(Emitter *e, const Op *op) {
    unsigned first = LLVMCountParams(e->kernel) - 3;
    LLVMValueRef extent = LLVMGetParam(e->kernel, first + (unsigned)op->attributes.axis);
    if (op->code == OP_NUM_PROGRAMS)
        return extent;
    LLVMValueRef number = *emit_registers(e, op->operands[0]);
    for (int axis = 0; axis < op->attributes.axis; axis++)
        number = emit_binary(e, LLVMUDiv, number, LLVMGetParam(e->kernel, first + (unsigned)axis));
    return emit_binary(e, LLVMURem, number, extent);
}

static void emit_grid_query(Emitter *e, const Op *op) {
    const char *name = op->code == OP_PROGRAM_ID ? "ctaid" : "nctaid";
    LLVMValueRef value = e->function->is_persistent
                             ? persistent_query(e, op)
                             : emit_special_register(e, job_format(e->job, "%s.%c", name, 'x' + op->attributes.axis));
    if (op->code == OP_PROGRAM_ID && e->function->plan->reversed_axes >> op->attributes.axis & 1) {
        LLVMValueRef programs = emit_special_register(e, job_format(e->job, "nctaid.%c", 'x' + op->attributes.axis));
        value = emit_binary(e, LLVMSub, emit_binary_with(e, LLVMAdd, programs, -1), value);
    }
    emit_limit_bits(e, value, op->attributes.axis ? UINT16_MAX : INT32_MAX);
    *emit_define(e, op->results[0]) = value;
}

static void emit_allocate(Emitter *e, const Op *op) {
    bool is_in_tensor_memory = type_is_in_tensor_memory(op->results[0]->type);
    *emit_define(e, op->results[0]) = is_in_tensor_memory ? emit_tensor_base(e, op) : emit_shared_base(e, op);
}

static void emit_stage(Emitter *e, const Op *op) {
    LLVMValueRef index = *emit_registers(e, op->operands[1]);
    LLVMValueRef offset = emit_binary_with(e, LLVMMul, index, buffer_stage_size(op->operands[0]->type));
    *emit_define(e, op->results[0]) = emit_binary(e, LLVMAdd, *emit_registers(e, op->operands[0]), offset);
}

static void emit_loop(Emitter *e, const Op *loop) {
    Words invariant = emit_invariant_operands(e, loop);
    if (loop->code == OP_FOR) {
        emit_name_sums(e, loop);
        emit_for_with_ping_pong(e, loop);
    } else {
        emit_while(e, loop);
    }
    emit_read_after_loop(e, &invariant);
}

void emit_on_demand(Emitter *e, const Op *op) {
    for (int i = 0; i < op->result_count; i++) {
        if (!is_demanded(e, op->results[i]))
            continue;
        if (op->code == OP_ARANGE)
            emit_arange(e, op);
        else if (OP_INFO[op->code].traits & ELEMENTWISE)
            emit_elementwise(e, op);
        else
            relabel(e, op, op->results[i]);
    }
}

static void emit_async_wait(Emitter *e, const Op *op) {
    LLVMValueRef pending = emit_i32(e, op->attributes.pending);
    emit_intrinsic(e, "llvm.nvvm.cp.async.wait.group", e->void_type, &pending, 1);
}

static void emit_operation(Emitter *e, const Op *op) {
    switch (op->code) {
    case OP_PROGRAM_ID:
    case OP_NUM_PROGRAMS: emit_grid_query(e, op); break;
    case OP_ASM: emit_inline_asm(e, op); break;
    case OP_REDUCE: emit_reduce(e, op); break;
    case OP_SCAN: emit_scan(e, op); break;
    case OP_GATHER: emit_gather(e, op); break;
    case OP_HISTOGRAM: emit_histogram(e, op); break;
    case OP_DOT: emit_dot(e, op); break;
    case OP_LOAD: emit_load(e, op); break;
    case OP_STORE: emit_store(e, op); break;
    case OP_ATOMIC: emit_atomic(e, op); break;
    case OP_BARRIER: emit_barrier(e); break;
    case OP_GRID_SYNC: emit_grid_sync(e); break;
    case OP_PRINT: emit_print(e, op); break;
    case OP_OBSERVE: emit_observe(e, op); break;
    case OP_ASSERT: emit_assert(e, op); break;
    case OP_FOR:
    case OP_WHILE: emit_loop(e, op); break;
    case OP_IF: emit_if(e, op); break;
    case OP_YIELD:
    case OP_TOKEN:
    case OP_BOX:
    case OP_TENSOR_MAP: break;
    case OP_CONVERT: emit_convert(e, op); break;
    case OP_SHARE: emit_share(e, op); break;
    case OP_ALLOCATE: emit_allocate(e, op); break;
    case OP_STAGE: emit_stage(e, op); break;
    case OP_FETCH: (type_is_in_tensor_memory(op->operands[0]->type) ? emit_tensor_fetch : emit_fetch)(e, op); break;
    case OP_DEPOSIT: emit_deposit(e, op); break;
    case OP_TENSOR_DOT: emit_tensor_dot(e, op); break;
    case OP_TENSOR_WAIT: emit_tensor_wait(e); break;
    case OP_PIN: emit_schedule_fence(e); break;
    case OP_PREFETCH: emit_prefetch(e, op); break;
    case OP_ASYNC_COPY: emit_async_copy(e, op); break;
    case OP_ASYNC_COMMIT: emit_intrinsic(e, "llvm.nvvm.cp.async.commit.group", e->void_type, NULL, 0); break;
    case OP_ASYNC_WAIT: emit_async_wait(e, op); break;
    case OP_DOT_WAIT: emit_dot_wait(e, op); break;
    case OP_SPECIALISE: emit_specialise(e, op); break;
    case OP_PRODUCE: emit_produce(e, op); break;
    case OP_RESERVE: emit_reserve(e, op); break;
    case OP_PUBLISH: emit_publish(e, op); break;
    case OP_ACQUIRE: emit_acquire(e, op); break;
    case OP_RELEASE: emit_release(e, op); break;
    case OP_BOX_STORE: emit_box_store(e, op); break;
    case OP_BOX_WAIT: emit_box_wait(e, op); break;
    case OP_RING_COPIES: *emit_define(e, op->results[0]) = emit_ring_copies(e); break;
    case OP_WORKER: *emit_define(e, op->results[0]) = emit_worker(e, op->attributes.words[0]); break;
    case OP_SCHEDULE_FENCE: emit_schedule_fence(e); break;
    case OP_TURN: emit_turn(e, op); break;
    case OP_DEAL: emit_deal(e, op); break;
    case OP_PARK: emit_park(e, op); break;
    case OP_RESUME: emit_resume(e, op); break;
    case OP_ASYNC_FENCE: emit_async_fence(e); break;
    case OP_AWAIT_PREREQUISITES: emit_dependency_control(e, "wait"); break;
    case OP_LAUNCH_DEPENDENTS: emit_dependency_control(e, "launch_dependents"); break;
    default:
        JOB_REQUIRE(e->job, is_computed_on_demand(op));
        emit_on_demand(e, op);
        break;
    }
}

void emit_block(Emitter *e, const Block *block) {
    for (const Op *op = block->first; op; op = op->next) {
        line_info_move_to(e, op->place);
        if (!is_computed_on_demand(op))
            emit_limit_block(e);
        if (starts_chain(e, op))
            op = emit_chain(e, op);
        else
            emit_operation(e, op);
    }
    if (block->owner)
        line_info_move_to(e, block->owner->place);
}

void emit_inline_block(Emitter *e, const Block *block, const LLVMValueRef *arguments, LLVMValueRef *results) {
    for (int i = 0; i < block->arguments.count; i++)
        *emit_define(e, block->arguments.items[i]) = arguments[i];
    e->state->inlined_blocks++;
    emit_block(e, block);
    e->state->inlined_blocks--;
    for (int i = 0; i < block->last->operand_count; i++)
        results[i] = *emit_registers(e, block->last->operands[i]);
}
