// Anchors offer their layouts to their neighbours, which pass them on. A tile keeps the first offer that it gets, so
// the order of one worklist settles every conflict, and a conversion appears only where two regions meet.
#include "compiler/passes/layout/layout_choice.h"

#include "compiler/ir/carried.h"
#include "compiler/ir/dot.h"
#include "compiler/passes/layout/anchors.h"
#include "compiler/passes/layout/relabel.h"

// Among tiles of one size at one loop depth, the higher rank goes first.
typedef enum Rank {
    RANK_PLAIN,   // these two are fallbacks, which wait for every depth
    RANK_OPERAND, // the left operand's layout, for a tile that no access cares about
    RANK_ACCESS,
    RANK_FROM_ACCESS,
    RANK_FROM_DOT_RESHAPED, // so that two accumulators meet at the transposition between them
    RANK_FROM_DOT,
    RANK_DOT,
} Rank;

typedef struct Offer {
    uint64_t priority;
    Rank rank;
    Value *value;
    const Type *type; // null for the plain layout
    Op *access;       // in place of those two: an access whose turn it is to choose
} Offer;

typedef struct Chooser {
    Function *function;
    LayoutChoice choice;
    Use **uses;
    uint8_t *depths; // by value id
    LIST(Offer) heap;
    uint32_t sequence;
} Chooser;

// Larger tiles go first, as they cost most to convert and layouts pass from large to small; then inner loops.
static void push(Chooser *chooser, Offer offer, const Type *bare, int depth, int merit) {
    bool is_fallback = offer.rank < RANK_ACCESS;
    offer.priority = (uint64_t)shape_bits(&bare->shape) << 56 | (uint64_t)(is_fallback ? 0 : depth + 1) << 44 |
                     (uint64_t)offer.rank << 40 | (uint64_t)merit << 32 | ~chooser->sequence++;
    PUSH(chooser->function->job, chooser->heap, offer);
    Offer *heap = chooser->heap.items;
    int at = chooser->heap.count - 1;
    for (; at > 0 && heap[(at - 1) / 2].priority < offer.priority; at = (at - 1) / 2)
        heap[at] = heap[(at - 1) / 2];
    heap[at] = offer;
}

static Offer pop(Chooser *chooser) {
    Offer *heap = chooser->heap.items;
    int count = --chooser->heap.count, at = 0;
    Offer best = heap[0], last = heap[count];
    for (int child = 1; child < count; at = child, child = 2 * at + 1) {
        child += child + 1 < count && heap[child + 1].priority > heap[child].priority;
        if (heap[child].priority < last.priority)
            break;
        heap[at] = heap[child];
    }
    heap[at] = last;
    return best;
}

static bool is_open(const Chooser *chooser, const Value *value) {
    return type_is_tile(value->type) && !chooser->choice.wanted[value->id];
}

// `type` may have another element type than the value.
static void offer(Chooser *chooser, Value *value, const Type *type, Rank rank) {
    if (is_open(chooser, value))
        push(chooser, (Offer){.rank = rank, .value = value, .type = type}, value->type, chooser->depths[value->id], 0);
}

static void offer_to_all(Chooser *chooser, Value *const *values, int count, const Type *type, Rank rank) {
    for (int i = 0; i < count; i++)
        offer(chooser, values[i], type, rank);
}

static bool is_elementwise(const Op *op) {
    return OP_INFO[op->code].traits & ELEMENTWISE;
}

static bool is_reshaping(const Op *op) {
    return op->code == OP_RESHAPE || op->code == OP_PERMUTE || op->code == OP_JOIN || op->code == OP_SPLIT;
}

static Rank rank_across(const Op *op, Rank rank) {
    return rank == RANK_FROM_DOT && is_reshaping(op) ? RANK_FROM_DOT_RESHAPED : rank;
}

static void spread_to_operands(Chooser *chooser, const Op *op, const Type *type, Rank rank) {
    if (op->code == OP_GATHER)
        offer(chooser, op->operands[1], type, rank);
    if (!is_elementwise(op) && !is_reshaping(op) && op->code != OP_BROADCAST && op->code != OP_SCAN)
        return;
    offer_to_all(chooser, op->results, op->result_count, type, rank);
    for (int i = 0; i < op->operand_count; i++)
        if (is_open(chooser, op->operands[i]))
            offer(chooser, op->operands[i], relabel_backward(chooser->function, op, i, type), rank_across(op, rank));
}

