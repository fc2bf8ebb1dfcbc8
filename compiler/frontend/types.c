// The language's types as objects: their names, attributes and constructors.
#include "compiler/frontend/builtins/builtins.h"
#include "compiler/frontend/data_model.h"
#include "compiler/frontend/modules/modules.h"
#include "compiler/frontend/tensors.h"

#define BIT(type) (1u << DTYPE_##type)
enum {
    SIGNED = BIT(I8) | BIT(I16) | BIT(I32) | BIT(I64),
    UNSIGNED = BIT(I1) | BIT(U8) | BIT(U16) | BIT(U32) | BIT(U64),
    FP8 = BIT(FP8E4) | BIT(FP8E5) | BIT(FP8E4B15),
    STANDARD_FLOATS = BIT(FP16) | BIT(BF16) | BIT(FP32) | BIT(FP64),
    FOREIGN_SHIFT = 16, // foreign types have the bits from here on
    FOREIGN_FP8 = 3 << (FOREIGN_SHIFT + 1),
    IS_POINTER = 1 << 24,
    IS_BLOCK = 1 << 25,
};

static const char *const NAMES[DTYPE_NUMBER_COUNT] = {
#define NUMBER_TYPE(id, public, name, language_name, ...) language_name,
#include "support/types.def"
#undef NUMBER_TYPE
};

static const struct {
    const char *name, *spelling;
} FOREIGN[] = {
    {"", ""},
    {"float8e4b8", "fp8e4b8"},
    {"float8e5b16", "fp8e5b16"},
    {"void", "void"},
};

const char *foreign_type_name(int foreign) {
    return FOREIGN[foreign].spelling;
}

Object named_type(const char *name) {
    for (DType type = 0; type < DTYPE_NUMBER_COUNT; type++)
        if (*NAMES[type] == *name && strcmp(NAMES[type], name) == 0)
            return make_type(type);
    for (int i = 1; i < COUNT_OF(FOREIGN); i++)
        if (strcmp(FOREIGN[i].name, name) == 0)
            return (Object){.kind = OBJECT_TYPE, .type = {.element = DTYPE_FP8E4, .foreign = i}};
    return strcmp(name, "pi32_t") == 0 ? make_type(dtype_pointer_to(DTYPE_I32)) : UNBOUND;
}

static Object test_type(Reader *r, const Call *call) {
    (void)r;
    TypeObject type = argument(call, "self").type;
    int bit = type.shape                       ? IS_BLOCK
              : dtype_is_pointer(type.element) ? IS_POINTER
                                               : 1 << (type.foreign ? FOREIGN_SHIFT + type.foreign : (int)type.element);
    return make_bool(call->builtin->variant & bit);
}

enum { LOWEST, HIGHEST };

static Object integer_limit(Reader *r, const Call *call) {
    Object self = argument(call, "self");
    DType type = self.type.element;
    if (!dtype_is_integer(type))
        fail_argument(r, "self", "an integer type", self);
    __int128 count = (__int128)1 << dtype_bits(type), lowest = dtype_is_signed(type) ? -count / 2 : 0;
    return make_integer(call->builtin->variant == HIGHEST ? lowest + count - 1 : lowest);
}

static Object with_element(Reader *r, const Call *call) {
    Object type = make_type(dtype_argument(r, call, "element_ty"));
    type.type.shape = argument(call, "self").type.shape;
    return type;
}

static Object block_shape(Reader *r, const Call *call) {
    Object self = argument(call, "self");
    return shape_object(r, self.type.shape ? self.type.shape : &(Shape){0});
}

#define TEST(name, types) {"dtype", name, "self", test_type, 0, types}
static const Builtin METHODS[] = {
    TEST("is_int", SIGNED | UNSIGNED),
    TEST("is_int_signed", SIGNED),
    TEST("is_int_unsigned", UNSIGNED),
    TEST("is_floating", FP8 | FOREIGN_FP8 | STANDARD_FLOATS),
    TEST("is_standard_floating", STANDARD_FLOATS),
    TEST("is_ptr", IS_POINTER),
    TEST("is_block", IS_BLOCK),
    TEST("is_const", 0),
    TEST("is_bool", BIT(I1)),
    TEST("is_int1", BIT(I1)),
    TEST("is_int8", BIT(I8)),
    TEST("is_int16", BIT(I16)),
    TEST("is_int32", BIT(I32)),
    TEST("is_int64", BIT(I64)),
    TEST("is_uint8", BIT(U8)),
    TEST("is_uint16", BIT(U16)),
    TEST("is_uint32", BIT(U32)),
    TEST("is_uint64", BIT(U64)),
    TEST("is_fp16", BIT(FP16)),
    TEST("is_bf16", BIT(BF16)),
    TEST("is_fp32", BIT(FP32)),
    TEST("is_fp64", BIT(FP64)),
    TEST("is_fp8", FP8 | FOREIGN_FP8),
    TEST("is_fp8e4nv", BIT(FP8E4)),
    TEST("is_fp8e5", BIT(FP8E5)),
    TEST("is_fp8e4b15", BIT(FP8E4B15)),
    TEST("is_fp8e4b8", 2 << FOREIGN_SHIFT),
    TEST("is_fp8e5b16", 4 << FOREIGN_SHIFT),
    {"dtype", "get_int_min_value", "self", integer_limit, 0, LOWEST},
    {"dtype", "get_int_max_value", "self", integer_limit, 0, HIGHEST},
    {"dtype", "with_element_ty", "self element_ty", with_element, 0, 0},
    {"dtype", "get_block_shapes", "self", block_shape, 0, 0},
    {0},
};

