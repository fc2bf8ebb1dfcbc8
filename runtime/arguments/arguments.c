#include "runtime/arguments/arguments.h"

#include <string.h>

enum { PROMISED_DIVISOR = 16, MAX_DIVISOR = 1 << 30, MAX_BUFFER_RANK = 64 };

// Inlined, their tests of an argument's kind fold into one.
#define ON_EVERY_LAUNCH __attribute__((always_inline)) static inline

_Static_assert(+DTYPE_U8 == TILEC_U8 && +DTYPE_FP8E4 == TILEC_FP8E4NV && +DTYPE_FP64 == TILEC_FP64 &&
                   +POINTER_STEP == TILEC_POINTER,
               "a DType is a tilec_type");

static bool is_type(tilec_type type) {
    return type >= 0 && type < DTYPE_LIMIT && type % POINTER_STEP < DTYPE_NUMBER_COUNT;
}

const char *tilec_type_name(tilec_type type) {
    return is_type(type) ? dtype_name((DType)type) : NULL;
}

tilec_type tilec_type_from_name(const char *name) {
    DType type = DTYPE_I1;
    return name && dtype_parse(name, strlen(name), &type) ? (tilec_type)type : TILEC_NO_TYPE;
}

int tilec_type_bytes(tilec_type type) {
    return is_type(type) ? dtype_bytes((DType)type) : 0;
}

bool arguments_are_complete(const Arguments *arguments) {
    for (int i = 0; i < arguments->rule_count; i++)
        if (argument_at(arguments, i)->kind == TILEC_ARG_ABSENT)
            return false;
    return true;
}

static bool is_integer(const tilec_arg *arg) {
    return arg->kind == TILEC_ARG_BOOL || arg->kind == TILEC_ARG_INT || arg->kind == TILEC_ARG_UINT;
}

static __int128 integer_of(const tilec_arg *arg) {
    if (arg->kind == TILEC_ARG_BOOL)
        return arg->as.integer != 0;
    return arg->kind == TILEC_ARG_UINT ? (__int128)arg->as.unsigned_integer : arg->as.integer;
}

static inline bool integer_fits(__int128 value, DType type) {
    if (type == DTYPE_I32)
        return value == (int32_t)value;
    if (dtype_is_pointer(type))
        return value >= 0;
    __int128 span = (__int128)1 << dtype_bits(type);
    return dtype_is_signed(type) ? value >= -span / 2 && value < span / 2 : value >= 0 && value < span;
}

// The bits that stand for `arg` as a run-time value of `type`; or what is wrong.
ON_EVERY_LAUNCH const char *bits_of(const tilec_arg *arg, DType type, uint64_t *bits) {
    if (arg->kind == TILEC_ARG_BUFFER) {
        *bits = (uintptr_t)arg->as.address;
        return dtype_is_pointer(type) ? NULL : "it is a buffer, not a number";
    }
    if (arg->kind == TILEC_ARG_FLOAT) {
        if (!dtype_is_float(type))
            return "it is a float, which the parameter's type cannot hold";
        *bits = float_encode(dtype_float_format(type), arg->as.real, ROUND_NEAREST_EVEN);
        return NULL;
    }
    if (!is_integer(arg))
        return "a launch needs a number or a buffer for it";
    __int128 value = integer_of(arg);
    if (dtype_is_float(type)) {
        uint64_t magnitude = (uint64_t)(value < 0 ? -value : value);
        *bits = float_from_integer(dtype_float_format(type), value < 0, magnitude, ROUND_NEAREST_EVEN);
        return NULL;
    }
    *bits = (uint64_t)value;
    return integer_fits(value, type) ? NULL : "it is out of the range of the parameter's type";
}

static DType natural_type(const tilec_arg *arg) {
    switch (arg->kind) {
    case TILEC_ARG_BOOL: return DTYPE_I1;
    case TILEC_ARG_FLOAT: return DTYPE_FP32;
    case TILEC_ARG_BUFFER: return dtype_pointer_to((DType)arg->type);
    case TILEC_ARG_TYPE: return (DType)arg->type;
    default: break;
    }
    __int128 value = integer_of(arg);
    return value == (int32_t)value ? DTYPE_I32 : value <= INT64_MAX ? DTYPE_I64 : DTYPE_U64;
}