static void spread_to_user(Chooser *chooser, const Use *use, const Type *type, Rank rank) {
    const Op *op = use->op;
    bool combines = op->code == OP_REDUCE || op->code == OP_SCAN;
    // A recomputed tile serves every user in that user's own layout, and so must not tie them together.
    if (chooser->choice.is_recomputed[op->operands[use->operand]->id] && !combines)
        return;
    int slot = 0;
    const Op *owner = slot_of_use(op, use->operand, &slot);
    if (owner) {
        Slot carried = slot_values(owner, slot);
        offer_to_all(chooser, carried.values, carried.count, type, rank);
    }
    if (combines || op->code == OP_HISTOGRAM)
        offer_to_all(chooser, op->operands, op->operand_count, type, rank);
    if (combines || is_elementwise(op) || is_reshaping(op) || (op->code == OP_GATHER && use->operand == 1))
        for (int i = 0; i < op->result_count; i++)
            if (is_open(chooser, op->results[i]))
                offer(chooser, op->results[i], relabel_forward(chooser->function, op, i, type), rank_across(op, rank));
}

static void accept(Chooser *chooser, const Offer *offer) {
    Value *value = offer->value;
    const Type *type = offer->type ? relabel_same(chooser->function, offer->type, value->type)
                                   : plain_layout(chooser->function, value->type);
    chooser->choice.wanted[value->id] = type;
    Rank rank = offer->rank == RANK_DOT ? RANK_FROM_DOT : offer->rank < RANK_ACCESS ? RANK_FROM_ACCESS : offer->rank;
    int slot = 0;
    const Op *owner = slot_of_value(value, &slot);
    if (owner) {
        Slot carried = slot_values(owner, slot);
        offer_to_all(chooser, carried.values, carried.count, type, rank);
    } else if (value->op) {
        spread_to_operands(chooser, value->op, type, rank);
    }
    for (const Use *use = chooser->uses[value->id]; use; use = use->next)
        spread_to_user(chooser, use, type, rank);
}

// Where a loaded tile must be converted but is only narrowed, let the narrow one be converted.
static void narrow_before_converting(Chooser *chooser, const Value *loaded, const Type *type) {
    const Use *use = chooser->uses[loaded->id];
    if (!use || use->next || use->op->code != OP_CAST)
        return;
    const Value *cast = use->op->results[0];
    if (chooser->choice.wanted[cast->id] && dtype_bytes(cast->type->element) < dtype_bytes(loaded->type->element))
        chooser->choice.wanted[cast->id] = relabel_same(chooser->function, type, cast->type);
}

// An access takes the layout of its data, else of its addresses, where that is good enough.
static void settle_access(Chooser *chooser, Op *access) {
    const LayoutChoice *choice = &chooser->choice;
    const Type *coalesced = coalesced_layout(chooser->function, choice->facts, access), *type = coalesced;
    Value *data = access->code == OP_LOAD ? access->results[0] : access->operands[ACCESS_VALUES];
    Value *neighbours[] = {data, access->operands[ACCESS_POINTERS], access->operands[ACCESS_MASK]};
    for (int i = 0; i < COUNT_OF(neighbours); i++) {
        const Type *wanted = choice->wanted[neighbours[i]->id];
        if (wanted && !choice->is_recomputed[neighbours[i]->id] &&
            access_accepts(choice->facts, access, &wanted->layout, &coalesced->layout)) {
            type = relabel_same(chooser->function, wanted, coalesced);
            break;
        }
    }
    choice->anchored[access->id] = type;
    if (access->code == OP_LOAD)
        narrow_before_converting(chooser, data, type);
    offer_to_all(chooser, access->results, access->result_count, type, RANK_FROM_ACCESS);
    offer_to_all(chooser, access->operands, access->operand_count, type, RANK_FROM_ACCESS);
}

static bool can_recompute(const Chooser *chooser, const Op *op) {
    if (op->code == OP_ARANGE || op->code == OP_BROADCAST)
        return true;
    bool is_simple = is_elementwise(op) ? op->code != OP_ASM : op->code == OP_RESHAPE || op->code == OP_PERMUTE;
    for (int i = 0; is_simple && i < op->operand_count; i++)
        is_simple = chooser->choice.is_recomputed[op->operands[i]->id];
    return is_simple;
}

static void survey_value(Chooser *chooser, Value *value, int depth, ValueList *tiles) {
    chooser->depths[value->id] = (uint8_t)min_int(depth, UINT8_MAX);
    if (type_is_tile(value->type)) {
        chooser->choice.is_recomputed[value->id] = value->op && can_recompute(chooser, value->op);
        PUSH(chooser->function->job, *tiles, value);
    }
}

