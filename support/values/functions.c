#include "support/values/functions.h"

#include <math.h>
#include <stdlib.h>
#include <string.h>

#include "support/bits.h"
#include "support/suggestion.h"

#define FAIL(call, ...) fail_in_value((call)->scope, (call)->text, __VA_ARGS__)

static bool is_named(const Call *call, const char *name) {
    return strcmp(call->name, name) == 0;
}

static Value number_at(const Call *call, int index) {
    Value value = call->arguments[index];
    if (value.kind == VALUE_TYPE)
        FAIL(call, "%s needs a number, but is given only the type %s", call->name, value.string);
    if (!value_is_number(value))
        FAIL(call, "%s needs a number, not %s", call->name, value_kind_name(value));
    return value;
}

static __int128 integer_at(const Call *call, int index) {
    Value value = number_at(call, index);
    if (!value_is_integer(value))
        FAIL(call, "%s needs an integer, not %g; // divides integers", call->name, value.real);
    return value.integer;
}

// Keeping every integer within 64 bits and a sign lets sums and differences go unchecked.
static __int128 checked(const Call *call, __int128 value) {
    if (value > UINT64_MAX || value < -(__int128)UINT64_MAX)
        FAIL(call, "the result of %s does not fit in 64 bits", call->name);
    return value;
}

static __int128 multiply(const Call *call, __int128 a, __int128 b) {
    __int128 product = 0;
    return checked(call, __builtin_mul_overflow(a, b, &product) ? (__int128)1 << 64 : product);
}

static __int128 floor_divide(const Call *call, __int128 a, __int128 b) {
    if (!b)
        FAIL(call, "division by zero");
    return a / b - (a % b != 0 && (a < 0) != (b < 0));
}

static __int128 power(const Call *call, __int128 base, __int128 exponent) {
    if (exponent < 0)
        FAIL(call, "a shift cannot be negative");
    __int128 result = 1;
    // Past 64 factors only the parity can matter without overflow.
    for (__int128 left = exponent > 66 ? 66 + exponent % 2 : exponent; left; left--)
        result = multiply(call, result, base);
    return result;
}

static __int128 integer_operation(const Call *call) {
    __int128 a = integer_at(call, 0), b = integer_at(call, 1);
    switch (call->name[0]) {
    case '+': return checked(call, a + b);
    case '-': return checked(call, a - b);
    case '*': return call->name[1] ? power(call, a, b) : multiply(call, a, b);
    case '/': return floor_divide(call, a, b);
    case '%': return a - floor_divide(call, a, b) * b;
    case '<': return multiply(call, a, power(call, 2, b));
    default: return floor_divide(call, a, power(call, 2, b));
    }
}

static double real_operation(const Call *call, double a, double b) {
    if (strchr("/%", call->name[0]) && b == 0)
        FAIL(call, "division by zero");
    switch (call->name[0]) {
    case '+': return a + b;
    case '-': return a - b;
    case '*': return call->name[1] ? pow(a, b) : a * b;
    case '/': return call->name[1] ? floor(a / b) : a / b;
    default: return a - floor(a / b) * b;
    }
}

Value apply_operator(const Call *call) {
    Value a = number_at(call, 0);
    if (call->count == 1) {
        int sign = is_named(call, "-") ? -1 : 1;
        return a.kind == VALUE_FLOAT ? (Value){.kind = VALUE_FLOAT, .real = sign < 0 ? -a.real : a.real}
                                     : integer_value(sign * a.integer);
    }
    Value b = number_at(call, 1);
    bool is_real = a.kind == VALUE_FLOAT || b.kind == VALUE_FLOAT || is_named(call, "/") ||
                   (is_named(call, "**") && b.integer < 0);
    if (!is_real || strchr("<>", call->name[0]))
        return integer_value(integer_operation(call));
    return (Value){.kind = VALUE_FLOAT, .real = real_operation(call, value_as_real(a), value_as_real(b))};
}

static Value ceiling_division(const Call *call) {
    return integer_value(-floor_divide(call, -integer_at(call, 0), integer_at(call, 1)));
}

static Value next_power_of_two(const Call *call) {
    __int128 least = integer_at(call, 0), result = 1;
    while (result < least)
        result = multiply(call, result, 2);
    return integer_value(result);
}

static Value extreme(const Call *call) {
    Value best = number_at(call, 0);
    for (int i = 1; i < call->count; i++) {
        Value next = number_at(call, i);
        bool are_integers = value_is_integer(next) && value_is_integer(best);
        bool is_less = are_integers ? next.integer < best.integer : value_as_real(next) < value_as_real(best);
        if (is_less == is_named(call, "min"))
            best = next;
    }
    return best;
}

