#include "compiler/analysis/strided.h"

// Index expressions that people write are far shallower; the limit bounds the recursion.
enum { MAX_DEPTH = 48, MAX_PRODUCT_DEPTH = 6 };

// Widening one of these keeps a step's sign.
static bool is_index_type(DType type) {
    return type == DTYPE_I32 || type == DTYPE_I64 || type == DTYPE_U64 || dtype_is_pointer(type);
}

static bool multiply(LaunchValue *product, const LaunchValue *factor) {
    if (product->count + factor->count > MAX_LAUNCH_FACTORS ||
        __builtin_mul_overflow(product->constant, factor->constant, &product->constant))
        return false;
    for (int i = 0; i < factor->count; i++) {
        int at = product->count++;
        for (; at > 0 && product->parameters[at - 1] > factor->parameters[i]; at--)
            product->parameters[at] = product->parameters[at - 1];
        product->parameters[at] = factor->parameters[i];
    }
    if (!product->constant)
        *product = (LaunchValue){0};
    return true;
}

static bool add(LaunchValue *sum, const LaunchValue *term, int sign) {
    if (!term->constant)
        return true;
    if (!sum->constant) {
        *sum = *term;
        sum->constant = 0;
    }
    // With no parameters cancelling, no part of a stride is larger than the whole, which the launch checks.
    if (term->count && sum->constant && (sum->constant < 0) != ((term->constant < 0) != (sign < 0)))
        return false;
    int64_t amount = 0;
    if (sum->count != term->count || memcmp(sum->parameters, term->parameters, sizeof sum->parameters) != 0 ||
        __builtin_mul_overflow(term->constant, (int64_t)sign, &amount) ||
        __builtin_add_overflow(sum->constant, amount, &sum->constant))
        return false;
    if (!sum->constant)
        *sum = (LaunchValue){0};
    return true;
}

static bool find_product(const Value *scalar, LaunchValue *product, int depth) {
    const Op *op = scalar->op;
    DType element = scalar->type->element;
    if (depth > MAX_PRODUCT_DEPTH || !is_index_type(element) || dtype_is_pointer(element))
        return false;
    if (!op) {
        *product = (LaunchValue){.constant = 1, .count = 1, .parameters = {scalar->index}};
        return !scalar->block->owner;
    }
    LaunchValue factor;
    switch (op->code) {
    case OP_CONSTANT:
        *product = (LaunchValue){.constant = sign_extend(op->attributes.bits, dtype_bits(element))};
        return true;
    case OP_CAST:
    case OP_HINT: return find_product(op->operands[0], product, depth + 1);
    case OP_MUL:
        return find_product(op->operands[0], product, depth + 1) && find_product(op->operands[1], &factor, depth + 1) &&
               multiply(product, &factor);
    default: return false;
    }
}

// Whether a scalar is a product of parameters and constants, and which.
static bool find_launch_value(const Value *scalar, LaunchValue *product) {
    return find_product(scalar, product, 0);
}

bool source_axes(const Op *op, int axes[BOX_RANK]) {
    if (op->code != OP_BROADCAST && op->code != OP_PERMUTE && op->code != OP_RESHAPE && op->code != OP_HINT)
        return false;
    const Shape *from = &op->operands[0]->type->shape, *to = &op->results[0]->type->shape;
    if (from->rank > BOX_RANK || to->rank > BOX_RANK)
        return false;
    for (int axis = 0, next = 0; axis < BOX_RANK; axis++) {
        axes[axis] = -1;
        if (!to->bits[axis])
            continue;
        if (op->code != OP_RESHAPE) {
            int source = op->code == OP_PERMUTE ? op->attributes.order[axis] : axis;
            axes[axis] = from->bits[source] ? source : -1;
            continue;
        }
        while (next < from->rank && !from->bits[next])
            next++;
        if (from->bits[next] != to->bits[axis])
            return false;
        axes[axis] = next++;
    }
    return true;
}

static bool is_uniform(const Strided *strided) {
    return !strided->steps[0].constant && !strided->steps[1].constant;
}

static bool scale_steps(Strided *result, const Strided *tile, const Strided *factor) {
    LaunchValue amount;
    if (!is_uniform(factor) || !find_launch_value(factor->origin, &amount))
        return false;
    *result = *tile;
    return multiply(&result->steps[0], &amount) && multiply(&result->steps[1], &amount);
}

static bool combine_steps(const Op *op, const Strided *left, const Strided *right, Strided *result) {
    int sign = op->code == OP_SUB ? -1 : 1;
    *result = *left;
    switch (op->code) {
    case OP_CAST: return dtype_is_integer(op->operands[0]->type->element);
    case OP_ADD:
    case OP_SUB:
    case OP_ADDPTR:
        return add(&result->steps[0], &right->steps[0], sign) && add(&result->steps[1], &right->steps[1], sign);
    case OP_MUL: return scale_steps(result, left, right) || scale_steps(result, right, left);
    default: return false;
    }
}

