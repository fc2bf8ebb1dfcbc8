// The split of a program's warps into roles, and ping-pong between the two warpgroups of one.
#include "codegen/roles.h"

#include "codegen/control_flow.h"
#include "codegen/instructions.h"
#include "codegen/integers.h"
#include "codegen/operations.h"
#include "codegen/pairs.h"
#include "codegen/rings.h"
#include "codegen/state.h"
#include "compiler/ir/roles.h"

void emit_enter_role(Emitter *e, LLVMValueRef thread, int warp_bits, int barrier) {
    e->warp_bits = warp_bits;
    e->state->thread = thread;
    e->state->role_barrier = barrier;
    emit_limit_bits(e, thread, low_mask(LANE_BITS + warp_bits));
}

int emit_role_index(const Emitter *e) {
    return e->state->role_barrier / BARRIERS_A_ROLE;
}

LLVMValueRef emit_is_warp(Emitter *e, int number) {
    uint32_t warp[MAX_THREAD_BITS] = {0};
    for (int bit = 0; bit < e->warp_bits; bit++)
        warp[LANE_BITS + bit] = 1U << bit;
    return emit_compare(e, LLVMIntEQ, emit_warp_function(e, warp), emit_i32(e, number));
}

LLVMValueRef emit_warp_number(Emitter *e) {
    return emit_asm(e, "mov.u32 $0, %tid.x;\n\tshr.u32 $0, $0, 5;\n\tshfl.sync.idx.b32 $0, $0, 0, 31, -1;", "=r",
                    e->i32, NULL, 0);
}

LLVMValueRef emit_is_elected(Emitter *e) {
    return emit_asm(e, "elect.sync _|$0, -1;", "=b", e->i1, NULL, 0);
}

// Ping-pong. The role's own barrier comes before its pair.

static LLVMValueRef emit_warpgroup(Emitter *e) {
    const uint32_t warpgroup[MAX_THREAD_BITS] = {[LANE_BITS + 2] = 1};
    return emit_warp_function(e, warpgroup);
}

LLVMValueRef emit_ping_pong_barrier(Emitter *e, Warpgroup whose) {
    return emit_binary_with(e, LLVMAdd, emit_binary_with(e, LLVMXor, emit_warpgroup(e), whose),
                            e->state->role_barrier + 1);
}

void emit_ping_pong_wait(Emitter *e) {
    LLVMValueRef barrier = emit_ping_pong_barrier(e, OWN_WARPGROUP);
    emit_effect(e, job_format(e->job, "bar.sync $0, %d;", PING_PONG_THREADS), "r", &barrier, 1);
}

static void emit_ping_pong_signal(Emitter *e) {
    LLVMValueRef barrier = emit_ping_pong_barrier(e, OTHER_WARPGROUP);
    emit_effect(e, job_format(e->job, "bar.arrive $0, %d;", PING_PONG_THREADS), "r", &barrier, 1);
}

void emit_turn(Emitter *e, const Op *op) {
    bool waits = op->attributes.turn == PING_PONG_WAITS;
    LLVMValueRef arguments[] = {emit_ping_pong_barrier(e, waits ? OWN_WARPGROUP : OTHER_WARPGROUP),
                                *emit_registers(e, op->operands[0])};
    emit_effect(e, job_format(e->job, "@$1 bar.%s $0, %d;", waits ? "sync" : "arrive", PING_PONG_THREADS), "r,b",
                arguments, COUNT_OF(arguments));
    if (waits)
        emit_schedule_fence(e);
}

static PingPong first_ping_pong_in(const Block *block, bool looks_inside) {
    for (const Op *op = block->first; op; op = looks_inside ? ir_walk_next(block, op) : op->next)
        if (op->code == OP_DOT && op->attributes.dot.ping_pong)
            return op->attributes.dot.ping_pong;
        else if (op->code == OP_TURN && looks_inside)
            return op->attributes.turn;
    return PING_PONG_NONE;
}

// Where a trip signals before it waits, the warpgroup holds the turn across the back edge, and so on the way in and
// out.
void emit_for_with_ping_pong(Emitter *e, const Op *loop) {
    bool holds_turn = e->state->role_barrier && first_ping_pong_in(loop->blocks[0], false) == PING_PONG_SIGNALS;
    if (holds_turn)
        emit_ping_pong_wait(e);
    emit_for(e, loop);
    if (holds_turn)
        emit_ping_pong_signal(e);
}

static void emit_in_warpgroup(Emitter *e, int warpgroup, void (*emit)(Emitter *e)) {
    LLVMBasicBlockRef after = emit_begin_when(e, emit_compare(e, LLVMIntEQ, emit_warpgroup(e), emit_i32(e, warpgroup)));
    emit(e);
    emit_end_when(e, after);
}

