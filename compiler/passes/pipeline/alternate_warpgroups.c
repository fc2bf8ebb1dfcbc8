// Two warpgroups that start a loop together stay in step: both multiply, then both leave the tensor cores idle. This
// has them take turns at the tensor cores, so that one's softmax, scaling or operand loads hide behind the other's
// dots. The turn is never held outside such a loop, and none of them has a barrier, so it cannot deadlock. Needs:
// placed barriers. Leaves: await_turn and hand_over around each such loop's run of dots.
#include "compiler/ir/builder.h"
#include "compiler/ir/carried.h"
#include "compiler/ir/dot.h"
#include "compiler/passes/memory/scratch.h"
#include "compiler/passes/passes.h"

enum { TWO_WARPGROUPS = 8, LEAST_WORK = 8 };

// The stretch of a loop's body that most needs hiding. It goes round the back edge unless `before` precedes `after`.
typedef struct Gap {
    Op *before, *after; // dots
    bool wraps;
    int work;
} Gap;

// Roughly in instructions.
static int work_of(const Op *op) {
    bool computes = op->code == OP_FETCH || (OP_INFO[op->code].traits & ELEMENTWISE && op->code != OP_CONSTANT);
    return computes && type_is_tile(op->results[0]->type) ? layout_registers(&op->results[0]->type->layout) : 0;
}

// Its work is zero if the loop is not of the kind.
static Gap widest_gap(Function *function, Use *const *uses, const Op *loop) {
    Gap widest = {0}, open = {0};
    Op *first_dot = NULL;
    int work_before_dots = 0;
    bool is_fed = false;
    FOR_EACH_OP (op, loop->blocks[0]) {
        if (is_control_flow(op) || op->code == OP_BARRIER || op->code == OP_ATOMIC || scratch_bytes(function, op, uses))
            return (Gap){0};
        is_fed |= op->code == OP_ACQUIRE;
        open.work += work_of(op);
        if (!is_wgmma(op))
            continue;
        if (!first_dot) {
            first_dot = op;
            work_before_dots = open.work;
        } else if (open.work > widest.work) {
            widest = (Gap){open.before, op, false, open.work};
        }
        open = (Gap){.before = op};
    }
    Gap around = {open.before, first_dot, true, open.work + work_before_dots};
    return !is_fed || !first_dot ? (Gap){0} : around.work > widest.work ? around : widest;
}

static Op *insert(Function *function, Opcode code, const Op *near, Op *before) {
    Builder builder = builder_at(function, near->parent, before);
    builder.place = near->place;
    return build_op(&builder, code, NULL, 0);
}

void alternate_warpgroups(Function *function) {
    if (!function->plan.producer_warps || function->target.num_warps != TWO_WARPGROUPS)
        return;
    Use **uses = ir_find_uses(function);
    const Block *consumers = function->body.last->blocks[ROLE_CONSUMERS];
    bool takes_turns = false;
    for (Op *op = consumers->first; op; op = ir_walk_next(consumers, op)) {
        Gap gap = op->code == OP_FOR ? widest_gap(function, uses, op) : (Gap){0};
        if (gap.work < LEAST_WORK || dot_sums_apart(gap.before))
            continue;
        takes_turns = true;
        gap.before->attributes.dot.hands_over = true;
        insert(function, OP_AWAIT_TURN, gap.after, gap.after);
        if (!gap.wraps) {
            insert(function, OP_AWAIT_TURN, op, op);
            insert(function, OP_HAND_OVER, op, op->next);
        }
    }
    // The second warpgroup gives the first its first turn, and the first collects the last.
    if (takes_turns) {
        insert(function, OP_HAND_OVER, consumers->first, consumers->first)->attributes.only = ONLY_SECOND;
        insert(function, OP_AWAIT_TURN, consumers->last, consumers->last)->attributes.only = ONLY_FIRST;
    }
}
