// Turns a long unrolled chain of dots back into a loop. The assembler's time grows at least as fast as the code, and
// unrolling gains nothing here, since barriers keep one dot's work from overlapping the next one's.
//
//     s1 = step(s0, load(w + 4096))             for t in range(7):
//     s2 = step(s1, load(w + 8192))                 s = step(s, load(w + 4096 + 4096 * t))
//     ...
//     s7 = step(s6, load(w + 28672))
//
// A block is read as a sequence of its operations, less the constants. A *repeat* is a stretch of it in which each
// operation is like the one a *period* later. Their operands are then either the same value from before the repeat, or
// lie equally far back, or are constants that grow by equal steps. Periods are tried from each dot to the next few. The
// loop starts where the least is carried, and its body is the first period itself.
//
// Needs: layout IR, so that each step keeps the layouts that it got. It leaves a kernel with rings alone.
#include "compiler/ir/builder.h"
#include "compiler/ir/carried.h"
#include "compiler/passes/passes.h"

enum { MOST_DOTS_A_PERIOD = 4, FEWEST_TRIPS = 4, FEWEST_DOTS = 8 };

// Of a value that comes from another block, or is an argument.
enum { OUTSIDE = -1 };

typedef struct Roller {
    Function *function;
    Use **uses;
    int *positions; // by operation id: in its own block's sequence
    ValueMap results;
    bool has_rolled;
    // The block in hand.
    Block *block;
    OpList ops;
} Roller;

typedef struct Repeat {
    int start, period, end;
} Repeat;

static int position_of(const Roller *r, const Value *value) {
    return value->op && value->op->parent == r->block ? r->positions[value->op->id] : OUTSIDE;
}

static bool is_constant(const Value *value) {
    return ir_made_by(value, OP_CONSTANT);
}

// From one constant to the other.
static uint64_t step_between(const Value *early, const Value *late) {
    return (late->op->attributes.bits - early->op->attributes.bits) & low_mask(dtype_bits(early->type->element));
}

// Finding repeats.

static bool are_of_one_kind(const Op *a, const Op *b) {
    bool are_alike = a->code == b->code && a->operand_count == b->operand_count && a->result_count == b->result_count &&
                     memcmp(a->attributes.words, b->attributes.words, sizeof a->attributes.words) == 0 &&
                     (a->text && b->text ? strcmp(a->text, b->text) == 0 : a->text == b->text);
    for (int i = 0; are_alike && i < a->operand_count; i++)
        are_alike = a->operands[i]->type == b->operands[i]->type;
    for (int i = 0; are_alike && i < a->result_count; i++)
        are_alike = a->results[i]->type == b->results[i]->type;
    return are_alike;
}

static bool is_invariant(const Roller *r, const Repeat *repeat, const Value *a, const Value *b) {
    if (is_constant(a) && is_constant(b))
        return !step_between(a, b);
    return a == b && position_of(r, a) < repeat->start;
}

static int place_in_block(const Value *value) {
    int place = 0;
    for (const Op *op = value->op; op; op = op->previous)
        place++;
    return place;
}

// Those of a reduction or a scan, which are a few operations long.
static bool combiners_match(const Roller *r, const Repeat *repeat, const Block *early, const Block *late) {
    enum { LONGEST = 64 };
    const Op *a = early->first, *b = late->first;
    for (int length = 0; a && b; a = a->next, b = b->next) {
        if (++length > LONGEST || ir_block_count(a) || !are_of_one_kind(a, b))
            return false;
        for (int i = 0; i < a->operand_count; i++) {
            const Value *x = a->operands[i], *y = b->operands[i];
            bool are_own = ir_home(x) == early && ir_home(y) == late;
            if (are_own ? x->index != y->index || place_in_block(x) != place_in_block(y)
                        : !is_invariant(r, repeat, x, y))
                return false;
        }
    }
    return !a && !b;
}

