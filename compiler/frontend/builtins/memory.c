// The language's loads, stores and atomics. Those through block pointers are passed to the prelude, which comes back
// here with tiles of pointers.
#include "compiler/frontend/builtins/builtins.h"
#include "compiler/frontend/interpreter.h"
#include "compiler/frontend/modules/modules.h"
#include "compiler/frontend/tensors.h"
#include "compiler/ir/box.h"

static const Choice LOAD_HINTS[] = {{".ca", CACHE_CA}, {".cg", CACHE_CG}, {".cs", CACHE_CS}, {".cv", CACHE_CV}, {0}};
static const Choice STORE_HINTS[] = {{".cg", CACHE_CG}, {".wb", CACHE_WB}, {".cs", CACHE_CS}, {".wt", CACHE_WT}, {0}};
static const Choice EVICTIONS[] = {{"evict_first", EVICT_FIRST}, {"evict_last", EVICT_LAST}, {0}};
static const Choice ORDERS[] = {{"relaxed", ORDER_RELAXED},
                                {"acquire", ORDER_ACQUIRE},
                                {"release", ORDER_RELEASE},
                                {"acq_rel", ORDER_ACQ_REL},
                                {0}};
static const Choice SCOPES[] = {{"gpu", SCOPE_GPU}, {"cta", SCOPE_CTA}, {"sys", SCOPE_SYS}, {0}};

static Value *need_pointers(Reader *r, Object object) {
    if (!is_tensor(object) || !dtype_is_pointer(element_of(object.tensor)))
        fail_argument(r, "pointer", "a pointer or a tile of pointers", object);
    return object.tensor;
}

static Value *fitted(Reader *r, Value *value, const Value *pointers, const char *what) {
    const Shape *from = shape_of(value), *to = shape_of(pointers);
    bool fits = from->rank <= to->rank;
    for (int i = 1; fits && i <= from->rank; i++)
        fits = !from->bits[from->rank - i] || from->bits[from->rank - i] == to->bits[to->rank - i];
    if (!fits)
        fail(r, "in `%s`, `%s` has the shape %s, which cannot be broadcast to the pointers' %s", called_title(r), what,
             spell_shape(r, from), to->rank ? spell_shape(r, to) : "single address");
    return broadcast_to(r, value, to);
}

static Value *fitted_elements(Reader *r, Object object, const Value *pointers, const char *what) {
    return fitted(r, cast_to(r, need_tensor(r, object, what), dtype_pointee(element_of(pointers))), pointers, what);
}

// A tile of pointers grows to the shapes of its mask and its values.
static Value *grown_to(Reader *r, Value *pointers, const Value *mask, const Value *values) {
    if (!rank_of(pointers))
        return pointers;
    Shape shape = common_shape(r, shape_of(pointers), shape_of(mask));
    shape = common_shape(r, &shape, shape_of(values));
    return broadcast_to(r, pointers, &shape);
}

static Attributes access_attributes(Reader *r, const Call *call, const Choice *hints) {
    Attributes attributes = NO_ATTRIBUTES;
    attributes.access.cache = (CacheHint)choice_argument(r, call, "cache_modifier", hints, CACHE_NONE);
    attributes.access.evict = (Eviction)choice_argument(r, call, "eviction_policy", EVICTIONS, EVICT_NORMAL);
    return attributes;
}

static Object build_access(Reader *r, Opcode code, Value *const *operands, int count, Attributes attributes) {
    Op *op = build_effect(r, code, operands, count);
    op->attributes = attributes;
    return code == OP_STORE ? NONE : make_tensor(ir_add_result(r->builder.function, op, operands[ACCESS_VALUES]->type));
}

static void refuse_block_options(Reader *r, Object option) {
    if (need_flag(r, option, "boundary_check"))
        fail(r, "`boundary_check` and `padding_option` go with a block pointer; with plain pointers use `mask` and "
                "`other`");
}

static Object through_block_pointer(Reader *r, const Call *call) {
    return call_with(r, prelude_function(r, PRELUDE_LANGUAGE, "_block_pointer_", call->builtin->name), call->values,
                     call->count);
}

static Object load(Reader *r, const Call *call) {
    Object pointer = argument(call, "pointer"), given_mask = argument(call, "mask"),
           given_other = argument(call, "other");
    if (is_record(pointer, "block_pointer"))
        return through_block_pointer(r, call);
    Value *pointers = need_pointers(r, pointer), *mask = need_mask(r, given_mask);
    refuse_block_options(r, argument(call, "boundary_check"));
    refuse_block_options(r, argument(call, "padding_option"));
    if (is_none(given_mask) && !is_none(given_other))
        fail(r, "`other` gives the elements that `mask` leaves out, so it needs a `mask`");
    DType element = dtype_pointee(element_of(pointers));
    Object other = is_none(given_other) ? make_tensor(literal(r, make_integer(0), element)) : given_other;
    pointers = grown_to(r, pointers, mask, need_tensor(r, other, "other"));
    Value *operands[] = {pointers, fitted(r, mask, pointers, "mask"), fitted_elements(r, other, pointers, "other")};
    Attributes attributes = access_attributes(r, call, LOAD_HINTS);
    attributes.access.is_volatile = flag_argument(r, call, "volatile");
    return build_access(r, OP_LOAD, operands, 3, attributes);
}