typedef enum Property { ELEMENT, SCALAR, NAME, BITS, INTEGER_BITS, BYTES, MANTISSA, BIAS, SHAPE, NUMEL } Property;
static const char *const PROPERTIES[] = {
    [ELEMENT] = "element_ty",
    [SCALAR] = "scalar",
    [NAME] = "name",
    [BITS] = "primitive_bitwidth",
    [INTEGER_BITS] = "int_bitwidth",
    [BYTES] = "itemsize",
    [MANTISSA] = "fp_mantissa_width",
    [BIAS] = "exponent_bias",
    [SHAPE] = "shape",
    [NUMEL] = "numel",
};

static Object type_property(Reader *r, TypeObject type, Property property) {
    static const struct {
        int mantissa_bits, bias;
    } FLOATS[DTYPE_NUMBER_COUNT] = {[DTYPE_FP8E4] = {3, 7},   [DTYPE_FP8E5] = {2, 15}, [DTYPE_FP8E4B15] = {3, 15},
                                    [DTYPE_FP16] = {10, 15},  [DTYPE_BF16] = {7, 127}, [DTYPE_FP32] = {23, 127},
                                    [DTYPE_FP64] = {52, 1023}};
    DType element = type.element;
    bool is_float = dtype_is_float(element);
    switch (property) {
    case ELEMENT:
        return type.shape                  ? make_type(element)
               : dtype_is_pointer(element) ? make_type(dtype_pointee(element))
                                           : UNBOUND;
    case SCALAR: return (Object){.kind = OBJECT_TYPE, .type = {.element = element, .foreign = type.foreign}};
    case NAME: return make_string(spell_type(r, type));
    case BITS: return make_integer(dtype_bits(element));
    case INTEGER_BITS: return dtype_is_integer(element) ? make_integer(dtype_bits(element)) : UNBOUND;
    case BYTES: return make_integer(dtype_bits(element) / 8);
    case MANTISSA: return is_float ? make_integer(FLOATS[element].mantissa_bits) : UNBOUND;
    case BIAS: return is_float ? make_integer(FLOATS[element].bias) : UNBOUND;
    case SHAPE: return type.shape ? shape_object(r, type.shape) : UNBOUND;
    default: return type.shape ? make_integer(shape_elements(type.shape)) : UNBOUND;
    }
}

Object type_attribute(Reader *r, TypeObject type, const char *name) {
    for (int i = 0; i < COUNT_OF(PROPERTIES); i++)
        if (strcmp(PROPERTIES[i], name) == 0)
            return type_property(r, type, (Property)i);
    Object method = find_builtin(METHODS, name);
    return method.kind ? make_pair(r, OBJECT_METHOD, method, (Object){.kind = OBJECT_TYPE, .type = type}) : UNBOUND;
}

void suggest_from_types(Suggestion *suggestion, bool of_attributes) {
    for (int i = 0; i < (of_attributes ? COUNT_OF(PROPERTIES) : COUNT_OF(NAMES)); i++)
        suggestion_consider(suggestion, of_attributes ? PROPERTIES[i] : NAMES[i]);
    for (const Builtin *method = METHODS; of_attributes && method->name; method++)
        suggestion_consider(suggestion, method->name);
}

static Object dtype_by_name(Reader *r, const Call *call) {
    const char *name = string_argument(r, call, "name");
    for (DType type = 0; type < DTYPE_NUMBER_COUNT; type++)
        if (strcmp(spell_type(r, make_type(type).type), name) == 0)
            return make_type(type);
    fail_argument(r, "name", "a type's name such as 'fp32' or 'int8'", argument(call, "name"));
}

