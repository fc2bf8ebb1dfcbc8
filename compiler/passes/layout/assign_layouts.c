// Rebuilds the function with the layouts that choose_layouts picked. Each operation asks for its operands in the
// layouts that it needs, and gets them recomputed, converted or shared on the spot.
// Needs: tile IR after prepare_dots. Leaves: layout IR, whose invariant conversions are still inside their loops.
#include "compiler/ir/builder.h"
#include "compiler/ir/tensor_scales.h"
#include "compiler/passes/layout/dot_operands.h"
#include "compiler/passes/layout/layout_choice.h"
#include "compiler/passes/layout/relabel.h"
#include "compiler/passes/passes.h"

typedef struct Request {
    Value *value;
    const Type *type;
} Request;

typedef struct Pending {
    Request request;
    Request *operand_requests; // null, as are `operands`, until they have been asked for
    Value **operands;
} Pending;

typedef struct Rebuilder {
    Function *function;
    LayoutChoice *choice;
    Builder builder;
    ValueMap made;         // each old value that is not recomputed, as its operation gave it
    ValueList *reloads;    // by value id: a recomputed load's results
    Table recomputed;      // from a Request to the latest answer
    LIST(Pending) pending; // a stack: chains of recomputed tiles can be longer than the C stack allows
    unsigned skewed_sizes;
} Rebuilder;

static bool is_in_scope(const Rebuilder *r, const Value *value) {
    const Block *home = ir_home(value), *block = r->builder.block;
    while (block != home && block->owner)
        block = block->owner->parent;
    return block == home;
}

static Value *reload_in(const Rebuilder *r, Request request) {
    const ValueList *reloads = &r->reloads[request.value->id];
    for (int i = 0; i < reloads->count; i++)
        if (types_agree(reloads->items[i]->type, request.type))
            return reloads->items[i];
    return NULL;
}

// The value in the requested layout, or null if it has yet to be recomputed.
static Value *find_answer(Rebuilder *r, Request request) {
    if (!is_recomputed(r->choice, request.value)) {
        Value *made = ir_mapped(&r->made, request.value);
        return types_agree(made->type, request.type)
                   ? made
                   : build(&r->builder, OP_CONVERT, request.type, &made, 1, NO_ATTRIBUTES);
    }
    if (request.value->op->code == OP_LOAD) {
        Value *answer = reload_in(r, request);
        JOB_REQUIRE(r->function->job, answer);
        return answer;
    }
    Value *answer = table_get(&r->recomputed, &request, sizeof request);
    return answer && is_in_scope(r, answer) ? answer : NULL;
}

static Value *build_like(Rebuilder *r, const Op *old, const Type *type, Value *const *operands) {
    if (!old->text)
        return build(&r->builder, old->code, type, operands, old->operand_count, old->attributes);
    Op *op = build_op(&r->builder, old->code, operands, old->operand_count);
    op->attributes = old->attributes;
    op->text = old->text;
    return ir_add_result(r->function, op, type);
}

static void push_request(Rebuilder *r, Request request) {
    PUSH(r->function->job, r->pending, ((Pending){.request = request}));
}

// Notes the operands that are there already, and pushes requests for the others.
static void ask_for_operands(Rebuilder *r, Pending *pending) {
    Job *job = r->function->job;
    Request request = pending->request;
    const Op *old = request.value->op;
    Request *requests = pending->operand_requests = NEW_ARRAY(job, Request, old->operand_count);
    Value **operands = pending->operands = NEW_ARRAY(job, Value *, old->operand_count);
    for (int i = 0; i < old->operand_count; i++) { // `pending` may move from here on
        requests[i] = (Request){old->operands[i], relabel_backward(r->function, old, i, request.type)};
        operands[i] = find_answer(r, requests[i]);
        if (!operands[i])
            push_request(r, requests[i]);
    }
}

static Value *recompute(Rebuilder *r, const Pending *pending) {
    const Op *old = pending->request.value->op;
    for (int i = 0; i < old->operand_count; i++)
        if (!pending->operands[i])
            pending->operands[i] = find_answer(r, pending->operand_requests[i]);
    const Place *user = r->builder.place;
    r->builder.place = old->place;
    Value *answer = build_like(r, old, pending->request.type, pending->operands);
    r->builder.place = user;
    *table_slot(r->function->job, &r->recomputed, &pending->request, sizeof pending->request) = answer;
    return answer;
}

// A request comes to the top of the stack twice: to ask for its operands, and once they are all there.
static Value *in_layout(Rebuilder *r, Value *value, const Type *type) {
    Value *answer = NULL;
    for (push_request(r, (Request){value, type}); r->pending.count;) {
        Pending *top = &r->pending.items[r->pending.count - 1];
        answer = top->operands ? recompute(r, top) : find_answer(r, top->request);
        if (answer)
            r->pending.count--;
        else
            ask_for_operands(r, top);
    }
    return answer;
}

// A transposed operand is shared as it is, and its buffer is transposed. `axis` is the contiguous one of `tile`.
static Value *share_operand(Rebuilder *r, Value *tile, int axis, bool is_transposed) {
    const Type *type = tile->type;
    int bytes = dtype_bytes(type->element);
    Encoding encoding = encoding_shared(&type->shape, axis, bytes);
    bool is_skewed = r->skewed_sizes & (unsigned)bytes;
    encoding.shared.is_skewed = is_skewed;
    const Type *buffer_type = ir_buffer_type(r->function, type->element, &type->shape, &encoding, 1);
    Value *buffer = build(&r->builder, OP_SHARE, buffer_type, &tile, 1, NO_ATTRIBUTES);
    if (!is_transposed)
        return buffer;
    Attributes swap = transposition(type->shape.rank);
    Shape shape = shape_permuted(&type->shape, swap.order);
    encoding = encoding_shared(&shape, swap.order[axis], bytes);
    encoding.shared.is_skewed = is_skewed;
    return build(&r->builder, OP_PERMUTE, ir_buffer_type(r->function, type->element, &shape, &encoding, 1), &buffer, 1,
                 swap);
}

