#include "compiler/ir/roles.h"

int launched_warps(const Op *specialise) {
    int warps = 0;
    FOR_EACH_ROLE (role, specialise)
        warps += role_launched_warps(role);
    return warps;
}

int starting_registers(const Op *specialise) {
    int pool = 0, warps = 0;
    FOR_EACH_ROLE (role, specialise) {
        pool += role_launched_warps(role) * role->attributes.role.registers;
        warps += role_launched_warps(role);
    }
    return pool ? (int)round_up((pool + warps - 1) / warps, REGISTER_STEP) : 0;
}

RingUse ring_use(const Op *specialise, const Value *ring) {
    RingUse use = {0};
    unsigned bit = 1;
    FOR_EACH_ROLE (role, specialise) {
        for (const Op *op = role->blocks[0]->first; op; op = ir_walk_next(role->blocks[0], op)) {
            if (!op->operand_count || op->operands[RING_BUFFER] != ring)
                continue;
            use.producers |= op->code == OP_PRODUCE ? bit : 0;
            use.publishers |= op->code == OP_PUBLISH ? bit : 0;
            use.readers |= op->code == OP_ACQUIRE ? bit : 0;
        }
        bit <<= 1;
    }
    return use;
}

int warps_of_roles(const Op *specialise, unsigned roles) {
    int warps = 0;
    FOR_EACH_ROLE (role, specialise) {
        warps += roles & 1 ? role->attributes.role.warps : 0;
        roles >>= 1;
    }
    return warps;
}
