#include "compiler/frontend/tensors.h"

#include <float.h>
#include <math.h>

#include "compiler/frontend/builtins/builtins.h"
#include "compiler/frontend/data_model.h"
#include "compiler/frontend/modules/modules.h"

const Type *tile_type(Reader *r, DType element, const Shape *shape) {
    return ir_tile_type(r->builder.function, element, shape, NULL);
}

const char *type_text(Reader *r, const Value *value) {
    return spell_type(r, (TypeObject){.element = element_of(value), .shape = rank_of(value) ? shape_of(value) : NULL});
}

static const char *element_text(Reader *r, DType type) {
    return spell_type(r, make_type(type).type);
}

Value *literal(Reader *r, Object number, DType type) {
    const Type *scalar = ir_scalar_type(r->builder.function, type);
    if (is_integer(number) && dtype_is_float(type) && number.integer > INT64_MIN && number.integer <= UINT64_MAX) {
        uint64_t magnitude = (uint64_t)(number.integer < 0 ? -number.integer : number.integer);
        return build_constant(
            &r->builder, scalar,
            float_from_integer(dtype_float_format(type), number.integer < 0, magnitude, ROUND_NEAREST_EVEN));
    }
    if (dtype_is_float(type))
        return build_float(&r->builder, scalar, real_of(number));
    if (!is_integer(number))
        return cast_to(r, literal(r, number, DTYPE_FP64), type);
    uint64_t bits = type == DTYPE_I1 ? number.integer != 0 : (uint64_t)number.integer & low_mask(dtype_bits(type));
    return build_constant(&r->builder, scalar, bits);
}

static DType natural_type(Reader *r, Object number) {
    if (number.kind == OBJECT_BOOL)
        return DTYPE_I1;
    if (number.kind == OBJECT_FLOAT) {
        double size = fabs(number.real);
        return isfinite(size) && size != 0 && (size < FLT_MIN || size > FLT_MAX) ? DTYPE_FP64 : DTYPE_FP32;
    }
    __int128 value = number.integer;
    if (value < INT64_MIN || value > UINT64_MAX)
        fail(r, "%s does not fit in 64 bits", describe(r, number));
    return value < INT32_MIN     ? DTYPE_I64
           : value <= INT32_MAX  ? DTYPE_I32
           : value <= UINT32_MAX ? DTYPE_U32
           : value <= INT64_MAX  ? DTYPE_I64
                                 : DTYPE_U64;
}

static DType operand_type(Reader *r, Object object) {
    if (is_unknown(object))
        fail_for_unknown(r, object);
    if (!is_tensor(object) && !is_number(object))
        fail(r, "a number or a tile is needed here, not %s", describe(r, object));
    return is_tensor(object) ? element_of(object.tensor) : natural_type(r, object);
}

Value *to_tensor(Reader *r, Object object) {
    DType type = operand_type(r, object);
    return is_tensor(object) ? object.tensor : literal(r, object, type);
}

static bool holds_number(Reader *r, Object object) {
    bool is_found = is_number(object);
    descend(r);
    for (int i = 0; !is_found && is_list(object) && i < object.sequence->count; i++)
        is_found = holds_number(r, object.sequence->items[i]);
    ascend(r);
    return is_found;
}

Object materialise(Reader *r, Object object, bool stays_fixed) {
    if (is_number(object))
        return (Object){.kind = OBJECT_TENSOR, .is_fixed = stays_fixed, .tensor = to_tensor(r, object)};
    if (!is_list(object) || (is_kernel_list(object) && !object.host && !holds_number(r, object)))
        return object;
    object = copy_sequence(r, object);
    descend(r);
    for (int i = 0; i < object.sequence->count; i++)
        object.sequence->items[i] = materialise(r, object.sequence->items[i], stays_fixed);
    ascend(r);
    return object;
}

Object constant_of(Object object) {
    const Op *op = is_tensor(object) && object.is_fixed ? ir_made_by(object.tensor, OP_CONSTANT) : NULL;
    if (!op || rank_of(object.tensor) || dtype_is_pointer(element_of(object.tensor)))
        return object;
    DType type = element_of(object.tensor);
    uint64_t bits = op->attributes.bits;
    if (dtype_is_float(type))
        return make_float(float_decode(dtype_float_format(type), bits));
    if (type == DTYPE_I1)
        return make_bool(bits);
    return dtype_is_signed(type) ? make_integer(sign_extend(bits, dtype_bits(type))) : make_integer(bits);
}