static Value buffer_byte_count(const Call *call) {
    if (!call->arguments[0].buffer)
        FAIL(call, "nbytes needs a buffer, not %s", value_kind_name(call->arguments[0]));
    return integer_value(buffer_bytes(call->arguments[0].buffer));
}

static Value buffer_size(const Call *call) {
    const Buffer *buffer = call->arguments[0].buffer;
    if (!buffer)
        FAIL(call, "size needs a buffer, not %s", value_kind_name(call->arguments[0]));
    if (call->count == 1)
        return integer_value(buffer->count);
    __int128 axis = integer_at(call, 1);
    if (axis < -buffer->rank || axis >= buffer->rank)
        FAIL(call, "the buffer has no such axis: its rank is %d", buffer->rank);
    return integer_value(buffer->shape[axis < 0 ? axis + buffer->rank : axis]);
}

// The first argument is the type, and those from `first_size` on are the shape.
static Value new_buffer(const Call *call, Fill fill, int first_size) {
    Value type = call->arguments[0];
    if (type.kind != VALUE_TYPE || type.string[0] == '*')
        FAIL(call, "%s starts with an element type, one of %s", call->name, ELEMENT_TYPE_NAMES);
    Buffer *buffer = NEW(call->scope->job, Buffer);
    *buffer = (Buffer){.type = type.type, .fill = fill, .seed = call->scope->seed};
    for (int i = first_size; i < call->count; i++) {
        bool is_open = call->arguments[i].kind == VALUE_TYPE && call->scope->allows_open_sizes;
        __int128 size = is_open ? 1 : integer_at(call, i);
        if (size < 0 || size > INT64_MAX)
            FAIL(call, "size %d of the buffer is %s", i - first_size + 1, size < 0 ? "negative" : "too large");
        buffer->shape[buffer->rank++] = (int64_t)size;
    }
    if (!buffer_count_elements(buffer))
        FAIL(call, "the buffer is too large");
    return (Value){.kind = VALUE_BUFFER, .buffer = buffer};
}

static Value zeros(const Call *call) {
    return new_buffer(call, FILL_CONSTANT, 1);
}

// Every bit is set, which is NaN or -1, so that a read shows even with no sanitizer.
static Value empty(const Call *call) {
    Value value = new_buffer(call, FILL_CONSTANT, 1);
    const ElementType *type = value.buffer->type;
    value.buffer->constant = low_mask(type->kind == ELEMENT_BOOL ? 1 : 8 * type->bytes);
    value.buffer->is_uninitialised = true;
    return value;
}

static Value arange(const Call *call) {
    return new_buffer(call, FILL_ARANGE, 1);
}

static Value random_reals(const Call *call) {
    Value value = new_buffer(call, is_named(call, "rand") ? FILL_UNIFORM : FILL_NORMAL, 1);
    if (value.buffer->type->kind != ELEMENT_FLOAT)
        FAIL(call, "%s makes floats; for integers, use randint(%s,LOW,HIGH,SIZE...)", call->name,
             value.buffer->type->name);
    return value;
}

static void require_in_range(const Call *call, const ElementType *type, __int128 value) {
    int bits = type->kind == ELEMENT_BOOL ? 1 : 8 * type->bytes;
    __int128 least = type->kind == ELEMENT_SIGNED ? -((__int128)1 << (bits - 1)) : 0;
    if (type->kind != ELEMENT_FLOAT && (value < least || value > least + low_mask(bits)))
        FAIL(call, "%s cannot hold %.0Lf", type->name, (long double)value);
}

static Value random_integers(const Call *call) {
    Value value = new_buffer(call, FILL_INTEGERS, 3);
    Buffer *buffer = value.buffer;
    buffer->low = integer_at(call, 1);
    buffer->high = integer_at(call, 2);
    if (buffer->low >= buffer->high)
        FAIL(call, "randint needs LOW below HIGH");
    require_in_range(call, buffer->type, buffer->low);
    require_in_range(call, buffer->type, buffer->high - 1);
    return value;
}

static Value full(const Call *call) {
    Value value = new_buffer(call, FILL_CONSTANT, 2), element = number_at(call, 1);
    const ElementType *type = value.buffer->type;
    if (type->kind == ELEMENT_FLOAT && element.kind == VALUE_FLOAT) {
        value.buffer->constant = float_encode(type->format, element.real, ROUND_NEAREST_EVEN);
    } else {
        require_in_range(call, type, integer_at(call, 1));
        value.buffer->constant = element_from_integer(type, element.integer);
    }
    return value;
}