// Others, such as a division, would be slower with a number that is not known.
static bool takes_any_integer(const Op *op, const Value *operand) {
    bool is_cheap = op->code == OP_ADD || op->code == OP_SUB || op->code == OP_MUL || op->code == OP_ADDPTR ||
                    op->code == OP_COMPARE;
    return is_cheap && dtype_is_integer(operand->type->element) && operand->type->element != DTYPE_I1;
}

static bool operands_match(const Roller *r, const Repeat *repeat, int at, int index) {
    Op *const *ops = r->ops.items;
    const Value *a = ops[at]->operands[index], *b = ops[at + repeat->period]->operands[index];
    if (is_constant(a) != is_constant(b))
        return false;
    const Value *before = at - repeat->period >= repeat->start ? ops[at - repeat->period]->operands[index] : NULL;
    if (is_constant(a)) {
        bool is_even = !before || step_between(before, a) == step_between(a, b);
        return is_even && (!step_between(a, b) || takes_any_integer(ops[at], a));
    }
    if (a == b)
        return is_invariant(r, repeat, a, b) && (!before || before == a);
    int from = position_of(r, a);
    return before != a && from != OUTSIDE && at - from <= repeat->period &&
           position_of(r, b) == from + repeat->period && a->index == b->index;
}

static bool is_like_its_successor(const Roller *r, const Repeat *repeat, int at) {
    const Op *a = r->ops.items[at], *b = r->ops.items[at + repeat->period];
    bool has_combiner = a->code == OP_REDUCE || a->code == OP_SCAN;
    if (!are_of_one_kind(a, b) || (ir_block_count(a) && !has_combiner))
        return false;
    for (int i = 0; i < a->operand_count; i++)
        if (!operands_match(r, repeat, at, i))
            return false;
    return !has_combiner || combiners_match(r, repeat, a->blocks[0], b->blocks[0]);
}

static Repeat find_repeat(const Roller *r, int start, int period) {
    Repeat repeat = {start, period, .end = start + period};
    while (repeat.end < r->ops.count && is_like_its_successor(r, &repeat, repeat.end - period))
        repeat.end++;
    return repeat;
}

// Cutting them into trips.

// Whether an operand of a repeat's first period is made anew in each.
static bool is_remade(const Roller *r, const Repeat *repeat, int at, int index) {
    const Value *operand = r->ops.items[at]->operands[index];
    return !is_constant(operand) && operand != r->ops.items[at + repeat->period]->operands[index];
}

// A carried tile of indices or pointers would be held whole, where a fresh one follows from a single element.
static bool can_be_carried(const Type *type) {
    return !type->is_token && !type_is_buffer(type) && (type_is_scalar(type) || dtype_is_float(type->element));
}

// Moves the start to where the fewest bytes cross from one period to the next. False if something that cannot be
// carried crosses everywhere.
static bool choose_start(const Roller *r, Repeat *repeat) {
    const int64_t forbidden = INT64_C(1) << 40;
    int period = repeat->period;
    // Each use crosses the cuts between itself and its operand. They are counted over two periods, and then folded.
    int64_t *bytes = NEW_ARRAY(r->function->job, int64_t, 2 * period + 1);
    for (int at = repeat->start; at < repeat->start + period; at++)
        for (int i = 0; i < r->ops.items[at]->operand_count; i++) {
            const Value *operand = r->ops.items[at]->operands[i];
            if (!is_remade(r, repeat, at, i))
                continue;
            int64_t price = can_be_carried(operand->type) ? type_tile_bytes(operand->type) : forbidden;
            bytes[position_of(r, operand) + 1 - repeat->start + period] += price;
            bytes[at + 1 - repeat->start + period] -= price;
        }
    for (int cut = 1; cut < 2 * period; cut++)
        bytes[cut] += bytes[cut - 1];
    int best = 0;
    for (int cut = 0; cut < period; cut++) {
        bytes[cut] += bytes[cut + period];
        best = bytes[cut] < bytes[best] ? cut : best;
    }
    repeat->start += best;
    repeat->end -= (repeat->end - repeat->start) % period;
    return bytes[best] < forbidden;
}