// No GPU converts fp8e4b15. It has the bias of fp16, so its exponent and fraction are an fp16's, 7 bits lower.
static Value *from_e4b15(Builder *builder, Value *value) {
    Value *bits = build_cast(builder, build_bitcast(builder, value, DTYPE_I8), DTYPE_I16);
    Value *shifted = build_binary(builder, OP_SHL, bits, build_constant(builder, bits->type, 7));
    // Extending the sign has also put it in the exponent's top bit.
    return build_bitcast(builder, build_binary(builder, OP_AND, shifted, build_constant(builder, bits->type, 0xBF80)),
                         DTYPE_FP16);
}

// A number's bits in fp8e4b15 are those of 256 times that number in fp8e4nv.
static Value *to_e4b15(Reader *r, Value *value, Rounding rounding) {
    Value *wide = element_of(value) == DTYPE_FP64 ? value : cast_to(r, value, DTYPE_FP32);
    Value *scaled = build_binary(&r->builder, OP_MUL, wide, build_float(&r->builder, wide->type, 256));
    return build_bitcast(&r->builder, cast_number(r, scaled, DTYPE_FP8E4, rounding), DTYPE_FP8E4B15);
}

// torch.compile widens all that it loads, even to copy it. The builder may not fold this: it keeps the bits of a NaN,
// which the casts do not, and a pass must change no result.
static Value *before_widening(Value *value, DType type) {
    const Op *cast = ir_made_by(value, OP_CAST);
    bool is_widened = cast && element_of(value) == DTYPE_FP32 && (type == DTYPE_FP16 || type == DTYPE_BF16);
    return is_widened && element_of(cast->operands[0]) == type ? cast->operands[0] : NULL;
}

Value *cast_number(Reader *r, Value *value, DType type, Rounding rounding) {
    Value *original = before_widening(value, type);
    if (original)
        return original;
    if (element_of(value) == DTYPE_FP8E4B15)
        value = from_e4b15(&r->builder, value);
    if (type == DTYPE_FP8E4B15)
        return to_e4b15(r, value, rounding);
    if (rounding == ROUND_NEAREST_EVEN)
        return build_cast(&r->builder, value, type);
    Attributes attributes = NO_ATTRIBUTES;
    attributes.rounding = rounding;
    return build(&r->builder, OP_CAST, tile_type(r, type, shape_of(value)), &value, 1, attributes);
}

Value *cast_to(Reader *r, Value *value, DType type) {
    DType from = element_of(value);
    if (from == type)
        return value;
    if (!dtype_is_pointer(from) && !dtype_is_pointer(type))
        return cast_number(r, value, type, ROUND_NEAREST_EVEN);
    if (dtype_is_pointer(from) && type == DTYPE_I1)
        return build_cast(&r->builder, build_bitcast(&r->builder, value, DTYPE_U64), type);
    if (dtype_is_float(from) || dtype_bits(type) != 64 || dtype_is_float(type))
        fail(r, "%s cannot be converted to %s; a pointer converts only to another, or to and from a 64-bit integer",
             element_text(r, from), element_text(r, type));
    return build_bitcast(&r->builder, dtype_bits(from) < 64 ? build_cast(&r->builder, value, DTYPE_U64) : value, type);
}

Value *reshape_to(Reader *r, Value *value, const Shape *shape) {
    if (shape_equal(shape_of(value), shape))
        return value;
    return rank_of(value) ? build_reshape(&r->builder, value, shape) : build_broadcast(&r->builder, value, shape);
}

static Shape padded(const Shape *shape, int rank) {
    Shape wider = {.rank = (uint8_t)rank};
    memcpy(wider.bits + rank - shape->rank, shape->bits, shape->rank);
    return wider;
}

Value *broadcast_to(Reader *r, Value *value, const Shape *shape) {
    if (shape_equal(shape_of(value), shape))
        return value;
    if (!rank_of(value))
        return build_broadcast(&r->builder, value, shape);
    bool agrees = rank_of(value) <= shape->rank;
    Shape from = agrees ? padded(shape_of(value), shape->rank) : *shape;
    for (int axis = 0; axis < shape->rank; axis++)
        agrees &= !from.bits[axis] || from.bits[axis] == shape->bits[axis];
    if (!agrees)
        fail(r, "the shape %s cannot be broadcast to %s", spell_shape(r, shape_of(value)), spell_shape(r, shape));
    value = reshape_to(r, value, &from);
    return shape_equal(&from, shape) ? value : build_broadcast(&r->builder, value, shape);
}

