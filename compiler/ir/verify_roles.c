// The rules for roles and rings. A ring that is misused hangs the GPU, so these are strict.
#include "compiler/ir/dot.h"
#include "compiler/ir/roles.h"
#include "compiler/ir/verifier.h"

enum { MAX_WARPS = 1 << MAX_WARP_BITS, LEAST_TRADED_REGISTERS = 24, MOST_TRADED_REGISTERS = 256 };

void verify_role_form(const Verifier *verifier) {
    const Op *op = verifier->op, *owner = op->parent->owner;
    int warps = op->attributes.role.warps, registers = op->attributes.role.registers;
    VERIFY(verifier, owner && owner->code == OP_SPECIALISE, "belongs only in the block of `specialise`");
    VERIFY(verifier, is_power_of_two((uint64_t)warps) && warps <= MAX_WARPS, "`warps` must be a power of two up to %d",
           MAX_WARPS);
    VERIFY(verifier, !registers || target_has(&verifier->function->target, FEATURE_SETMAXNREG),
           "%s cannot trade registers", target_name(&verifier->function->target));
    VERIFY(verifier,
           !registers || (registers >= LEAST_TRADED_REGISTERS && registers <= MOST_TRADED_REGISTERS &&
                          registers % REGISTER_STEP == 0),
           "`registers` must be a multiple of %d from %d to %d", REGISTER_STEP, LEAST_TRADED_REGISTERS,
           MOST_TRADED_REGISTERS);
}

static void require_plain_block(const Verifier *verifier) {
    const Block *block = verifier->op->blocks[0];
    VERIFY(verifier, !block->arguments.count && !block->last->operand_count, "its block takes and yields nothing");
}

static void verify_warps(const Verifier *verifier) {
    const Op *op = verifier->op, *first = op->blocks[0]->first;
    const Target *target = &verifier->function->target;
    VERIFY(verifier, first->code == OP_ROLE && first->attributes.role.warps == target->num_warps,
           "its first role must have the kernel's %d warps", target->num_warps);
    int roles = 0, warps = 0;
    FOR_EACH_ROLE (role, op) {
        VERIFY(verifier, joins_warpgroup(role) || warps % min_int(role_launched_warps(role), WARPGROUP_WARPS) == 0,
               "a role of whole warpgroups must start at one");
        VERIFY(verifier, !role->attributes.role.registers == !first->attributes.role.registers,
               "all its roles must trade registers, or none");
        VERIFY(verifier, role->next->code == OP_ROLE || role->next->code == OP_YIELD, "its block may hold only roles");
        warps += role_launched_warps(role);
        roles++;
    }
    VERIFY(verifier, roles > 1 && roles <= MAX_ROLES && warps <= MAX_WARPS, "it has 2 to %d roles, of %d warps in all",
           MAX_ROLES, MAX_WARPS);
    int programs = min_int(max_int(op->attributes.resident, 1), MAX_WARPS);
    VERIFY(verifier,
           max_int(starting_registers(op), LEAST_TRADED_REGISTERS) <= register_budget(target, warps, programs),
           "its roles ask for more registers than there are");
}

static void verify_specialise(const Verifier *verifier) {
    const Op *op = verifier->op;
    const Target *target = &verifier->function->target;
    VERIFY(verifier, op == verifier->function->body.last, "must be the kernel's last operation");
    VERIFY(verifier, target_has(target, FEATURE_TMA), "%s lacks the mbarriers that roles need", target_name(target));
    require_plain_block(verifier);
    verify_warps(verifier);
    const RingUse *uses = find_ring_uses(verifier->function, op);
    for (int i = 0; i < op->operand_count; i++) {
        VERIFY(verifier, ir_made_by(op->operands[i], OP_ALLOCATE), "operand %d must come from `allocate`", i);
        RingUse use = uses[op->operands[i]->id];
        VERIFY(verifier, count_bits(use.producers | use.publishers) <= 1 && !(use.producers && use.publishers),
               "ring %d must be filled by one role, in one way", i);
        VERIFY(verifier, !(use.readers & (use.producers | use.publishers)), "a role both fills and reads ring %d", i);
        VERIFY(verifier, !use.has_paired_loads || !use.has_unpaired_loads, "only some loads of ring %d are paired", i);
    }
    VERIFY(verifier, !verifier->function->is_paired || target_has(target, FEATURE_PAIRS), "%s has no pairs of workers",
           target_name(target));
}

static void verify_ring_operation(const Verifier *verifier) {
    const Op *op = verifier->op, *specialise = ir_specialise(verifier->function);
    VERIFY(verifier, specialise && role_of(op->parent), "belongs only in a role");
    bool is_ring = false;
    for (int i = 0; i < specialise->operand_count; i++)
        is_ring |= specialise->operands[i] == op->operands[RING_BUFFER];
    VERIFY(verifier, is_ring, "its buffer must be an operand of `specialise`");
    verifier_require_scalar(verifier, RING_PHASE, DTYPE_I32);
    if (!op->result_count)
        return;
    Type stage = *op->operands[RING_BUFFER]->type;
    stage.stages = 1;
    VERIFY(verifier, types_agree(&stage, op->results[0]->type), "gives one stage of its ring");
}