ON_EVERY_LAUNCH const char *specialise_run_time(const tilec_arg *arg, const Rule *rule, tilec_arg *out) {
    DType type = rule->type == TILEC_NO_TYPE ? natural_type(arg) : (DType)rule->type;
    unsigned facts = type == DTYPE_I1 || dtype_is_float(type) ? 0 : rule->facts;
    size_t divisor = 1;
    if (arg->kind == TILEC_ARG_TYPE) {
        if (dtype_is_pointer(type) != dtype_is_pointer((DType)arg->type))
            return "its type contradicts the parameter's annotation";
        divisor = arg->size ? arg->size : 1;
        if (!is_power_of_two(divisor) || divisor > MAX_DIVISOR)
            return "its divisor must be a power of two, up to 2^30";
    } else if (arg->kind != TILEC_ARG_FLOAT || !dtype_is_float(type)) {
        uint64_t bits = 0;
        const char *problem = bits_of(arg, type, &bits);
        if (problem)
            return problem;
        if (bits == 1 && dtype_is_integer(type) && facts & TILEC_SPECIALISE_ONE) {
            *out = tilec_int(1);
            out->type = (tilec_type)type;
            return NULL;
        }
        divisor = bits % PROMISED_DIVISOR ? 1 : PROMISED_DIVISOR;
    }
    *out = tilec_typed((tilec_type)type, facts & TILEC_SPECIALISE_ALIGNMENT ? divisor : 1);
    return NULL;
}

ON_EVERY_LAUNCH const char *find_fault(const tilec_arg *arg) {
    switch (arg->kind) {
    case TILEC_ARG_ABSENT:
    case TILEC_ARG_NONE:
    case TILEC_ARG_BOOL:
    case TILEC_ARG_INT:
    case TILEC_ARG_UINT:
    case TILEC_ARG_FLOAT: return NULL;
    case TILEC_ARG_STRING:
    case TILEC_ARG_MODULE: return arg->as.string ? NULL : "its string is null";
    case TILEC_ARG_TYPE: return is_type(arg->type) ? NULL : "its type is no tilec_type";
    case TILEC_ARG_BUFFER:
        if (arg->shape && (arg->rank < 0 || arg->rank > MAX_BUFFER_RANK))
            return "its rank must be from 0 to 64";
        return is_type(arg->type) && arg->type < DTYPE_LIMIT - POINTER_STEP ? NULL : "its type is no tilec_type";
    case TILEC_ARG_TUPLE:
        if (arg->size > MAX_PARAMETERS)
            return "a tuple may have at most 1024 members";
        return arg->as.members || !arg->size ? NULL : "its members are null";
    case TILEC_ARG_FUNCTION:
        return arg->as.function && (arg->as.function->name || arg->as.function->source) ? NULL : "it names nothing";
    }
    return "its kind is no tilec_arg_kind";
}

// The one place that decides what a variant knows of an argument. A tuple's members are left to the caller.
ON_EVERY_LAUNCH const char *specialise(const tilec_arg *arg, const Rule *rule, int depth, tilec_arg *out) {
    const char *problem = depth > MAX_NESTING ? "tuples may nest at most 200 deep" : find_fault(arg);
    if (problem)
        return problem;
    if (arg->kind == TILEC_ARG_ABSENT && depth > 0)
        return "a member of a tuple cannot be absent";
    bool may_vary =
        is_integer(arg) || arg->kind == TILEC_ARG_FLOAT || arg->kind == TILEC_ARG_BUFFER || arg->kind == TILEC_ARG_TYPE;
    if (may_vary && !rule->is_constexpr)
        return specialise_run_time(arg, rule, out);
    *out = tilec_arg_of(arg->kind, 0, 0);
    switch (arg->kind) {
    case TILEC_ARG_ABSENT:
    case TILEC_ARG_NONE: break;
    case TILEC_ARG_BUFFER: return "a constexpr parameter cannot take a buffer";
    case TILEC_ARG_TYPE: out->type = arg->type; break;
    case TILEC_ARG_BOOL: out->as.integer = arg->as.integer != 0; break;
    case TILEC_ARG_TUPLE: *out = tilec_tuple(arg->as.members, arg->size); break;
    default: out->as = arg->as;
    }
    if (arg->kind == TILEC_ARG_UINT && arg->as.unsigned_integer <= INT64_MAX)
        out->kind = TILEC_ARG_INT;
    return NULL;
}

static void key_add_string(Key *key, const char *string) {
    key_add(key, string ? string : "", string ? strlen(string) + 1 : 1);
}

static void key_add_value(Key *key, const tilec_arg *arg, const Rule *rule) {
    bool is_buffer = arg->kind == TILEC_ARG_BUFFER, has_shape = is_buffer && arg->shape;
    const unsigned char form[] = {(unsigned char)arg->kind, is_buffer ? (unsigned char)arg->type : 0, has_shape,
                                  rule->is_consulted};
    key_add(key, form, sizeof form);
    if (!rule->is_consulted)
        return;
    if (is_integer(arg) || arg->kind == TILEC_ARG_FLOAT)
        key_add(key, &arg->as.integer, sizeof arg->as.integer);
    if (has_shape) {
        key_add(key, &arg->rank, sizeof arg->rank);
        key_add(key, arg->shape, (size_t)arg->rank * sizeof *arg->shape);
    }
}

