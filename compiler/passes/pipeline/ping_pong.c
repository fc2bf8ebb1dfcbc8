// Two warpgroups that start a loop together stay in step: both multiply, then both leave the tensor cores idle. In
// ping-pong they take turns, so that one's softmax, scaling or operand loads hide behind the other's dots:
//
//     first     dots  softmax  dots  softmax
//     second          dots     softmax  dots
//
// The stretch of the loop with the most other work lies between the dot that signals and the dot that waits. A
// warpgroup never holds the turn outside the loop, and the loop has no barrier, so this cannot deadlock.
#include "compiler/ir/carried.h"
#include "compiler/ir/dot.h"
#include "compiler/ir/roles.h"
#include "compiler/passes/memory/scratch.h"
#include "compiler/passes/passes.h"

enum { LEAST_WORK = 8 };

// The stretch of a loop's body that most needs hiding. It may go round the back edge.
typedef struct Gap {
    Op *before, *after; // dots
    int work;
} Gap;

// Roughly in instructions.
static int work_of(const Op *op) {
    bool computes = op->code == OP_FETCH || (OP_INFO[op->code].traits & ELEMENTWISE && op->code != OP_CONSTANT);
    return computes && type_is_tile(op->results[0]->type) ? layout_registers(&op->results[0]->type->layout) : 0;
}

static bool stops_ping_pong(Function *function, Use *const *uses, const Op *op) {
    return is_control_flow(op) || OP_INFO[op->code].traits & SYNCHRONISES || op->code == OP_ATOMIC ||
           scratch_bytes(function, op, uses);
}

// Its work is zero if the loop is not of the kind.
static Gap widest_gap(Function *function, Use *const *uses, const Op *loop) {
    Gap widest = {0}, open = {0};
    Op *first_dot = NULL;
    int work_before_dots = 0;
    bool is_fed = false;
    FOR_EACH_OP (op, loop->blocks[0]) {
        if (stops_ping_pong(function, uses, op) || op->code == OP_SHARE)
            return (Gap){0};
        is_fed |= op->code == OP_ACQUIRE;
        open.work += work_of(op);
        if (!is_wgmma(op))
            continue;
        if (!first_dot) {
            first_dot = op;
            work_before_dots = open.work;
        } else if (open.work > widest.work) {
            widest = (Gap){open.before, op, open.work};
        }
        open = (Gap){.before = op};
    }
    Gap around = {open.before, first_dot, open.work + work_before_dots};
    return !is_fed || !first_dot ? (Gap){0} : around.work > widest.work ? around : widest;
}

// Needs: overlapped dots. Leaves: `ping_pong` set on two dots of each loop that gains by it.
void plan_ping_pong(Function *function) {
    const Op *specialise = ir_specialise(function);
    if (!specialise || function->target.num_warps != 2 * WARPGROUP_WARPS)
        return;
    Use **uses = ir_find_uses(function);
    const Block *consumers = specialise->blocks[0]->first->blocks[0];
    for (const Op *op = consumers->first; op; op = ir_walk_next(consumers, op)) {
        Gap gap = op->code == OP_FOR ? widest_gap(function, uses, op) : (Gap){0};
        if (gap.work < LEAST_WORK || dot_sums_apart(gap.before))
            continue;
        gap.before->attributes.dot.ping_pong |= PING_PONG_SIGNALS;
        gap.after->attributes.dot.ping_pong |= PING_PONG_WAITS;
    }
}

// Needs: placed barriers. Leaves: no ping-pong in a loop that has come to have one, as after an edit of the IR.
void settle_ping_pong(Function *function) {
    Use **uses = NULL;
    for (Op *op = function->body.first; op; op = ir_walk_next(&function->body, op)) {
        if (op->code != OP_DOT || !op->attributes.dot.ping_pong)
            continue;
        uses = uses ? uses : ir_find_uses(function);
        FOR_EACH_OP (other, op->parent)
            if (stops_ping_pong(function, uses, other))
                op->attributes.dot.ping_pong = PING_PONG_NONE;
    }
}
