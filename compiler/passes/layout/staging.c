#include "compiler/passes/layout/staging.h"

#include "compiler/passes/pipeline/prefetch_plan.h"

static bool can_be_staged(const AddressFacts *facts, const Op *load) {
    const Type *type = load->results[0]->type;
    return type_is_tile(type) && type->element != DTYPE_I1 && ir_is_constant(load->operands[ACCESS_VALUES], 0) &&
           dtype_bytes(type->element) << widest_vector(facts, load).bits >= NARROWEST_STAGED_BYTES;
}

const bool *find_staged_loads(Function *function, const AddressFacts *facts) {
    bool *is_staged = NEW_ARRAY(function->job, bool, function->op_count);
    bool *feeds_dot = NEW_ARRAY(function->job, bool, function->value_count);
    for (const Op *loop = function->body.first; loop; loop = ir_walk_next(&function->body, loop)) {
        if (!wants_prefetch(function, loop))
            continue;
        FOR_EACH_OP_BACKWARD (op, loop->blocks[0]) {
            bool feeds = op->code == OP_DOT;
            for (int i = 0; i < op->result_count; i++)
                feeds |= feeds_dot[op->results[i]->id];
            if (op->code == OP_LOAD)
                is_staged[op->id] = (feeds || loop->attributes.loop.stages > 0) && can_be_staged(facts, op);
            for (int i = 0; feeds && op->code != OP_LOAD && i < op->operand_count; i++)
                feeds_dot[op->operands[i]->id] = true;
        }
    }
    return is_staged;
}
