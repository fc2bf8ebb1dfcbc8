// The language's functions that make tiles and move their elements.
#include "compiler/frontend/builtins/builtins.h"
#include "compiler/frontend/tensors.h"

static Object arange(Reader *r, const Call *call) {
    int64_t start = integer_argument(r, call, "start"), end = integer_argument(r, call, "end");
    if (end <= start)
        fail(r, "`tl.arange` needs `end` above `start`, and is given %lld and %lld", (long long)start, (long long)end);
    Shape shape = {.rank = 1, .bits = {(uint8_t)extent_bits(r, end - start)}};
    check_shape(r, &shape);
    if (start < INT32_MIN || end - 1 > INT32_MAX)
        fail(r, "the values of `tl.arange` must fit in int32");
    Attributes attributes = NO_ATTRIBUTES;
    attributes.start = (int32_t)start;
    return make_tensor(build(&r->builder, OP_ARANGE, tile_type(r, DTYPE_I32, &shape), NULL, 0, attributes));
}

static Object filled(Reader *r, Object extents, Object value, Object dtype) {
    Shape shape = need_shape(r, extents, "shape");
    DType type = need_dtype(r, dtype, "dtype");
    if (!is_number(value) && shape_elements(shape_of(need_tensor(r, value, "value"))) > 1)
        fail_argument(r, "value", "a scalar", value);
    Value *scalar =
        is_number(value) ? literal(r, value, type) : cast_to(r, reshape_to(r, value.tensor, &(Shape){0}), type);
    return make_tensor(broadcast_to(r, scalar, &shape));
}

static Object full(Reader *r, const Call *call) {
    return filled(r, argument(call, "shape"), argument(call, "value"), argument(call, "dtype"));
}

static Object zeros(Reader *r, const Call *call) {
    return filled(r, argument(call, "shape"), make_integer(0), argument(call, "dtype"));
}

static Object broadcast(Reader *r, const Call *call) {
    Value *values[2] = {tensor_argument(r, call, "input"), tensor_argument(r, call, "other")};
    broadcast_together(r, values, 2);
    return make_pair(r, OBJECT_TUPLE, make_tensor(values[0]), make_tensor(values[1]));
}

static Object broadcast_to_shape(Reader *r, const Call *call) {
    Object given_shape = argument(call, "shape");
    Shape shape = need_shape(r, is_none(given_shape) ? argument(call, "extents") : given_shape, "shape");
    return make_tensor(broadcast_to(r, tensor_argument(r, call, "input"), &shape));
}

static Value *reshape_checked(Reader *r, Value *value, const Shape *shape) {
    if (shape_bits(shape) != shape_bits(shape_of(value)))
        fail(r, "`%s` cannot turn the shape %s into %s: they have %d and %d elements", called_title(r),
             spell_shape(r, shape_of(value)), spell_shape(r, shape), shape_elements(shape_of(value)),
             shape_elements(shape));
    return reshape_to(r, value, shape);
}

static Object reshape(Reader *r, const Call *call) {
    Object given_shape = argument(call, "shape");
    Shape shape = need_shape(r, is_none(given_shape) ? argument(call, "extents") : given_shape, "shape");
    return make_tensor(reshape_checked(r, tensor_argument(r, call, "input"), &shape));
}

static Object item(Reader *r, const Call *call) {
    return make_tensor(reshape_checked(r, tensor_argument(r, call, "input"), &(Shape){0}));
}

static Object expand_dims(Reader *r, const Call *call) {
    Object given_axis = argument(call, "axis");
    Value *value = tensor_argument(r, call, "input");
    const Sequence *axes = one_or_many(r, given_axis);
    if (rank_of(value) + axes->count > MAX_RANK)
        fail(r, "the tile is past the limit of %d axes", MAX_RANK);
    Shape shape = {.rank = (uint8_t)(rank_of(value) + axes->count)};
    uint32_t added = 0;
    for (int i = 0; i < axes->count; i++)
        added |= 1u << need_axis(r, axes->items[i], shape.rank);
    if (count_bits(added) != axes->count)
        fail(r, "`tl.expand_dims` is given one axis twice in %s", spell_str(r, given_axis));
    for (int axis = 0, from = 0; axis < shape.rank; axis++)
        shape.bits[axis] = added >> axis & 1 ? 0 : shape_of(value)->bits[from++];
    return make_tensor(reshape_to(r, value, &shape));
}

