// Operations are numbered in program order. A value is live from its definition to its last use, or to the end of the
// outermost loop that it enters from outside. The estimate is the greatest weight of the values that are live together.
//
//     0  a = load ...          a: 0 to 4, since the loop reads it on every trip
//     1  for ... (sum)         sum: 1 to 3
//     2      b = load ...      b: 2 to 3
//     3      next = sum + a * b
//     4      yield next
//
// The assembler works element by element, so `a * b` is never there as a whole. That is why the weight is taken only
// after the operations that it cannot interleave with their neighbours: here 0, 1 and 2.
//
// A value weighs as many registers as it has distinct words. Elements that repeat count once, and so do those that lie
// a known step apart, as the step becomes an immediate operand. The weights of the other kinds of value are
// averages, fitted to ptxas's counts and checked by bench/register_estimate.py.
#include "compiler/analysis/registers.h"

#include "compiler/ir/box.h"
#include "compiler/ir/carried.h"
#include "compiler/ir/dot.h"
#include "compiler/ir/formula.h"

// Weights are in eighths of a register.
enum {
    WHOLE = 8,
    FORMULA_WEIGHT = 4,       // ptxas computes many of these anew instead of keeping them
    MASK_WEIGHT = 18,         // a predicate, and the address of the access that it guards
    MMA_FRAGMENT_WEIGHT = 4,  // operands are read from their buffers as K reaches them
    FMA_FRAGMENT_WEIGHT = 2,  // and here in a loop
    SHARED_ACCESS_WEIGHT = 6, // the address of an access to shared memory, which is kept outside its loop
    BASE_WEIGHT = 8 * WHOLE,
};

// Past these counts ptxas makes do with what it has.
enum { MOST_MASKS = 16, MOST_FRAGMENT_WORDS = 64, MOST_SHARED_ACCESSES = 20 };

// ptxas starts the operands of a wgmma at register 24, and keeps two more for itself.
enum { BESIDE_WGMMA = 26 };

typedef struct Life {
    const Value *holder; // whose registers the value shares, which may be itself
    int start, end;      // it is live after the operations from `start` and before `end`
    bool is_formula;
} Life;

struct RegisterEstimate {
    int *after; // by operation id: the registers in use as it ends, and within its blocks
};

typedef struct Liveness {
    Function *function;
    const AddressFacts *facts;
    Life *lives;        // by value id
    int *starts, *ends; // by operation id: its number, and that of the last operation in its blocks
    int count;
    int *changes, *tile_changes; // by number: in the weight of all values, and in the words of computed tiles
    RegisterEstimate *estimate;
} Liveness;

static int distinct_elements(const Function *function, const AddressFacts *facts, const Value *value,
                             const Layout *layout) {
    uint32_t distinct = (uint32_t)low_mask(shape_bits(&value->type->shape)) & ~strided_index_bits(facts, value);
    if (layout)
        return 1 << count_bits(distinct & layout_register_mask(layout));
    return 1 << max_int(0, count_bits(distinct) - LANE_BITS - ir_warp_bits(function));
}

int registers_for_value(const Function *function, const AddressFacts *facts, const Value *value, const Layout *layout) {
    if (type_is_buffer(value->type))
        return 0;
    return (distinct_elements(function, facts, value, layout) * dtype_bytes(value->type->element) + 3) / 4;
}

static const Layout *own_layout(const Liveness *liveness, const Value *value) {
    return liveness->function->has_layouts ? &value->type->layout : NULL;
}

static int own_registers(const Liveness *liveness, const Value *value) {
    return registers_for_value(liveness->function, liveness->facts, value, own_layout(liveness, value));
}

// Whether each result is the same registers as the operand in its place.
static bool only_renames(const Op *op) {
    return op->code == OP_BROADCAST || op->code == OP_RESHAPE || op->code == OP_PERMUTE || op->code == OP_HINT ||
           op->code == OP_BITCAST || op->code == OP_DOT_WAIT;
}

static Life *life_of(const Liveness *liveness, const Value *value) {
    const Value *holder = liveness->lives[value->id].holder;
    return &liveness->lives[(holder ? holder : value)->id];
}

static void define(Liveness *liveness, const Value *value, int start, bool is_formula) {
    liveness->lives[value->id] = (Life){value, start, start, is_formula || type_is_scalar(value->type)};
}