Shape common_shape(Reader *r, const Shape *a, const Shape *b) {
    int rank = max_int(a->rank, b->rank);
    Shape common = padded(a, rank), other = padded(b, rank);
    for (int axis = 0; axis < rank; axis++) {
        if (common.bits[axis] && other.bits[axis] && common.bits[axis] != other.bits[axis])
            fail(r, "the shapes %s and %s cannot be broadcast together: %d differs from %d%s", spell_shape(r, a),
                 spell_shape(r, b), shape_extent(&common, axis), shape_extent(&other, axis),
                 a->rank == 1 || b->rank == 1 ? "; to set them on different axes, write `[:, None]` and `[None, :]`"
                                              : "");
        common.bits[axis] |= other.bits[axis];
    }
    check_shape(r, &common);
    return common;
}

void broadcast_together(Reader *r, Value **values, int count) {
    Shape shape = {0};
    for (int i = 0; i < count; i++)
        shape = common_shape(r, &shape, shape_of(values[i]));
    for (int i = 0; i < count; i++)
        values[i] = broadcast_to(r, values[i], &shape);
}

DType promote_integers(DType a, DType b) {
    if (dtype_bits(a) != dtype_bits(b))
        return dtype_bits(a) > dtype_bits(b) ? a : b;
    return dtype_is_signed(a) ? b : a;
}

// Booleans, then integers, then floats.
static int kind_of(DType type) {
    return dtype_is_float(type) ? 2 : type != DTYPE_I1;
}

static DType promote(Reader *r, DType a, DType b, bool divides) {
    if (a == DTYPE_FP64 || b == DTYPE_FP64)
        return DTYPE_FP64;
    if (a == DTYPE_FP32 || b == DTYPE_FP32)
        return DTYPE_FP32;
    if (a == DTYPE_FP16 || b == DTYPE_FP16)
        return DTYPE_FP16;
    if (a == DTYPE_BF16 || b == DTYPE_BF16)
        return a == b ? DTYPE_BF16 : DTYPE_FP32;
    if (dtype_is_fp8(a) && dtype_is_fp8(b))
        return a == b ? a : DTYPE_FP16;
    if (dtype_is_fp8(a) || dtype_is_fp8(b))
        fail(r, "%s and %s have no common type; convert one with `.to(...)`", element_text(r, a), element_text(r, b));
    if (divides && dtype_is_signed(a) != dtype_is_signed(b))
        fail(r, "%s and %s differ in signedness, so they cannot be divided; convert one with `.to(...)`",
             element_text(r, a), element_text(r, b));
    return promote_integers(a, b);
}

static bool fits(Object number, DType type) {
    if (!is_integer(number) || !dtype_is_integer(type))
        return true;
    __int128 count = (__int128)1 << dtype_bits(type), lowest = dtype_is_signed(type) ? -count / 2 : 0;
    return number.integer >= lowest && number.integer < lowest + count;
}

static void check_fits(Reader *r, Object number, DType type) {
    if (!fits(number, type))
        fail(r, "%s does not fit in %s, the type of the other operand; widen that with `.to(...)`", describe(r, number),
             element_text(r, type));
}

void unify(Reader *r, Object left, Object right, bool divides, Value *unified[2]) {
    const Object sides[2] = {left, right};
    DType types[2] = {operand_type(r, left), operand_type(r, right)};
    if (dtype_is_pointer(types[0]) || dtype_is_pointer(types[1]))
        fail(r, "this arithmetic does not apply to pointers: its operands are %s and %s", describe(r, left),
             describe(r, right));
    int tensor = is_tensor(right);
    bool adopts = is_tensor(left) != is_tensor(right) && kind_of(types[!tensor]) <= kind_of(types[tensor]);
    DType type = adopts ? types[tensor] : promote(r, types[0], types[1], divides);
    if (divides && dtype_is_float(type) && type != DTYPE_FP64)
        type = DTYPE_FP32;
    for (int i = 0; i < 2; i++) {
        check_fits(r, sides[i], type);
        unified[i] = is_tensor(sides[i]) ? cast_to(r, sides[i].tensor, type) : literal(r, sides[i], type);
    }
    broadcast_together(r, unified, 2);
}

Value *elementwise(Reader *r, Opcode code, Value *const *operands, int count, Attributes attributes) {
    DType type = element_of(operands[0]), working = dtype_is_fp8(type) ? DTYPE_FP16 : type;
    Value *widened[3];
    for (int i = 0; i < count; i++)
        widened[i] = cast_to(r, operands[i], working);
    const Type *result =
        ir_with_element(r->builder.function, operands[0]->type, code == OP_COMPARE ? DTYPE_I1 : working);
    Value *value = build(&r->builder, code, result, widened, count, attributes);
    return code == OP_COMPARE ? value : cast_to(r, value, type);
}

