// A cast of a load waits for memory, and ptxas moves nothing across a branch. So a cast that comes before a branch
// with loads of its own is moved past it, and all the loads are under way together. Takes tile IR or layout IR.
#include "compiler/passes/passes.h"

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

// The operation of the value's own block that is, or holds, its first use.
static Op *first_user(Use *const *uses, const Value *value) {
    Op *user = uses[value->id] ? uses[value->id]->op : NULL;
    while (user && user->parent != ir_home(value))
        user = user->parent->owner;
    return user;
}

void delay_casts(Function *function) {
    LIST(Op *) casts = {0};
    int *branches_before = NEW_ARRAY(function->job, int, function->op_count), branches = 0;
    for (Op *op = function->body.first; op; op = ir_walk_next(&function->body, op)) {
        branches_before[op->id] = branches;
        branches += branches_to_a_load(op);
        if (widens_a_load(op))
            PUSH(function->job, casts, op);
    }
    Use **uses = branches ? ir_find_uses(function) : NULL;
    for (int i = 0; uses && i < casts.count; i++) {
        Op *cast = casts.items[i], *user = first_user(uses, cast->results[0]);
        if (user && branches_before[user->id] > branches_before[cast->id]) {
            ir_unlink(cast);
            ir_insert(user->parent, user, cast);
        }
    }
}