static void survey(Chooser *chooser, const Block *block, int depth, ValueList *tiles) {
    for (int i = 0; i < block->arguments.count; i++)
        survey_value(chooser, block->arguments.items[i], depth, tiles);
    FOR_EACH_OP (op, block) {
        for (int i = 0; i < ir_block_count(op); i++)
            survey(chooser, op->blocks[i], depth + is_loop(op), tiles);
        for (int i = 0; i < op->result_count; i++)
            survey_value(chooser, op->results[i], depth, tiles);
        bool is_access = op->code == OP_LOAD || op->code == OP_STORE || op->code == OP_ATOMIC;
        if (is_access && type_is_tile(op->operands[ACCESS_POINTERS]->type)) {
            // Full vectors of wide elements first: narrower elements coalesce in their layout too, but not the reverse.
            const Type *pointers = op->operands[ACCESS_POINTERS]->type;
            int size_bits = lowest_bit((uint64_t)dtype_bytes(dtype_pointee(pointers->element)));
            int merit = 4 * (widest_vector(chooser->choice.facts, op).bits + size_bits) + size_bits;
            push(chooser, (Offer){.rank = RANK_ACCESS, .access = op}, pointers, depth, merit);
        }
    }
}

// Whether a left operand is elementwise work on one load of the dot's own loop, which nothing else uses. Prefetched,
// that load can be read from its buffer straight into fragments.
static bool follows_from_one_load(const Chooser *chooser, const Op *dot) {
    const Value *value = dot->operands[DOT_LEFT];
    if (!dot->parent->owner || dot->parent->owner->code != OP_FOR || ir_made_by(value, OP_LOAD))
        return false;
    while (value->op && value->op->parent == dot->parent && !chooser->uses[value->id]->next) {
        const Op *op = value->op;
        if (!is_elementwise(op))
            return op->code == OP_LOAD;
        int sources = 0;
        for (int i = 0; i < op->operand_count; i++)
            if (!chooser->choice.is_recomputed[op->operands[i]->id]) {
                value = op->operands[i];
                sources++;
            }
        if (sources != 1)
            return false;
    }
    return false;
}

static void anchor_dots(Chooser *chooser) {
    Function *function = chooser->function;
    int row_users = 0;
    for (Op *op = function->body.first; op; op = ir_walk_next(&function->body, op))
        row_users += op->code == OP_DOT || op->code == OP_REDUCE;
    for (Op *op = function->body.first; op; op = ir_walk_next(&function->body, op)) {
        if (op->code != OP_DOT)
            continue;
        const Type *type = accumulator_layout(function, chooser->choice.facts, op, row_users > 1);
        chooser->choice.anchored[op->id] = type;
        offer(chooser, op->results[0], type, RANK_DOT);
        offer(chooser, op->operands[DOT_ACCUMULATOR], type, RANK_DOT);
        if (type->encoding.kind != ENCODING_MMA)
            continue;
        const Type *fragments = left_operand_layout(function, op, type);
        bool is_firm = !layout_copy_mask(&fragments->layout) && follows_from_one_load(chooser, op);
        offer(chooser, op->operands[DOT_LEFT], fragments, is_firm ? RANK_FROM_ACCESS : RANK_OPERAND);
    }
}

LayoutChoice choose_layouts(Function *function) {
    Job *job = function->job;
    Chooser chooser = {
        .function = function,
        .choice = {.facts = analyse_addresses(function),
                   .is_recomputed = NEW_ARRAY(job, bool, function->value_count),
                   .wanted = NEW_ARRAY(job, const Type *, function->value_count),
                   .anchored = NEW_ARRAY(job, const Type *, function->op_count)},
        .uses = ir_find_uses(function),
        .depths = NEW_ARRAY(job, uint8_t, function->value_count),
    };
    ValueList tiles = {0};
    survey(&chooser, &function->body, 0, &tiles);
    anchor_dots(&chooser);
    // Last first, since layouts always pass from a result to its operands.
    for (int i = tiles.count - 1; i >= 0; i--)
        offer(&chooser, tiles.items[i], NULL, RANK_PLAIN);
    while (chooser.heap.count) {
        Offer next = pop(&chooser);
        if (next.access)
            settle_access(&chooser, next.access);
        else if (is_open(&chooser, next.value))
            accept(&chooser, &next);
    }
    return chooser.choice;
}