// How far the tile's last element along an axis is from its first, as an i64.
static Value *build_span(Builder *builder, const Value *tile, const Strided *form, int axis) {
    const LaunchValue *step = &form->steps[axis];
    const Type *wide = ir_scalar_type(builder->function, DTYPE_I64);
    uint64_t steps = low_mask(tile->type->shape.bits[axis]);
    Value *span = build_constant(builder, wide, steps * (uint64_t)step->constant);
    for (int i = 0; i < step->count; i++) {
        Value *parameter = builder->function->body.arguments.items[step->parameters[i]];
        span = build_binary(builder, OP_MUL, span, build_cast(builder, parameter, DTYPE_I64));
    }
    return span;
}

// The axis, if the tile only counts up by one along it; else -1.
static int counting_axis(const Strided *form) {
    for (int axis = 0; axis < BOX_RANK; axis++)
        if (launch_value_is(&form->steps[axis], 1) && !form->steps[1 - axis].constant)
            return axis;
    return -1;
}

// A run that starts at a multiple of its length stays clear of the wrap, so most counting tiles need no test.
static Value *build_count_fits(const StrideFinder *finder, const Value *tile, Value *origin, int axis) {
    Builder *builder = finder->builder;
    int bits = tile->type->shape.bits[axis];
    AxisFacts along = address_facts(finder->facts, tile, axis);
    if (along.contiguous >= bits && along.divisible >= bits && !facts_rest_on(finder->facts, tile, RESTS_ON_EITHER))
        return finder->holds;
    uint64_t last_start = low_mask(dtype_bits(tile->type->element) - 1) - low_mask(bits);
    return build_compare(builder, COMPARE_LE, origin, build_constant(builder, origin->type, last_start));
}

void require_no_wrap(StrideFinder *finder, const Value *tile, const Strided *form) {
    Builder *builder = finder->builder;
    int axis = counting_axis(form);
    if (axis >= 0) {
        finder->holds =
            build_binary(builder, OP_AND, finder->holds, build_count_fits(finder, tile, form->origin, axis));
        return;
    }
    // The extremes are at the corners, which 64 bits hold exactly.
    Value *origin = build_cast(builder, form->origin, DTYPE_I64);
    for (int corner = 1; corner < 1 << BOX_RANK && !is_uniform(form); corner++) {
        Value *exact = origin;
        for (axis = 0; axis < BOX_RANK; axis++)
            if (corner >> axis & 1)
                exact = build_binary(builder, OP_ADD, exact, build_span(builder, tile, form, axis));
        Value *wrapped = build_cast(builder, build_cast(builder, exact, tile->type->element), DTYPE_I64);
        if (exact != origin)
            finder->holds =
                build_binary(builder, OP_AND, finder->holds, build_compare(builder, COMPARE_EQ, exact, wrapped));
    }
}

static const Strided *find(StrideFinder *finder, Value *value, int depth);

static bool derive(StrideFinder *finder, Value *value, Strided *result, int depth) {
    const Op *op = value->op;
    Builder *builder = finder->builder;
    const Type *scalar = ir_scalar_type(builder->function, value->type->element);
    if (op->code == OP_CONSTANT || op->code == OP_ARANGE) {
        bool counts = op->code == OP_ARANGE;
        result->origin = build_constant(builder, scalar, counts ? (uint64_t)op->attributes.start : op->attributes.bits);
        result->steps[0].constant = counts;
        return true;
    }
    int axes[BOX_RANK];
    bool relabels = source_axes(op, axes);
    if (!relabels && (!(OP_INFO[op->code].traits & ELEMENTWISE) || op->operand_count < 1 || op->operand_count > 2))
        return false;
    const Strided *left = find(finder, op->operands[0], depth + 1);
    const Strided *right = left ? find(finder, op->operands[op->operand_count - 1], depth + 1) : NULL;
    if (!right || (!relabels && !combine_steps(op, left, right, result)))
        return false;
    const Value *last = op->operands[op->operand_count - 1];
    if (dtype_bits(last->type->element) < dtype_bits(value->type->element))
        require_no_wrap(finder, last, right);
    for (int axis = 0; relabels && axis < BOX_RANK; axis++)
        result->steps[axis] = axes[axis] < 0 ? (LaunchValue){0} : left->steps[axes[axis]];
    result->origin = relabels ? left->origin
                              : build(builder, op->code, scalar, (Value *[]){left->origin, right->origin},
                                      op->operand_count, op->attributes);
    return true;
}

static const Strided *find(StrideFinder *finder, Value *value, int depth) {
    Job *job = finder->builder->function->job;
    if (depth > MAX_DEPTH || value->type->shape.rank > BOX_RANK || !is_index_type(value->type->element))
        return NULL;
    void **slot = table_slot(job, &finder->found, &value->id, sizeof value->id);
    if (!*slot) {
        Strided *strided = *slot = NEW(job, Strided);
        if (type_is_scalar(value->type))
            strided->origin = value;
        else if (!value->op || !derive(finder, value, strided, depth))
            strided->origin = NULL;
    }
    return ((Strided *)*slot)->origin ? *slot : NULL;
}

const Strided *find_strided(StrideFinder *finder, Value *value) {
    return find(finder, value, 0);
}
