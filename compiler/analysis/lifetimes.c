// The assembler sees single elements, and may reorder all the work between two *fences*: stores, barriers, waits and
// branches. So whole tiles are in registers far less often than the IR suggests. This models its order on tiles.
//
//     0  a = load ...             bf16: 16 registers, from 2 to 5
//     1  x = cast a               fp32: never there as a whole
//     2  s = reduce x             a fence, if it crosses warps
//     3  b = load ...             never there as a whole: each element arrives as it is needed
//     4  y = cast(a * s + b)      bf16: 16 registers, from 4 to 5
//     5  store y                  a fence, so all of b has arrived by then
//
// A walk forward numbers the operations and finds the fences. A walk backward then gives each operation its time,
// after its users have theirs. A read waits for its first use, or for the next fence. An elementwise step waits too,
// unless what it is computed from would weigh more than its result. A value lives until its last use, or to the end of
// the outermost loop that it enters from outside.
#include "compiler/analysis/lifetimes.h"

#include "compiler/ir/box.h"
#include "compiler/ir/carried.h"
#include "compiler/ir/dot.h"
#include "compiler/ir/formula.h"
#include "compiler/ir/tensor_dot.h"
#include "compiler/passes/memory/scratch.h"

// How far back a step's sources are sought. It keeps the time linear.
enum { DEEPEST_SOURCES = 6 };

// Sizes.

static int distinct_elements(const Function *function, const AddressFacts *facts, const Value *value) {
    if (!type_is_tile(value->type))
        return type_is_scalar(value->type) && !value->type->is_token;
    uint32_t distinct = (uint32_t)low_mask(shape_bits(&value->type->shape)) & ~strided_index_bits(facts, value);
    if (function->has_layouts)
        return 1 << count_bits(distinct & layout_register_mask(&value->type->layout));
    return 1 << max_int(0, count_bits(distinct) - LANE_BITS - ir_warp_bits(function));
}

// Predicates that find no room in their own few registers are packed as bits.
static int words_for(int elements, DType element) {
    return (elements * dtype_bits(element) + 31) / 32;
}

int registers_for_value(const Function *function, const AddressFacts *facts, const Value *value) {
    return words_for(distinct_elements(function, facts, value), value->type->element);
}

// Whether it is `arange < constant`, as where a block is rounded up to a power of two. Codegen folds most of such a
// mask, and with it what lies past the bound.
static bool is_fixed_bound(const Lifetimes *lifetimes, const Op *op) {
    return op && op->code == OP_COMPARE && op->attributes.predicate == COMPARE_LT && lifetimes->function->has_layouts &&
           ir_made_by(life_of(lifetimes, op->operands[0])->holder, OP_ARANGE) &&
           ir_made_by(op->operands[1], OP_CONSTANT);
}

static int unmasked_by_bound(const Lifetimes *lifetimes, const Op *compare) {
    const Op *range = life_of(lifetimes, compare->operands[0])->holder->op, *bound = compare->operands[1]->op;
    const Layout *layout = &range->results[0]->type->layout;
    int unmasked = 1;
    for (; unmasked < ALL_UNMASKED; unmasked++) {
        uint32_t next = (uint32_t)(unmasked * layout_registers(layout) / ALL_UNMASKED);
        if (range->attributes.start + (int64_t)scatter_bits(next, layout_register_mask(layout)) >=
            (int32_t)bound->attributes.bits)
            break;
    }
    return unmasked;
}

static int unmasked_part(const Lifetimes *lifetimes, const Value *result) {
    const Op *op = result->op;
    if (op->code == OP_IF)
        return max_int(life_of(lifetimes, op->blocks[0]->last->operands[result->index])->unmasked,
                       life_of(lifetimes, op->blocks[1]->last->operands[result->index])->unmasked);
    if (is_fixed_bound(lifetimes, op))
        return unmasked_by_bound(lifetimes, op);
    if (op->code == OP_LOAD)
        return life_of(lifetimes, op->operands[ACCESS_MASK])->unmasked;
    if (!(OP_INFO[op->code].traits & ELEMENTWISE) || !type_is_tile(op->results[0]->type))
        return ALL_UNMASKED;
    int most = 0, product = ALL_UNMASKED;
    for (int i = 0; i < op->operand_count; i++) {
        const Life *operand = life_of(lifetimes, op->operands[i]);
        most = operand->is_uniform || type_is_scalar(operand->holder->type) ? most : max_int(most, operand->unmasked);
        product = product * operand->unmasked / ALL_UNMASKED;
    }
    if (op->code == OP_AND && op->results[0]->type->element == DTYPE_I1)
        return max_int(product, 1);
    return most ? most : ALL_UNMASKED;
}

