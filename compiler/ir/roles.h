// Which warps run an operation.
#ifndef TILEC_COMPILER_IR_ROLES_H
#define TILEC_COMPILER_IR_ROLES_H

#include "compiler/ir/ir.h"
#include "compiler/target/occupancy.h"

// A program has 16 named barriers. It keeps the first for all its warps, and each role takes three: one of its own, and
// a pair for ping-pong.
enum { MAX_ROLES = 5, BARRIERS_A_ROLE = 3 };

// The kernel's `specialise`, or null.
static inline Op *ir_specialise(const Function *function) {
    Op *last = function->body.last;
    return last && last->code == OP_SPECIALISE ? last : NULL;
}

#define FOR_EACH_ROLE(role, specialise)                                                                                \
    for (Op *role = (specialise)->blocks[0]->first; (role)->code == OP_ROLE; (role) = (role)->next)

// The `role` that a block lies in, or null.
static inline Op *role_of(const Block *block) {
    while (block->owner && block->owner->code != OP_ROLE)
        block = block->owner->parent;
    return block->owner;
}

static inline int warp_bits_in(const Function *function, const Block *block) {
    const Op *role = role_of(block);
    return role ? lowest_bit((uint64_t)role->attributes.role.warps) : ir_warp_bits(function);
}

// Registers are traded by whole warpgroups. The last role shares one with the role before it, if both fit there and ask
// for the same.
bool joins_warpgroup(const Op *role);

// With those that only stand by, to fill a warpgroup that trades.
int role_launched_warps(const Op *role);

int launched_warps(const Op *specialise);

// What each thread must start with, for the roles to get the registers that they ask for. Zero if they trade none.
int starting_registers(const Op *specialise);

static inline bool fills_a_ring(const Op *op) {
    return op->code == OP_PRODUCE || op->code == OP_RESERVE || op->code == OP_PUBLISH ||
           (op->code == OP_ASYNC_COPY && ir_made_by(op->operands[ACCESS_VALUES], OP_RESERVE));
}

static inline bool can_be_parked(const Type *type) {
    return !type->is_token && !type_is_buffer(type) && dtype_bits(type->element) == 32;
}

// Sets of roles, with a bit for each in order: those that fill a ring by TMA, that fill it by copies, and that read it.
// Of the readers, `multipliers` give it to tensor_dots, and `lone_multipliers` are single warps that do nothing else
// with it.
typedef struct RingUse {
    unsigned producers, publishers, readers, multipliers, lone_multipliers;
    bool has_paired_loads, has_unpaired_loads;
} RingUse;

// By the ring's value id.
const RingUse *find_ring_uses(const Function *function, const Op *specialise);
int warps_of_roles(const Op *specialise, unsigned roles);

// Each stage of a ring has two mbarriers of 8 bytes, in the memory of the `specialise`.
enum { STAGE_BARRIER_BYTES = 16, EMPTY_BARRIER_OFFSET = STAGE_BARRIER_BYTES / 2 };

#endif
