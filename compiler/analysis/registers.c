// Weighs what is live at each time (lifetimes.h), twice. The *need* is what the assembler cannot do without. The *wish*
// is what it takes if it may: it then starts every read as soon as the last fence allows, to hide the latency.
//
// The need decides how many programs can be resident, and so the assembler's target, which is the most registers that
// keep them all. It then spends up to that target. With four warps, a need of 100 has a target of 128: a wish of 110 is
// granted, and one of 150 is cut to 128.
//
// A word of a tile is a register. The other weights are averages, fitted to ptxas's counts.
#include "compiler/analysis/registers.h"

#include "compiler/analysis/launch_bounds.h"
#include "compiler/analysis/lifetimes.h"
#include "compiler/ir/carried.h"
#include "compiler/ir/dot.h"
#include "compiler/target/occupancy.h"

typedef struct Weight {
    int need, wish; // in eighths of a register
    int tile_words;
} Weight;

enum { WHOLE = 8 };

// What a thread holds. All are counted in words, but for guards and shared addresses.
typedef enum Holding {
    THREAD,
    TILE,
    KEPT_TILE,
    INDEX,
    KEPT_INDEX,
    GUARD,
    EARLY_LOAD,
    EARLY_FETCH,
    EARLY_DOT,
    STORE_ADDRESS,
    SHARED_ADDRESS,
    MMA_FRAGMENT,
    FMA_FRAGMENT,
    HOLDING_COUNT
} Holding;

static const Weight WEIGHTS[HOLDING_COUNT] = {
    // The stack pointer, the thread's number, and the temporaries of the elements that are being worked on.
    [THREAD] = {.need = 9 * WHOLE, .wish = 12 * WHOLE},
    [TILE] = {.need = WHOLE, .wish = WHOLE, .tile_words = 1},
    // A tile that is kept through a loop, with what ptxas unpacks from it beforehand.
    [KEPT_TILE] = {.need = 10, .wish = 10, .tile_words = 1},
    // Scalars, half of which find uniform registers; and formulas, half of which are computed anew.
    [INDEX] = {.need = 4, .wish = 4},
    // A formula that is kept through a loop. It is computed anew only where room is short.
    [KEPT_INDEX] = {.need = 4, .wish = 6},
    // Each distinct element of a mask guards an access, whose address has two words.
    [GUARD] = {.need = 2 * WHOLE, .wish = 2 * WHOLE},
    // A read that is on its way before it is needed. Some always are. Shared memory has less latency to hide.
    [EARLY_LOAD] = {.need = 2, .wish = WHOLE},
    [EARLY_FETCH] = {.need = 1, .wish = 6},
    // A dot that starts beside the one before, with some of its fragments.
    [EARLY_DOT] = {.need = 4, .wish = 10},
    // These are worked out while the last loads are on their way.
    [STORE_ADDRESS] = {.need = 7, .wish = 7},
    // Codegen works these out before the outermost loop. Some accesses share one.
    [SHARED_ADDRESS] = {.need = 6, .wish = 6},
    // A dot reads its operands from their buffers as K reaches them, one step of four ahead, or three.
    [MMA_FRAGMENT] = {.need = 2, .wish = 6},
    [FMA_FRAGMENT] = {.need = 1, .wish = 2},
};

// Past these counts ptxas makes do with what it has.
enum { MOST_GUARDS = 32, MOST_SHARED_ADDRESSES = 24, MOST_MMA_WORDS = 64, MOST_FMA_WORDS = 448 };

// ptxas starts the operands of a wgmma at register 24, and keeps two more for itself.
enum { BESIDE_WGMMA = 26 };

struct RegisterEstimate {
    Weight *most; // by operation id: as it starts, as it ends, and within its blocks
};

typedef struct Scales {
    Lifetimes lifetimes;
    Weight *changes; // by time
    Weight live;
    RegisterEstimate *estimate;
} Scales;

