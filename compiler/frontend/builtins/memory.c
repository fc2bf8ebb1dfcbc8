// The language's loads, stores and atomics. Those through block pointers are passed to the prelude, which comes back
// here with tiles of pointers.
#include "compiler/frontend/tensors.h"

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

static Attributes access_attributes(Reader *r, const char *modifiers, Object cache, Object eviction) {
    Attributes attributes = NO_ATTRIBUTES;
    attributes.access.cache = (CacheHint)need_choice(r, cache, "cache_modifier", modifiers, CACHE_NONE);
    attributes.access.evict =
        (Eviction)need_choice(r, eviction, "eviction_policy", "|evict_first|evict_last", EVICT_NORMAL);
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

static Object through_block_pointer(Reader *r, const char *name, const Object *a, int count) {
    return call_with(r, prelude_function(r, PRELUDE_LANGUAGE, "_block_pointer_", name), a, count);
}

static Object load(Reader *r, const Object *a) {
    if (is_record(a[0], "block_pointer"))
        return through_block_pointer(r, "load", a, 8);
    Value *pointers = need_pointers(r, a[0]), *mask = need_mask(r, a[1]);
    refuse_block_options(r, a[3]);
    refuse_block_options(r, a[4]);
    if (is_none(a[1]) && !is_none(a[2]))
        fail(r, "`other` gives the elements that `mask` leaves out, so it needs a `mask`");
    DType element = dtype_pointee(element_of(pointers));
    Object other = is_none(a[2]) ? make_tensor(literal(r, make_integer(0), element)) : a[2];
    // A tile of pointers grows to the shapes of the others.
    if (rank_of(pointers)) {
        Shape shape = common_shape(r, shape_of(pointers), shape_of(mask));
        shape = common_shape(r, &shape, shape_of(need_tensor(r, other, "other")));
        pointers = broadcast_to(r, pointers, &shape);
    }
    Value *operands[] = {pointers, fitted(r, mask, pointers, "mask"), fitted_elements(r, other, pointers, "other")};
    Attributes attributes = access_attributes(r, "|.ca|.cg|.cv", a[5], a[6]);
    attributes.access.is_volatile = need_flag(r, a[7], "volatile");
    return build_access(r, OP_LOAD, operands, 3, attributes);
}

static Object store(Reader *r, const Object *a) {
    if (is_record(a[0], "block_pointer"))
        return through_block_pointer(r, "store", a, 6);
    Value *pointers = need_pointers(r, a[0]);
    refuse_block_options(r, a[3]);
    Value *operands[] = {pointers, fitted(r, need_mask(r, a[2]), pointers, "mask"),
                         fitted_elements(r, a[1], pointers, "value")};
    return build_access(r, OP_STORE, operands, 3, access_attributes(r, "||.cg||.wb|.cs|.wt", a[4], a[5]));
}

static bool supports_atomic(DType type, Update update) {
    int bits = dtype_bits(type);
    if (update == UPDATE_CAS)
        return bits >= 16;
    if (bits < 32)
        return update == UPDATE_ADD && bits == 16 && dtype_is_float(type);
    bool is_bitwise = update == UPDATE_AND || update == UPDATE_OR || update == UPDATE_XOR;
    return dtype_is_integer(type) || update == UPDATE_XCHG || (dtype_is_float(type) && !is_bitwise);
}

// The arguments are (pointer, val, mask, sem, scope), or for `cas` (pointer, cmp, val, sem, scope).
static Object atomic(Reader *r, const Object *a) {
    Value *pointers = need_pointers(r, a[0]);
    Attributes attributes = NO_ATTRIBUTES;
    Update update = attributes.atomic.update = (Update)r->now.builtin->variant;
    attributes.atomic.order =
        (MemoryOrder)need_choice(r, a[3], "sem", "relaxed|acquire|release|acq_rel", ORDER_ACQ_REL);
    attributes.atomic.scope = (Scope)need_choice(r, a[4], "scope", "gpu|cta|sys", SCOPE_GPU);
    DType element = dtype_pointee(element_of(pointers));
    if (!supports_atomic(element, update))
        fail(r, "`%s` is not supported on %s", called_title(r), spell_type(r, make_type(element).type));
    bool swaps = update == UPDATE_CAS;
    Value *operands[] = {pointers, fitted(r, need_mask(r, swaps ? NONE : a[2]), pointers, "mask"),
                         fitted_elements(r, a[1 + swaps], pointers, "val"),
                         swaps ? fitted_elements(r, a[1], pointers, "cmp") : NULL};
    return build_access(r, OP_ATOMIC, operands, 3 + swaps, attributes);
}

#define ATOMIC(name, update) {"tl", "atomic_" name, "pointer val mask= sem= scope=", atomic, BUILDS_IR, update}
const Builtin MEMORY_BUILTINS[] = {
    {"tl", "load", "pointer mask= other= boundary_check= padding_option= cache_modifier= eviction_policy= volatile=",
     load, BUILDS_IR, 0},
    {"tl", "store", "pointer value mask= boundary_check= cache_modifier= eviction_policy=", store, BUILDS_IR, 0},
    ATOMIC("add", UPDATE_ADD),
    ATOMIC("max", UPDATE_MAX),
    ATOMIC("min", UPDATE_MIN),
    ATOMIC("and", UPDATE_AND),
    ATOMIC("or", UPDATE_OR),
    ATOMIC("xor", UPDATE_XOR),
    ATOMIC("xchg", UPDATE_XCHG),
    {"tl", "atomic_cas", "pointer cmp val sem= scope=", atomic, BUILDS_IR, UPDATE_CAS},
    {0},
};