// The second warpgroup gives the first its first turn, and the first collects the last.
static void emit_role_body(Emitter *e, const Block *body) {
    bool has_ping_pong = first_ping_pong_in(body, true);
    if (has_ping_pong)
        emit_in_warpgroup(e, 1, emit_ping_pong_signal);
    emit_block(e, body);
    if (has_ping_pong)
        emit_in_warpgroup(e, 0, emit_ping_pong_wait);
}

// Roles.

// Apart from the first role's number, of which the upper bits are known to be zero.
static LLVMValueRef emit_thread_from(Emitter *e, int first_warp) {
    const char *code = job_format(e->job, "mov.u32 $0, %%tid.x;\n\tsub.u32 $0, $0, %d;", WARP_SIZE * first_warp);
    return emit_asm(e, code, "=r", e->i32, NULL, 0);
}

// The first warp of the last role, which the others wait for, sets the rings up and asks for the maps early.
static void emit_setup(Emitter *e, const Op *specialise, LLVMValueRef warp) {
    int first_of_last = launched_warps(specialise) - role_launched_warps(specialise->blocks[0]->last->previous);
    LLVMBasicBlockRef after = emit_begin_when(e, emit_compare(e, LLVMIntEQ, warp, emit_i32(e, first_of_last)));
    for (int i = 0; i < e->function->plan->tensor_map_count; i++)
        emit_effect(e, "prefetch.tensormap [$0];", "l", (LLVMValueRef[]){emit_map_address(e, i)}, 1);
    emit_ring_setup(e, specialise);
    emit_end_when(e, after);
    if (e->function->is_paired)
        emit_wait_for_pair(e, ".relaxed");
    else
        emit_effect(e, "bar.sync 0;", "", NULL, 0);
}

static bool role_has(const Op *role, Opcode code) {
    const Op *op = role->blocks[0]->first;
    while (op && op->code != code)
        op = ir_walk_next(role->blocks[0], op);
    return op;
}

// All the warps of a warpgroup must run the same instruction.
static void emit_trade(Emitter *e, const Op *role) {
    int registers = role->attributes.role.registers;
    const char *direction = registers < e->function->plan->least_registers ? "dec" : "inc";
    if (registers)
        emit_effect(e, job_format(e->job, "setmaxnreg.%s.sync.aligned.u32 %d;", direction, registers), "", NULL, 0);
}

static void emit_role(Emitter *e, const Op *role, int index, int first_warp, LLVMValueRef warp) {
    int warps = role->attributes.role.warps;
    if (!joins_warpgroup(role) && !joins_warpgroup(role->next))
        emit_trade(e, role);
    LLVMBasicBlockRef idle = NULL;
    if (warps < role_launched_warps(role))
        idle = emit_begin_when(e, emit_compare(e, LLVMIntULT, warp, emit_i32(e, first_warp + warps)));
    LLVMValueRef thread = first_warp ? emit_thread_from(e, first_warp) : e->state->thread;
    emit_enter_role(e, thread, lowest_bit((uint64_t)warps), 1 + BARRIERS_A_ROLE * index);
    emit_role_body(e, role->blocks[0]);
    // The ISA does not say what becomes of the copies of a thread that has ended.
    if (role_has(role, OP_PUBLISH))
        emit_effect(e, "cp.async.wait_all;", "", NULL, 0);
    // A program must outlast all that its partner sends it.
    if (e->function->is_paired && role_has(role, OP_PRODUCE))
        emit_wait_for_pair(e, ".release");
    if (idle)
        emit_end_when(e, idle);
}

void emit_specialise(Emitter *e, const Op *op) {
    LLVMValueRef warp = emit_warp_number(e);
    emit_setup(e, op, warp);
    LLVMBasicBlockRef after = emit_new_block(e);
    int index = 0, first_warp = 0;
    FOR_EACH_ROLE (role, op) {
        if (joins_warpgroup(role->next))
            emit_trade(e, role);
        int end = first_warp + role_launched_warps(role);
        LLVMBasicBlockRef own = emit_new_block(e), later = role->next->code == OP_ROLE ? emit_new_block(e) : NULL;
        if (later)
            LLVMBuildCondBr(e->builder, emit_compare(e, LLVMIntULT, warp, emit_i32(e, end)), own, later);
        else
            LLVMBuildBr(e->builder, own);
        emit_continue_in(e, own);
        emit_open_stretch(e);
        emit_role(e, role, index++, first_warp, warp);
        emit_close_stretch(e);
        LLVMBuildBr(e->builder, after);
        emit_continue_in(e, later ? later : after);
        first_warp = end;
    }
}