static bool key_add_argument(Key *key, const tilec_arg *arg, const Rule *rule, bool for_decorators, int depth) {
    tilec_arg known;
    if (key->length > KEY_CAPACITY || specialise(arg, rule, depth, &known))
        return false;
    uint32_t size = known.kind == TILEC_ARG_TYPE ? (uint32_t)lowest_bit(known.size) : (uint32_t)known.size;
    uint32_t head = (uint32_t)known.kind | (uint32_t)known.type << 8 | size << 16;
    key_add(key, &head, sizeof head);
    if (is_integer(&known) || known.kind == TILEC_ARG_FLOAT)
        key_add(key, &known.as.integer, sizeof known.as.integer);
    if (known.kind == TILEC_ARG_STRING || known.kind == TILEC_ARG_MODULE)
        key_add_string(key, known.as.string);
    if (known.kind == TILEC_ARG_FUNCTION) {
        key_add_string(key, known.as.function->module);
        key_add_string(key, known.as.function->name);
        key_add_string(key, known.as.function->source);
    }
    for (size_t i = 0; known.kind == TILEC_ARG_TUPLE && i < known.size; i++)
        if (!key_add_argument(key, &known.as.members[i], rule, for_decorators, depth + 1))
            return false;
    if (for_decorators && !rule->is_constexpr)
        key_add_value(key, arg, rule);
    return true;
}

bool key_add_arguments(Key *key, const Arguments *arguments, bool for_decorators) {
    for (int i = 0; i < arguments->rule_count; i++)
        if (!key_add_argument(key, argument_at(arguments, i), &arguments->rules[i], for_decorators, 0))
            return false;
    return key->length <= KEY_CAPACITY;
}

tilec_arg argument_keep(Keeper keeper, const tilec_arg *arg) {
    tilec_arg copy = *arg;
    if (arg->kind == TILEC_ARG_STRING || arg->kind == TILEC_ARG_MODULE) {
        copy.as.string = keep_string(keeper, arg->as.string);
    } else if (arg->kind == TILEC_ARG_BUFFER && arg->shape) {
        copy.shape = keep_bytes(keeper, arg->shape, (size_t)arg->rank * sizeof *arg->shape);
    } else if (arg->kind == TILEC_ARG_FUNCTION) {
        const tilec_function *from = arg->as.function;
        tilec_function to = {keep_string(keeper, from->module), keep_string(keeper, from->name),
                             keep_string(keeper, from->source), keep_string(keeper, from->path), from->line};
        copy.as.function = keep_bytes(keeper, &to, sizeof to);
    } else if (arg->kind == TILEC_ARG_TUPLE) {
        tilec_arg *members = keep_array(keeper, arg->size, sizeof *members);
        for (size_t i = 0; i < arg->size; i++)
            members[i] = argument_keep(keeper, &arg->as.members[i]);
        copy.as.members = members;
    }
    return copy;
}

typedef struct Signing {
    Keeper keeper;
    const Rule *rule;
    int parts, run_time_values;
} Signing;

static tilec_arg sign(Signing *signing, const tilec_arg *arg, int depth) {
    tilec_arg known;
    const char *problem = specialise(arg, signing->rule, depth, &known);
    if (problem)
        job_fail(signing->keeper.job, STATUS_INVALID, "argument `%s`: %s", signing->rule->name, problem);
    signing->run_time_values += known.kind == TILEC_ARG_TYPE && !signing->rule->is_constexpr;
    if (signing->run_time_values > MAX_PARAMETERS || ++signing->parts > KEY_CAPACITY)
        job_fail(signing->keeper.job, STATUS_INVALID,
                 "with its tuples flattened, the kernel passes the limit of %d parameters", MAX_PARAMETERS);
    if (known.kind != TILEC_ARG_TUPLE)
        return argument_keep(signing->keeper, &known);
    tilec_arg *members = keep_array(signing->keeper, known.size, sizeof *members);
    for (size_t i = 0; i < known.size; i++)
        members[i] = sign(signing, &known.as.members[i], depth + 1);
    return tilec_tuple(members, known.size);
}