static Object store(Reader *r, const Call *call) {
    Object pointer = argument(call, "pointer");
    if (is_record(pointer, "block_pointer"))
        return through_block_pointer(r, call);
    Value *pointers = need_pointers(r, pointer);
    refuse_block_options(r, argument(call, "boundary_check"));
    Value *operands[] = {pointers, fitted(r, need_mask(r, argument(call, "mask")), pointers, "mask"),
                         fitted_elements(r, argument(call, "value"), pointers, "value")};
    return build_access(r, OP_STORE, operands, 3, access_attributes(r, call, STORE_HINTS));
}

// Axes of one element would only hide that the tile is a matrix.
static Shape without_unit_axes(const Shape *shape) {
    Shape squeezed = {0};
    for (int axis = 0; axis < shape->rank; axis++)
        if (shape->bits[axis])
            squeezed.bits[squeezed.rank++] = shape->bits[axis];
    return squeezed.rank ? squeezed : *shape;
}

static Value *descriptor_box(Reader *r, const Call *call, const Shape *block) {
    Builder *builder = &r->builder;
    Box box = {.base = tensor_argument(r, call, "base"), .rank = block->rank};
    box.holds = build_constant(builder, ir_scalar_type(builder->function, DTYPE_I1), 1);
    box.remainder = build_constant(builder, ir_scalar_type(builder->function, DTYPE_I64), 0);
    const Object *offsets = one_or_many(r, argument(call, "offsets"))->items;
    const Object *extents = one_or_many(r, argument(call, "extents"))->items;
    const Object *strides = one_or_many(r, argument(call, "strides"))->items;
    for (int axis = 0; axis < block->rank; axis++)
        box.axes[axis] =
            (BoxAxis){shape_extent(block, axis), offsets[axis].tensor, extents[axis].tensor, strides[axis].tensor};
    return build_box(builder, &box);
}

// For the prelude's descriptors, which have checked all the arguments. `value` is stored, or pads a load.
Object box_access(Reader *r, const Call *call) {
    Value *pointers = tensor_argument(r, call, "pointers");
    const Shape block = *shape_of(pointers), squeezed = without_unit_axes(&block);
    Value *operands[] = {pointers, fitted(r, tensor_argument(r, call, "mask"), pointers, "mask"),
                         fitted_elements(r, argument(call, "value"), pointers, "value"), NULL};
    for (int i = 0; i < ACCESS_BOX; i++)
        operands[i] = build_reshape(&r->builder, operands[i], &squeezed);
    operands[ACCESS_BOX] = descriptor_box(r, call, &block);
    Object result = build_access(r, (Opcode)call->builtin->variant, operands, COUNT_OF(operands), NO_ATTRIBUTES);
    return is_none(result) ? result : make_tensor(build_reshape(&r->builder, result.tensor, &block));
}

static bool supports_atomic(DType type, Update update) {
    int bits = dtype_bits(type);
    if (update == UPDATE_CAS)
        return bits >= 16;
    if (bits < 32)
        return update <= UPDATE_MIN && bits == 16 && dtype_is_float(type);
    bool is_bitwise = update == UPDATE_AND || update == UPDATE_OR || update == UPDATE_XOR;
    return dtype_is_integer(type) || update == UPDATE_XCHG || (dtype_is_float(type) && !is_bitwise);
}

static Object atomic(Reader *r, const Call *call) {
    Value *pointers = need_pointers(r, argument(call, "pointer"));
    Attributes attributes = NO_ATTRIBUTES;
    Update update = attributes.atomic.update = (Update)call->builtin->variant;
    attributes.atomic.order = (MemoryOrder)choice_argument(r, call, "sem", ORDERS, ORDER_ACQ_REL);
    attributes.atomic.scope = (Scope)choice_argument(r, call, "scope", SCOPES, SCOPE_GPU);
    DType element = dtype_pointee(element_of(pointers));
    if (!supports_atomic(element, update))
        fail(r, "`%s` is not supported on %s", called_title(r), spell_type(r, make_type(element).type));
    bool swaps = update == UPDATE_CAS;
    Value *operands[] = {pointers, fitted(r, need_mask(r, argument(call, "mask")), pointers, "mask"),
                         fitted_elements(r, argument(call, "val"), pointers, "val"),
                         swaps ? fitted_elements(r, argument(call, "cmp"), pointers, "cmp") : NULL};
    return build_access(r, OP_ATOMIC, operands, 3 + swaps, attributes);
}