// Kinds of operation.

// Whether each result is the same registers as the operand in its place.
static bool only_renames(const Op *op) {
    return op->code == OP_BROADCAST || op->code == OP_RESHAPE || op->code == OP_PERMUTE || op->code == OP_HINT ||
           op->code == OP_BITCAST || op->code == OP_DOT_WAIT;
}

// Until the schedule is lowered, a conversion of a staged load stands for a fetch from its ring.
static bool fetches_staged_load(const Lifetimes *lifetimes, const Op *op) {
    if (op->code != OP_CONVERT && op->code != OP_SHARE)
        return false;
    const Op *source = life_of(lifetimes, op->operands[0])->holder->op;
    return source && is_staged_load(source);
}

static bool uses_scratch(const Lifetimes *lifetimes, const Op *op) {
    if (op->code != OP_CONVERT && op->code != OP_REDUCE && op->code != OP_SCAN)
        return false;
    const Type *from = op->operands[0]->type;
    if (op->code != OP_CONVERT)
        return !lifetimes->function->has_layouts ||
               layout_warp_mask(&from->layout) & shape_axis_mask(&from->shape, op->attributes.axis);
    return !fetches_staged_load(lifetimes, op) &&
           plan_conversion(lifetimes->function, &from->layout, &op->results[0]->type->layout, from->element)
               .uses_scratch;
}

static bool reads_memory(const Lifetimes *lifetimes, const Op *op) {
    if (op->code == OP_CONVERT)
        return lifetimes->timings[op->id].uses_scratch || fetches_staged_load(lifetimes, op);
    // A fetch from tensor memory waits for all of its tile.
    return op->code == OP_LOAD || (op->code == OP_FETCH && !type_is_in_tensor_memory(op->operands[0]->type));
}

static bool is_step(const Lifetimes *lifetimes, const Op *op) {
    if (op->code == OP_CONVERT)
        return !reads_memory(lifetimes, op);
    bool moves_elements = op->code == OP_ARANGE || op->code == OP_JOIN || op->code == OP_SPLIT || only_renames(op);
    return moves_elements || (OP_INFO[op->code].traits & ELEMENTWISE && op->result_count);
}

// The barrier that a `share` needs comes before the next reader of a buffer. One that frees a reduction's scratch holds
// back only the partial results.
static bool is_fence(const Lifetimes *lifetimes, const Op *op, bool *awaits_barrier) {
    if (op->code == OP_BARRIER && op->next && op->next->code == OP_REDUCE && uses_scratch(lifetimes, op->next))
        return false;
    unsigned effects = ir_own_effects(op);
    bool has_barrier = lifetimes->timings[op->id].uses_scratch || (*awaits_barrier && effects & READS_BUFFERS);
    *awaits_barrier = op->code == OP_SHARE || (*awaits_barrier && !has_barrier);
    bool branches = timed_blocks(op) || op->code == OP_YIELD;
    bool waits = op->code == OP_ACQUIRE || op->code == OP_SCHEDULE_FENCE ||
                 (op->code == OP_DOT && lifetimes->function->has_layouts && is_wgmma(op));
    return has_barrier || branches || waits || effects & (STORES | FILLS_BUFFER | SYNCHRONISES | COMPLETES);
}

// Forward.

static Life *define(Lifetimes *lifetimes, const Value *value, int time, int unmasked) {
    Life *life = &lifetimes->lives[value->id];
    *life = (Life){value, time, time, .first_use = NEVER, .soonest = NEVER, .unmasked = unmasked};
    life->is_formula = type_is_scalar(value->type);
    // Constants and parameters are operands of the instructions that read them.
    life->is_uniform = ir_made_by(value, OP_CONSTANT) || value->block == &lifetimes->function->body;
    if (!life->is_uniform && !is_fixed_bound(lifetimes, value->op)) {
        int elements = distinct_elements(lifetimes->function, lifetimes->facts, value);
        life->elements = (elements * unmasked + ALL_UNMASKED - 1) / ALL_UNMASKED;
        life->words = words_for(life->elements, value->type->element);
    }
    return life;
}

