// Integer arithmetic.
#include "runtime/sim/decoder.h"
#include "runtime/sim/machine.h"

typedef enum Operation { ADD, SUB, MUL, MUL24, DIV, REM, ABS, NEG, MIN, MAX, SAD } Operation;

// Wide enough for any product of two operands, as a bit pattern.
__extension__ typedef unsigned __int128 Wide;

static bool is_less(Type type, uint64_t a, uint64_t b) {
    return type.kind == KIND_SIGNED ? (int64_t)a < (int64_t)b : a < b;
}

static Wide widen(Type type, uint64_t value) {
    value = extend(type, value);
    return type.kind == KIND_SIGNED ? (Wide)(int64_t)value : value;
}

static uint64_t product_part(const Instruction *in, uint64_t a, uint64_t b) {
    Type type = in->type;
    int high_shift = in->variant == MUL24 ? 16 : type.bits;
    type.bits = in->variant == MUL24 ? 24 : type.bits;
    return (uint64_t)(widen(type, a) * widen(type, b) >> (in->flags & FLAG_HIGH ? high_shift : 0));
}

// The ISA leaves division by zero open; the hardware gives all ones.
static uint64_t divide(Type type, uint64_t a, uint64_t b, bool wants_remainder) {
    if (!b)
        return UINT64_MAX;
    if (type.kind != KIND_SIGNED)
        return wants_remainder ? a % b : a / b;
    if (b == UINT64_MAX)
        return wants_remainder ? 0 : -a;
    return (uint64_t)(wants_remainder ? (int64_t)a % (int64_t)b : (int64_t)a / (int64_t)b);
}

static uint64_t compute(const Instruction *in, uint64_t a, uint64_t b, uint64_t c) {
    Type type = in->type;
    switch ((Operation)in->variant) {
    case ADD: return a + b;
    case SUB: return a - b;
    case MUL:
    case MUL24: return extend(type, product_part(in, a, b)) + c;
    case DIV:
    case REM: return divide(type, a, b, in->variant == REM);
    case ABS: return (int64_t)a < 0 ? -a : a;
    case NEG: return -a;
    case MIN: return is_less(type, a, b) ? a : b;
    case MAX: return is_less(type, a, b) ? b : a;
    case SAD: break;
    }
    return c + (is_less(type, a, b) ? b - a : a - b);
}

static uint64_t arithmetic(const Instruction *in, uint64_t a, uint64_t b, uint64_t c, uint64_t d) {
    (void)d;
    int64_t value = (int64_t)compute(in, extend(in->type, a), extend(in->type, b), extend(in->type, c));
    if (in->flags & FLAG_SATURATE)
        value = value > INT32_MAX ? INT32_MAX : value < INT32_MIN ? INT32_MIN : value;
    return (in->flags & FLAG_RELU) && value < 0 ? 0 : (uint64_t)value;
}

// In a subtraction the flag is a borrow.
static void run_with_carry(Warp *warp, const Instruction *in) {
    const uint64_t *a = source(warp, in, 0), *b = source(warp, in, 1), *c = source(warp, in, 2);
    uint64_t mask = low_mask(in->type.bits);
    FOR_EACH_BIT (lane, warp->active) {
        Wide left = (in->variant == MUL ? product_part(in, a[lane], b[lane]) : a[lane]) & mask;
        Wide right = (in->variant == MUL ? c[lane] : b[lane]) & mask;
        right += in->flags & FLAG_CARRY_IN ? warp->carries >> lane & 1 : 0;
        Wide total = in->variant == SUB ? left - right : left + right;
        result(warp, in, 0)[lane] = (uint64_t)total;
        if (in->flags & FLAG_CARRY_OUT)
            warp->carries = (warp->carries & ~(1u << lane)) | (uint32_t)(total >> in->type.bits & 1) << lane;
    }
}

