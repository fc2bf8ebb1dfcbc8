// Makes two roles of one program. Each starts as a copy of all of it. The producer keeps the operations that fill the
// rings, the consumers keep every other effect, and dead code takes the rest away. That leaves the producer the
// program's skeleton of loops and branches, and the addresses of its loads.
//
// A multiplier (multiplier.c) is a third copy, which keeps its dots. Each reader releases the rings that it reads.
//
// The producer has fewer warps, so its tiles need layouts of their own. They are only pointers and masks, with what
// those are made of element by element. So each is built again, backwards from the layout that its copy wants.
#include "compiler/ir/roles.h"
#include "compiler/passes/layout/anchors.h"
#include "compiler/passes/layout/relabel.h"
#include "compiler/passes/passes.h"
#include "compiler/passes/pipeline/lowering.h"
#include "compiler/passes/pipeline/multiplier.h"

typedef enum Role { CONSUMERS, PRODUCER, MULTIPLIER } Role;

static bool is_own_effect(const Op *op, Role role) {
    if (op->code == OP_RELEASE)
        return role != PRODUCER;
    return role == (is_for_multiplier(op) ? MULTIPLIER : fills_a_ring(op) ? PRODUCER : CONSUMERS);
}

// Dead code has taken a role's acquires of the rings that only the other reader needs.
static void drop_idle_releases(const Function *function, const Op *specialise) {
    const RingUse *uses = find_ring_uses(function, specialise);
    unsigned bit = 1;
    FOR_EACH_ROLE (role, specialise) {
        for (Op *op = role->blocks[0]->first, *next = NULL; op; op = next) {
            next = ir_walk_next(role->blocks[0], op);
            if (op->code == OP_RELEASE && !(uses[op->operands[RING_BUFFER]->id].readers & bit))
                ir_unlink(op);
        }
        bit <<= 1;
    }
}

// Every role may touch memory, so all wait for the previous kernel. Nothing that the producer keeps uses another
// effect's result: the planner has seen to that.
static void keep_own_effects(Block *block, Role role) {
    FOR_EACH_OP (op, block) {
        for (int i = 0; i < ir_block_count(op); i++)
            keep_own_effects(op->blocks[i], role);
        if (ir_own_effects(op) & WRITES && op->code != OP_AWAIT_PREREQUISITES && !is_own_effect(op, role))
            ir_unlink(op);
    }
}

static Block *add_role(Function *function, Op *specialise, RoleShare share) {
    Op *role = ir_op(function, OP_ROLE, NULL, 0);
    role->place = function->place;
    role->attributes.role.warps = share.warps;
    role->attributes.role.registers = share.registers;
    ir_insert(specialise->blocks[0], NULL, role);
    return role->blocks[0];
}

static void end_block(Function *function, Block *block) {
    ir_insert(block, NULL, ir_op(function, OP_YIELD, NULL, 0));
}

typedef struct Request {
    const Value *value;
    const Type *type;
} Request;

// `like` has the value's shape.
static Value *in_layout(Function *function, Table *built, Value *value, const Type *like) {
    while (ir_made_by(value, OP_CONVERT))
        value = value->op->operands[0];
    if (type_is_scalar(value->type))
        return value;
    Request request = {value, relabel_same(function, like, value->type)};
    void **slot = table_slot(function->job, built, &request, sizeof request);
    if (*slot)
        return *slot;
    const Op *old = value->op;
    Op *op = ir_op(function, old->code, old->operands, old->operand_count);
    for (int i = 0; i < old->operand_count; i++)
        op->operands[i] =
            in_layout(function, built, old->operands[i], relabel_backward(function, old, i, request.type));
    op->attributes = old->attributes;
    op->place = old->place;
    ir_insert(old->parent, old->next, op);
    return *slot = ir_add_result(function, op, request.type);
}

static void lay_out_addresses(Function *function, Table *built, Value **addresses, const Type *stage, int warp_bits) {
    const Type *pointers = addresses[ACCESS_POINTERS]->type;
    int axis = stage->encoding.kind == ENCODING_SHARED ? stage->encoding.shared.contiguous_axis : stage->shape.rank - 1;
    int shift = shape_shift(&pointers->shape, axis);
    int widest = lowest_bit(WIDEST_VECTOR_BYTES / (uint64_t)dtype_bytes(stage->element));
    int bits = min_int(lowest_bit(~(layout_register_mask(&pointers->layout) >> shift)), widest);
    const Type *like =
        vector_layout(function, pointers, (Vector){axis, min_int(bits, pointers->shape.bits[axis])}, warp_bits);
    for (int i = ACCESS_POINTERS; i <= ACCESS_MASK; i++)
        addresses[i] = in_layout(function, built, addresses[i], like);
}

static void lay_out_producer(Function *function, Block *block) {
    Table built = {0};
    int warp_bits = warp_bits_in(function, block);
    for (Op *op = block->first; op; op = ir_walk_next(block, op)) {
        if (op->code == OP_ASYNC_COPY)
            lay_out_addresses(function, &built, op->operands, op->operands[ACCESS_VALUES]->type, warp_bits);
        if (op->code == OP_PRODUCE && transfer_slow_way(op))
            lay_out_addresses(function, &built, op->operands + transfer_slow_start(op) + SLOW_POINTERS,
                              op->operands[RING_BUFFER]->type, warp_bits);
    }
}

void split_roles(Lowering *lowering) {
    Function *function = lowering->function;
    Block *body = &function->body;
    const ValueList *rings = &lowering->rings;
    Op *specialise = ir_op(function, OP_SPECIALISE, rings->items, rings->count);
    specialise->place = function->place;
    specialise->attributes.resident = lowering->schedule->resident;
    Block *consumers = add_role(function, specialise, lowering->schedule->consumers);
    Block *producer = add_role(function, specialise, lowering->schedule->producer);
    build_clones(function, body->first, producer);
    if (lowering->schedule->sums.count) {
        Block *multiplier = add_role(function, specialise, lowering->schedule->multiplier);
        build_clones(function, body->first, multiplier);
        end_block(function, multiplier);
        keep_own_effects(multiplier, MULTIPLIER);
    }
    ir_move_ops(body->first, NULL, consumers);
    for (int i = 0; i < rings->count; i++)
        ir_insert(body, NULL, rings->items[i]->op);
    ir_insert(body, NULL, specialise);
    end_block(function, specialise->blocks[0]);
    end_block(function, consumers);
    end_block(function, producer);

    keep_own_effects(consumers, CONSUMERS);
    keep_own_effects(producer, PRODUCER);
    lay_out_producer(function, producer);
    remove_dead_code(function);
    if (lowering->schedule->sums.count)
        drop_idle_releases(function, specialise);
    hoist_invariants_within(function, producer);
}
