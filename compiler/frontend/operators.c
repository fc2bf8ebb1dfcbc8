// Python's operators on constants. Those on tensors are passed on.
#include <math.h>

#include "compiler/frontend/control_flow.h"
#include "compiler/frontend/data_model.h"
#include "compiler/frontend/doubts.h"
#include "compiler/frontend/host.h"
#include "compiler/frontend/modules/modules.h"
#include "compiler/frontend/tensors.h"

static _Noreturn void fail_for_operands(Reader *r, Operator op, Object left, Object right) {
    fail(r, "`%s` does not apply to %s and %s", operator_spelling(op), describe(r, left), describe(r, right));
}

static _Noreturn void fail_for_width(Reader *r) {
    fail(r, "this integer is past the limit of 128 bits for a constant");
}

// The builtin for this overflow check needs a run-time library that clang does not link by default.
static __int128 multiply(Reader *r, __int128 a, __int128 b) {
    unsigned __int128 x = a < 0 ? -(unsigned __int128)a : (unsigned __int128)a;
    unsigned __int128 y = b < 0 ? -(unsigned __int128)b : (unsigned __int128)b;
    if ((x | y) >> 63 && y && x > (~(unsigned __int128)0 >> 1) / y)
        fail_for_width(r);
    return a * b;
}

static __int128 power(Reader *r, __int128 base, __int128 exponent) {
    __int128 result = 1;
    for (; exponent; exponent >>= 1) {
        result = exponent & 1 ? multiply(r, result, base) : result;
        base = exponent > 1 ? multiply(r, base, base) : base;
    }
    return result;
}

// It has the divisor's sign, even when it is zero.
static double floor_remainder(double a, double b) {
    double rest = fmod(a, b);
    return rest == 0 ? copysign(0, b) : (rest < 0) != (b < 0) ? rest + b : rest;
}

static double floor_quotient(double a, double b) {
    double rest = fmod(a, b), quotient = (a - rest) / b - (rest != 0 && (rest < 0) != (b < 0));
    if (quotient == 0)
        return copysign(0, a / b);
    return floor(quotient) + (quotient - floor(quotient) > 0.5);
}

static double real_power(Reader *r, double a, double b) {
    double result = pow(a, b);
    if (isfinite(a) && isfinite(b) && a < 0 && b != floor(b))
        fail(r, "this power is a complex number, and those are not supported");
    if (isfinite(a) && isfinite(b) && isinf(result))
        raise_exception(r, "OverflowError", "this power is too large for a float");
    return result;
}

// Python rounds the exact quotient of two integers once. Its bits are found by long division, with a sticky last one.
static double integer_quotient(__int128 a, __int128 b) {
    unsigned __int128 x = a < 0 ? -(unsigned __int128)a : (unsigned __int128)a;
    unsigned __int128 y = b < 0 ? -(unsigned __int128)b : (unsigned __int128)b;
    unsigned __int128 quotient = x / y, rest = x % y;
    int shift = 0;
    for (; rest && !(quotient >> 60); shift++) {
        rest *= 2;
        quotient = 2 * quotient + (rest >= y);
        rest -= rest >= y ? y : 0;
    }
    return copysign(ldexp((double)(quotient | (rest != 0)), -shift), (a < 0) != (b < 0) ? -1 : 1);
}

static Object float_arithmetic(Reader *r, Operator op, Object left, Object right) {
    double a = real_of(left), b = real_of(right);
    bool divides = op == OPERATOR_DIV || op == OPERATOR_FLOOR_DIV || op == OPERATOR_MOD;
    if ((divides && b == 0) || (op == OPERATOR_POW && a == 0 && b < 0 && isfinite(b)))
        raise_exception(r, "ZeroDivisionError", "division by zero");
    switch (op) {
    case OPERATOR_ADD: return make_float(a + b);
    case OPERATOR_SUB: return make_float(a - b);
    case OPERATOR_MUL: return make_float(a * b);
    case OPERATOR_DIV:
        return make_float(is_integer(left) && is_integer(right) ? integer_quotient(left.integer, right.integer)
                                                                : a / b);
    case OPERATOR_FLOOR_DIV: return make_float(floor_quotient(a, b));
    case OPERATOR_MOD: return make_float(floor_remainder(a, b));
    case OPERATOR_POW: return make_float(real_power(r, a, b));
    default: fail_for_operands(r, op, left, right);
    }
}

static __int128 divide(Reader *r, Operator op, __int128 a, __int128 b) {
    if (!b)
        raise_exception(r, "ZeroDivisionError", "division by zero");
    if (b == -1)
        return op == OPERATOR_MOD ? 0 : multiply(r, a, -1);
    bool rounds_down = a % b && (a < 0) != (b < 0);
    return op == OPERATOR_MOD ? a % b + (rounds_down ? b : 0) : a / b - rounds_down;
}

