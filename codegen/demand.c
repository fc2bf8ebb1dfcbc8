// Finds the registers that something reads, so that no others are built: most pointers and masks, since a vector
// needs only its first element's. A value's demand is zero if nothing reads it. Otherwise it is DEMANDED and some
// register bits of the flat index, and the elements that have no other register bits are read.
#include "codegen/demand.h"
#include "codegen/slow_copies.h"
#include "codegen/state.h"
#include "compiler/ir/box.h"

static const uint32_t EVERYTHING = UINT32_MAX;

typedef struct Analysis {
    const Emitter *emitter;
    uint32_t *demand;
    LIST(const Value *) grown;
} Analysis;

static uint32_t register_mask(const Value *value) {
    return type_is_tile(value->type) ? layout_register_mask(&value->type->layout) : 0;
}

bool is_demanded(const Emitter *e, const Value *value) {
    return e->state->demand[value->id];
}

uint32_t demanded_registers(const Emitter *e, const Value *value) {
    return gather_bits(e->state->demand[value->id], register_mask(value));
}

uint32_t derived_index_bits(const Emitter *e, const Value *value) {
    if (facts_rest_on(e->addresses, value, RESTS_ON_EITHER))
        return 0;
    bool takes_steps = !dtype_is_float(value->type->element) && value->type->element != DTYPE_I1;
    return takes_steps ? strided_index_bits(e->addresses, value) : repeating_index_bits(e->addresses, value);
}

uint32_t relabelled_index(const Op *op, uint32_t index) {
    if (op->code == OP_RESHAPE || op->code == OP_CONVERT)
        return index;
    if (op->code == OP_JOIN || op->code == OP_SPLIT)
        return op->code == OP_JOIN ? index >> 1 : index << 1;
    const Shape *from = &op->operands[0]->type->shape, *to = &op->results[0]->type->shape;
    uint32_t source = 0;
    for (int axis = from->rank - 1; axis >= 0; axis--) {
        int source_axis = op->code == OP_PERMUTE ? op->attributes.order[axis] : axis;
        source |= (index & (uint32_t)low_mask(from->bits[source_axis])) << shape_shift(from, source_axis);
        index >>= to->bits[axis];
    }
    return source;
}

static bool relabels(const Op *op) {
    return op->code == OP_BROADCAST || op->code == OP_RESHAPE || op->code == OP_PERMUTE || op->code == OP_JOIN ||
           op->code == OP_SPLIT;
}

bool is_computed_on_demand(const Op *op) {
    return relabels(op) || op->code == OP_ARANGE || (OP_INFO[op->code].traits & ELEMENTWISE && op->code != OP_ASM);
}

// How many of the axis's low bits are the low bits of the offset in a buffer, and affect nothing else.
static int adjacent_bits_in_buffer(const Type *buffer, int shift, int limit) {
    Layout offsets = layout_invert(&buffer->layout);
    int bits = 0;
    while (bits < limit && offsets.columns[shift + bits] == 1U << bits)
        bits++;
    for (int bit = 0; bit < offsets.register_bits; bit++)
        if (bit < shift || bit >= shift + bits)
            bits = min_int(bits, lowest_bit(offsets.columns[bit]));
    return bits;
}

// PTX has vectors only for floating sums: pairs of halves, and on some targets 16 bytes.
static int widest_atomic(const Emitter *e, const Op *op) {
    DType element = op->operands[ACCESS_VALUES]->type->element;
    if (op->attributes.atomic.update != UPDATE_ADD || element < DTYPE_FP16 || element > DTYPE_FP32)
        return 0;
    if (!emit_has(e, FEATURE_VECTOR_ATOMICS))
        return element == DTYPE_FP16;
    return element == DTYPE_FP32 ? 2 : 3;
}

AccessPlan plan_access(const Emitter *e, const Op *access) {
    const Value *pointers = access->operands[ACCESS_POINTERS];
    if (type_is_scalar(pointers->type))
        return (AccessPlan){0};
    const Shape *shape = &pointers->type->shape;
    Vector vector = vector_in_layout(e->addresses, access, &pointers->type->layout);
    int shift = shape_shift(shape, vector.axis);
    bool has_slow_way = access->code != OP_ATOMIC && !access->attributes.access.is_volatile;
    if (!has_slow_way && access_rests_on(e->addresses, access, RESTS_ON_A_GUESS))
        vector.bits = 0;
    if (access->code == OP_ATOMIC)
        vector.bits = min_int(vector.bits, widest_atomic(e, access));
    if (access->code == OP_ASYNC_COPY)
        vector.bits = adjacent_bits_in_buffer(access->operands[ACCESS_VALUES]->type, shift, vector.bits);
    uint32_t covered = (uint32_t)low_mask(vector.bits) << shift;
    return (AccessPlan){covered, covered | derived_index_bits(e, pointers)};
}

