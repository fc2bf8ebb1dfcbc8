// To spare registers, ptxas moves a load down to its first use, and so a kernel that loads several tiles may wait for
// memory three times in a row. This pass moves such loads up, past the arithmetic and reductions on those before them,
// and puts a `pin` after the last, across which ptxas moves nothing:
//
//     a = load; x = cast a; s = reduce x; b = load        becomes        a = load; b = load; pin; x = cast a; ...
//
// No load passes another operation that has an effect. Loops get no pin, since ptxas overlaps their trips.
//
// ptxas also moves no load up across a barrier, such as that of a conversion or a reduction across warps. So small
// loads of a program's own data are moved ahead of those in any block. A recurrence then waits once in a trip.
//
// Takes layout IR.
#include "compiler/analysis/addresses.h"
#include "compiler/analysis/own_values.h"
#include "compiler/ir/builder.h"
#include "compiler/ir/carried.h"
#include "compiler/passes/memory/scratch.h"
#include "compiler/passes/passes.h"
#include "compiler/target/occupancy.h"

// Of a thread. A pin was found to gain nothing on fewer, and more would cost too many resident programs.
enum { FEWEST_WORDS = 88, MOST_WORDS = 112 };

// That a thread loads ahead of a barrier.
enum { MOST_SMALL_WORDS = 8 };

// Operations with no effect between them but that of loads.
typedef struct Stretch {
    Op *first, *end;
    Op *last_load; // of those that wait for no other
    int words;     // that those give a thread
} Stretch;

static bool is_plain_load(const Op *op) {
    return op->code == OP_LOAD && !op->attributes.access.is_volatile;
}

static bool ends_a_stretch(const Op *op) {
    return !op || is_control_flow(op) || (ir_own_effects(op) && !is_plain_load(op));
}

// By value id: the first operation of the stretch whose loads it follows from.
typedef const Op **Sources;

static bool waits_for_a_load(Sources sources, const Stretch *stretch, const Op *op) {
    bool waits = ir_block_count(op) > 0; // a block may use any value
    for (int i = 0; i < op->operand_count; i++)
        waits |= sources[op->operands[i]->id] == stretch->first;
    return waits;
}

// Marks what a load gives, and all that follows from that. Says whether it is a load that waits for no other.
static bool mark_results(Sources sources, const Stretch *stretch, const Op *op) {
    bool waits = waits_for_a_load(sources, stretch, op);
    for (int i = 0; i < op->result_count; i++)
        sources[op->results[i]->id] = waits || is_plain_load(op) ? stretch->first : NULL;
    return is_plain_load(op) && !waits;
}

// Moves what waits for the stretch's loads behind the last of them.
static void gather(Sources sources, const Stretch *stretch) {
    Op *after = stretch->last_load->next;
    for (Op *op = stretch->first, *next = NULL; op != stretch->last_load; op = next) {
        next = op->next;
        if (waits_for_a_load(sources, stretch, op))
            ir_move_before(op, op->parent, after);
    }
}

// Many words.

static int words_of(const AddressFacts *facts, const Value *loaded) {
    if (!type_is_tile(loaded->type))
        return 1;
    uint32_t distinct = layout_register_mask(&loaded->type->layout) & ~repeating_index_bits(facts, loaded);
    return ((dtype_bytes(loaded->type->element) << count_bits(distinct)) + 3) / 4;
}

static Stretch survey_stretch(const AddressFacts *facts, Sources sources, Op *first) {
    Stretch stretch = {first, first, .words = 0};
    for (; !ends_a_stretch(stretch.end); stretch.end = stretch.end->next)
        if (mark_results(sources, &stretch, stretch.end)) {
            stretch.last_load = stretch.end;
            stretch.words += words_of(facts, stretch.end->results[0]);
        }
    return stretch;
}

static void pin_loads(Function *function, Sources sources, const Stretch *stretch) {
    gather(sources, stretch);
    Builder builder = builder_at(function, &function->body, stretch->last_load->next);
    builder.place = stretch->last_load->place;
    build_op(&builder, OP_PIN, NULL, 0);
}

// An upper bound, which spares most kernels the analysis.
static bool loads_much(const Function *function) {
    int64_t bytes = 0;
    FOR_EACH_OP (op, &function->body)
        if (is_plain_load(op) && type_is_tile(op->results[0]->type))
            bytes +=
                (int64_t)layout_registers(&op->results[0]->type->layout) * dtype_bytes(op->results[0]->type->element);
    return bytes >= 4 * FEWEST_WORDS;
}

static void pin_large_loads(Function *function, Sources sources) {
    const AddressFacts *facts = analyse_addresses(function);
    int most_words = min_int(MOST_WORDS, register_budget(&function->target, function->target.num_warps, 2) / 2);
    for (Op *op = function->body.first; op;) {
        Stretch stretch = survey_stretch(facts, sources, op);
        if (stretch.words >= FEWEST_WORDS && stretch.words <= most_words)
            pin_loads(function, sources, &stretch);
        op = stretch.end ? stretch.end->next : NULL;
    }
}

// Few words.

static int words_at_most(const Op *load) {
    const Type *type = load->results[0]->type;
    return (layout_registers(&type->layout) * dtype_bytes(type->element) + 3) / 4;
}

typedef struct Gatherer {
    Function *function;
    Sources sources;
    const bool *is_own; // null until a load is found behind a barrier
} Gatherer;

// Any other is soon there, and would only hold up the shuffles before the barrier.
static bool reads_own_memory(Gatherer *gatherer, const Op *load) {
    gatherer->is_own = gatherer->is_own ? gatherer->is_own : find_own_values(gatherer->function);
    return gatherer->is_own[load->operands[ACCESS_POINTERS]->id];
}

// Its last load and its words are those of the small loads behind a barrier that waits for an earlier load.
static Stretch survey_barriers(Gatherer *gatherer, Op *first) {
    Stretch stretch = {first, first, .words = 0};
    bool is_behind_barrier = false;
    for (; !ends_a_stretch(stretch.end); stretch.end = stretch.end->next) {
        Op *op = stretch.end;
        if (mark_results(gatherer->sources, &stretch, op) && is_behind_barrier) {
            stretch.words += words_at_most(op);
            if (stretch.words <= MOST_SMALL_WORDS && reads_own_memory(gatherer, op))
                stretch.last_load = op;
        }
        if (!is_behind_barrier && waits_for_a_load(gatherer->sources, &stretch, op))
            is_behind_barrier = scratch_bytes(gatherer->function, op, NULL) > 0;
    }
    return stretch;
}

static void gather_small_loads(Gatherer *gatherer, const Block *block) {
    for (Op *op = block->first; op;) {
        Stretch stretch = survey_barriers(gatherer, op);
        if (stretch.last_load)
            gather(gatherer->sources, &stretch);
        for (int i = 0; stretch.end && is_control_flow(stretch.end) && i < ir_block_count(stretch.end); i++)
            gather_small_loads(gatherer, stretch.end->blocks[i]);
        op = stretch.end ? stretch.end->next : NULL;
    }
}

void gather_loads(Function *function) {
    if (ir_has_op(function, OP_DOT) || ir_has_op(function, OP_TENSOR_DOT))
        return;
    if (loads_much(function))
        pin_large_loads(function, NEW_ARRAY(function->job, const Op *, function->value_count));
    Gatherer gatherer = {function, .sources = NEW_ARRAY(function->job, const Op *, function->value_count)};
    gather_small_loads(&gatherer, &function->body);
}