tilec_arg *signature_of(Keeper keeper, const Arguments *arguments) {
    tilec_arg *signature = keep_array(keeper, (size_t)arguments->rule_count, sizeof *signature);
    Signing signing = {.keeper = keeper};
    for (int i = 0; i < arguments->rule_count; i++) {
        signing.rule = &arguments->rules[i];
        signature[i] = sign(&signing, argument_at(arguments, i), 0);
    }
    return signature;
}

bool is_same_string(const char *a, const char *b) {
    return a == b || (a && b && strcmp(a, b) == 0);
}

// `known` is from a signature, and is no tuple.
static bool same_constant(const tilec_arg *known, const tilec_arg *arg) {
    if (is_integer(known) && is_integer(arg))
        return (known->kind == TILEC_ARG_BOOL) == (arg->kind == TILEC_ARG_BOOL) && integer_of(known) == integer_of(arg);
    if (known->kind != arg->kind || find_fault(arg))
        return false;
    switch (known->kind) {
    case TILEC_ARG_FLOAT: return known->as.integer == arg->as.integer; // as bits: NaN is itself, and -0 is not 0
    case TILEC_ARG_STRING:
    case TILEC_ARG_MODULE: return is_same_string(known->as.string, arg->as.string);
    case TILEC_ARG_TYPE: return known->type == arg->type;
    case TILEC_ARG_FUNCTION:
        return is_same_string(known->as.function->module, arg->as.function->module) &&
               is_same_string(known->as.function->name, arg->as.function->name) &&
               is_same_string(known->as.function->source, arg->as.function->source);
    default: return true;
    }
}

static bool covers(const tilec_arg *general, const tilec_arg *special, bool is_constexpr) {
    if (general->kind == TILEC_ARG_TUPLE) {
        if (special->kind != TILEC_ARG_TUPLE || special->size != general->size)
            return false;
        for (size_t i = 0; i < general->size; i++)
            if (!covers(&general->as.members[i], &special->as.members[i], is_constexpr))
                return false;
        return true;
    }
    if (general->type != special->type)
        return false;
    if (is_constexpr || general->kind != TILEC_ARG_TYPE)
        return same_constant(general, special);
    if (special->kind == TILEC_ARG_INT)
        return general->size == 1;
    return special->kind == TILEC_ARG_TYPE && special->size >= general->size;
}

bool argument_is_same(const tilec_arg *a, const tilec_arg *b) {
    return covers(a, b, true);
}

bool signature_covers(const Arguments *general, const tilec_arg *special) {
    for (int i = 0; i < general->rule_count; i++)
        if (!covers(&general->items[i], &special[i], general->rules[i].is_constexpr))
            return false;
    return true;
}

static const char *pack_value(Packed *packed, const tilec_arg *arg, const tilec_arg *assumed, const Rule *rule) {
    uint64_t bits = assumed->size > PROMISED_DIVISOR ? assumed->size : PROMISED_DIVISOR;
    bool stands_in = packed->allows_types && (arg->kind == TILEC_ARG_TYPE || arg->kind == TILEC_ARG_ABSENT);
    const char *problem = stands_in ? NULL : bits_of(arg, (DType)assumed->type, &bits);
    if (problem)
        return problem;
    if (arg->kind == TILEC_ARG_BUFFER && arg->type != assumed->type - POINTER_STEP && rule->type == TILEC_NO_TYPE)
        return "its elements are of another type";
    if (bits & (assumed->size - 1))
        return dtype_is_pointer((DType)assumed->type) ? "its address is not aligned" : "it is not divisible";
    // The driver reads a narrower value from the start, which on a little-endian host holds the low bits.
    packed->values[packed->count] = bits;
    packed->types[packed->count] = (unsigned char)assumed->type;
    packed->addresses[packed->count] = &packed->values[packed->count];
    packed->count++;
    return NULL;
}

const char *argument_pack(Packed *packed, const tilec_arg *arg, const tilec_arg *assumed, const Rule *rule) {
    if (assumed->kind == TILEC_ARG_TYPE && !rule->is_constexpr)
        return pack_value(packed, arg, assumed, rule);
    if (assumed->kind == TILEC_ARG_INT && !rule->is_constexpr)
        return is_integer(arg) && integer_of(arg) == 1 ? NULL : "it has another value";
    if (assumed->kind != TILEC_ARG_TUPLE)
        return same_constant(assumed, arg) ? NULL : "it has another value";
    if (arg->kind != TILEC_ARG_TUPLE || arg->size != assumed->size || find_fault(arg))
        return "it is not a tuple of that length";
    const char *problem = NULL;
    for (size_t i = 0; !problem && i < assumed->size; i++)
        problem = argument_pack(packed, &arg->as.members[i], &assumed->as.members[i], rule);
    return problem;
}
