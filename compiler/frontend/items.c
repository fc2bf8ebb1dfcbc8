// `object[index]`, of sequences, dicts and tiles.
#include "compiler/frontend/builtins/builtins.h"
#include "compiler/frontend/control_flow.h"
#include "compiler/frontend/data_model.h"
#include "compiler/frontend/doubts.h"
#include "compiler/frontend/host.h"
#include "compiler/frontend/modules/modules.h"
#include "compiler/frontend/tensors.h"

// After `half = N // 2`, `half` is a run-time value, but one that can have no other value.
static Object known_index(Object index) {
    index.is_fixed |= is_tensor(index);
    return constant_of(index);
}

static int slice_bound(Reader *r, Object bound, int count, int step, int absent) {
    if (is_none(bound))
        return absent;
    bound = known_index(bound);
    if (!is_integer(bound))
        fail(r, "the bounds of a slice must be compile-time integers, not %s", describe(r, bound));
    __int128 position = bound.integer, low = step < 0 ? -1 : 0;
    position += position < 0 ? count : 0;
    return (int)(position < low ? low : position > count + low ? count + low : position);
}

// The positions that a slice takes.
typedef struct Span {
    int start, count, step;
} Span;

static Span span_of(Reader *r, Object slice, int length) {
    const Object *bounds = slice.sequence->items;
    Object given = is_none(bounds[RANGE_STEP]) ? make_integer(1) : known_index(bounds[RANGE_STEP]);
    if (!is_integer(given) || !given.integer || given.integer > INT16_MAX || given.integer < INT16_MIN)
        fail(r, "the step of a slice cannot be %s", describe(r, given));
    int step = (int)given.integer, direction = step < 0 ? -1 : 1;
    int start = slice_bound(r, bounds[RANGE_START], length, step, step < 0 ? length - 1 : 0);
    int stop = slice_bound(r, bounds[RANGE_STOP], length, step, step < 0 ? -1 : length);
    return (Span){start, max_int((stop - start + step - direction) / step, 0), step};
}

static Object take_slice(Reader *r, Object object, const Sequence *items, Object slice) {
    Span span = span_of(r, slice, items->count);
    Object part = make_sequence(r, object.kind == OBJECT_TUPLE ? OBJECT_TUPLE : OBJECT_LIST, NULL, span.count);
    for (int i = 0; i < span.count; i++)
        part.sequence->items[i] = items->items[span.start + i * span.step];
    if (is_kernel_list(object) && object.kind == OBJECT_TUPLE)
        return as_kernel_list(part);
    return object.kind == OBJECT_STRING ? join_strings(r, "", part.sequence) : part;
}

int checked_position(Reader *r, Object object, int count, Object index) {
    if (!is_integer(constant_of(index)))
        fail(r, "%s is indexed by a compile-time integer, not by %s%s", describe(r, object), describe(r, index),
             is_tensor(index) ? "; unroll the loop with `tl.static_range`" : "");
    __int128 position = constant_of(index).integer;
    if (position < -count || position >= count)
        raise_exception(r, "IndexError", "index %s is out of range for %s", spell_integer(r, position),
                        describe(r, object));
    return (int)(position < 0 ? position + count : position);
}

static Span span_of_axis(Reader *r, Object tile, int axis, Object index) {
    int extent = shape_extent(shape_of(tile.tensor), axis);
    index = known_index(index);
    if (index.kind != OBJECT_SLICE && !is_integer(index))
        fail(r,
             "a tile is indexed by compile-time integers, slices and `None`, not by %s; pick elements with "
             "`tl.gather`, or with `tl.where` and a reduction",
             describe(r, index));
    if (index.kind != OBJECT_SLICE)
        return (Span){checked_position(r, tile, extent, index), 1, 1};
    Span span = span_of(r, index, extent);
    if (!span.count || !is_power_of_two((uint64_t)span.count))
        fail(r, "this slice takes %d of the %d elements along axis %d, but a tile's extent must be a power of two",
             span.count, extent, axis);
    return span;
}