static Object integer_arithmetic(Reader *r, Operator op, Object left, Object right) {
    __int128 a = left.integer, b = right.integer, sum = 0;
    ObjectKind bits = left.kind == right.kind ? left.kind : OBJECT_INTEGER;
    if ((op == OPERATOR_SHL || op == OPERATOR_SHR) && b < 0)
        raise_exception(r, "ValueError", "a shift count cannot be negative");
    switch (op) {
    case OPERATOR_ADD:
    case OPERATOR_SUB:
        if (op == OPERATOR_ADD ? __builtin_add_overflow(a, b, &sum) : __builtin_sub_overflow(a, b, &sum))
            fail_for_width(r);
        return make_integer(sum);
    case OPERATOR_MUL: return make_integer(multiply(r, a, b));
    case OPERATOR_FLOOR_DIV:
    case OPERATOR_MOD: return make_integer(divide(r, op, a, b));
    case OPERATOR_POW: return b < 0 ? float_arithmetic(r, op, left, right) : make_integer(power(r, a, b));
    case OPERATOR_SHL: return make_integer(a ? multiply(r, a, power(r, 2, b)) : 0);
    case OPERATOR_SHR: return make_integer(a >> (b > 127 ? 127 : b));
    case OPERATOR_BIT_AND: return (Object){.kind = bits, .integer = a & b};
    case OPERATOR_BIT_OR: return (Object){.kind = bits, .integer = a | b};
    case OPERATOR_BIT_XOR: return (Object){.kind = bits, .integer = a ^ b};
    default: return float_arithmetic(r, op, left, right);
    }
}

// Negative, zero or positive; NaN where the two have no order.
static double order_of(Reader *r, Operator op, Object a, Object b) {
    if (is_number(a) && is_number(b))
        return compare_numbers(a, b);
    if (a.kind == OBJECT_STRING && b.kind == OBJECT_STRING)
        return objects_equal(r, a, b) ? 0 : strcmp(a.string, b.string) < 0 ? -1 : 1;
    if (!is_list(a) || !is_list(b))
        fail_for_operands(r, op, a, b);
    for (int i = 0; i < a.sequence->count && i < b.sequence->count; i++)
        if (!items_equal(r, a.sequence->items[i], b.sequence->items[i]))
            return order_of(r, op, a.sequence->items[i], b.sequence->items[i]);
    return a.sequence->count - b.sequence->count;
}

// A constant is in a tuple that holds run-time values if it equals one of them when the kernel runs.
static Object contains(Reader *r, Object container, Object item) {
    if (container.kind == OBJECT_DICT)
        return make_bool(dict_find(r, container, item).kind);
    if (container.kind == OBJECT_STRING && item.kind == OBJECT_STRING) {
        spend_steps(r, (int)(strlen(container.string) / 64));
        return make_bool(strstr(container.string, item.string));
    }
    const Sequence *items = items_of(r, container);
    Object found = make_bool(false);
    for (int i = 0; i < items->count; i++) {
        bool is_plain = follows_python(r) && !r->options.ask && !is_tensor(item) && !is_tensor(items->items[i]);
        Object equal = is_plain ? make_bool(items_equal(r, item, items->items[i]))
                                : apply_binary(r, OPERATOR_EQ, item, items->items[i]);
        if (is_tensor(equal))
            found = tensor_binary(r, OPERATOR_BIT_OR, found, equal);
        else if (truth_of(r, equal))
            return make_bool(true);
    }
    return found;
}

static Object compare(Reader *r, Operator op, Object a, Object b) {
    if (op == OPERATOR_IN || op == OPERATOR_NOT_IN) {
        Object found = contains(r, b, a);
        return op == OPERATOR_IN ? found : apply_unary(r, OPERATOR_NOT, found);
    }
    bool is_numeric = (is_tensor(a) || is_number(a)) && (is_tensor(b) || is_number(b));
    if ((is_tensor(a) || is_tensor(b)) && (is_numeric || op > OPERATOR_NE))
        return tensor_binary(r, op, a, b);
    if (op == OPERATOR_EQ || op == OPERATOR_NE) {
        if (is_list(a) && is_list(b) &&
            (find_within(r, a, OBJECT_TENSOR).kind || find_within(r, b, OBJECT_TENSOR).kind))
            fail(r, "tuples that hold run-time values cannot be compared; compare their items");
        return make_bool(objects_equal(r, a, b) == (op == OPERATOR_EQ));
    }
    double order = order_of(r, op, a, b);
    return make_bool(op == OPERATOR_LT   ? order < 0
                     : op == OPERATOR_LE ? order <= 0
                     : op == OPERATOR_GT ? order > 0
                                         : order >= 0);
}

static Object compare_identity(Reader *r, Operator op, Object a, Object b) {
    if ((is_unknown(a) && !(a.unknown->is_present && is_none(b))) || is_unknown(b))
        return join_unknowns(r, a, b);
    return make_bool((a.kind == b.kind && objects_equal(r, a, b)) == (op == OPERATOR_IS));
}

