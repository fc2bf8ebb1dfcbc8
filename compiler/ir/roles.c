#include "compiler/ir/roles.h"
#include "compiler/ir/buffers.h"
#include "compiler/ir/tensor_dot.h"

bool joins_warpgroup(const Op *role) {
    const Op *before = role->previous;
    if (role->code != OP_ROLE || role->next->code == OP_ROLE || !before || !role->attributes.role.registers)
        return false;
    return before->attributes.role.registers == role->attributes.role.registers &&
           before->attributes.role.warps + role->attributes.role.warps <= WARPGROUP_WARPS;
}

int role_launched_warps(const Op *role) {
    int warps = role->attributes.role.warps;
    if (joins_warpgroup(role))
        return WARPGROUP_WARPS - role->previous->attributes.role.warps;
    return role->attributes.role.registers && !joins_warpgroup(role->next) ? (int)round_up(warps, WARPGROUP_WARPS)
                                                                           : warps;
}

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

// The roles that read a buffer: by tensor_dots, and by their threads.
typedef struct Reads {
    unsigned multipliers, by_threads;
} Reads;

typedef struct Survey {
    RingUse *uses;
    Reads *reads;    // by value id
    Reads of_any[2]; // a buffer that has come through a loop or a branch is taken for any ring in its kind of memory
} Survey;

static void survey_operation(Survey *survey, const Op *op, unsigned role) {
    if (!op->operand_count)
        return;
    if (op->code == OP_PRODUCE) {
        RingUse *use = &survey->uses[op->operands[RING_BUFFER]->id];
        use->producers |= role;
        *(op->attributes.is_paired ? &use->has_paired_loads : &use->has_unpaired_loads) = true;
    }
    if (op->code == OP_PUBLISH)
        survey->uses[op->operands[RING_BUFFER]->id].publishers |= role;
    if (op->code == OP_ACQUIRE)
        survey->uses[op->operands[RING_BUFFER]->id].readers |= role;
    for (int i = 0; OP_INFO[op->code].traits & READS_BUFFERS && op->code != OP_ACQUIRE && i < op->operand_count; i++) {
        const Value *buffer = op->operands[i];
        if (!type_is_buffer(buffer->type))
            continue;
        const Op *maker = buffer_maker(buffer);
        Reads *reads =
            maker ? &survey->reads[maker->results[0]->id] : &survey->of_any[type_is_in_tensor_memory(buffer->type)];
        *(op->code == OP_TENSOR_DOT ? &reads->multipliers : &reads->by_threads) |= role;
    }
}

const RingUse *find_ring_uses(const Function *function, const Op *specialise) {
    Survey survey = {.uses = NEW_ARRAY(function->job, RingUse, function->value_count),
                     .reads = NEW_ARRAY(function->job, Reads, function->value_count)};
    unsigned bit = 1, of_several_warps = 0;
    FOR_EACH_ROLE (role, specialise) {
        for (const Op *op = role->blocks[0]->first; op; op = ir_walk_next(role->blocks[0], op))
            survey_operation(&survey, op, bit);
        of_several_warps |= role->attributes.role.warps > 1 ? bit : 0;
        bit <<= 1;
    }
    for (int i = 0; i < specialise->operand_count; i++) {
        const Value *ring = specialise->operands[i];
        Reads own = survey.reads[ring->id], of_any = survey.of_any[type_is_in_tensor_memory(ring->type)];
        RingUse *use = &survey.uses[ring->id];
        use->multipliers = (own.multipliers | of_any.multipliers) & use->readers;
        use->lone_multipliers = use->multipliers & ~(own.by_threads | of_any.by_threads | of_several_warps);
    }
    return survey.uses;
}

int warps_of_roles(const Op *specialise, unsigned roles) {
    int warps = 0;
    FOR_EACH_ROLE (role, specialise) {
        warps += roles & 1 ? role->attributes.role.warps : 0;
        roles >>= 1;
    }
    return warps;
}
