// Walks back from each store's values, and notes for every value the ways in which it gets to a store.
#include "compiler/passes/memory/in_place.h"

#include "compiler/ir/box.h"
#include "compiler/ir/carried.h"

// All its members only grow, so the walk ends.
typedef struct Fate {
    bool is_regrouped, is_broadcast; // on its way to some store
    // Of the stores that take it element for element: the axes along which they run, and the widths, as logarithms of
    // elements, of those that are narrower than they could be.
    uint32_t axes, narrow_widths;
} Fate;

typedef struct Walk {
    Job *job;
    Fate *fates; // by value id
    ValueList changed;
} Walk;

static void add_fate(Walk *walk, Value *value, Fate more) {
    Fate *fate = &walk->fates[value->id];
    Fate both = {fate->is_regrouped || more.is_regrouped, fate->is_broadcast || more.is_broadcast,
                 fate->axes | more.axes, fate->narrow_widths | more.narrow_widths};
    if (both.is_regrouped != fate->is_regrouped || both.is_broadcast != fate->is_broadcast || both.axes != fate->axes ||
        both.narrow_widths != fate->narrow_widths)
        PUSH(walk->job, walk->changed, value);
    *fate = both;
}

// Adding or dropping an axis of one element groups nothing anew.
static bool only_changes_unit_axes(const Shape *from, const Shape *to) {
    uint32_t cuts[2] = {0};
    for (int axis = 0; axis < from->rank; axis++)
        cuts[0] |= 1U << shape_shift(from, axis);
    for (int axis = 0; axis < to->rank; axis++)
        cuts[1] |= 1U << shape_shift(to, axis);
    return ((cuts[0] ^ cuts[1]) & low_mask(shape_bits(from)) & ~1U) == 0;
}

static Fate fate_of_operand(const Op *op, int operand, Fate result) {
    const Fate regrouped = {.is_regrouped = true};
    switch (op->code) {
    case OP_BROADCAST: return (Fate){.is_regrouped = result.is_regrouped, .is_broadcast = true};
    case OP_RESHAPE:
        if (!only_changes_unit_axes(&op->operands[0]->type->shape, &op->results[0]->type->shape))
            return regrouped;
        return (Fate){.is_regrouped = result.is_regrouped || result.axes, .is_broadcast = result.is_broadcast};
    // A reduction that is only broadcast again, as in a softmax, leaves every element in its thread.
    case OP_REDUCE: return (Fate){.is_regrouped = result.is_regrouped || result.axes};
    case OP_DOT: return operand == DOT_ACCUMULATOR ? result : regrouped;
    case OP_PERMUTE:
    case OP_JOIN:
    case OP_SPLIT:
    case OP_GATHER:
    case OP_HISTOGRAM: return regrouped;
    case OP_LOAD: return operand == ACCESS_VALUES ? result : (Fate){0};
    default: return result;
    }
}

static void pass_back(Walk *walk, Value *value) {
    Fate fate = walk->fates[value->id];
    int slot = 0;
    const Op *owner = slot_of_value(value, &slot), *op = value->op;
    if (owner) {
        Slot carried = slot_values(owner, slot);
        for (int i = 0; i < carried.count; i++)
            add_fate(walk, carried.values[i], fate);
    } else if (op && op->code == OP_DOT_WAIT) {
        add_fate(walk, op->operands[value->index], fate);
    } else {
        for (int i = 0; op && i < op->operand_count; i++)
            if (type_is_tile(op->operands[i]->type))
                add_fate(walk, op->operands[i], fate_of_operand(op, i, fate));
    }
}

static Fate fate_of_stored(const AddressFacts *facts, const Op *store) {
    if (store->code == OP_BOX_STORE)
        return (Fate){.axes = 1U << store->attributes.column_axis};
    const Type *pointers = store->operands[ACCESS_POINTERS]->type;
    Vector vector = widest_vector(facts, store);
    bool is_narrow = dtype_bytes(dtype_pointee(pointers->element)) << vector.bits < WIDEST_VECTOR_BYTES;
    return (Fate){.axes = 1U << vector.axis, .narrow_widths = (uint32_t)is_narrow << vector.bits};
}

static bool is_regrouped(const AddressFacts *facts, const Op *load, Fate fate) {
    if (fate.is_regrouped || !fate.axes)
        return fate.is_regrouped;
    Vector vector = widest_vector(facts, load);
    bool is_stored_in_another_pattern = fate.axes != 1U << vector.axis || fate.narrow_widths & low_mask(vector.bits);
    // One warp may store the element while another has yet to load its copy, for the broadcast.
    bool has_copies_in_use = fate.is_broadcast && layout_copy_mask(&load->results[0]->type->layout) >= WARP_SIZE;
    return is_stored_in_another_pattern || has_copies_in_use;
}

const bool *find_regrouped_loads(Function *function, const AddressFacts *facts) {
    const Block *body = &function->body;
    Walk walk = {.job = function->job, .fates = NEW_ARRAY(function->job, Fate, function->value_count)};
    for (const Op *op = body->first; op; op = ir_walk_next(body, op))
        if (OP_INFO[op->code].traits & STORES)
            add_fate(&walk, op->operands[op->code == OP_BOX_STORE ? STORED_TILE : ACCESS_VALUES],
                     fate_of_stored(facts, op));
    while (walk.changed.count)
        pass_back(&walk, walk.changed.items[--walk.changed.count]);

    bool *regrouped = NEW_ARRAY(function->job, bool, function->op_count);
    for (const Op *op = body->first; op; op = ir_walk_next(body, op))
        if (op->code == OP_LOAD && type_is_tile(op->results[0]->type))
            regrouped[op->id] = is_regrouped(facts, op, walk.fates[op->results[0]->id]);
    return regrouped;
}