static Weight plus(Weight weight, Holding holding, int count) {
    return (Weight){weight.need + count * WEIGHTS[holding].need, weight.wish + count * WEIGHTS[holding].wish,
                    weight.tile_words + count * WEIGHTS[holding].tile_words};
}

static Weight sum(Weight a, Weight b) {
    return (Weight){a.need + b.need, a.wish + b.wish, a.tile_words + b.tile_words};
}

static Weight heavier(Weight a, Weight b) {
    return (Weight){.need = max_int(a.need, b.need), .wish = max_int(a.wish, b.wish)};
}

// Values.

static void hold(Scales *scales, Holding holding, int count, int start, int end) {
    if (start >= end)
        return;
    scales->changes[start] = plus(scales->changes[start], holding, count);
    scales->changes[end] = plus(scales->changes[end], holding, -count);
}

static void hold_value(Scales *scales, const Life *life) {
    const Type *type = life->holder->type;
    bool is_guard = life->is_formula && type_is_tile(type) && type->element == DTYPE_I1;
    int count = is_guard ? min_int(life->elements, MOST_GUARDS) : life->words;
    Holding holding = life->spans_a_loop ? KEPT_TILE : TILE;
    if (life->is_formula && type_is_tile(type))
        holding = life->spans_a_loop ? KEPT_INDEX : is_guard ? GUARD : INDEX;
    else if (life->is_formula)
        holding = INDEX;
    if (life->is_uniform && life->spans_a_loop)
        return;
    hold(scales, holding, count, life->start, life->end);
    hold(scales, holding, -count, life->gap_start, life->gap_end);
    Holding early = ir_made_by(life->holder, OP_LOAD) ? EARLY_LOAD : life->is_read ? EARLY_FETCH : EARLY_DOT;
    hold(scales, early, life->words, life->soonest, life->start);
}

// What operations take beside their values.

// Of an operand that the threads read from its buffer for the dot.
static int fragment_words(const Lifetimes *lifetimes, const Op *dot, int operand) {
    const Value *value = dot->operands[operand];
    const Life *life = life_of(lifetimes, value);
    if (!lifetimes->function->has_layouts)
        return ir_made_by(life->holder, OP_LOAD) ? life->words : 0;
    if (!type_is_buffer(value->type))
        return 0;
    Layout fragments = dot_operand_layout(dot, operand);
    return layout_registers(&fragments) * dtype_bytes(value->type->element) / 4;
}

static Weight plus_dot(const Lifetimes *lifetimes, Weight weight, const Op *dot) {
    bool has_layouts = lifetimes->function->has_layouts;
    DotUnit unit = has_layouts ? dot_unit(dot) : dot_best_unit(lifetimes->function, dot);
    if (dot_sums_apart(dot))
        weight = plus(weight, TILE, life_of(lifetimes, dot->results[0])->words);
    if (unit == UNIT_WGMMA) {
        if (has_layouts && dot_streams_left(dot))
            weight = plus(weight, TILE, fragment_words(lifetimes, dot, DOT_LEFT));
        int least = (BESIDE_WGMMA + weight.tile_words) * WHOLE;
        return heavier(weight, (Weight){.need = least, .wish = least});
    }
    int words = fragment_words(lifetimes, dot, DOT_LEFT) + fragment_words(lifetimes, dot, DOT_RIGHT);
    if (unit == UNIT_FMA)
        return plus(weight, FMA_FRAGMENT, min_int(words, MOST_FMA_WORDS));
    return plus(weight, MMA_FRAGMENT, min_int(words, MOST_MMA_WORDS));
}

static int store_address_words(const Lifetimes *lifetimes, const Op *op) {
    if (!is_pointer_access(op) || op->code == OP_LOAD || (op->code == OP_STORE && op->attributes.access.transport))
        return 0;
    const Life *pointers = life_of(lifetimes, op->operands[ACCESS_POINTERS]);
    int unmasked = life_of(lifetimes, op->operands[ACCESS_MASK])->unmasked;
    return pointers->is_formula ? pointers->words * unmasked / ALL_UNMASKED : 0;
}