static void verify_ping_pong(const Verifier *verifier) {
    const Op *op = verifier->op, *role = role_of(op->parent);
    VERIFY(verifier, role && role->attributes.role.warps == 2 * WARPGROUP_WARPS && op->parent->owner->code == OP_FOR,
           "ping-pong belongs only in a `for` of a role with two warpgroups");
    VERIFY(verifier, is_wgmma(op), "ping-pong needs wgmma");
    int waits = 0, signals = 0;
    FOR_EACH_OP (other, op->parent) {
        waits += other->code == OP_DOT && other->attributes.dot.ping_pong & PING_PONG_WAITS;
        signals += other->code == OP_DOT && other->attributes.dot.ping_pong & PING_PONG_SIGNALS;
    }
    VERIFY(verifier, waits == 1 && signals == 1, "in a loop with ping-pong, one dot waits and one signals");
}

static void verify_turn(const Verifier *verifier) {
    const Op *op = verifier->op, *role = role_of(op->parent);
    VERIFY(verifier, role && role->attributes.role.warps == 2 * WARPGROUP_WARPS,
           "belongs only in a role with two warpgroups");
    verifier_require_scalar(verifier, 0, DTYPE_I1);
    const Op *other = op;
    do
        other = op->attributes.turn == PING_PONG_WAITS ? other->next : other->previous;
    while (other && other->code != OP_TURN);
    VERIFY(verifier,
           other && other->operands[0] == op->operands[0] &&
               other->attributes.turn + op->attributes.turn == PING_PONG_BOTH,
           "one that waits needs one that signals after it in its block, on the same condition");
}

static void verify_deal(const Verifier *verifier) {
    const Op *op = verifier->op;
    VERIFY(verifier, verifier->function->is_persistent, "belongs only in a persistent kernel");
    for (int i = 0; i < op->operand_count; i++)
        verifier_require_scalar(verifier, i, DTYPE_I32);
    for (int i = 0; i < op->result_count; i++)
        VERIFY(verifier, op->results[i]->type == op->operands[0]->type, "gives only i32 scalars");
}

static void verify_hand_over(const Verifier *verifier) {
    const Op *op = verifier->op, *role = role_of(op->parent);
    VERIFY(verifier, verifier->function->is_persistent && role && !role->previous,
           "belongs only in the first role of a persistent kernel");
    int first = op->code == OP_RESUME;
    if (op->code == OP_RESUME) {
        VERIFY(verifier, op->operand_count == op->result_count + 1, "takes a condition, and a value for each result");
        verifier_require_scalar(verifier, 0, DTYPE_I1);
    }
    for (int i = first; i < op->operand_count; i++) {
        const Type *type = op->operands[i]->type;
        VERIFY(verifier, can_be_parked(type), "operand %d must have elements of 32 bits", i);
        VERIFY(verifier, !first || types_agree(type, op->results[i - first]->type),
               "operand %d must be like its result", i);
    }
}

static void verify_guard(const Verifier *verifier) {
    const Op *op = verifier->op;
    VERIFY(verifier, role_of(op->parent) && is_wgmma(op) && !dot_sums_apart(op) && !dot_streams_left(op),
           "only a plain wgmma in a role may have a guard");
    verifier_require_scalar(verifier, DOT_GUARD, DTYPE_I1);
}

// All warps run what comes before the roles.
static void verify_outside_roles(const Verifier *verifier) {
    const Op *op = verifier->op;
    if (op->code == OP_SPECIALISE || op->code == OP_ROLE || op->code == OP_ALLOCATE ||
        op->code == OP_AWAIT_PREREQUISITES)
        return;
    bool is_scalar_work = !(ir_own_effects(op) & WRITES);
    for (int i = 0; i < op->result_count; i++)
        is_scalar_work &= type_is_scalar(op->results[i]->type);
    VERIFY(verifier, is_scalar_work, "only a role may have tiles or write");
}

void verify_roles(const Verifier *verifier) {
    const Op *op = verifier->op;
    const Function *function = verifier->function;
    bool is_persistent = function->is_persistent;
    if (ir_specialise(function) && !role_of(op->parent))
        verify_outside_roles(verifier);
    switch (op->code) {
    case OP_PROGRAM_ID:
        VERIFY(verifier, op->operand_count == is_persistent, "takes the program's number in a persistent kernel alone");
        if (is_persistent)
            verifier_require_scalar(verifier, 0, DTYPE_I32);
        break;
    case OP_RING_COPIES:
        VERIFY(verifier, role_of(op->parent) && op->results[0]->type == ir_scalar_type(verifier->function, DTYPE_I32),
               "gives an i32, in a role");
        VERIFY(verifier, !target_has_unit(&function->target, UNIT_TCGEN05), "cannot go with tensor memory");
        break;
    case OP_WORKER:
        VERIFY(verifier, is_persistent && op->results[0]->type == ir_scalar_type(verifier->function, DTYPE_I32),
               "gives an i32, in a persistent kernel");
        break;
    case OP_TURN: verify_turn(verifier); break;
    case OP_DEAL: verify_deal(verifier); break;
    case OP_PARK:
    case OP_RESUME: verify_hand_over(verifier); break;
    case OP_GRID_SYNC: VERIFY(verifier, !ir_specialise(function), "cannot go with roles"); break;
    case OP_DOT_WAIT:
        VERIFY(verifier, target_has_unit(&function->target, UNIT_WGMMA), "%s has no wgmma",
               target_name(&function->target));
        break;
    case OP_DOT:
        if (op->attributes.dot.ping_pong)
            verify_ping_pong(verifier);
        if (dot_guard(op))
            verify_guard(verifier);
        break;
    case OP_SPECIALISE: verify_specialise(verifier); break;
    case OP_ROLE: require_plain_block(verifier); break;
    case OP_PRODUCE:
    case OP_RESERVE:
    case OP_PUBLISH:
    case OP_ACQUIRE:
    case OP_RELEASE: verify_ring_operation(verifier); break;
    default: break;
    }
}