static void define_results(Liveness *liveness, const Op *op) {
    bool is_formula = op->result_count && is_formula_step(op);
    for (int i = 0; is_formula && i < op->operand_count; i++)
        is_formula = life_of(liveness, op->operands[i])->is_formula;
    for (int i = 0; i < op->result_count; i++) {
        if (only_renames(op))
            liveness->lives[op->results[i]->id].holder = life_of(liveness, op->operands[i])->holder;
        else
            define(liveness, op->results[i], liveness->ends[op->id], is_formula);
    }
}

static void number_block(Liveness *liveness, const Block *block) {
    for (int i = 0; i < block->arguments.count; i++)
        define(liveness, block->arguments.items[i], max_int(0, liveness->count - 1), false);
    FOR_EACH_OP (op, block) {
        liveness->starts[op->id] = liveness->count++;
        for (int i = 0; i < ir_block_count(op); i++)
            number_block(liveness, op->blocks[i]);
        liveness->ends[op->id] = liveness->count - 1;
        define_results(liveness, op);
    }
}

// In tile IR, a load on its way to a dot is taken to go there through shared memory. A staged load is fetched by each
// user, and its addresses are a producer's or go into a tensor map.
static bool passes_registers_by(const Liveness *liveness, const Op *user, int operand, const Value *holder) {
    if (holder->op && is_staged_load(holder->op) && (user->code == OP_SHARE || user->code == OP_CONVERT))
        return true;
    bool is_access = user->code == OP_LOAD || user->code == OP_STORE;
    if (is_access && user->attributes.access.transport >= TRANSPORT_PRODUCER_COPY)
        return operand != ACCESS_VALUES || user->code == OP_LOAD;
    if (OP_INFO[user->code].traits & THROUGH_MAP && operand > STORED_TILE && type_is_tile(holder->type))
        return true;
    return !liveness->function->has_layouts && user->code == OP_DOT && operand != DOT_ACCUMULATOR &&
           ir_made_by(holder, OP_LOAD);
}

static void extend_to_use(Liveness *liveness, const Op *user, int operand) {
    Life *life = life_of(liveness, user->operands[operand]);
    if (passes_registers_by(liveness, user, operand, life->holder))
        return;
    // A dot reads its left operand for as long as it runs.
    bool is_held = user->code == OP_DOT && operand == DOT_LEFT;
    int end = liveness->starts[user->id] + is_held;
    for (const Block *block = user->parent, *home = ir_home(life->holder); block != home; block = block->owner->parent)
        if (is_loop(block->owner))
            end = liveness->ends[block->owner->id] + 1;
    life->end = max_int(life->end, end);
}

// Whether only loads that pass the registers by need the result, as they do their addresses.
static bool is_needless(const Liveness *liveness, const Op *op) {
    if (op->result_count != 1 || !is_formula_step(op))
        return false;
    const Life *life = life_of(liveness, op->results[0]);
    return life->end == life->start;
}

// Backward, so that an operation's users come before it.
static void extend_to_uses(Liveness *liveness, const Block *block) {
    FOR_EACH_OP_BACKWARD (op, block) {
        for (int i = 0; i < ir_block_count(op); i++)
            extend_to_uses(liveness, op->blocks[i]);
        for (int i = 0; i < op->operand_count && !only_renames(op) && !is_needless(liveness, op); i++)
            extend_to_use(liveness, op, i);
    }
}

static void add_life(Liveness *liveness, const Life *life) {
    const Value *value = life->holder;
    if (ir_made_by(value, OP_CONSTANT) || value->type->is_token || value->block == &liveness->function->body)
        return;
    bool is_tile = type_is_tile(value->type), is_mask = is_tile && value->type->element == DTYPE_I1;
    int words = own_registers(liveness, value), weight = words * (is_tile && life->is_formula ? FORMULA_WEIGHT : WHOLE);
    if (is_mask) {
        int masks = distinct_elements(liveness->function, liveness->facts, value, own_layout(liveness, value));
        weight = min_int(masks, MOST_MASKS) * MASK_WEIGHT;
    }
    liveness->changes[life->start] += weight;
    liveness->changes[life->end] -= weight;
    if (is_tile && !is_mask && !life->is_formula) {
        liveness->tile_changes[life->start] += words;
        liveness->tile_changes[life->end] -= words;
    }
}

static bool accesses_shared_memory(const Op *op) {
    switch (op->code) {
    case OP_CONVERT:
    case OP_SHARE:
    case OP_FETCH:
    case OP_ASYNC_COPY:
    case OP_REDUCE:
    case OP_SCAN:
    case OP_DOT: return true;
    default: return false;
    }
}