enum { AS_PERMUTE, AS_TRANS };

// With no order, `trans` swaps the last two axes.
static Object permute(Reader *r, const Call *call) {
    Object dims = argument(call, "dims");
    Value *value = tile_argument(r, call, "input");
    const Sequence *axes = is_none(dims) ? argument(call, "axes").sequence : one_or_many(r, dims);
    axes = axes->count == 1 ? one_or_many(r, axes->items[0]) : axes;
    int rank = rank_of(value);
    bool swaps = !axes->count && call->builtin->variant == AS_TRANS;
    if (swaps && rank < 2)
        fail(r, "only a tile of two or more axes can be transposed, not %s", type_text(r, value));
    uint8_t order[MAX_RANK] = {0};
    uint32_t seen = 0;
    for (int i = 0; i < rank && (swaps || axes->count == rank); i++) {
        order[i] = (uint8_t)(!swaps ? need_axis(r, axes->items[i], rank) : i < rank - 2 ? i : 2 * rank - 3 - i);
        seen |= 1u << order[i];
    }
    if (count_bits(seen) != rank)
        fail(r, "`%s` of %s needs each of its %d axes once", called_title(r), type_text(r, value), rank);
    return make_tensor(build_permute(&r->builder, value, order));
}

static Object join(Reader *r, const Call *call) {
    Value *values[2] = {tensor_argument(r, call, "a"), tensor_argument(r, call, "b")};
    if (element_of(values[0]) != element_of(values[1]))
        fail(r, "`%s` needs operands of one type, not %s and %s", called_title(r), type_text(r, values[0]),
             type_text(r, values[1]));
    broadcast_together(r, values, 2);
    Shape shape = *shape_of(values[0]);
    if (shape.rank == MAX_RANK)
        fail(r, "the tile is past the limit of %d axes", MAX_RANK);
    shape.bits[shape.rank++] = 1;
    check_shape(r, &shape);
    return make_tensor(
        build(&r->builder, OP_JOIN, tile_type(r, element_of(values[0]), &shape), values, 2, NO_ATTRIBUTES));
}

static Object split(Reader *r, const Call *call) {
    Value *value = tile_argument(r, call, "a");
    if (shape_of(value)->bits[rank_of(value) - 1] != 1)
        fail(r, "`tl.split` needs a last axis of extent 2, not %s; reshape it first", type_text(r, value));
    Shape shape = shape_without_axis(shape_of(value), rank_of(value) - 1);
    Op *op = build_op(&r->builder, OP_SPLIT, &value, 1);
    for (int i = 0; i < 2; i++)
        ir_add_result(r->builder.function, op, tile_type(r, element_of(value), &shape));
    return make_pair(r, OBJECT_TUPLE, make_tensor(op->results[0]), make_tensor(op->results[1]));
}

static Value *need_integers(Reader *r, Object object, const char *what) {
    Value *value = need_tile(r, object, what);
    if (!dtype_is_integer(element_of(value)))
        fail_argument(r, what, "a tile of integers", object);
    return value;
}

static Object gather(Reader *r, const Call *call) {
    Value *values[2] = {tile_argument(r, call, "src"),
                        cast_to(r, need_integers(r, argument(call, "index"), "index"), DTYPE_I32)};
    Attributes attributes = NO_ATTRIBUTES;
    attributes.axis = need_axis(r, argument(call, "axis"), rank_of(values[0]));
    Shape source = shape_without_axis(shape_of(values[0]), attributes.axis);
    Shape index = shape_without_axis(shape_of(values[1]), attributes.axis);
    if (rank_of(values[0]) != rank_of(values[1]) || !shape_equal(&source, &index))
        fail(r, "`tl.gather` needs shapes that differ only along axis %d, not %s and %s", attributes.axis,
             spell_shape(r, shape_of(values[0])), spell_shape(r, shape_of(values[1])));
    const Type *type = tile_type(r, element_of(values[0]), shape_of(values[1]));
    return make_tensor(build(&r->builder, OP_GATHER, type, values, 2, attributes));
}

