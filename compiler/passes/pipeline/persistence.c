// Has each resident program work through many of the grid's, so that its producer fetches the next one's operands
// during this one's epilogue. They are dealt out in advance, which suits only programs of equal length.
#include "compiler/analysis/origins.h"
#include "compiler/ir/builder.h"
#include "compiler/ir/carried.h"
#include "compiler/passes/pipeline/rings.h"

// Whether every loop that feeds a ring is at the top level, with bounds that follow from the parameters alone.
static bool programs_are_alike(Function *function) {
    bool *varies = NEW_ARRAY(function->job, bool, function->value_count);
    for (const Op *op = function->body.first; op; op = ir_walk_next(&function->body, op)) {
        // Messages and assembly would take the resident program's id for the grid's.
        if (op->code == OP_PRINT || op->code == OP_ASM || op->code == OP_WHILE)
            return false;
        const Op *loop = op->code == OP_ACQUIRE ? op->parent->owner : NULL;
        if ((orders_all_accesses(op) && op->code != OP_ATOMIC) || (loop && loop->parent != &function->body))
            return false;
        bool depends = op->code == OP_PROGRAM_ID || op->code == OP_LOAD || is_control_flow(op);
        for (int i = 0; i < op->operand_count; i++)
            depends |= varies[op->operands[i]->id];
        for (int i = 0; i < op->result_count; i++)
            varies[op->results[i]->id] = depends;
        for (int i = 0; loop && i < FOR_FIRST_CARRIED; i++)
            if (varies[loop->operands[i]->id])
                return false;
    }
    return true;
}

static Value *build_query(Builder *builder, Opcode code, int word) {
    Attributes attributes = NO_ATTRIBUTES;
    attributes.words[0] = word;
    return build(builder, code, ir_scalar_type(builder->function, DTYPE_I32), NULL, 0, attributes);
}

bool make_persistent(Function *function) {
    if (!programs_are_alike(function))
        return false;
    Block *body = &function->body;
    Op *first = body->first;
    Builder builder = builder_at(function, body, first);
    builder.place = function->place;
    Value *programs = build_i32(&builder, 1);
    for (int axis = 0; axis < 3; axis++)
        programs = build_binary(&builder, OP_MUL, programs, build_query(&builder, OP_NUM_PROGRAMS, axis));
    Value *range[] = {build_query(&builder, OP_WORKER, WORKER_INDEX), programs, NULL};
    range[FOR_STEP] = build_query(&builder, OP_WORKER, WORKER_COUNT);
    Op *loop = build_op(&builder, OP_FOR, range, COUNT_OF(range));
    Block *inner = loop->blocks[0];
    Value *program = ir_add_argument(function, inner, programs->type);
    while (loop->next) {
        Op *op = loop->next;
        ir_unlink(op);
        ir_insert(inner, NULL, op);
    }
    ir_insert(inner, NULL, ir_op(function, OP_YIELD, NULL, 0));
    for (Op *op = inner->first; op; op = ir_walk_next(inner, op))
        if (op->code == OP_PROGRAM_ID)
            ir_add_operand(function, op, program);
    function->plan.is_persistent = true;
    return true;
}