static Object pointer_type(Reader *r, const Call *call) {
    DType pointer = dtype_pointer_to(dtype_argument(r, call, "element_ty"));
    if (pointer >= DTYPE_LIMIT)
        fail(r, "pointers are nested deeper than the limit of %d", DTYPE_LIMIT / POINTER_STEP - 1);
    Object space = argument(call, "address_space");
    if (!is_none(space) && !objects_equal(r, space, make_integer(1)) && !objects_equal(r, space, make_string("global")))
        fail(r, "only pointers to global memory, address space 1, are supported");
    return make_type(pointer);
}

static Object block_type(Reader *r, const Call *call) {
    Object type = make_type(dtype_argument(r, call, "element_ty"));
    Shape shape = need_shape(r, argument(call, "shape"), "shape");
    type.type.shape = job_copy(r->job, &shape, sizeof shape);
    return type;
}

static Object integer_type(Reader *r, const Call *call) {
    int64_t bits = integer_argument(r, call, "bitwidth");
    if (bits != 1 && bits != 8 && bits != 16 && bits != 32 && bits != 64)
        fail_argument(r, "bitwidth", "1, 8, 16, 32 or 64", argument(call, "bitwidth"));
    return make_type(bits == 1 ? DTYPE_I1 : dtype_integer((int)bits, flag_argument(r, call, "signed")));
}

Object only_a_class(Reader *r, const Call *call) {
    (void)call;
    fail(r, "calling `%s` is not supported; it serves in annotations and `isinstance`", called_title(r));
}

static Object wrap_constant(Reader *r, const Call *call) {
    Object constant = argument(call, "value");
    constant.is_wrapped = r->now.running && !r->options.resolve;
    return constant;
}

static Object compound_type(Reader *r, const char *kind, const char *const *field, Object content) {
    return make_record(r, kind, field, &content, 1);
}

static const char *const VALUE_FIELD[] = {"value"}, *const TYPES_FIELD[] = {"types"};

Object type_of_value(Reader *r, Object value) {
    if (value.kind == OBJECT_MODULE || value.kind == OBJECT_RECORD)
        return UNBOUND;
    if (!is_list(value))
        return compound_type(r, "constexpr_type", VALUE_FIELD, value);
    Object types = make_sequence(r, OBJECT_TUPLE, NULL, value.sequence->count);
    descend(r);
    for (int i = 0; i < value.sequence->count; i++)
        types.sequence->items[i] = get_attribute(r, value.sequence->items[i], "type");
    ascend(r);
    return compound_type(r, "tuple_type", TYPES_FIELD, types);
}

static Object constant_type(Reader *r, const Call *call) {
    Object value = constant_of(argument(call, "value"));
    // Triton 3.6 gives a constant tuple this type, and later releases a tuple of types, so the two are one here.
    return is_list(value) ? type_of_value(r, value) : compound_type(r, "constexpr_type", VALUE_FIELD, value);
}

static Object tuple_type(Reader *r, const Call *call) {
    const Sequence *types = items_of(r, argument(call, "types"));
    return compound_type(r, "tuple_type", TYPES_FIELD, make_sequence(r, OBJECT_TUPLE, types->items, types->count));
}

const Builtin TYPE_BUILTINS[] = {
    {"tl", "constexpr_type",
     "value -> Any\n"
     "The type of a constant.",
     constant_type, 0, 0},
    {"tl", "tuple_type",
     "types fields= -> Any\n"
     "The type of a tuple whose members have these types, and perhaps names.",
     tuple_type, 0, 0},
    {"tl", "constexpr",
     "value -> Any\n"
     "As an annotation, makes a parameter or a variable a compile-time constant. As a call, marks a global that "
     "kernels may read.",
     wrap_constant, TAKES_UNKNOWN, 0},
    {"tl", "dtype",
     "name -> dtype\n"
     "The element type of that name, such as 'fp32'.",
     dtype_by_name, 0, 0},
    {"tl", "pointer_type",
     "element_ty address_space= const= -> dtype\n"
     "The type of a pointer to such elements in global memory.",
     pointer_type, 0, 0},
    {"tl", "block_type",
     "element_ty shape -> dtype\n"
     "The type of a tile of such elements.",
     block_type, 0, 0},
    {"tl", "get_int_dtype",
     "bitwidth signed -> dtype\n"
     "The integer type of that many bits.",
     integer_type, 0, 0},
    {"tl", "tensor",
     "*arguments -> Any\n"
     "The class of run-time values, be they tiles or scalars. Each function of the language is also a method of "
     "its first argument.",
     only_a_class, 0, 0},
    {"tl", "tensor_descriptor",
     "*arguments -> Any\n"
     "The class of what `make_tensor_descriptor` gives.",
     only_a_class, 0, 0},
    {"tl", "const",
     "*arguments -> Any\n"
     "As an annotation, says that a kernel only reads through a pointer. tilec makes no use of it.",
     only_a_class, 0, 0},
    {0},
};
