// Lays out a program's frame, reusing a value's words once its last user has run.
#include "runtime/reference/machine.h"

typedef struct Planner {
    Job *job;
    FramePlan plan;
    const Op **last_users;                  // by value id; in the value's own block
    ValueList *dying;                       // by operation id
    LIST(size_t) vacant[MAX_TILE_BITS + 1]; // by the logarithm of their size
} Planner;

static size_t extend(Planner *planner, size_t words) {
    planner->plan.size += words;
    return planner->plan.size - words;
}

static void place(Planner *planner, const Value *value) {
    int bits = shape_bits(&value->type->shape);
    bool reuses = !type_is_buffer(value->type) && planner->vacant[bits].count;
    planner->plan.values[value->id] =
        reuses ? planner->vacant[bits].items[--planner->vacant[bits].count] : extend(planner, word_count(value));
}

static void vacate(Planner *planner, const ValueList *values) {
    for (int i = 0; i < values->count; i++) {
        const Value *value = values->items[i];
        PUSH(planner->job, planner->vacant[shape_bits(&value->type->shape)], planner->plan.values[value->id]);
    }
}

static void plan_block(Planner *planner, const Block *block) {
    for (int i = 0; i < block->arguments.count; i++)
        place(planner, block->arguments.items[i]);
    for (const Op *op = block->first; op; op = op->next) {
        for (int i = 0; i < op->result_count; i++) {
            place(planner, op->results[i]);
            PUSH(planner->job, planner->dying[planner->last_users[op->results[i]->id]->id], op->results[i]);
        }
        if (op->code == OP_SHARE || op->code == OP_ALLOCATE || op->code == OP_WHILE)
            planner->plan.storage[op->id] = extend(planner, op->code == OP_WHILE ? 1 : word_count(op->results[0]));
        for (int i = 0; i < ir_block_count(op); i++)
            plan_block(planner, op->blocks[i]);
        vacate(planner, &planner->dying[op->id]);
    }
    vacate(planner, &block->arguments);
}

FramePlan plan_frame(Job *job, const Function *function) {
    Planner planner = {.job = job, .dying = NEW_ARRAY(job, ValueList, function->op_count)};
    planner.last_users = NEW_ARRAY(job, const Op *, function->value_count);
    planner.plan.values = NEW_ARRAY(job, size_t, function->value_count);
    planner.plan.storage = NEW_ARRAY(job, size_t, function->op_count);
    for (const Op *op = function->body.first; op; op = ir_walk_next(&function->body, op)) {
        for (int i = 0; i < op->result_count; i++)
            planner.last_users[op->results[i]->id] = op;
        for (int i = 0; i < op->operand_count; i++) {
            const Op *user = op;
            while (user->parent != ir_home(op->operands[i]))
                user = user->parent->owner;
            planner.last_users[op->operands[i]->id] = user;
        }
    }
    plan_block(&planner, &function->body);
    return planner.plan;
}
