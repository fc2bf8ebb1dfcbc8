// A loop that stores, and has no ring, waits in every trip for its loads to come from memory. Loading them early would
// be wrong where a store of the loop reaches the same bytes through another parameter. A *prefetch* has no such risk
// and takes no registers, since it only brings the bytes into the second-level cache, and the load stays where it is:
//
//     prefetch(x + stride + at, mask = 1 < rows)
//     for row in range(rows):
//         v = load(x + row * stride + at)
//         prefetch(x + (row + 2) * stride + at, mask = row + 2 < rows)
//
// The addresses of another trip are the loop's own formula, taken at another value of the counter. A carried value may
// be part of it if every trip adds the same amount.
//
// Takes layout IR, after the schedule is lowered.
#include "compiler/analysis/addresses.h"
#include "compiler/analysis/own_values.h"
#include "compiler/ir/builder.h"
#include "compiler/ir/carried.h"
#include "compiler/ir/dot.h"
#include "compiler/ir/formula.h"
#include "compiler/ir/roles.h"
#include "compiler/passes/passes.h"

enum { MAX_FORMULA_DEPTH = 32, MAX_STEP_OPERANDS = 3 };

// In trips. A longer one was found to gain nothing.
enum { DISTANCE = 2 };

// A large trip keeps the memory busy by itself, and prefetches only slow it, unless the grid is too small to fill the
// card. That is tested when the kernel runs. Programs of many warps have no registers to spare for the chance.
enum { LARGE_TRIP_BYTES = 32 << 10, FEW_PROGRAMS = 128, MOST_WARPS_FOR_LARGE_TRIPS = 8 };
enum { LINE_BYTES = 128, MOST_LOADS_A_THREAD = 40 };

// The values of a loop's body, `trips` after the first trip, or after the current one.
typedef struct Ahead {
    Builder builder;
    const Op *loop;
    bool is_in_loop;
    int trips;
    bool needs_small_grid;
    Table values;
} Ahead;

static bool is_invariant(const Op *loop, const Value *value) {
    return ir_home(value) != loop->blocks[0];
}

static Value *build_steps(Ahead *ahead, Opcode code, Value *from, Value *step) {
    Builder *builder = &ahead->builder;
    Value *distance = build_binary(builder, OP_MUL, step, build_integer(builder, step->type, ahead->trips));
    return build_binary(builder, code, from, distance);
}

// Null unless it moves by equal steps.
static Value *argument_ahead(Ahead *ahead, Value *argument) {
    const Op *loop = ahead->loop;
    if (argument->index == 0)
        return build_steps(ahead, OP_ADD, ahead->is_in_loop ? argument : loop->operands[FOR_START],
                           loop->operands[FOR_STEP]);
    int slot = argument->index - 1;
    const Op *next = loop->blocks[0]->last->operands[slot]->op;
    bool moves = next && (next->code == OP_ADD || next->code == OP_SUB || next->code == OP_ADDPTR);
    if (!moves || dtype_is_float(argument->type->element))
        return NULL;
    int own = next->code == OP_ADD && next->operands[1] == argument;
    if (next->operands[own] != argument || !is_invariant(loop, next->operands[1 - own]))
        return NULL;
    Value *from = ahead->is_in_loop ? argument : loop->operands[FOR_FIRST_CARRIED + slot];
    return build_steps(ahead, next->code, from, next->operands[1 - own]);
}

// Null unless it is a formula of the counter and such carried values.
static Value *value_ahead(Ahead *ahead, Value *value, int depth) {
    if (is_invariant(ahead->loop, value))
        return value;
    const Op *op = value->op;
    if (!op)
        return argument_ahead(ahead, value);
    if (!is_formula_step(op) || op->code == OP_CONVERT || depth == MAX_FORMULA_DEPTH)
        return NULL;
    void **known = table_slot(ahead->builder.function->job, &ahead->values, &value->id, sizeof value->id);
    if (*known)
        return *known;
    Value *operands[MAX_STEP_OPERANDS] = {0};
    for (int i = 0; i < op->operand_count; i++) {
        operands[i] = value_ahead(ahead, op->operands[i], depth + 1);
        if (!operands[i])
            return NULL;
    }
    return *known = build(&ahead->builder, op->code, value->type, operands, op->operand_count, op->attributes);
}

// Tests the distance to the end, since the counter could overflow past it.
static Value *build_trip_exists(Ahead *ahead) {
    Builder *builder = &ahead->builder;
    const Op *loop = ahead->loop;
    Value *stop = loop->operands[FOR_STOP], *step = loop->operands[FOR_STEP];
    Value *counter = ahead->is_in_loop ? loop->blocks[0]->arguments.items[0] : loop->operands[FOR_START];
    Value *zero = build_constant(builder, step->type, 0), *rises = build_compare(builder, COMPARE_GT, step, zero);
    Value *low = build_select(builder, rises, counter, stop), *high = build_select(builder, rises, stop, counter);
    Value *stride = build_select(builder, rises, step, build_binary(builder, OP_SUB, zero, step));
    Value *left = build_binary(builder, OP_SUB, high, low);
    Value *exists = build_compare(builder, COMPARE_GT, left, build_steps(ahead, OP_ADD, zero, stride));
    return ahead->is_in_loop ? exists
                             : build_binary(builder, OP_AND, exists, build_compare(builder, COMPARE_LT, low, high));
}

static Value *build_grid_is_small(Builder *builder) {
    Value *programs = build_integer(builder, ir_scalar_type(builder->function, DTYPE_I64), 1);
    for (int axis = 0; axis < 3; axis++) {
        Attributes attributes = NO_ATTRIBUTES;
        attributes.axis = axis;
        Value *extent =
            build(builder, OP_NUM_PROGRAMS, ir_scalar_type(builder->function, DTYPE_I32), NULL, 0, attributes);
        programs = build_binary(builder, OP_MUL, programs, build_cast(builder, extent, DTYPE_I64));
    }
    return build_compare(builder, COMPARE_LE, programs, build_integer(builder, programs->type, FEW_PROGRAMS));
}