static int trips_of(const Repeat *repeat) {
    return (repeat->end - repeat->start) / repeat->period;
}

// The same result of the operation so many positions later.
static Value *shifted(const Roller *r, const Value *value, int distance) {
    return r->ops.items[position_of(r, value) + distance]->results[value->index];
}

// Whether the next period reads this value, as the one after the last would.
static bool is_handed_on(const Roller *r, const Repeat *repeat, const Value *value) {
    int at = position_of(r, value), second = repeat->start + repeat->period;
    const Value *first = shifted(r, value, -(at - repeat->start) / repeat->period * repeat->period);
    for (const Use *use = r->uses[first->id]; use; use = use->next) {
        int user = r->positions[ir_holder_in(r->block, use->op)->id];
        if (user >= second && user < second + repeat->period)
            return true;
    }
    return false;
}

// Only what a loop carries can be read after it.
static bool keeps_to_itself(const Roller *r, const Repeat *repeat) {
    for (int at = repeat->start; at < repeat->end; at++)
        for (int i = 0; i < r->ops.items[at]->result_count; i++) {
            const Value *value = r->ops.items[at]->results[i];
            bool is_read_later = false;
            for (const Use *use = r->uses[value->id]; use; use = use->next)
                is_read_later |= r->positions[ir_holder_in(r->block, use->op)->id] >= repeat->end;
            if (is_read_later && (at < repeat->end - repeat->period || !is_handed_on(r, repeat, value)))
                return false;
        }
    return true;
}

static bool is_long(const Repeat *repeat, int dots_a_period) {
    return trips_of(repeat) >= FEWEST_TRIPS && trips_of(repeat) * dots_a_period >= FEWEST_DOTS;
}

// Leaves whole periods that a loop can stand for, and says whether they are enough.
static bool cut_into_trips(const Roller *r, Repeat *repeat, int dots_a_period) {
    if (!is_long(repeat, dots_a_period) || !choose_start(r, repeat))
        return false;
    if (!keeps_to_itself(r, repeat))
        repeat->end -= repeat->period;
    return is_long(repeat, dots_a_period) && keeps_to_itself(r, repeat);
}

// Building the loop.

static Value *build_progression(Builder *builder, Value *counter, Value *first, const Value *second) {
    Value *trip = build_cast(builder, counter, first->type->element);
    Value *gain = build_binary(builder, OP_MUL, trip, build_constant(builder, trip->type, step_between(first, second)));
    Value *sum = build_binary(builder, OP_ADD, gain, build_constant(builder, trip->type, first->op->attributes.bits));
    return build_splat(builder, sum, first->type);
}

// The argument that stands for a value from before the first period, which it gets a slot for at need.
static Value *carry(Roller *r, const Repeat *repeat, Op *loop, Op *yield, Value *initial) {
    for (int slot = 0; slot < loop->result_count; slot++)
        if (loop->operands[FOR_FIRST_CARRIED + slot] == initial)
            return loop->blocks[0]->arguments.items[1 + slot];
    ir_add_operand(r->function, loop, initial);
    ir_add_operand(r->function, yield, shifted(r, initial, repeat->period));
    r->results.to[shifted(r, initial, repeat->end - repeat->start)->id] =
        ir_add_result(r->function, loop, initial->type);
    return ir_add_argument(r->function, loop->blocks[0], initial->type);
}