static void define_results(Lifetimes *lifetimes, const Op *op) {
    const Timing *timing = &lifetimes->timings[op->id];
    if (only_renames(op)) {
        for (int i = 0; i < op->result_count; i++)
            lifetimes->lives[op->results[i]->id].holder = life_of(lifetimes, op->operands[i])->holder;
        return;
    }
    bool is_formula = is_formula_step(op), is_uniform = timing->is_step || !op->operand_count;
    for (int i = 0; i < op->operand_count; i++) {
        is_formula &= life_of(lifetimes, op->operands[i])->is_formula;
        is_uniform &= life_of(lifetimes, op->operands[i])->is_uniform;
    }
    for (int i = 0; i < op->result_count; i++) {
        Life *life = define(lifetimes, op->results[i], timing->end, unmasked_part(lifetimes, op->results[i]));
        life->is_formula |= is_formula;
        life->is_uniform |= is_uniform && type_is_scalar(op->results[i]->type);
        life->is_read = reads_memory(lifetimes, op);
        bool starts_sums = op->code == OP_DOT && !life_of(lifetimes, op->operands[DOT_ACCUMULATOR])->words;
        if (life->is_read || starts_sums)
            life->soonest = timing->is_fence ? timing->start : timing->last_fence;
    }
}

static void number_block(Lifetimes *lifetimes, const Block *block) {
    int last_fence = max_int(0, lifetimes->time_count - 1);
    bool awaits_barrier = false;
    for (int i = 0; i < block->arguments.count; i++) {
        const Type *type = block->arguments.items[i]->type;
        Life *life = define(lifetimes, block->arguments.items[i], last_fence, ALL_UNMASKED);
        life->is_uniform |= type_is_scalar(type) && !dtype_is_float(type->element);
    }
    FOR_EACH_OP (op, block) {
        Timing *timing = &lifetimes->timings[op->id];
        *timing = (Timing){lifetimes->time_count++, .last_fence = last_fence};
        timing->uses_scratch = uses_scratch(lifetimes, op);
        timing->is_step = is_step(lifetimes, op);
        timing->is_fence = is_fence(lifetimes, op, &awaits_barrier);
        for (int i = 0; i < timed_blocks(op); i++)
            number_block(lifetimes, op->blocks[i]);
        timing->end = lifetimes->time_count - 1;
        last_fence = timing->is_fence ? timing->end : last_fence;
        if (op->result_count)
            define_results(lifetimes, op);
    }
}

// Backward.

// A step that may be put off.
typedef struct Delay {
    int until;
    int free_reads; // those from this time on can wait with it
    int loop_start; // what was made before then stays live in any case
} Delay;

// The fewest words that must stay live, beyond those that do anyway, for the step to wait.
static int words_to_keep(const Lifetimes *lifetimes, const Op *step, const Delay *delay, int depth) {
    int words = 0;
    for (int i = 0; i < step->operand_count; i++) {
        const Life *source = life_of(lifetimes, step->operands[i]);
        const Op *maker = source->holder->op;
        bool is_in_gap = delay->until > source->gap_start && delay->until < source->gap_end;
        bool is_live = (source->end >= delay->until && !is_in_gap) || source->start < delay->loop_start;
        if (is_live || source->is_formula || (i && step->operands[i] == step->operands[0]))
            continue;
        bool is_near = maker && maker->parent == step->parent && depth < DEEPEST_SOURCES;
        if (is_near && lifetimes->timings[maker->id].is_step)
            words += min_int(source->words, words_to_keep(lifetimes, maker, delay, depth + 1));
        else if (!is_near || !source->is_read || source->start < delay->free_reads)
            words += source->words;
    }
    return words;
}

static int time_of_step(const Lifetimes *lifetimes, const Op *step, int first_use, int next_fence, int loop_start) {
    const Timing *timing = &lifetimes->timings[step->id];
    const Life *result = life_of(lifetimes, step->results[0]);
    bool crosses = first_use >= next_fence;
    Delay longest = {first_use, crosses ? NEVER : timing->last_fence, loop_start};
    if (result->is_formula || words_to_keep(lifetimes, step, &longest, 1) < result->words)
        return first_use;
    Delay to_fence = {next_fence - 1, timing->last_fence, loop_start};
    return crosses && words_to_keep(lifetimes, step, &to_fence, 1) < result->words ? next_fence - 1 : timing->start;
}

