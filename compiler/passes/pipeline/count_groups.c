// The hardware has no tokens. It counts groups of copies, and groups of wgmmas, and a wait says how many of the latest
// may stay unfinished. This finds that count: the fewest groups that can follow a token before its wait.
//
// Time here is the fewest groups that can have been issued, on the shortest way to a point. A token's *birth* is the
// time at which it was given. One that a loop or a branch passes on is as young as the youngest that it may be:
//
//     a = async_commit              born at 1
//     b = async_commit              born at 2
//     for (first = a, second = b)   first: born at 1, as a is, and as `second` of a trip ago is
//         async_wait first          at 2, so one group may be pending
//         c = async_commit
//         yield second, c
//
// Needs: layout IR. Leaves: `pending` set on each wait.
#include "compiler/ir/carried.h"
#include "compiler/ir/dot.h"
#include "compiler/passes/passes.h"

enum { NEVER_BORN = INT32_MIN / 2 };

typedef struct Counter {
    Opcode wait;
    int *births; // by value id
    bool has_changed;
} Counter;

static int groups_of(const Counter *counter, const Op *op) {
    if (counter->wait == OP_ASYNC_WAIT)
        return op->code == OP_ASYNC_COMMIT;
    return is_wgmma(op) ? 1 + dot_runs_in_halves(op) : 0;
}

// `to`, which exists from `now`, may be the token `from` as that is at `then`.
static void may_be(Counter *counter, const Value *to, int now, const Value *from, int then) {
    int birth = counter->births[from->id];
    if (!to->type->is_token || birth == NEVER_BORN || now - (then - birth) <= counter->births[to->id])
        return;
    counter->births[to->id] = now - (then - birth);
    counter->has_changed = true;
}

static int count_in_block(Counter *counter, const Block *block, int now);

static int count_in_branches(Counter *counter, const Op *branch, int now) {
    int ends[2] = {count_in_block(counter, branch->blocks[0], now), count_in_block(counter, branch->blocks[1], now)};
    int after = min_int(ends[0], ends[1]);
    for (int side = 0; side < 2; side++)
        for (int i = 0; i < branch->result_count; i++)
            may_be(counter, branch->results[i], after, branch->blocks[side]->last->operands[i], ends[side]);
    return after;
}

// A loop may make no trip, so it takes no time.
static void count_in_loop(Counter *counter, const Op *loop, int now) {
    int end = now;
    for (int i = 0; i < ir_block_count(loop); i++)
        end = count_in_block(counter, loop->blocks[i], end);
    for (int i = 0; i < loop->result_count; i++) {
        Slot slot = slot_values(loop, i);
        const Value *initial = slot.values[1], *yielded = slot.values[slot.count - 1];
        for (int name = 0; name < slot.count - 1; name += name ? 1 : 2) {
            may_be(counter, slot.values[name], now, initial, now);
            may_be(counter, slot.values[name], now, yielded, end);
        }
    }
}

static int count_in_block(Counter *counter, const Block *block, int now) {
    FOR_EACH_OP (op, block) {
        now += groups_of(counter, op);
        if (groups_of(counter, op) && op->results[op->result_count - 1]->type->is_token)
            counter->births[op->results[op->result_count - 1]->id] = now;
        if (op->code == counter->wait) {
            int birth = counter->births[op->operands[op->operand_count - 1]->id];
            op->attributes.pending = birth == NEVER_BORN ? 0 : now - birth;
        }
        if (op->code == OP_IF)
            now = count_in_branches(counter, op, now);
        else if (is_loop(op))
            count_in_loop(counter, op, now);
        else if (ir_block_count(op))
            count_in_block(counter, op->blocks[0], now);
    }
    return now;
}

static void count_for(Function *function, Opcode wait) {
    if (!ir_has_op(function, wait))
        return;
    Counter counter = {wait, NEW_ARRAY(function->job, int, function->value_count), .has_changed = true};
    for (int id = 0; id < function->value_count; id++)
        counter.births[id] = NEVER_BORN;
    while (counter.has_changed) {
        counter.has_changed = false;
        count_in_block(&counter, &function->body, 0);
    }
}

void count_groups(Function *function) {
    count_for(function, OP_ASYNC_WAIT);
    count_for(function, OP_DOT_WAIT);
}