static Object atomic_load_or_store(Reader *r, const Call *call) {
    static const Choice OF_LOADS[] = {{"acquire", ORDER_ACQUIRE}, {"relaxed", ORDER_RELAXED}, {0}};
    static const Choice OF_STORES[] = {{"release", ORDER_RELEASE}, {"relaxed", ORDER_RELAXED}, {0}};
    bool loads = call->builtin->variant == UPDATE_LOAD;
    const Choice *orders = loads ? OF_LOADS : OF_STORES;
    Attributes attributes = NO_ATTRIBUTES;
    attributes.atomic.update = (Update)call->builtin->variant;
    attributes.atomic.order = (MemoryOrder)choice_argument(r, call, "sem", orders, orders->value);
    attributes.atomic.scope = (Scope)choice_argument(r, call, "scope", SCOPES, SCOPE_GPU);
    Value *pointers = need_pointers(r, argument(call, "pointer")), *mask = need_mask(r, argument(call, "mask"));
    DType element = dtype_pointee(element_of(pointers));
    Value *values = loads ? literal(r, make_integer(0), element) : cast_to(r, tensor_argument(r, call, "val"), element);
    pointers = grown_to(r, pointers, mask, values);
    // A boolean is a byte in memory.
    DType stored = element == DTYPE_I1 ? DTYPE_U8 : element;
    Value *operands[] = {cast_to(r, pointers, dtype_pointer_to(stored)), fitted(r, mask, pointers, "mask"),
                         fitted(r, cast_to(r, values, stored), pointers, "val")};
    Object old = build_access(r, OP_ATOMIC, operands, COUNT_OF(operands), attributes);
    return loads ? make_tensor(cast_to(r, old.tensor, element)) : NONE;
}

#define ATOMIC(name, update, doc)                                                                                      \
    {"tl", "atomic_" name, "pointer val mask= sem= scope=\n" doc, atomic, BUILDS_IR, update}
const Builtin MEMORY_BUILTINS[] = {
    {"tl", "load",
     "pointer mask= other= boundary_check= padding_option= cache_modifier= eviction_policy= volatile=\n"
     "Reads the elements that `pointer` points to. Where `mask` is false nothing is read, and the result is "
     "`other`, or zero. A block pointer takes `boundary_check` and `padding_option` in place of a mask.",
     load, BUILDS_IR, 0},
    {"tl", "store",
     "pointer value mask= boundary_check= cache_modifier= eviction_policy= -> None\n"
     "Writes `value`, converted to the pointers' element type, wherever `mask` is true. A block pointer takes "
     "`boundary_check` in place of a mask.",
     store, BUILDS_IR, 0},
    ATOMIC(
        "add", UPDATE_ADD,
        "Atomically adds `val` to each element where `mask` is true, and gives the old elements. `sem` is 'acq_rel', "
        "which is the default, 'acquire', 'release' or 'relaxed'. `scope` is 'gpu', which is the default, 'cta' or "
        "'sys'."),
    ATOMIC("max", UPDATE_MAX, "As `atomic_add`, but keeps the larger of the element and `val`."),
    ATOMIC("min", UPDATE_MIN, "As `atomic_add`, but keeps the smaller of the element and `val`."),
    ATOMIC("and", UPDATE_AND, "As `atomic_add`, but with a bitwise and."),
    ATOMIC("or", UPDATE_OR, "As `atomic_add`, but with a bitwise or."),
    ATOMIC("xor", UPDATE_XOR, "As `atomic_add`, but with a bitwise exclusive or."),
    ATOMIC("xchg", UPDATE_XCHG, "As `atomic_add`, but replaces the element with `val`."),
    {"tl", "atomic_cas",
     "pointer cmp val sem= scope= mask=\n"
     "Atomically replaces each element that equals `cmp` with `val`, and gives the old elements. `sem` and `scope`"
     " are as for `atomic_add`.",
     atomic, BUILDS_IR, UPDATE_CAS},
    {"tl", "atomic_load",
     "pointer mask= sem= scope=\n"
     "Reads each element atomically. `sem` is 'acquire' or 'relaxed', and `scope` is as for `atomic_add`.",
     atomic_load_or_store, BUILDS_IR, UPDATE_LOAD},
    {"tl", "atomic_store",
     "pointer val mask= sem= scope= -> None\n"
     "Writes each element atomically. `sem` is 'release' or 'relaxed', and `scope` is as for `atomic_add`.",
     atomic_load_or_store, BUILDS_IR, UPDATE_STORE},
    {0},
};