static Object histogram(Reader *r, const Call *call) {
    Object given_input = argument(call, "input");
    Value *input = need_integers(r, given_input, "input");
    if (rank_of(input) != 1)
        fail_argument(r, "input", "a tile of one axis", given_input);
    Shape bins = need_shape(r, make_integer(integer_argument(r, call, "num_bins")), "num_bins");
    Object mask = make_tensor(need_mask(r, argument(call, "mask")));
    // Narrowing must not bring a large value into the bins.
    if (dtype_bits(element_of(input)) == 64)
        mask = tensor_binary(
            r, OPERATOR_BIT_AND, mask,
            tensor_binary(r, OPERATOR_LT, make_tensor(cast_to(r, input, DTYPE_U64)), argument(call, "num_bins")));
    Value *values[2] = {cast_to(r, input, DTYPE_I32), broadcast_to(r, mask.tensor, shape_of(input))};
    return make_tensor(build(&r->builder, OP_HISTOGRAM, tile_type(r, DTYPE_I32, &bins), values, 2, NO_ATTRIBUTES));
}

const Builtin SHAPE_BUILTINS[] = {
    {"tl", "arange",
     "start end\n"
     "The int32 values from `start` up to but not including `end`. Both are constants, and their difference is a "
     "power of two.",
     arange, BUILDS_IR, 0},
    {"tl", "full",
     "shape value dtype\n"
     "A tile of that shape and type, with `value` in every element.",
     full, BUILDS_IR, 0},
    {"tl", "zeros",
     "shape dtype\n"
     "A tile of that shape and type, with zero in every element.",
     zeros, BUILDS_IR, 0},
    {"tl", "broadcast",
     "input other -> tuple[tensor, tensor]\n"
     "Both tiles, stretched along their axes of extent 1 to a common shape.",
     broadcast, BUILDS_IR, 0},
    {"tl", "broadcast_to",
     "input *extents shape=\n"
     "The tile, stretched along its axes of extent 1 to the given shape.",
     broadcast_to_shape, BUILDS_IR, 0},
    {"tl", "reshape",
     "input *extents shape= can_reorder=\n"
     "The same elements, in row-major order, in another shape.",
     reshape, BUILDS_IR, 0},
    {"tl", "view",
     "input *extents shape=\n"
     "Another name for `reshape`.",
     reshape, BUILDS_IR, 0},
    {"tl", "item",
     "input\n"
     "The one element of a tile, as a scalar.",
     item, BUILDS_IR, 0},
    {"tl", "expand_dims",
     "input axis\n"
     "The tile with a new axis of extent 1 at each position that `axis` gives.",
     expand_dims, BUILDS_IR, 0},
    {"tl", "permute",
     "input *axes dims=\n"
     "The tile with its axes in the given order.",
     permute, BUILDS_IR, AS_PERMUTE},
    {"tl", "trans",
     "input *axes dims=\n"
     "The tile with its last two axes swapped, or with its axes in the given order.",
     permute, BUILDS_IR, AS_TRANS},
    {"tl", "join",
     "a b\n"
     "Pairs the elements of two tiles along a new last axis of extent 2.",
     join, BUILDS_IR, 0},
    {"tl", "split",
     "a -> tuple[tensor, tensor]\n"
     "The two halves of a tile whose last axis has the extent 2. It undoes `join`.",
     split, BUILDS_IR, 0},
    {"tl", "gather",
     "src index axis\n"
     "Picks elements of `src` along one axis, at the positions in `index`. The result has the shape of `index`.",
     gather, BUILDS_IR, 0},
    {"tl", "histogram",
     "input num_bins mask=\n"
     "Counts how often each integer from 0 to `num_bins - 1` occurs where `mask` is true.",
     histogram, BUILDS_IR, 0},
    {0},
};
