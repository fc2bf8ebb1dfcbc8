// Every rule is exact. Floats have almost none: x + 0 changes -0, and x * 1 changes a NaN's bits.
#include "compiler/ir/fold.h"

#include <math.h>

#include "compiler/ir/evaluate.h"

enum { MAX_FOLDED_OPERANDS = 4 };

bool ir_is_splat(const Value *value) {
    const Op *broadcast = ir_made_by(value, OP_BROADCAST);
    return type_is_scalar(value->type) || ir_made_by(value, OP_CONSTANT) ||
           (broadcast && type_is_scalar(broadcast->operands[0]->type));
}

Value *build_unsplat(Builder *builder, Value *splat) {
    if (type_is_scalar(splat->type))
        return splat;
    if (splat->op->code == OP_BROADCAST)
        return splat->op->operands[0];
    return build_constant(builder, ir_scalar_type(builder->function, splat->type->element), splat->op->attributes.bits);
}

static Value *build_unary(Builder *builder, const Request *request, Value *operand) {
    return build(builder, request->code, request->type, &operand, 1, request->attributes);
}

// Other functions would make the output depend on the host's libm.
static bool has_one_right_answer(const Request *request) {
    if (request->code != OP_MATH)
        return request->code != OP_LIBDEVICE;
    MathFunction function = request->attributes.function;
    return function == MATH_FLOOR || function == MATH_CEIL || function == MATH_SQRT || function == MATH_SQRT_RN;
}

static Value *fold_constants(Builder *builder, const Request *request) {
    if (!has_one_right_answer(request))
        return NULL;
    ScalarOp op = {.code = request->code, .result = request->type->element, .attributes = request->attributes};
    uint64_t bits[COUNT_OF(op.operands)] = {0};
    for (int i = 0; i < request->operand_count; i++) {
        const Op *constant = ir_made_by(request->operands[i], OP_CONSTANT);
        if (!constant)
            return NULL;
        op.operands[i] = request->operands[i]->type->element;
        bits[i] = constant->attributes.bits;
    }
    // An operation that gives a NaN stays, so that --trap-nan can name it.
    uint64_t result = evaluate_scalar(&op, bits);
    bool is_arithmetic = op.code != OP_CAST && op.code != OP_BITCAST && dtype_is_float(op.result);
    if (is_arithmetic && isnan(float_value(op.result, result)))
        return NULL;
    return build_constant(builder, request->type, result);
}

static Value *fold_splats(Builder *builder, const Request *request) {
    if (type_is_scalar(request->type) || request->operand_count > MAX_FOLDED_OPERANDS)
        return NULL;
    for (int i = 0; i < request->operand_count; i++)
        if (!ir_is_splat(request->operands[i]))
            return NULL;
    Request scalar = *request;
    if (request->code == OP_HINT) {
        if (request->attributes.hint.promise != PROMISE_DIVISIBLE)
            return request->operands[0];
        scalar.attributes.hint.axis = 0;
    }
    Value *operands[MAX_FOLDED_OPERANDS];
    for (int i = 0; i < request->operand_count; i++)
        operands[i] = build_unsplat(builder, request->operands[i]);
    scalar.operands = operands;
    scalar.type = ir_scalar_type(builder->function, request->type->element);
    return build_splat(builder, build_request(builder, &scalar), request->type);
}

static Value *fold_equal_integers(Builder *builder, const Request *request) {
    Predicate predicate = request->attributes.predicate;
    switch (request->code) {
    case OP_AND:
    case OP_OR:
    case OP_MIN:
    case OP_MAX: return request->operands[0];
    case OP_SUB:
    case OP_XOR: return build_constant(builder, request->type, 0);
    case OP_COMPARE:
        return build_constant(builder, request->type,
                              predicate == COMPARE_EQ || predicate == COMPARE_LE || predicate == COMPARE_GE);
    default: return NULL;
    }
}

// (x . a) . b is x . (a . b) for constants a and b.
static Value *merge_constants(Builder *builder, const Request *request) {
    const Op *inner = ir_made_by(request->operands[0], request->code);
    if (!inner || !ir_made_by(inner->operands[1], OP_CONSTANT))
        return NULL;
    Value *operands[] = {inner->operands[0],
                         build_binary(builder, request->code, inner->operands[1], request->operands[1])};
    return build(builder, request->code, request->type, operands, 2, NO_ATTRIBUTES);
}

// The builder has already moved a constant to the right where the operation commutes.
static Value *fold_integers(Builder *builder, const Request *request) {
    Value *left = request->operands[0], *right = request->operands[1];
    if (left == right)
        return fold_equal_integers(builder, request);
    if (!ir_made_by(right, OP_CONSTANT))
        return NULL;
    uint64_t bits = right->op->attributes.bits, ones = low_mask(dtype_bits(right->type->element));
    switch (request->code) {
    case OP_ADD:
    case OP_XOR: return bits == 0 ? left : merge_constants(builder, request);
    case OP_SUB:
    case OP_SHL:
    case OP_SHR:
    case OP_ADDPTR: return bits == 0 ? left : NULL;
    case OP_MUL: return bits == 0 ? right : bits == 1 ? left : merge_constants(builder, request);
    case OP_DIV: return bits == 1 ? left : NULL;
    case OP_REM: return bits == 1 ? build_constant(builder, request->type, 0) : NULL;
    case OP_AND: return bits == 0 ? right : bits == ones ? left : merge_constants(builder, request);
    case OP_OR: return bits == 0 ? left : bits == ones ? right : merge_constants(builder, request);
    case OP_COMPARE:
        return ones == 1 && request->attributes.predicate == (bits ? COMPARE_EQ : COMPARE_NE) ? left : NULL;
    default: return NULL;
    }
}

