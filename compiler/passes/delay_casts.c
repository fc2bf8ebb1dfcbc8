// A cast of a load waits for memory, and ptxas moves nothing across a branch. So a cast that comes before a branch
// with loads of its own is moved past it, and all the loads are under way together.
//
// An assertion is a branch too, and often stands before each of several gathers. The first steps of arithmetic on what
// is loaded are moved past it likewise:
//
//     a = load; b = load; s = a + b; assert; c = load; t = s + c
//     a = load; b = load; assert; c = load; s = a + b; t = s + c
//
// Takes tile IR or layout IR.
#include "compiler/passes/passes.h"

// More would keep the operands of a long sum in registers all at once.
enum { MOST_DELAYED_STEPS = 4 };

// By operation id.
typedef struct Site {
    int order, branches_before, assertions_before;
    int steps_from_load; // from 1 for a load; 0 unless it is floating arithmetic on one
    Op *anchor;          // the unmoved operation that it is, or stands before
    Op *first_moved;     // of those that have been moved before it
} Site;

static bool widens_a_load(const Op *op) {
    return op->code == OP_CAST && ir_made_by(op->operands[0], OP_LOAD) &&
           dtype_bytes(op->results[0]->type->element) > dtype_bytes(op->operands[0]->type->element);
}

static bool branches_to_a_load(const Op *op) {
    for (int i = 0; op->code == OP_IF && i < 2; i++)
        FOR_EACH_OP (inner, op->blocks[i])
            if (inner->code == OP_LOAD)
                return true;
    return false;
}

static int count_steps_from_load(const Site *sites, const Op *op) {
    if (op->code == OP_LOAD)
        return 1;
    if (!(OP_INFO[op->code].traits & ELEMENTWISE) || op->code == OP_ASM ||
        !dtype_is_float(op->results[0]->type->element))
        return 0;
    int steps = 0;
    for (int i = 0; i < op->operand_count; i++)
        if (op->operands[i]->op)
            steps = max_int(steps, sites[op->operands[i]->op->id].steps_from_load);
    return steps ? steps + 1 : 0;
}

// The unmoved operation of this one's block before which its result is first needed; null if it never is.
static Op *first_need(const Site *sites, Use *const *uses, const Op *op) {
    Op *first = NULL;
    for (const Use *use = uses[op->results[0]->id]; use; use = use->next) {
        Op *anchor = sites[ir_holder_in(op->parent, use->op)->id].anchor;
        if (!first || sites[anchor->id].order < sites[first->id].order)
            first = anchor;
    }
    return first;
}

static void delay(Site *sites, Use *const *uses, Op *op) {
    Op *anchor = first_need(sites, uses, op);
    if (!anchor)
        return;
    Site *from = &sites[op->id], *to = &sites[anchor->id];
    bool passes_branch = widens_a_load(op) && to->branches_before > from->branches_before;
    if (!passes_branch && to->assertions_before == from->assertions_before)
        return;
    ir_move_before(op, anchor->parent, to->first_moved ? to->first_moved : anchor);
    to->first_moved = op;
    from->anchor = anchor;
}

void delay_casts(Function *function) {
    OpList steps = {0};
    Site *sites = NEW_ARRAY(function->job, Site, function->op_count), here = {0};
    for (Op *op = function->body.first; op; op = ir_walk_next(&function->body, op), here.order++) {
        here.anchor = op;
        here.steps_from_load = count_steps_from_load(sites, op);
        sites[op->id] = here;
        here.branches_before += branches_to_a_load(op);
        here.assertions_before += op->code == OP_ASSERT;
        if (widens_a_load(op) || (here.steps_from_load > 1 && here.steps_from_load <= 1 + MOST_DELAYED_STEPS))
            PUSH(function->job, steps, op);
    }
    Use **uses = here.branches_before || here.assertions_before ? ir_find_uses(function) : NULL;
    for (int i = steps.count - 1; uses && i >= 0; i--)
        delay(sites, uses, steps.items[i]);
}