static int shared_addresses(const Lifetimes *lifetimes, const Op *op) {
    switch (op->code) {
    case OP_SHARE:
    case OP_FETCH:
    case OP_ASYNC_COPY: return 1;
    case OP_DOT:
        if (is_wgmma(op))
            return 0;
        return type_is_buffer(op->operands[DOT_LEFT]->type) + type_is_buffer(op->operands[DOT_RIGHT]->type);
    default: return 2 * lifetimes->timings[op->id].uses_scratch;
    }
}

static int shared_addresses_in(const Lifetimes *lifetimes, const Op *loop) {
    int count = 0;
    for (int i = 0; i < ir_block_count(loop); i++)
        for (const Op *op = loop->blocks[i]->first; op; op = ir_walk_next(loop->blocks[i], op))
            count += shared_addresses(lifetimes, op);
    return min_int(count, MOST_SHARED_ADDRESSES);
}

// The walk.

static Weight most_in_block(const RegisterEstimate *estimate, const Block *block) {
    Weight most = WEIGHTS[THREAD];
    for (const Op *op = block->first; op; op = op->next)
        most = heavier(most, estimate->most[op->id]);
    return most;
}

static void weigh_block(Scales *scales, const Block *block, bool is_in_loop) {
    const Lifetimes *lifetimes = &scales->lifetimes;
    FOR_EACH_OP (op, block) {
        const Timing *timing = &lifetimes->timings[op->id];
        Weight most = {0};
        if (timing->is_fence)
            most = plus(scales->live, STORE_ADDRESS, store_address_words(lifetimes, op));
        scales->live = sum(scales->live, scales->changes[timing->start]);
        // The results of what has blocks start at its last yield, beside the values that they stand for.
        if (!timing->is_step && op->code != OP_YIELD)
            most = heavier(most, op->code == OP_DOT ? plus_dot(lifetimes, scales->live, op) : scales->live);

        int addresses = is_loop(op) && !is_in_loop ? shared_addresses_in(lifetimes, op) : 0;
        scales->live = plus(scales->live, SHARED_ADDRESS, addresses);
        for (int i = 0; i < timed_blocks(op); i++) {
            weigh_block(scales, op->blocks[i], is_in_loop || is_loop(op));
            most = heavier(most, most_in_block(scales->estimate, op->blocks[i]));
        }
        scales->live = plus(scales->live, SHARED_ADDRESS, -addresses);
        scales->estimate->most[op->id] = most;
    }
}

const RegisterEstimate *estimate_registers(Function *function, const AddressFacts *facts) {
    Job *job = function->job;
    Scales scales = {analyse_lifetimes(function, facts), .live = WEIGHTS[THREAD],
                     .estimate = NEW(job, RegisterEstimate)};
    scales.changes = NEW_ARRAY(job, Weight, scales.lifetimes.time_count + 1);
    scales.estimate->most = NEW_ARRAY(job, Weight, function->op_count);
    for (int id = 0; id < function->value_count; id++)
        if (scales.lifetimes.lives[id].words && scales.lifetimes.lives[id].first_use != NEVER)
            hold_value(&scales, &scales.lifetimes.lives[id]);
    weigh_block(&scales, &function->body, false);
    return scales.estimate;
}

Registers registers_in_block(const RegisterEstimate *estimate, const Block *block) {
    Weight most = most_in_block(estimate, block);
    return (Registers){most.need / WHOLE, most.wish / WHOLE};
}

int registers_of_kernel(Function *function, const AddressFacts *facts) {
    // Roles that trade registers all start with the same number.
    if (function->plan->least_registers)
        return function->plan->least_registers;
    Registers registers = registers_in_block(estimate_registers(function, facts), &function->body);
    int target = assembler_target(&function->target, launch_bounds(function, facts), registers.need);
    return max_int(registers.need, min_int(registers.wish, target));
}