static void need(Analysis *analysis, const Value *value, uint32_t bits) {
    bits = DEMANDED | (bits & register_mask(value));
    if (value->type->is_token || !(bits & ~analysis->demand[value->id]))
        return;
    analysis->demand[value->id] |= bits;
    PUSH(analysis->emitter->job, analysis->grown, value);
}

// The slow way of a transfer works out its own elements, from the scalars alone. Of a map, the kernel needs only the
// row stride of a null-based one, and the rows of a fitted one.
static void need_for_transfer(Analysis *analysis, const Op *op) {
    for (int i = 0; i < transfer_slow_start(op); i++)
        need(analysis, op->operands[i], EVERYTHING);
    if (transfer_map(op)->attributes.map.is_null_based)
        need(analysis, map_stride(transfer_map(op), 1), EVERYTHING);
    if (transfer_map(op)->attributes.map.is_fitted)
        need(analysis, map_row_extent(transfer_map(op)), EVERYTHING);
    if (!transfer_slow_way(op))
        return;
    need(analysis, transfer_slow_way(op)[SLOW_HOLDS], EVERYTHING);
    ValueList values = formula_values(analysis->emitter, op, transfer_slow_start(op) + SLOW_POINTERS);
    for (int i = 0; i < values.count; i++)
        if (type_is_scalar(values.items[i]->type))
            need(analysis, values.items[i], EVERYTHING);
}

// What an operation reads whether or not its results are.
static void need_operands(Analysis *analysis, const Op *op) {
    int first = 0, end = op->operand_count;
    if (is_pointer_access(op) || op->code == OP_PREFETCH) {
        AccessPlan plan = plan_access(analysis->emitter, op);
        need(analysis, op->operands[ACCESS_POINTERS], ~plan.strided);
        need(analysis, op->operands[ACCESS_MASK], ~plan.vector);
        first = ACCESS_VALUES;
    } else if (OP_INFO[op->code].traits & THROUGH_MAP) {
        need_for_transfer(analysis, op);
        end = 0;
    } else if (op->code == OP_FOR) {
        end = FOR_FIRST_CARRIED;
    } else if (op->code == OP_YIELD) {
        const Op *owner = op->parent->owner;
        bool is_test = owner->code == OP_WHILE && op->parent == owner->blocks[0];
        end = is_test || owner->code == OP_REDUCE || owner->code == OP_SCAN ? end : 0;
    } else if (op->code == OP_WHILE || op->code == OP_BOX || op->code == OP_TENSOR_MAP || is_computed_on_demand(op)) {
        end = 0;
    }
    for (int i = first; i < end; i++)
        need(analysis, op->operands[i], EVERYTHING);
}

// All the names of a carried value have one demand, since they share its phis.
static void need_carried(Analysis *analysis, const Op *loop, int index, uint32_t bits) {
    bool is_for = loop->code == OP_FOR;
    const Block *body = loop->blocks[is_for ? 0 : 1];
    need(analysis, loop->operands[index + (is_for ? FOR_FIRST_CARRIED : 0)], bits);
    need(analysis, body->arguments.items[index + is_for], bits);
    need(analysis, body->last->operands[index], bits);
    need(analysis, loop->results[index], bits);
    if (!is_for)
        need(analysis, loop->blocks[0]->arguments.items[index], bits);
}

static void pass_back(Analysis *analysis, const Value *value) {
    uint32_t bits = analysis->demand[value->id] & ~DEMANDED;
    const Op *op = value->op ? value->op : value->block->owner;
    if (!op)
        return;
    if (op->code == OP_FOR || op->code == OP_WHILE) {
        int index = value->index - (op->code == OP_FOR && !value->op);
        if (index >= 0)
            need_carried(analysis, op, index, bits);
    } else if (op->code == OP_IF) {
        for (int i = 0; i < 2; i++)
            need(analysis, op->blocks[i]->last->operands[value->index], bits);
    } else if (is_computed_on_demand(op)) {
        if (relabels(op))
            bits = relabelled_index(op, bits) | (op->code == OP_SPLIT && value->index);
        else
            bits &= ~derived_index_bits(analysis->emitter, value);
        for (int i = 0; i < op->operand_count; i++)
            need(analysis, op->operands[i], bits);
    }
}

uint32_t *analyse_demand(const Emitter *e) {
    const Block *body = &e->function->body;
    Analysis analysis = {.emitter = e, .demand = NEW_ARRAY(e->job, uint32_t, e->function->value_count)};
    for (const Op *op = body->first; op; op = ir_walk_next(body, op))
        need_operands(&analysis, op);
    while (analysis.grown.count)
        pass_back(&analysis, analysis.grown.items[--analysis.grown.count]);
    return analysis.demand;
}