static bool is_pointer(Object object) {
    return is_tensor(object) && dtype_is_pointer(element_of(object.tensor));
}

static void unify_or_match_pointers(Reader *r, Object left, Object right, Value *unified[2]) {
    if (!is_pointer(left) && !is_pointer(right)) {
        unify(r, left, right, false, unified);
        return;
    }
    if (operand_type(r, left) != operand_type(r, right))
        fail(r, "%s and %s have no common type", describe(r, left), describe(r, right));
    unified[0] = left.tensor;
    unified[1] = right.tensor;
    broadcast_together(r, unified, 2);
}

Value *select_between(Reader *r, Object condition, Object if_true, Object if_false) {
    Value *values[3] = {cast_to(r, to_tensor(r, condition), DTYPE_I1)};
    unify_or_match_pointers(r, if_true, if_false, values + 1);
    broadcast_together(r, values, 3);
    return build_select(&r->builder, values[0], values[1], values[2]);
}

static Value *offset_pointer(Reader *r, Operator op, Object pointer, Object offset) {
    Value *values[2] = {pointer.tensor, to_tensor(r, offset)};
    DType type = element_of(values[1]);
    if (!dtype_is_integer(type))
        fail(r, "a pointer moves by an integer, not by %s%s", describe(r, offset),
             dtype_is_float(type) ? "; `/` gives a float, and `//` an integer" : "");
    if (op == OPERATOR_SUB) {
        values[1] = cast_to(r, values[1], dtype_is_signed(type) ? type : DTYPE_I64);
        values[1] = build_binary(&r->builder, OP_SUB, build_constant(&r->builder, values[1]->type, 0), values[1]);
    }
    broadcast_together(r, values, 2);
    return build_binary(&r->builder, OP_ADDPTR, values[0], values[1]);
}

bool promotes_as_3_9(const Reader *r) {
    return r->follows_3_9 && !r->now.frame->file->is_prelude;
}

// Triton 3.9 refuses a number that does not fit. Here it keeps its own type, as before.
Object typed_beside(Reader *r, Object number, Object other) {
    if (!is_number(number) || !is_tensor(other) || is_pointer(other))
        return number;
    DType type = element_of(other.tensor);
    bool adopts = promotes_as_3_9(r) && kind_of(natural_type(r, number)) <= kind_of(type) && fits(number, type);
    return adopts || type == DTYPE_FP64 ? make_tensor(literal(r, number, type)) : number;
}

static Value *compare(Reader *r, Operator op, Object left, Object right) {
    Value *values[] = {to_tensor(r, typed_beside(r, left, right)), to_tensor(r, typed_beside(r, right, left))};
    unify_or_match_pointers(r, make_tensor(values[0]), make_tensor(values[1]), values);
    Attributes attributes = NO_ATTRIBUTES;
    attributes.predicate = (Predicate)(op - OPERATOR_EQ);
    return elementwise(r, OP_COMPARE, values, 2, attributes);
}

// The operands are promoted together, but the fill follows the sign of the tensor on the left.
static Value *shift_right(Reader *r, Object left, Value *const values[2]) {
    DType type = element_of(values[0]);
    if (!is_tensor(left) || type == DTYPE_I1)
        return build_binary(&r->builder, OP_SHR, values[0], values[1]);
    DType working = dtype_integer(dtype_bits(type), dtype_is_signed(element_of(left.tensor)));
    Value *places = cast_to(r, values[1], working);
    Value *shifted = build_binary(&r->builder, OP_SHR, cast_to(r, values[0], working), places);
    return cast_to(r, shifted, type);
}

