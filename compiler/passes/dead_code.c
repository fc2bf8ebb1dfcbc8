// Removes what no effect depends on: operations, loads, and single results and carried values of ifs and loops.
// Takes tile IR or layout IR.
#include "compiler/ir/carried.h"
#include "compiler/passes/passes.h"

typedef struct Marks {
    Job *job;
    bool *ops, *values; // by id
    ValueList pending;  // marked, but what they need is not
} Marks;

static void mark_value(Marks *marks, Value *value) {
    if (marks->values[value->id])
        return;
    marks->values[value->id] = true;
    PUSH(marks->job, marks->pending, value);
}

static void mark_values(Marks *marks, Value *const *values, int count) {
    for (int i = 0; i < count; i++)
        mark_value(marks, values[i]);
}

// The operands that do not belong to one result.
static int own_operand_count(const Op *op) {
    return is_loop(op) ? op->operand_count - op->result_count : op->operand_count;
}

static bool yields_results(const Op *op, int block) {
    return is_control_flow(op) && !(op->code == OP_WHILE && block == 0);
}

static void mark_op(Marks *marks, const Op *op) {
    for (; op && !marks->ops[op->id]; op = op->parent->owner) {
        marks->ops[op->id] = true;
        mark_values(marks, op->operands, own_operand_count(op));
        for (int i = 0; i < ir_block_count(op); i++)
            if (!yields_results(op, i))
                mark_values(marks, op->blocks[i]->last->operands, op->blocks[i]->last->operand_count);
    }
}

// A result lives or dies with its initial value, its block arguments and the values yielded to it.
static void mark_needs(Marks *marks, const Value *value) {
    mark_op(marks, value->op ? value->op : value->block->owner);
    int index = 0;
    const Op *owner = slot_of_value(value, &index);
    if (owner) {
        Slot slot = slot_values(owner, index);
        mark_values(marks, slot.values, slot.count);
    }
}

// The last values of a list stand for the operation's results. Drops those of dead results; returns the new count.
static int keep_live(const Marks *marks, const Op *op, Value **values, int count) {
    int first = count - op->result_count, kept = first;
    for (int i = 0; i < op->result_count; i++)
        if (marks->values[op->results[i]->id])
            values[kept++] = values[first + i];
    return kept;
}

static void number_in_order(Value *const *values, int count) {
    for (int i = 0; i < count; i++)
        values[i]->index = i;
}

static void drop_dead_results(const Marks *marks, Op *op) {
    if (op->code != OP_IF)
        op->operand_count = keep_live(marks, op, op->operands, op->operand_count);
    for (int i = 0; i < ir_block_count(op); i++) {
        ValueList *arguments = &op->blocks[i]->arguments;
        Op *yield = op->blocks[i]->last;
        if (op->code != OP_IF)
            arguments->count = keep_live(marks, op, arguments->items, arguments->count);
        number_in_order(arguments->items, arguments->count);
        if (yields_results(op, i))
            yield->operand_count = keep_live(marks, op, yield->operands, yield->operand_count);
    }
    op->result_count = keep_live(marks, op, op->results, op->result_count);
    number_in_order(op->results, op->result_count);
}

static void sweep(const Marks *marks, Block *block) {
    FOR_EACH_OP (op, block) {
        if (!marks->ops[op->id] && op->code != OP_YIELD) {
            ir_unlink(op);
            continue;
        }
        if (is_control_flow(op))
            drop_dead_results(marks, op);
        for (int i = 0; i < ir_block_count(op); i++)
            sweep(marks, op->blocks[i]);
    }
}

void remove_dead_code(Function *function) {
    Job *job = function->job;
    Marks marks = {.job = job};
    marks.ops = NEW_ARRAY(job, bool, function->op_count);
    marks.values = NEW_ARRAY(job, bool, function->value_count);
    for (const Op *op = function->body.first; op; op = ir_walk_next(&function->body, op))
        if (ir_own_effects(op) & WRITES && op->code != OP_ALLOCATE)
            mark_op(&marks, op);
    while (marks.pending.count)
        mark_needs(&marks, marks.pending.items[--marks.pending.count]);
    sweep(&marks, &function->body);
}
