// Checks of the arguments of builtins, with messages in the kernel's terms.
#include <assert.h>

#include "compiler/frontend/builtins/builtins.h"
#include "compiler/frontend/frames.h"
#include "compiler/frontend/tensors.h"

Object argument(const Call *call, const char *name) {
    for (int i = 0; i < call->count; i++)
        if (*call->names[i] == *name && strcmp(call->names[i], name) == 0)
            return call->values[i];
    assert(!"a builtin asked for a parameter that its signature lacks");
    return NONE;
}

const char *builtin_title(Reader *r, const Builtin *builtin) {
    if (!*builtin->module)
        return builtin->name;
    size_t prefix = strlen(builtin->module), length = strlen(builtin->name);
    char *title = memcpy(job_allocate(r->job, prefix + length + 2, 1), builtin->module, prefix);
    title[prefix] = '.';
    memcpy(title + prefix + 1, builtin->name, length + 1);
    return title;
}

// The builtin's name; or within the prelude, that of the function which the user called.
const char *called_title(Reader *r) {
    const Frame *frame = r->now.frame;
    if (frame->entry && *frame->entry != '_')
        return job_format(r->job, "tl.%s", frame->entry);
    return r->now.builtin ? builtin_title(r, r->now.builtin) : "this";
}

void fail_argument(Reader *r, const char *what, const char *wanted, Object given) {
    fail(r, "`%s` needs %s for `%s`, not %s", called_title(r), wanted, what, describe(r, given));
}

static _Noreturn void fail_for_constant(Reader *r, const char *what, const char *wanted, Object given) {
    if (!is_tensor(given) || rank_of(given.tensor))
        fail_argument(r, what, wanted, given);
    const char *advice = ir_made_by(given.tensor, OP_CONSTANT)
                             ? "a plain assignment makes a run-time value, so write `NAME: tl.constexpr = ...`"
                             : "declare the parameters that it comes from as `tl.constexpr`";
    fail(r, "`%s` needs %s for `%s`, not %s; %s", called_title(r), wanted, what, describe(r, given), advice);
}

int64_t need_integer(Reader *r, Object object, const char *what) {
    object = constant_of(object);
    if (!is_integer(object))
        fail_for_constant(r, what, "a compile-time integer", object);
    if (object.integer < INT64_MIN / 2 || object.integer > INT64_MAX / 2)
        fail_argument(r, what, "a smaller integer", object);
    return (int64_t)object.integer;
}

bool need_flag(Reader *r, Object object, const char *what) {
    if (is_tensor(constant_of(object)))
        fail_for_constant(r, what, "a compile-time bool", object);
    return truth_of(r, object);
}

const char *need_string(Reader *r, Object object, const char *what) {
    if (object.kind != OBJECT_STRING)
        fail_argument(r, what, "a string", object);
    return object.string;
}

DType need_dtype(Reader *r, Object object, const char *what) {
    if (object.kind != OBJECT_TYPE)
        fail_argument(r, what, "a type such as `tl.float32`", object);
    if (object.type.foreign)
        fail(r, "the type %s is not supported; the fp8 types are `tl.float8e4nv` and `tl.float8e5`",
             spell_str(r, object));
    return object.type.element;
}

Value *need_tensor(Reader *r, Object object, const char *what) {
    if (!is_tensor(object) && !is_number(object))
        fail_argument(r, what, "a number or a tile", object);
    return to_tensor(r, object);
}

Value *need_tile(Reader *r, Object object, const char *what) {
    if (!is_tensor(object) || !rank_of(object.tensor))
        fail_argument(r, what, "a tile", object);
    return object.tensor;
}

int need_axis(Reader *r, Object object, int rank) {
    int64_t axis = need_integer(r, object, "axis");
    if (axis < -rank || axis >= rank)
        fail(r, "axis %lld is out of range for `%s` of a tile with %d %s", (long long)axis, called_title(r), rank,
             rank == 1 ? "axis" : "axes");
    return (int)(axis < 0 ? axis + rank : axis);
}

int extent_bits(Reader *r, int64_t extent) {
    if (extent > 0 && is_power_of_two((uint64_t)extent))
        return lowest_bit((uint64_t)extent);
    if (extent < 1)
        fail(r, "a tile's extent must be a positive power of two, not %lld", (long long)extent);
    fail(r, "a tile's extent must be a power of two, not %lld; use %llu, and mask the rest", (long long)extent,
         2ULL << (63 - __builtin_clzll((uint64_t)extent)));
}

void check_shape(Reader *r, const Shape *shape) {
    if (shape_bits(shape) > MAX_TILE_BITS)
        fail(r, "a tile of shape %s is past the limit of %d (2^%d) elements", spell_shape(r, shape), 1 << MAX_TILE_BITS,
             MAX_TILE_BITS);
}

Shape need_shape(Reader *r, Object extents, const char *what) {
    const Sequence *items = one_or_many(r, extents);
    if (items->count == 1)
        items = one_or_many(r, items->items[0]);
    if (items->count > MAX_RANK)
        fail(r, "the tile is past the limit of %d axes", MAX_RANK);
    Shape shape = {.rank = (uint8_t)items->count};
    for (int axis = 0; axis < items->count; axis++)
        shape.bits[axis] = (uint8_t)extent_bits(r, need_integer(r, items->items[axis], what));
    check_shape(r, &shape);
    return shape;
}

int need_choice(Reader *r, Object object, const char *what, const Choice *choices, int absent) {
    if (is_none(object) || !*need_string(r, object, what))
        return absent;
    for (const Choice *choice = choices; choice->spelling; choice++)
        if (strcmp(choice->spelling, object.string) == 0)
            return choice->value;
    Text listed = {.job = r->job};
    for (const Choice *choice = choices; choice->spelling; choice++) {
        const char *separator = choice[1].spelling ? ", " : " or ";
        text_printf(&listed, "%s'%s'", choice == choices ? "" : separator, choice->spelling);
    }
    fail_argument(r, what, text_string(&listed), object);
}

const Sequence *one_or_many(Reader *r, Object object) {
    return (is_list(object) ? object : make_sequence(r, OBJECT_TUPLE, &object, 1)).sequence;
}

Value *need_mask(Reader *r, Object object) {
    Value *mask = need_tensor(r, is_none(object) ? make_bool(true) : object, "mask");
    if (element_of(mask) != DTYPE_I1)
        fail_argument(r, "mask", "booleans, such as a comparison gives,", object);
    return mask;
}