static int shared_address_weight(const Op *loop) {
    int accesses = 0;
    for (int i = 0; i < ir_block_count(loop); i++)
        for (const Op *op = loop->blocks[i]->first; op; op = ir_walk_next(loop->blocks[i], op))
            accesses += accesses_shared_memory(op);
    return min_int(accesses, MOST_SHARED_ACCESSES) * SHARED_ACCESS_WEIGHT;
}

// Of an operand that the threads read from its buffer for the dot.
static int fragment_words(const Liveness *liveness, const Op *dot, int operand) {
    const Value *value = dot->operands[operand];
    if (!liveness->function->has_layouts)
        return ir_made_by(life_of(liveness, value)->holder, OP_LOAD) ? own_registers(liveness, value) : 0;
    if (!type_is_buffer(value->type))
        return 0;
    Layout fragments = dot_operand_layout(dot, operand);
    return layout_registers(&fragments) * dtype_bytes(value->type->element) / 4;
}

// What is live as an operation ends.
typedef struct Pressure {
    int weight, tile_words;
} Pressure;

static int registers_at_dot(const Liveness *liveness, const Op *dot, Pressure live) {
    bool has_layouts = liveness->function->has_layouts;
    DotUnit unit = has_layouts ? dot_unit(dot) : dot_best_unit(liveness->function, dot);
    int partial_sums = dot_sums_apart(dot) ? own_registers(liveness, dot->results[0]) : 0;
    if (unit == UNIT_WGMMA) {
        int added = partial_sums + (has_layouts && dot_streams_left(dot) ? fragment_words(liveness, dot, DOT_LEFT) : 0);
        return added + max_int(live.weight / WHOLE, BESIDE_WGMMA + live.tile_words);
    }
    int words = fragment_words(liveness, dot, DOT_LEFT) + fragment_words(liveness, dot, DOT_RIGHT);
    int weight = min_int(words, MOST_FRAGMENT_WORDS) * (unit == UNIT_FMA ? FMA_FRAGMENT_WEIGHT : MMA_FRAGMENT_WEIGHT);
    return partial_sums + (live.weight + weight) / WHOLE;
}

static bool is_interleaved(const Op *op) {
    return OP_INFO[op->code].traits & ELEMENTWISE || op->code == OP_ARANGE || only_renames(op);
}

static void measure_block(Liveness *liveness, const Block *block, Pressure *live, bool is_in_loop) {
    FOR_EACH_OP (op, block) {
        live->weight += liveness->changes[liveness->starts[op->id]];
        live->tile_words += liveness->tile_changes[liveness->starts[op->id]];
        int most = op->code == OP_DOT ? registers_at_dot(liveness, op, *live) : live->weight / WHOLE;
        // The results of what has blocks start at its last yield, beside the values that they stand for.
        if (is_interleaved(op) || op->code == OP_YIELD)
            most = 0;
        int addresses = is_loop(op) && !is_in_loop ? shared_address_weight(op) : 0;
        live->weight += addresses;
        for (int i = 0; i < ir_block_count(op); i++) {
            measure_block(liveness, op->blocks[i], live, is_in_loop || is_loop(op));
            most = max_int(most, registers_in_block(liveness->estimate, op->blocks[i]));
        }
        live->weight -= addresses;
        liveness->estimate->after[op->id] = most;
    }
}

const RegisterEstimate *estimate_registers(Function *function, const AddressFacts *facts) {
    Job *job = function->job;
    const Block *body = &function->body;
    Liveness liveness = {.function = function,
                         .facts = facts,
                         .lives = NEW_ARRAY(job, Life, function->value_count),
                         .starts = NEW_ARRAY(job, int, function->op_count),
                         .ends = NEW_ARRAY(job, int, function->op_count),
                         .estimate = NEW(job, RegisterEstimate)};
    number_block(&liveness, body);
    extend_to_uses(&liveness, body);

    liveness.changes = NEW_ARRAY(job, int, liveness.count + 1);
    liveness.tile_changes = NEW_ARRAY(job, int, liveness.count + 1);
    for (int id = 0; id < function->value_count; id++)
        if (liveness.lives[id].end > liveness.lives[id].start)
            add_life(&liveness, &liveness.lives[id]);

    liveness.estimate->after = NEW_ARRAY(job, int, function->op_count);
    measure_block(&liveness, body, &(Pressure){.weight = BASE_WEIGHT}, false);
    return liveness.estimate;
}

int registers_in_block(const RegisterEstimate *estimate, const Block *block) {
    int most = BASE_WEIGHT / WHOLE;
    for (const Op *op = block->first; op; op = op->next)
        most = max_int(most, estimate->after[op->id]);
    return most;
}