static void build_prefetch(Ahead *ahead, const Op *load) {
    Builder *builder = &ahead->builder;
    builder->place = load->place;
    Value *pointers = value_ahead(ahead, load->operands[ACCESS_POINTERS], 0);
    Value *mask = pointers ? value_ahead(ahead, load->operands[ACCESS_MASK], 0) : NULL;
    if (!mask)
        return;
    Value *is_wanted = build_trip_exists(ahead);
    if (ahead->needs_small_grid)
        is_wanted = build_binary(builder, OP_AND, is_wanted, build_grid_is_small(builder));
    mask = build_binary(builder, OP_AND, mask, build_splat(builder, is_wanted, mask->type));
    build_op(builder, OP_PREFETCH, (Value *[]){pointers, mask}, 2);
}

static bool is_large_trip(const OpList *loads) {
    int64_t bytes = 0;
    for (int i = 0; i < loads->count; i++)
        bytes += type_tile_bytes(loads->items[i]->results[0]->type);
    return bytes > LARGE_TRIP_BYTES;
}

static void build_prefetches(Function *function, Op *loop, const OpList *loads, int trips) {
    bool is_in_loop = trips == DISTANCE;
    Op *before = is_in_loop ? loads->items[loads->count - 1]->next : loop;
    Ahead ahead = {builder_at(function, before->parent, before), loop, is_in_loop, .trips = trips,
                   .needs_small_grid = is_large_trip(loads)};
    for (int i = 0; i < loads->count; i++)
        build_prefetch(&ahead, loads->items[i]);
}

// ptxas unrolls a loop that only reads, and then has several trips' loads under way by itself. Beside a
// wgmma's sums, the prefetches' addresses cost more in spills than they gain.
static bool waits_in_each_trip(const Op *loop) {
    if (loop->code != OP_FOR || loop->attributes.loop.is_cold)
        return false;
    bool has_store = false;
    for (const Op *op = loop->blocks[0]->first; op; op = ir_walk_next(loop->blocks[0], op)) {
        if (is_loop(op) || is_wgmma(op) || ir_own_effects(op) & (ASYNC | COMPLETES))
            return false;
        has_store |= (ir_own_effects(op) & STORES) != 0;
    }
    return has_store;
}

// What all programs read, such as a row of weights, is in the caches anyway. A prefetch goes past the first-level
// cache, so all of them would queue up for the same few lines.
static OpList moving_loads(Function *function, const Op *loop, const bool *is_own) {
    OpList loads = {0};
    FOR_EACH_OP (op, loop->blocks[0])
        if (op->code == OP_LOAD && !op->attributes.access.is_volatile &&
            !is_invariant(loop, op->operands[ACCESS_POINTERS]) && is_own[op->operands[ACCESS_POINTERS]->id])
            PUSH(function->job, loads, op);
    return loads;
}

// Whether a warp uses less than half of each of several lines. Prefetches of such loads were found to cost a third.
static bool is_scattered(const AddressFacts *facts, const Op *load) {
    const Value *pointers = load->operands[ACCESS_POINTERS];
    if (type_is_scalar(pointers->type))
        return false;
    uint32_t lanes = layout_lane_mask(&pointers->type->layout);
    int lines = 1 << count_bits(lanes & ~close_index_bits(facts, pointers, LINE_BYTES));
    int element_bits = count_bits(lanes) + vector_in_layout(facts, load, &pointers->type->layout).bits;
    return lines > 2 && lines * LINE_BYTES > 2 * (dtype_bytes(load->results[0]->type->element) << element_bits);
}

static int instructions_a_thread(const AddressFacts *facts, const Op *load) {
    const Value *pointers = load->operands[ACCESS_POINTERS];
    if (type_is_scalar(pointers->type))
        return 1;
    uint32_t distinct = layout_register_mask(&pointers->type->layout) & ~repeating_index_bits(facts, pointers);
    return 1 << (count_bits(distinct) - vector_in_layout(facts, load, &pointers->type->layout).bits);
}

// A load that rests on a guess has a slow way, which a prefetch lacks.
static bool gain_by_prefetches(const Function *function, const AddressFacts *facts, const OpList *loads) {
    if (is_large_trip(loads) && function->target.num_warps > MOST_WARPS_FOR_LARGE_TRIPS)
        return false;
    int64_t instructions = 0;
    for (int i = 0; i < loads->count; i++) {
        if (access_rests_on(facts, loads->items[i], RESTS_ON_A_GUESS) || is_scattered(facts, loads->items[i]))
            return false;
        instructions += instructions_a_thread(facts, loads->items[i]);
    }
    return instructions <= MOST_LOADS_A_THREAD;
}

void prefetch_loads(Function *function) {
    const AddressFacts *facts = NULL;
    const bool *is_own = NULL;
    int op_count = function->op_count;
    if (ir_specialise(function))
        return;
    for (Op *op = function->body.first; op; op = ir_walk_next(&function->body, op)) {
        if (!waits_in_each_trip(op))
            continue;
        is_own = is_own ? is_own : find_own_values(function);
        OpList loads = moving_loads(function, op, is_own);
        if (!loads.count)
            continue;
        facts = facts ? facts : analyse_addresses(function);
        for (int trips = 1; trips <= DISTANCE && gain_by_prefetches(function, facts, &loads); trips++)
            build_prefetches(function, op, &loads, trips);
    }
    if (function->op_count != op_count)
        remove_dead_code(function);
}