LANEWISE(run_add, a + b)
LANEWISE(run_sub, a - b)
LANEWISE(run_multiply_add, (a * b) + c)
LANEWISE(run_multiply_add_wide, (extend(in->type, a) * extend(in->type, b)) + c)

// A row's own handler serves the form with no modifiers.
static void decode_arithmetic(Decoder *d, int sources) {
    Instruction *in = &d->in;
    ptx_take_flag(d, "sat", FLAG_SATURATE);
    ptx_take_flag(d, "relu", FLAG_RELU);
    if (in->variant <= MUL)
        ptx_take_flag(d, "cc", FLAG_CARRY_OUT);
    ptx_decode_plain(d, sources);
    ptx_require(d, in->type.kind != KIND_FLOAT && in->type.bits >= 16);
    if (in->type.count == 2)
        in->run = sim_run_packed_function;
    else if (in->flags & (FLAG_CARRY_IN | FLAG_CARRY_OUT))
        in->run = run_with_carry;
    else if (!in->run || in->flags)
        in->run = sim_run_function;
}

static void decode_multiply(Decoder *d, int sources) {
    ptx_take_flag(d, "hi", FLAG_HIGH);
    if (d->in.run && ptx_take(d, "wide"))
        d->in.run = run_multiply_add_wide;
    ptx_ignore(d, "lo");
    decode_arithmetic(d, sources);
}

static void decode_with_carry(Decoder *d, int sources) {
    d->in.flags |= FLAG_CARRY_IN;
    decode_multiply(d, sources);
}

// dp4a and dp2a, whose variant is the number of products.
static uint64_t dot_product(const Instruction *in, uint64_t a, uint64_t b, uint64_t c, uint64_t d) {
    (void)d;
    Type left = {in->type.kind, (uint8_t)(32 / in->variant), 1, 0}, right = {in->source_type.kind, 8, 1, 0};
    b >>= in->flags & FLAG_HIGH ? 16 : 0;
    for (int i = 0; i < in->variant; i++)
        c += extend(left, a >> (i * left.bits)) * extend(right, b >> (i * 8));
    return c;
}

static void decode_dot_product(Decoder *d, int sources) {
    ptx_take_flag(d, "hi", FLAG_HIGH);
    ptx_ignore(d, "lo");
    Type type = ptx_take_types(d, 2);
    ptx_add_results(d, 1);
    ptx_add_sources(d, type, sources);
}

const Opcode SIM_INTEGER_OPCODES[] = {
    {"add", decode_arithmetic, 2, run_add, arithmetic, ADD},
    {"sub", decode_arithmetic, 2, run_sub, arithmetic, SUB},
    {"mul", decode_multiply, 2, run_multiply_add, arithmetic, MUL},
    {"mad", decode_multiply, 3, run_multiply_add, arithmetic, MUL},
    {"mul24", decode_multiply, 2, NULL, arithmetic, MUL24},
    {"mad24", decode_multiply, 3, NULL, arithmetic, MUL24},
    {"addc", decode_with_carry, 2, NULL, arithmetic, ADD},
    {"subc", decode_with_carry, 2, NULL, arithmetic, SUB},
    {"madc", decode_with_carry, 3, NULL, arithmetic, MUL},
    {"div", decode_arithmetic, 2, NULL, arithmetic, DIV},
    {"rem", decode_arithmetic, 2, NULL, arithmetic, REM},
    {"abs", decode_arithmetic, 1, NULL, arithmetic, ABS},
    {"neg", decode_arithmetic, 1, NULL, arithmetic, NEG},
    {"min", decode_arithmetic, 2, NULL, arithmetic, MIN},
    {"max", decode_arithmetic, 2, NULL, arithmetic, MAX},
    {"sad", decode_arithmetic, 3, NULL, arithmetic, SAD},
    {"dp4a", decode_dot_product, 3, sim_run_function, dot_product, 4},
    {"dp2a", decode_dot_product, 3, sim_run_function, dot_product, 2},
    {0},
};