static void roll(Roller *r, const Repeat *repeat) {
    Op *const *ops = r->ops.items;
    Builder builder = builder_at(r->function, r->block, ops[repeat->end - 1]->next);
    builder.place = ops[repeat->start]->place;
    Value *range[] = {build_i32(&builder, 0), build_i32(&builder, trips_of(repeat)), build_i32(&builder, 1)};
    Op *loop = build_op(&builder, OP_FOR, range, COUNT_OF(range));
    Value *counter = ir_add_argument(r->function, loop->blocks[0], range[0]->type);
    builder = builder_at(r->function, loop->blocks[0], NULL);
    Op *yield = builder.before = build_op(&builder, OP_YIELD, NULL, 0);

    // Positions hold only while the operations are in the block, so they move last.
    for (int at = repeat->start; at < repeat->start + repeat->period; at++) {
        builder.place = ops[at]->place;
        for (int i = 0; i < ops[at]->operand_count; i++) {
            Value **operand = &ops[at]->operands[i];
            const Value *next = ops[at + repeat->period]->operands[i];
            if (is_constant(*operand) && step_between(*operand, next))
                *operand = build_progression(&builder, counter, *operand, next);
            else if (is_remade(r, repeat, at, i) && position_of(r, *operand) < repeat->start)
                *operand = carry(r, repeat, loop, yield, *operand);
        }
    }
    for (int at = repeat->start; at < repeat->start + repeat->period; at++)
        ir_move_before(ops[at], loop->blocks[0], yield);
    for (int at = repeat->start + repeat->period; at < repeat->end; at++)
        ir_unlink(ops[at]);
    r->has_rolled = true;
}

// Rolls a repeat that starts at this dot, if there is one. Gives the position up to which it has looked in vain, or
// rolled.
static int roll_from(Roller *r, const int *dots, int dots_left) {
    int reached = dots[0];
    for (int count = 1; count <= MOST_DOTS_A_PERIOD && count < dots_left; count++) {
        Repeat repeat = find_repeat(r, dots[0], dots[count] - dots[0]);
        reached = max_int(reached, repeat.end - repeat.period);
        if (cut_into_trips(r, &repeat, count)) {
            roll(r, &repeat);
            return repeat.end;
        }
    }
    return reached;
}

static void roll_block(Roller *r, Block *block) {
    Job *job = r->function->job;
    LIST(int) dots = {0};
    r->block = block;
    r->ops.count = 0;
    for (Op *op = block->first; op; op = op->next) {
        if (op->code == OP_CONSTANT)
            continue;
        if (op->code == OP_DOT)
            PUSH(job, dots, r->ops.count);
        r->positions[op->id] = r->ops.count;
        PUSH(job, r->ops, op);
    }
    for (int i = 0, reached = 0; i + FEWEST_DOTS <= dots.count; i++)
        if (dots.items[i] >= reached)
            reached = roll_from(r, &dots.items[i], dots.count - i);
}

static bool may_have_repeats(const Function *function) {
    int dots = 0;
    for (const Op *op = function->body.first; op; op = ir_walk_next(&function->body, op)) {
        bool is_access = op->code == OP_LOAD || op->code == OP_STORE;
        if (is_access && (op->attributes.access.transport != TRANSPORT_REGISTERS || op->attributes.access.stages))
            return false;
        dots += op->code == OP_DOT;
    }
    return dots >= FEWEST_DOTS;
}

void roll_repeats(Function *function) {
    if (!may_have_repeats(function))
        return;
    Roller r = {.function = function,
                .uses = ir_find_uses(function),
                .positions = NEW_ARRAY(function->job, int, function->op_count),
                .results = ir_value_map(function)};
    // Outer blocks go first: once an inner one is rolled, its uses of their values are out of date.
    LIST(Block *) blocks = {0};
    PUSH(function->job, blocks, &function->body);
    for (const Op *op = function->body.first; op; op = ir_walk_next(&function->body, op))
        for (int i = 0; is_control_flow(op) && i < ir_block_count(op); i++)
            PUSH(function->job, blocks, op->blocks[i]);
    for (int i = 0; i < blocks.count; i++)
        roll_block(&r, blocks.items[i]);
    if (!r.has_rolled)
        return;
    ir_apply_map(&function->body, &r.results);
    remove_dead_code(function);
}