static Object repeat(Reader *r, Object sequence, __int128 times) {
    bool is_text = sequence.kind == OBJECT_STRING;
    size_t length = is_text ? strlen(sequence.string) : (size_t)sequence.sequence->count;
    size_t count = times < 0 || !length ? 0 : times > MAX_CONSTANT_BYTES ? MAX_CONSTANT_BYTES + 1 : (size_t)times;
    spend_bytes(r, count * length);
    Object result = is_text ? make_string(job_allocate(r->job, count * length + 1, 1))
                            : make_sequence(r, sequence.kind, NULL, (int)(count * length));
    for (size_t i = 0; i < count; i++)
        if (is_text)
            memcpy((char *)result.string + i * length, sequence.string, length);
        else
            memcpy(result.sequence->items + i * length, sequence.sequence->items, length * sizeof(Object));
    return is_kernel_list(sequence) ? as_kernel_list(result) : result;
}

static Object concatenate(Reader *r, Object left, Object right) {
    if (left.kind == OBJECT_STRING) {
        spend_bytes(r, strlen(left.string) + strlen(right.string) + 16);
        return make_string(job_format(r->job, "%s%s", left.string, right.string));
    }
    int count = left.sequence->count;
    Object sum = make_sequence(r, left.kind, NULL, count + right.sequence->count);
    memcpy(sum.sequence->items, left.sequence->items, (size_t)count * sizeof(Object));
    memcpy(sum.sequence->items + count, right.sequence->items, (size_t)right.sequence->count * sizeof(Object));
    return is_kernel_list(left) && left.kind == OBJECT_TUPLE ? as_kernel_list(sum) : sum;
}

static Object sequence_arithmetic(Reader *r, Operator op, Object left, Object right) {
    bool is_text = left.kind == OBJECT_STRING;
    if (op == OPERATOR_ADD && (is_text ? right.kind == OBJECT_STRING : is_list(left) && is_list(right)))
        return concatenate(r, left, right);
    if (op == OPERATOR_MUL && (is_text || is_list(left)) && is_integer(constant_of(right)))
        return repeat(r, left, constant_of(right).integer);
    if (op == OPERATOR_MUL && is_integer(left) && (is_list(right) || right.kind == OBJECT_STRING))
        return repeat(r, right, left.integer);
    const char *method = op == OPERATOR_MOD && is_text ? "str_percent"
                         : op == OPERATOR_BIT_OR && left.kind == OBJECT_DICT && right.kind == OBJECT_DICT ? "dict_union"
                                                                                                          : NULL;
    if (method)
        return call_with(r, prelude_function(r, PRELUDE_HOST, "_", method), (Object[]){left, right}, 2);
    if (is_tensor(left) || is_tensor(right))
        return checked_binary(r, op, left, right);
    fail_for_operands(r, op, left, right);
}

Object apply_binary(Reader *r, Operator op, Object left, Object right) {
    Object answer = host_operation(r, operator_spelling(op), (Object[]){left, right}, 2);
    if (answer.kind)
        return answer;
    answer = special_binary(r, op, left, right);
    if (answer.kind)
        return answer;
    if (op == OPERATOR_IS || op == OPERATOR_IS_NOT)
        return compare_identity(r, op, left, right);
    bool looks_within = op >= OPERATOR_EQ;
    left = unless_spoilt(r, left);
    right = unless_spoilt(r, right);
    Object a = looks_within ? find_within(r, left, OBJECT_UNKNOWN) : left;
    Object b =
        looks_within && (right.kind != OBJECT_DICT || op < OPERATOR_IN) ? find_within(r, right, OBJECT_UNKNOWN) : right;
    if (is_unknown(a) || is_unknown(b)) {
        if (is_tensor(left) || is_tensor(right))
            fail_for_unknown(r, is_unknown(a) ? a : b);
        return join_unknowns(r, a, b);
    }
    if (looks_within)
        return compare(r, op, left, right);
    if (is_integer(left) && is_integer(right))
        return integer_arithmetic(r, op, left, right);
    if (is_number(left) && is_number(right))
        return float_arithmetic(r, op, left, right);
    return sequence_arithmetic(r, op, left, right);
}

Object apply_unary(Reader *r, Operator op, Object operand) {
    if (is_unknown(operand))
        return join_unknowns(r, operand, NONE);
    if (is_tensor(operand))
        return tensor_unary(r, op, operand);
    if (op == OPERATOR_NOT)
        return make_bool(!truth_of(r, operand));
    const char *method = op == OPERATOR_SUB ? "__neg__" : op == OPERATOR_ADD ? "__pos__" : "__invert__";
    Object own = class_of_instance(operand) ? call_special(r, operand, method, NULL, 0) : UNBOUND;
    if (own.kind)
        return own;
    if (operand.host)
        return host_operation(r, operator_spelling(op), &operand, 1);
    if (operand.member && op == OPERATOR_INVERT)
        fail(r, "`~` is not supported on a member of an enumeration");
    if (is_integer(operand))
        return op == OPERATOR_INVERT ? make_integer(~operand.integer)
                                     : integer_arithmetic(r, op, make_integer(0), operand);
    if (operand.kind != OBJECT_FLOAT || op == OPERATOR_INVERT)
        fail(r, "`%s` does not apply to %s", operator_spelling(op), describe(r, operand));
    return make_float(op == OPERATOR_SUB ? -operand.real : operand.real);
}