// Null for None, and past the last argument.
static const char *string_at(const Call *call, int index) {
    if (index >= call->count || call->arguments[index].kind == VALUE_NONE)
        return NULL;
    if (call->arguments[index].kind != VALUE_STRING)
        FAIL(call, "%s needs a quoted string, not %s", call->name, value_kind_name(call->arguments[index]));
    return call->arguments[index].string;
}

static Value from_hexadecimal(const Call *call) {
    Value value = new_buffer(call, FILL_CONSTANT, 2);
    const char *digits = string_at(call, 1);
    size_t size = buffer_bytes(value.buffer);
    if (!digits || strlen(digits) != 2 * size || digits[strspn(digits, "0123456789abcdefABCDEF")])
        FAIL(call, "bytes needs two hexadecimal digits for each of the buffer's %zu bytes", size);
    unsigned char *content = buffer_content(call->scope->job, value.buffer);
    for (size_t i = 0; i < size; i++)
        content[i] = (unsigned char)strtol((char[]){digits[2 * i], digits[2 * i + 1], 0}, NULL, 16);
    return value;
}

static Value unaligned(const Call *call) {
    Value value = call->arguments[0];
    if (!value.buffer)
        FAIL(call, "unaligned needs a buffer, not %s", value_kind_name(value));
    value.buffer = job_copy(call->scope->job, value.buffer, sizeof *value.buffer);
    value.buffer->misalignment = value.buffer->type->bytes;
    return value;
}

static Value function_named(const Call *call) {
    tilec_function *function = NEW(call->scope->job, tilec_function);
    *function =
        (tilec_function){string_at(call, 0), string_at(call, 1), string_at(call, 2), string_at(call, 3), .line = 0};
    __int128 line = call->count > 4 ? integer_at(call, 4) : 0;
    if (line < 0 || line > INT32_MAX)
        FAIL(call, "the function's line is out of range");
    function->line = (int)line;
    return (Value){.kind = VALUE_FUNCTION, .function = function};
}

static Value module_named(const Call *call) {
    return (Value){.kind = VALUE_MODULE, .string = string_at(call, 0)};
}

static const struct {
    const char *name, *parameters;
    int least, most;
    Value (*apply)(const Call *call);
} FUNCTIONS[] = {
    {"cdiv", "A,B", 2, 2, ceiling_division},
    {"next_power_of_2", "N", 1, 1, next_power_of_two},
    {"min", "A,B...", 2, INT32_MAX, extreme},
    {"max", "A,B...", 2, INT32_MAX, extreme},
    {"size", "BUFFER[,AXIS]", 1, 2, buffer_size},
    {"nbytes", "BUFFER", 1, 1, buffer_byte_count},
    {"zeros", "TYPE,SIZE...", 2, MAX_BUFFER_RANK, zeros},
    {"empty", "TYPE,SIZE...", 2, MAX_BUFFER_RANK, empty},
    {"arange", "TYPE,SIZE...", 2, MAX_BUFFER_RANK, arange},
    {"rand", "TYPE,SIZE...", 2, MAX_BUFFER_RANK, random_reals},
    {"randn", "TYPE,SIZE...", 2, MAX_BUFFER_RANK, random_reals},
    {"randint", "TYPE,LOW,HIGH,SIZE...", 4, MAX_BUFFER_RANK, random_integers},
    {"full", "TYPE,VALUE,SIZE...", 3, MAX_BUFFER_RANK, full},
    {"bytes", "TYPE,'HEX',SIZE...", 3, MAX_BUFFER_RANK, from_hexadecimal},
    {"unaligned", "BUFFER", 1, 1, unaligned},
    {"function", "'MODULE','NAME'[,'SOURCE'[,'PATH',LINE]]", 2, 5, function_named},
    {"module", "'NAME'", 1, 1, module_named},
};

Value apply_function(const Call *call) {
    for (int i = 0; i < COUNT_OF(FUNCTIONS); i++) {
        if (!is_named(call, FUNCTIONS[i].name))
            continue;
        if (call->count < FUNCTIONS[i].least || call->count > FUNCTIONS[i].most)
            FAIL(call, "write %s(%s)", call->name, FUNCTIONS[i].parameters);
        return FUNCTIONS[i].apply(call);
    }
    Suggestion suggestion = {.misspelt = call->name};
    for (int i = 0; i < COUNT_OF(FUNCTIONS); i++)
        suggestion_consider(&suggestion, FUNCTIONS[i].name);
    FAIL(call, "there is no function %s%s", call->name, suggestion_text(call->scope->job, &suggestion));
}