// The tile keeps its rank.
static Object cut_axis(Reader *r, Object tile, int axis, Span span) {
    if (span.count == shape_extent(shape_of(tile.tensor), axis) && span.step == 1)
        return tile;
    Object operands[] = {tile, make_integer(axis), make_integer(span.start), make_integer(span.count),
                         make_integer(span.step)};
    return call_with(r, prelude_function(r, PRELUDE_LANGUAGE, "_", "cut_axis"), operands, COUNT_OF(operands));
}

// The axes that no index names, which `...` stands for.
static int count_unnamed_axes(const Sequence *indices, int rank) {
    for (int i = 0; i < indices->count; i++)
        rank -= !is_none(indices->items[i]) && !is_record(indices->items[i], "ellipsis");
    return max_int(rank, 0);
}

static void add_axis(Reader *r, Shape *shape, int bits) {
    if (shape->rank == MAX_RANK)
        fail(r, "the tile is past the limit of %d axes", MAX_RANK);
    shape->bits[shape->rank++] = (uint8_t)bits;
}

static bool is_whole_slice(Object index) {
    const Object *bounds = index.kind == OBJECT_SLICE ? index.sequence->items : NULL;
    return bounds && is_none(bounds[RANGE_START]) && is_none(bounds[RANGE_STOP]) && is_none(bounds[RANGE_STEP]);
}

// Cuts each axis in turn, and then adds and drops axes in one reshape.
static Object index_tensor(Reader *r, Object tile, Object index) {
    const Sequence *indices = one_or_many(r, index);
    const Shape *whole = shape_of(tile.tensor);
    Shape shape = {0};
    int axis = 0, unnamed = count_unnamed_axes(indices, whole->rank);
    for (int i = 0; i < indices->count; i++) {
        Object item = indices->items[i];
        if (is_none(item)) {
            add_axis(r, &shape, 0);
        } else if (is_record(item, "ellipsis")) {
            for (; unnamed; unnamed--)
                add_axis(r, &shape, whole->bits[axis++]);
        } else if (axis < whole->rank) {
            tile = is_whole_slice(item) ? tile : cut_axis(r, tile, axis, span_of_axis(r, tile, axis, item));
            if (item.kind == OBJECT_SLICE)
                add_axis(r, &shape, shape_of(tile.tensor)->bits[axis]);
            axis++;
        } else if (!is_whole_slice(item)) { // as in Triton 3.6, a `:` past the last axis does nothing
            fail(r, "%s has too few axes for these indices", describe(r, tile));
        }
    }
    while (axis < whole->rank)
        add_axis(r, &shape, whole->bits[axis++]);
    return make_tensor(reshape_to(r, tile.tensor, &shape));
}

Object get_item(Reader *r, Object object, Object index) {
    Object special = object.host && !is_aggregate(object) ? UNBOUND : special_item(r, object, index);
    if (special.kind)
        return special;
    Object unknown = find_within(r, index, OBJECT_UNKNOWN);
    if (is_unknown(object) || unknown.kind)
        return join_unknowns(r, object, unknown);
    if (is_tensor(object))
        return index_tensor(r, object, index);
    Object answer = host_operation(r, "getitem", (Object[]){object, index}, 2);
    if (answer.kind)
        return answer;
    if (object.kind == OBJECT_DICT) {
        Object found = dict_find(r, object, constant_of(index));
        if (!found.kind)
            raise_exception(r, "KeyError", "the dict has no key %s", spell_repr(r, index));
        return found;
    }
    if (!is_list(object) && object.kind != OBJECT_STRING && object.kind != OBJECT_RANGE)
        fail(r, "%s cannot be indexed%s", describe(r, object),
             object.kind == OBJECT_FUNCTION ? "; a kernel calls another without a grid" : "");
    const Sequence *items = items_of(r, object);
    if (index.kind == OBJECT_SLICE)
        return take_slice(r, object, items, index);
    return items->items[checked_position(r, object, items->count, index)];
}
