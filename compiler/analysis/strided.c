#include "compiler/analysis/strided.h"

#include "compiler/ir/formula.h"

// Index expressions that people write are far shallower; the limit bounds the recursion.
enum { MAX_DEPTH = 48 };

StrideFinder stride_finder(Builder *builder, const AddressFacts *facts) {
    StrideFinder finder = {.builder = builder, .facts = facts};
    finder.holds = build_constant(builder, ir_scalar_type(builder->function, DTYPE_I1), 1);
    finder.remainder = build_constant(builder, ir_scalar_type(builder->function, DTYPE_I64), 0);
    return finder;
}

// Widening one of these keeps a step's sign.
static bool is_index_type(DType type) {
    return type == DTYPE_I32 || type == DTYPE_I64 || type == DTYPE_U64 || dtype_is_pointer(type);
}

bool source_axes(const Op *op, int axes[STRIDED_RANK]) {
    if (op->code != OP_BROADCAST && op->code != OP_PERMUTE && op->code != OP_RESHAPE && op->code != OP_HINT)
        return false;
    const Shape *from = &op->operands[0]->type->shape, *to = &op->results[0]->type->shape;
    if (from->rank > STRIDED_RANK || to->rank > STRIDED_RANK)
        return false;
    for (int axis = 0, next = 0; axis < STRIDED_RANK; axis++) {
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

int counting_axis(const Strided *form) {
    for (int axis = 0; axis < STRIDED_RANK; axis++)
        if (form->steps[axis] && ir_is_constant(form->steps[axis], 1) && !form->steps[1 - axis])
            return axis;
    return -1;
}

// The tests.

void require_condition(StrideFinder *finder, Value *condition) {
    finder->holds = build_binary(finder->builder, OP_AND, finder->holds, condition);
}

// Whether a counting tile is known to start at a multiple of its length, by proof or on these grounds too.
static bool is_aligned_run(const StrideFinder *finder, const Value *tile, int axis, unsigned distrusted) {
    int bits = tile->type->shape.bits[axis];
    AxisFacts along = address_facts(finder->facts, tile, axis);
    return along.contiguous >= bits && along.divisible >= bits && !facts_rest_on(finder->facts, tile, distrusted);
}

// The extremes are at the corners, which 64 bits hold exactly.
static void require_corners_fit(StrideFinder *finder, const Value *tile, const Strided *form) {
    Builder *builder = finder->builder;
    Value *origin = build_cast(builder, form->origin, DTYPE_I64);
    for (int corner = 1; corner < 1 << STRIDED_RANK; corner++) {
        Value *exact = origin;
        for (int axis = 0; axis < STRIDED_RANK; axis++) {
            if (!(corner >> axis & 1) || !form->steps[axis])
                continue;
            Value *last = build_integer(builder, origin->type, shape_extent(&tile->type->shape, axis) - 1);
            Value *span = build_binary(builder, OP_MUL, build_cast(builder, form->steps[axis], DTYPE_I64), last);
            exact = build_binary(builder, OP_ADD, exact, span);
        }
        Value *wrapped = build_cast(builder, build_cast(builder, exact, tile->type->element), DTYPE_I64);
        if (exact != origin)
            require_condition(finder, build_compare(builder, COMPARE_EQ, exact, wrapped));
    }
}

// A run that starts at a multiple of its length stays clear of the wrap, so most counting tiles need no test.
void require_no_wrap(StrideFinder *finder, const Value *tile, const Strided *form) {
    int axis = counting_axis(form);
    if (axis < 0) {
        if (!is_uniform(form))
            require_corners_fit(finder, tile, form);
        return;
    }
    if (is_aligned_run(finder, tile, axis, RESTS_ON_EITHER))
        return;
    uint64_t last_start = low_mask(dtype_bits(tile->type->element) - 1) - low_mask(tile->type->shape.bits[axis]);
    Value *limit = build_constant(finder->builder, form->origin->type, last_start);
    require_condition(finder, build_compare(finder->builder, COMPARE_LE, form->origin, limit));
}

// For a run that is folded back where it reaches `limit`: that the one from `start` ends before that. Every aligned
// run does if the limit is a multiple of its length. False where that is not so, or the host could not tell.
static bool require_run_below(StrideFinder *finder, const Value *run, int axis, Value *start, Value *limit) {
    Builder *builder = finder->builder;
    Value *last = build_integer(builder, limit->type, shape_extent(&run->type->shape, axis) - 1);
    if (!is_aligned_run(finder, run, axis, 0) || !dtype_is_signed(limit->type->element) || !is_host_value(limit))
        return false;
    Value *odd = build_cast(builder, build_binary(builder, OP_AND, limit, last), DTYPE_I64);
    if (ir_made_by(odd, OP_CONSTANT) && !ir_is_constant(odd, 0))
        return false;
    finder->remainder = build_binary(builder, OP_ADD, finder->remainder, odd);
    require_condition(finder, build_compare(builder, COMPARE_LT, build_binary(builder, OP_ADD, start, last), limit));
    finder->wrap = (Edge){start, limit};
    finder->wrap_length = shape_extent(&run->type->shape, axis);
    return true;
}

// The forms.

static const Strided *find(StrideFinder *finder, Value *value, int depth);

static Value *combine_step(Builder *builder, Opcode code, Value *left, Value *right) {
    if (!right || (!left && code == OP_ADD))
        return right ? right : left;
    Value *step = build_binary(builder, code, left ? left : build_constant(builder, right->type, 0), right);
    return ir_is_constant(step, 0) ? NULL : step;
}

static Value *cast_step(Builder *builder, Value *step, DType element) {
    return step ? build_cast(builder, step, element) : NULL;
}

static bool derive_steps(StrideFinder *finder, const Op *op, const Strided *left, const Strided *right, int axis,
                         Value **step) {
    Builder *builder = finder->builder;
    Value *first = left->steps[axis], *second = right->steps[axis];
    switch (op->code) {
    case OP_CAST: *step = cast_step(builder, first, op->results[0]->type->element); return true;
    case OP_ADD:
    case OP_SUB: *step = combine_step(builder, op->code, first, second); return true;
    case OP_ADDPTR: *step = combine_step(builder, OP_ADD, first, cast_step(builder, second, DTYPE_I64)); return true;
    case OP_MUL:
        if (first || second)
            *step = build_binary(builder, OP_MUL, first ? first : left->origin, first ? right->origin : second);
        return is_uniform(left) || is_uniform(right);
    default: return is_uniform(left) && is_uniform(right);
    }
}

// Whether it clears only the sign bit, as guard_divisions does.
static bool clears_sign(const Op *op) {
    return op->code == OP_AND &&
           ir_is_constant(op->operands[1], low_mask(dtype_bits(op->results[0]->type->element) - 1));
}

// `run % limit`, or `run & (limit - 1)` for a constant.
static bool derive_wrapped(StrideFinder *finder, const Op *op, const Strided *run, const Strided *other,
                           Strided *result) {
    Builder *builder = finder->builder;
    const Value *tile = op->operands[0];
    int axis = counting_axis(run);
    if (axis < 0 || !is_uniform(other))
        return false;
    *result = *run;
    require_no_wrap(finder, tile, run);
    require_condition(finder,
                      build_compare(builder, COMPARE_GE, run->origin, build_constant(builder, run->origin->type, 0)));
    if (clears_sign(op))
        return true;
    Value *limit = other->origin;
    if (op->code == OP_AND) {
        const Op *mask = ir_made_by(limit, OP_CONSTANT);
        if (!mask || !is_power_of_two(mask->attributes.bits + 1))
            return false;
        limit = build_constant(builder, limit->type, mask->attributes.bits + 1);
    }
    result->origin = build_binary(builder, op->code, run->origin, other->origin);
    return require_run_below(finder, tile, axis, result->origin, limit);
}

// `where(run < limit, x, anything)` is x for a run that ends below the limit.
static bool derive_chosen(StrideFinder *finder, const Op *op, Strided *result, int depth) {
    const Op *compare = ir_made_by(op->operands[0], OP_COMPARE);
    if (!compare || compare->attributes.predicate != COMPARE_LT)
        return false;
    const Strided *run = find(finder, compare->operands[0], depth), *limit = find(finder, compare->operands[1], depth);
    const Strided *chosen = find(finder, op->operands[1], depth);
    if (!run || !limit || !chosen || counting_axis(run) < 0 || !is_uniform(limit))
        return false;
    *result = *chosen;
    require_no_wrap(finder, compare->operands[0], run);
    return require_run_below(finder, compare->operands[0], counting_axis(run), run->origin, limit->origin);
}

static bool derive_elementwise(StrideFinder *finder, const Op *op, Strided *result, int depth) {
    Value *last = op->operands[op->operand_count - 1];
    const Strided *left = find(finder, op->operands[0], depth), *right = left ? find(finder, last, depth) : NULL;
    if (!right)
        return false;
    if ((op->code == OP_REM || op->code == OP_AND) && !is_uniform(left))
        return derive_wrapped(finder, op, left, right, result);
    for (int axis = 0; axis < STRIDED_RANK; axis++)
        if (!derive_steps(finder, op, left, right, axis, &result->steps[axis]))
            return false;
    DType element = op->results[0]->type->element;
    if (dtype_bits(last->type->element) < dtype_bits(element))
        require_no_wrap(finder, last, right);
    result->origin = build(finder->builder, op->code, ir_scalar_type(finder->builder->function, element),
                           (Value *[]){left->origin, right->origin}, op->operand_count, op->attributes);
    return true;
}

static bool derive_relabelled(StrideFinder *finder, const Op *op, const int *axes, Strided *result, int depth) {
    const Strided *source = find(finder, op->operands[0], depth);
    for (int axis = 0; source && axis < STRIDED_RANK; axis++)
        result->steps[axis] = axes[axis] < 0 ? NULL : source->steps[axes[axis]];
    result->origin = source ? source->origin : NULL;
    return source;
}

static bool derive(StrideFinder *finder, const Op *op, Strided *result, int depth) {
    Builder *builder = finder->builder;
    int axes[STRIDED_RANK];
    if (source_axes(op, axes))
        return derive_relabelled(finder, op, axes, result, depth);
    switch (op->code) {
    case OP_CONSTANT: result->origin = build_unsplat(builder, op->results[0]); return true;
    case OP_ARANGE:
        result->origin = build_i32(builder, op->attributes.start);
        result->steps[0] = build_i32(builder, 1);
        return true;
    case OP_SELECT: return derive_chosen(finder, op, result, depth);
    default:
        return is_formula_step(op) && OP_INFO[op->code].traits & ELEMENTWISE && op->operand_count <= 2 &&
               derive_elementwise(finder, op, result, depth);
    }
}

static const Strided *find(StrideFinder *finder, Value *value, int depth) {
    Job *job = finder->builder->function->job;
    if (depth > MAX_DEPTH || value->type->shape.rank > STRIDED_RANK || !is_index_type(value->type->element))
        return NULL;
    void **slot = table_slot(job, &finder->found, &value->id, sizeof value->id);
    if (!*slot) {
        Strided *strided = *slot = NEW(job, Strided);
        if (type_is_scalar(value->type))
            strided->origin = value;
        else if (!value->op || !derive(finder, value->op, strided, depth + 1))
            strided->origin = NULL;
    }
    return ((Strided *)*slot)->origin ? *slot : NULL;
}

const Strided *find_strided(StrideFinder *finder, Value *value) {
    return find(finder, value, 0);
}