// In tile IR, a load on its way to a dot is taken to go there through shared memory. A staged load is fetched by each
// user, and its addresses are a producer's or go into a tensor map.
static bool passes_registers_by(const Lifetimes *lifetimes, const Op *user, int operand, const Value *holder) {
    if (fetches_staged_load(lifetimes, user))
        return true;
    bool is_access = user->code == OP_LOAD || user->code == OP_STORE;
    if (is_access && user->attributes.access.transport >= TRANSPORT_PRODUCER_COPY)
        return operand != ACCESS_VALUES || user->code == OP_LOAD;
    if (OP_INFO[user->code].traits & THROUGH_MAP && operand > STORED_TILE && type_is_tile(holder->type))
        return true;
    return !lifetimes->function->has_layouts && user->code == OP_DOT && operand != DOT_ACCUMULATOR &&
           ir_made_by(holder, OP_LOAD);
}

// The walk meets a value's last use first. If that is in an `else`, the value is dead in the `then` after its uses
// there.
static void open_gap(const Lifetimes *lifetimes, Life *life, const Block *block) {
    const Op *branch = block->owner;
    if (life->first_use != NEVER || branch->code != OP_IF || block != branch->blocks[1])
        return;
    life->gap_start = lifetimes->timings[branch->id].start + 1;
    life->gap_end = lifetimes->timings[branch->blocks[0]->last->id].start + 1;
}

static void extend_to_use(Lifetimes *lifetimes, const Op *user, int operand, int time) {
    Life *life = life_of(lifetimes, user->operands[operand]);
    if (passes_registers_by(lifetimes, user, operand, life->holder))
        return;
    // A dot needs its factors whole, and for as long as it runs.
    bool is_factor = user->code == OP_DOT && operand != DOT_ACCUMULATOR;
    int end = time + is_factor;
    life->is_formula &= !is_factor;
    for (const Block *block = user->parent, *home = ir_home(life->holder); block != home;
         block = block->owner->parent) {
        const Timing *owner = &lifetimes->timings[block->owner->id];
        time = owner->start;
        open_gap(lifetimes, life, block);
        if (is_loop(block->owner)) {
            end = owner->end + 1;
            life->spans_a_loop = true;
            life->gap_start = life->gap_end;
        }
    }
    if (end < life->gap_end)
        life->gap_start = max_int(life->gap_start, end);
    life->end = max_int(life->end, end);
    life->first_use = min_int(life->first_use, time);
}

// Starts the results of a step or a read, and gives the time at which it takes its operands. NEVER if it is needless.
static int put_off(Lifetimes *lifetimes, const Op *op, int next_fence, int loop_start) {
    const Timing *timing = &lifetimes->timings[op->id];
    int first_use = NEVER;
    for (int i = 0; i < op->result_count; i++)
        first_use = min_int(first_use, life_of(lifetimes, op->results[i])->first_use);
    if (first_use == NEVER)
        return timing->is_step ? NEVER : timing->start;
    int time = timing->is_step ? time_of_step(lifetimes, op, first_use, next_fence, loop_start)
                               : min_int(first_use, next_fence - 1);
    for (int i = 0; i < op->result_count; i++)
        life_of(lifetimes, op->results[i])->start = time;
    return timing->is_fence ? timing->start : time;
}

static void time_block(Lifetimes *lifetimes, const Block *block, int loop_start) {
    int next_fence = lifetimes->time_count;
    FOR_EACH_OP_BACKWARD (op, block) {
        const Timing *timing = &lifetimes->timings[op->id];
        for (int i = timed_blocks(op) - 1; i >= 0; i--)
            time_block(lifetimes, op->blocks[i], is_loop(op) ? timing->start : loop_start);
        int time = timing->start;
        if (only_renames(op))
            time = NEVER;
        else if (timing->is_step || reads_memory(lifetimes, op))
            time = put_off(lifetimes, op, next_fence, loop_start);
        for (int i = 0; time != NEVER && i < op->operand_count; i++)
            extend_to_use(lifetimes, op, i, time);
        // A reduction takes its elements one by one before it comes to its barrier.
        next_fence = timing->is_fence ? timing->start + (op->code == OP_REDUCE) : next_fence;
    }
}

Lifetimes analyse_lifetimes(Function *function, const AddressFacts *facts) {
    Lifetimes lifetimes = {function, facts, .lives = NEW_ARRAY(function->job, Life, function->value_count),
                           .timings = NEW_ARRAY(function->job, Timing, function->op_count)};
    number_block(&lifetimes, &function->body);
    time_block(&lifetimes, &function->body, 0);
    return lifetimes;
}
