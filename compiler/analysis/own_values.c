#include "compiler/analysis/own_values.h"

#include "compiler/ir/carried.h"

const bool *find_own_values(Function *function) {
    bool *is_own = NEW_ARRAY(function->job, bool, function->value_count);
    bool is_alone = !ir_has_op(function, OP_PROGRAM_ID);
    for (const Op *op = function->body.first; op; op = ir_walk_next(&function->body, op)) {
        bool differs = is_alone || op->code == OP_PROGRAM_ID || op->code == OP_ATOMIC;
        for (int i = 0; i < op->operand_count; i++)
            differs |= is_own[op->operands[i]->id];
        for (int i = 0; i < op->result_count; i++)
            is_own[op->results[i]->id] = differs || is_control_flow(op);
        for (int i = 0; is_loop(op) && i < op->blocks[0]->arguments.count; i++) {
            bool is_counter = op->code == OP_FOR && i == 0;
            is_own[op->blocks[0]->arguments.items[i]->id] = is_counter ? is_own[op->operands[FOR_START]->id] : differs;
        }
    }
    return is_own;
}