// A left operand that lies across K in memory stays so, to be prefetched, and is read through registers.
static Value *loaded_operand(Rebuilder *r, const Op *dot, int operand, const OperandSource *source) {
    bool can_stream = operand == DOT_LEFT && !is_tcgen05(dot);
    bool keeps_its_axis = source->memory_axis >= 0 && (can_stream || !needs_depth_major(r->function, dot, operand));
    int axis = keeps_its_axis ? source->memory_axis : source->depth_axis;
    return share_operand(r, ir_mapped(&r->made, source->tile), axis, source->is_transposed);
}

static Value *dot_operand(Rebuilder *r, const Op *dot, int operand) {
    Value *value = dot->operands[operand];
    OperandSource source = find_operand_source(r->choice->graph->facts, dot, operand);
    if (source.load)
        return loaded_operand(r, dot, operand, &source);
    const Type *type = operand_type(r->choice, dot, operand);
    int axis = operand_axis(r->choice, dot, operand);
    if (axis < 0)
        return in_layout(r, value, type);
    if (source.is_transposed) {
        type = relabel_backward(r->function, value->op, 0, type);
        axis = transposition(type->shape.rank).order[axis];
    }
    return share_operand(r, in_layout(r, source.tile, type), axis, source.is_transposed);
}

static Value *shared_scales(Rebuilder *r, const Op *dot, int index) {
    Value *scales = dot->operands[index];
    Value *tile = ir_made_by(scales, OP_LOAD) ? ir_mapped(&r->made, scales)
                                              : in_layout(r, scales, operand_type(r->choice, dot, index));
    return build(&r->builder, OP_SHARE, scales_buffer_type(r->function, tile->type), &tile, 1, NO_ATTRIBUTES);
}

static Value *rebuild_operand(Rebuilder *r, const Op *old, int index) {
    Value *value = old->operands[index];
    if (!type_is_tile(value->type))
        return ir_mapped(&r->made, value);
    if (old->code == OP_DOT && index < DOT_ACCUMULATOR)
        return dot_operand(r, old, index);
    if (is_tcgen05(old) && index >= DOT_LEFT_SCALES)
        return shared_scales(r, old, index);
    return in_layout(r, value, operand_type(r->choice, old, index));
}

static void rebuild_block(Rebuilder *r, Op *first);

static void rebuild_blocks(Rebuilder *r, const Op *old, Op *op) {
    for (int i = 0; i < ir_block_count(old); i++) {
        const ValueList *arguments = &old->blocks[i]->arguments;
        for (int j = 0; j < arguments->count; j++) {
            const Value *argument = arguments->items[j];
            r->made.to[argument->id] = ir_add_argument(r->function, op->blocks[i], made_type(r->choice, argument));
        }
        r->builder.block = op->blocks[i];
        rebuild_block(r, old->blocks[i]->first);
    }
    r->builder.block = op->parent;
}

static void rebuild_op(Rebuilder *r, const Op *old) {
    r->builder.place = old->place;
    Value **operands = NEW_ARRAY(r->function->job, Value *, old->operand_count);
    for (int i = 0; i < old->operand_count; i++)
        operands[i] = rebuild_operand(r, old, i);
    if (old->result_count == 1 && !ir_block_count(old) && !ir_own_effects(old)) {
        r->made.to[old->results[0]->id] = build_like(r, old, made_type(r->choice, old->results[0]), operands);
        return;
    }
    Op *op = build_op(&r->builder, old->code, operands, old->operand_count);
    op->attributes = old->attributes;
    op->text = old->text;
    for (int i = 0; i < old->result_count; i++)
        r->made.to[old->results[i]->id] = ir_add_result(r->function, op, made_type(r->choice, old->results[i]));
    rebuild_blocks(r, old, op);
}

// Unlike other recomputed tiles, a load must keep its place among the accesses.
static void reload(Rebuilder *r, const Op *old) {
    TypeList types = reloaded_types(r->choice, old->results[0]);
    r->builder.place = old->place;
    for (int k = 0; k < types.count; k++) {
        Value *operands[ACCESS_VALUES + 1];
        for (int i = 0; i < COUNT_OF(operands); i++)
            operands[i] = in_layout(r, old->operands[i], relabel_backward(r->function, old, i, types.items[k]));
        PUSH(r->function->job, r->reloads[old->results[0]->id], build_like(r, old, types.items[k], operands));
    }
}

static void rebuild_block(Rebuilder *r, Op *first) {
    for (const Op *old = first; old; old = old->next) {
        if (old->result_count != 1 || !is_recomputed(r->choice, old->results[0]))
            rebuild_op(r, old);
        else if (old->code == OP_LOAD)
            reload(r, old);
    }
}

void assign_layouts(Function *function) {
    Rebuilder r = {.function = function,
                   .choice = choose_layouts(function),
                   .builder = builder_at(function, &function->body, NULL),
                   .made = ir_value_map(function),
                   .reloads = NEW_ARRAY(function->job, ValueList, function->value_count),
                   .skewed_sizes = skewed_element_sizes(function)};
    Op *first = function->body.first;
    function->body.first = function->body.last = NULL;
    function->has_layouts = true;
    function->layout_choice = r.choice;
    rebuild_block(&r, first);
}