static Value *fold_select(Value *const *operands) {
    if (ir_is_constant(operands[0], 1) || operands[1] == operands[2])
        return operands[1];
    if (ir_is_constant(operands[0], 0))
        return operands[2];
    bool is_condition =
        operands[1]->type->element == DTYPE_I1 && ir_is_constant(operands[1], 1) && ir_is_constant(operands[2], 0);
    return is_condition ? operands[0] : NULL;
}

static bool keeps_every_integer(DType from, DType to) {
    return dtype_is_integer(from) && dtype_is_integer(to) && dtype_bits(from) < dtype_bits(to) &&
           (dtype_is_signed(to) || !dtype_is_signed(from));
}

static Value *fold_cast(Builder *builder, const Request *request) {
    Value *operand = request->operands[0];
    if (operand->type->element == request->type->element)
        return operand;
    const Op *inner = ir_made_by(operand, request->code);
    if (inner &&
        (request->code == OP_BITCAST || keeps_every_integer(inner->operands[0]->type->element, operand->type->element)))
        return build_unary(builder, request, inner->operands[0]);
    return NULL;
}

static Value *fold_identity(Builder *builder, const Request *request) {
    DType element = request->operands[0]->type->element;
    switch (request->code) {
    case OP_SELECT: return fold_select(request->operands);
    case OP_CAST:
    case OP_BITCAST: return fold_cast(builder, request);
    case OP_ABS: return dtype_is_integer(element) && !dtype_is_signed(element) ? request->operands[0] : NULL;
    case OP_LIBDEVICE: return NULL;
    default: return request->operand_count == 2 && !dtype_is_float(element) ? fold_integers(builder, request) : NULL;
    }
}

static Value *fold_elementwise(Builder *builder, const Request *request) {
    Value *value = fold_constants(builder, request);
    value = value ? value : fold_identity(builder, request);
    return value ? value : fold_splats(builder, request);
}

// Broadcast, reshape and convert: a chain of one kind is its last link.
static Value *fold_relabel(Builder *builder, const Request *request) {
    Value *operand = request->operands[0];
    if (types_agree(operand->type, request->type))
        return operand;
    if (ir_made_by(operand, OP_CONSTANT))
        return build_constant(builder, request->type, operand->op->attributes.bits);
    if (request->code == OP_BROADCAST && type_is_scalar(operand->type))
        return NULL;
    if (ir_is_splat(operand))
        return build_splat(builder, build_unsplat(builder, operand), request->type);
    const Op *inner = ir_made_by(operand, request->code);
    return inner ? build_unary(builder, request, inner->operands[0]) : NULL;
}

static Value *fold_permute(Builder *builder, const Request *request) {
    Value *operand = request->operands[0];
    const Shape *shape = &operand->type->shape;
    const uint8_t *order = request->attributes.order;
    bool moves_axes = false, moves_elements = false;
    for (int axis = 0, last_long_axis = -1; axis < shape->rank; axis++) {
        moves_axes |= order[axis] != axis;
        if (shape->bits[order[axis]]) {
            moves_elements |= order[axis] < last_long_axis;
            last_long_axis = order[axis];
        }
    }
    if (!moves_axes)
        return operand;
    if (ir_is_splat(operand))
        return build_splat(builder, build_unsplat(builder, operand), request->type);
    if (!moves_elements && !type_is_buffer(operand->type))
        return build(builder, OP_RESHAPE, request->type, &operand, 1, NO_ATTRIBUTES);
    const Op *inner = ir_made_by(operand, OP_PERMUTE);
    if (!inner)
        return NULL;
    Attributes both = NO_ATTRIBUTES;
    for (int axis = 0; axis < shape->rank; axis++)
        both.order[axis] = inner->attributes.order[order[axis]];
    return build(builder, OP_PERMUTE, request->type, inner->operands, 1, both);
}

static Value *fold_join(Builder *builder, const Request *request) {
    Value *first = request->operands[0], *second = request->operands[1];
    if (first == second && ir_is_splat(first))
        return build_splat(builder, build_unsplat(builder, first), request->type);
    if (first == second && !builder->function->has_layouts) {
        Shape column = request->type->shape;
        column.bits[column.rank - 1] = 0;
        return build_broadcast(builder, build_reshape(builder, first, &column), &request->type->shape);
    }
    const Op *split = ir_made_by(first, OP_SPLIT);
    return split && first->index == 0 && second == split->results[1] ? split->operands[0] : NULL;
}

static Value *apply_rules(Builder *builder, const Request *request) {
    switch (request->code) {
    case OP_ARANGE:
        if (shape_bits(&request->type->shape) > 0)
            return NULL;
        return build_integer(builder, request->type, request->attributes.start);
    case OP_BROADCAST:
    case OP_RESHAPE:
    case OP_CONVERT: return fold_relabel(builder, request);
    case OP_PERMUTE: return fold_permute(builder, request);
    case OP_JOIN: return fold_join(builder, request);
    case OP_STAGE: return request->operands[0]->type->stages == 1 ? request->operands[0] : NULL;
    case OP_ASM: return NULL; // it may ask which thread it is on
    default:
        if (request->operand_count == 0 || !(OP_INFO[request->code].traits & ELEMENTWISE))
            return NULL;
        return fold_elementwise(builder, request);
    }
}

Value *fold_request(Builder *builder, const Request *request) {
    Value *value = apply_rules(builder, request);
    return value && types_agree(value->type, request->type) ? value : NULL;
}