static Value *arithmetic(Reader *r, Operator op, Object left, Object right) {
    static const Opcode CODES[] = {
        [OPERATOR_ADD] = OP_ADD,   [OPERATOR_SUB] = OP_SUB,     [OPERATOR_MUL] = OP_MUL,
        [OPERATOR_DIV] = OP_DIV,   [OPERATOR_MOD] = OP_REM,     [OPERATOR_FLOOR_DIV] = OP_DIV,
        [OPERATOR_SHL] = OP_SHL,   [OPERATOR_SHR] = OP_SHR,     [OPERATOR_BIT_AND] = OP_AND,
        [OPERATOR_BIT_OR] = OP_OR, [OPERATOR_BIT_XOR] = OP_XOR,
    };
    Value *values[2];
    unify(r, left, right, op == OPERATOR_DIV || op == OPERATOR_FLOOR_DIV || op == OPERATOR_MOD, values);
    bool is_float = dtype_is_float(element_of(values[0]));
    if (is_float && (op == OPERATOR_FLOOR_DIV || op >= OPERATOR_SHL))
        fail(r, "`%s` takes integers, not %s and %s%s", operator_spelling(op), describe(r, left), describe(r, right),
             op == OPERATOR_FLOOR_DIV ? "; use `tl.floor(a / b)`"
             : op >= OPERATOR_BIT_AND ? "; comparisons beside it need parentheses, as in `(a < b) & (c < d)`"
                                      : "");
    for (int i = 0; op == OPERATOR_DIV && !is_float && i < 2; i++)
        values[i] = cast_to(r, values[i], DTYPE_FP32);
    return op == OPERATOR_SHR ? shift_right(r, left, values) : elementwise(r, CODES[op], values, 2, NO_ATTRIBUTES);
}

// A constant operand is passed on too, since it may have more digits than the result's type.
static Value *power(Reader *r, Object base, Object exponent) {
    Value *values[2];
    bool is_reciprocal = is_integer(exponent) && exponent.integer < 0;
    unify(r, base, is_reciprocal ? make_float(real_of(exponent)) : exponent, false, values);
    Object operands[] = {make_tensor(values[0]), make_tensor(values[1]), is_number(base) ? base : NONE,
                         is_number(exponent) ? exponent : NONE};
    return call_with(r, prelude_function(r, PRELUDE_LANGUAGE, "_", "power"), operands, COUNT_OF(operands)).tensor;
}

static Value *binary(Reader *r, Operator op, Object left, Object right) {
    bool are_operands = (is_tensor(left) || is_number(left)) && (is_tensor(right) || is_number(right));
    if (!are_operands)
        fail(r, "`%s` does not apply to %s and %s", operator_spelling(op), describe(r, left), describe(r, right));
    if (op == OPERATOR_POW)
        return power(r, left, right);
    if (op == OPERATOR_MATMUL)
        fail(r, "`@` is not supported; use `tl.dot`");
    if (op == OPERATOR_AND || op == OPERATOR_OR) {
        if (operand_type(r, left) == DTYPE_I1 && operand_type(r, right) == DTYPE_I1)
            return arithmetic(r, op == OPERATOR_AND ? OPERATOR_BIT_AND : OPERATOR_BIT_OR, left, right);
        return op == OPERATOR_AND ? select_between(r, left, right, left) : select_between(r, left, left, right);
    }
    if (op >= OPERATOR_EQ)
        return compare(r, op, left, right);
    if (is_pointer(left) && (op == OPERATOR_ADD || op == OPERATOR_SUB))
        return offset_pointer(r, op, left, right);
    if (is_pointer(right) && op == OPERATOR_ADD)
        return offset_pointer(r, op, right, left);
    return arithmetic(r, op, left, right);
}

static bool is_fixed(Object object) {
    return !is_tensor(object) || object.is_fixed;
}

Object tensor_binary(Reader *r, Operator op, Object left, Object right) {
    if (op == OPERATOR_POW && is_number(constant_of(left)) && is_number(constant_of(right)))
        return materialise(r, apply_binary(r, op, constant_of(left), constant_of(right)), true);
    Object result = make_tensor(binary(r, op, left, right));
    result.is_fixed = is_fixed(left) && is_fixed(right);
    return result;
}

// `-x` is `0 - x`. For a float the zero is negative, so that zeros change their sign too.
Object tensor_unary(Reader *r, Operator op, Object operand) {
    DType type = element_of(operand.tensor);
    if (op == OPERATOR_ADD)
        return operand;
    if (op == OPERATOR_NOT) {
        operand.tensor = cast_to(r, operand.tensor, DTYPE_I1);
        return tensor_binary(r, OPERATOR_BIT_XOR, operand, make_bool(true));
    }
    if (dtype_is_pointer(type) || (op == OPERATOR_INVERT && dtype_is_float(type)))
        fail(r, "`%s` does not apply to %s", operator_spelling(op), describe(r, operand));
    Object other = {.kind = OBJECT_TENSOR, .is_fixed = true};
    Object zero = dtype_is_float(type) ? make_float(-0.0) : make_integer(0);
    other.tensor = literal(r, op == OPERATOR_SUB ? zero : make_integer(-1), type);
    return op == OPERATOR_SUB ? tensor_binary(r, op, other, operand)
                              : tensor_binary(r, OPERATOR_BIT_XOR, operand, other);
}
