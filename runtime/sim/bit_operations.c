// Logic, shifts, and operations on fields of bits.
#include "runtime/sim/decoder.h"
#include "runtime/sim/machine.h"

static inline uint64_t shift_right(Type type, uint64_t value, uint32_t amount) {
    if (type.kind == KIND_SIGNED)
        return (uint64_t)((int64_t)extend(type, value) >> (amount < 63 ? amount : 63));
    return amount < 64 ? extend(type, value) >> amount : 0;
}

static uint64_t reverse(Type type, uint64_t value) {
    uint64_t reversed = 0;
    for (int bit = 0; bit < type.bits; bit++)
        reversed = reversed << 1 | (value >> bit & 1);
    return reversed;
}

static int significant_bits(uint64_t value) {
    return value ? 64 - __builtin_clzll(value) : 0;
}

static uint64_t find_top_bit(const Instruction *in, uint64_t value) {
    value = extend(in->type, value);
    int length = significant_bits(in->type.kind == KIND_SIGNED && (int64_t)value < 0 ? ~value : value);
    return (uint64_t)(length && (in->flags & FLAG_HIGH) ? in->type.bits - length : length - 1);
}

// Bits past the operand's end repeat its sign, which is what an arithmetic shift brings in.
static uint64_t extract_field(Type type, uint64_t value, uint8_t start, uint8_t length) {
    Type field = {type.kind, (uint8_t)min_int(length, 64), 1, 0};
    return length ? extend(field, shift_right(type, value, start)) : 0;
}

static uint64_t insert_field(const Instruction *in, uint64_t field, uint64_t base, uint64_t start, uint64_t length) {
    if ((uint8_t)start >= in->type.bits)
        return base;
    uint64_t mask = low_mask((uint8_t)length) << (uint8_t)start;
    return (base & ~mask) | (field << (uint8_t)start & mask);
}

static int bit_count(const Instruction *in, uint64_t count) {
    return (in->flags & FLAG_CLAMP) && (uint32_t)count > 31 ? 32 : (int)(count & 31);
}

static uint64_t join_words(uint64_t low, uint64_t high) {
    return high << 32 | (uint32_t)low;
}

static uint64_t look_up_logic(const Instruction *in, uint64_t a, uint64_t b, uint64_t c, uint64_t table) {
    (void)in;
    uint64_t bits = 0;
    FOR_EACH_BIT (row, table & 0xFF)
        bits |= (row & 4 ? a : ~a) & (row & 2 ? b : ~b) & (row & 1 ? c : ~c);
    return bits;
}

// The variant is 0, or one of the modes from 1 in the order that decode_permute lists them.
static uint64_t permute_bytes(const Instruction *in, uint64_t a, uint64_t b, uint64_t c) {
    static const uint16_t MODES[6][4] = {
        {0x3210, 0x4321, 0x5432, 0x6543}, {0x5670, 0x6701, 0x7012, 0x0123}, {0x0000, 0x1111, 0x2222, 0x3333},
        {0x3210, 0x3211, 0x3222, 0x3333}, {0x0000, 0x1110, 0x2210, 0x3210}, {0x1010, 0x3232, 0x1010, 0x3232},
    };
    uint64_t selectors = in->variant ? MODES[in->variant - 1][c & 3] : c, bytes = 0;
    for (int i = 0; i < 4; i++, selectors >>= 4) {
        uint64_t byte = join_words(a, b) >> (selectors & 7) * 8 & 0xFF;
        bytes |= (selectors & 8 ? (byte >> 7) * 0xFF : byte) << i * 8;
    }
    return bytes;
}

static uint64_t find_nth_bit(uint32_t mask, uint32_t base, int32_t n) {
    if (n == 0)
        return base < 32 && (mask >> base & 1) ? base : UINT32_MAX;
    int step = n > 0 ? 1 : -1;
    for (uint32_t at = base; at < 32; at += (uint32_t)step)
        if ((mask >> at & 1) && (n -= step) == 0)
            return at;
    return UINT32_MAX;
}

LANEWISE(run_and, (a & b))
LANEWISE(run_or, a | b)
LANEWISE(run_xor, a ^ b)
LANEWISE(run_not, ~a)
LANEWISE(run_cnot, extend(in->type, a) == 0)
LANEWISE(run_shl, (uint32_t)b < 64 ? a << (uint32_t)b : 0)
LANEWISE(run_shr, shift_right(in->type, a, (uint32_t)b))
LANEWISE(run_shf, in->variant ? join_words(a, b) >> bit_count(in, c) : join_words(a, b) << bit_count(in, c) >> 32)
LANEWISE(run_popc, (uint64_t)count_bits(extend(in->type, a)))
LANEWISE(run_clz, (uint64_t)(in->type.bits - significant_bits(extend(in->type, a))))
LANEWISE(run_brev, reverse(in->type, a))
LANEWISE(run_bfind, find_top_bit(in, a))
LANEWISE(run_bfe, extract_field(in->type, a, (uint8_t)b, (uint8_t)c))
LANEWISE(run_szext, extract_field(in->type, a, 0, (uint8_t)bit_count(in, b)))
LANEWISE(run_bmsk, low_mask(bit_count(in, b)) << bit_count(in, a))
LANEWISE(run_prmt, permute_bytes(in, a, b, c))
LANEWISE(run_fns, find_nth_bit((uint32_t)a, (uint32_t)b, (int32_t)c))

static void decode_clamping(Decoder *d, int sources) {
    d->in.flags |= ptx_take_choice(d, "wrap clamp", -1) ? FLAG_CLAMP : 0;
    ptx_decode_plain(d, sources);
}

static void decode_funnel_shift(Decoder *d, int sources) {
    d->in.variant = (uint8_t)ptx_take_choice(d, "l r", -1);
    decode_clamping(d, sources);
}

static void decode_find(Decoder *d, int sources) {
    ptx_take_flag(d, "shiftamt", FLAG_HIGH);
    ptx_decode_plain(d, sources);
}

static void decode_permute(Decoder *d, int sources) {
    d->in.variant = (uint8_t)ptx_take_choice(d, "- f4e b4e rc8 ecl ecr rc16", 0);
    ptx_decode_plain(d, sources);
}

const Opcode SIM_BIT_OPCODES[] = {
    {"and", ptx_decode_plain, 2, run_and, NULL, 0},
    {"or", ptx_decode_plain, 2, run_or, NULL, 0},
    {"xor", ptx_decode_plain, 2, run_xor, NULL, 0},
    {"not", ptx_decode_plain, 1, run_not, NULL, 0},
    {"cnot", ptx_decode_plain, 1, run_cnot, NULL, 0},
    {"lop3", ptx_decode_plain, 4, sim_run_function, look_up_logic, 0},
    {"shl", ptx_decode_plain, 2, run_shl, NULL, 0},
    {"shr", ptx_decode_plain, 2, run_shr, NULL, 0},
    {"shf", decode_funnel_shift, 3, run_shf, NULL, 0},
    {"popc", ptx_decode_plain, 1, run_popc, NULL, 0},
    {"clz", ptx_decode_plain, 1, run_clz, NULL, 0},
    {"brev", ptx_decode_plain, 1, run_brev, NULL, 0},
    {"bfind", decode_find, 1, run_bfind, NULL, 0},
    {"bfe", ptx_decode_plain, 3, run_bfe, NULL, 0},
    {"bfi", ptx_decode_plain, 4, sim_run_function, insert_field, 0},
    {"szext", decode_clamping, 2, run_szext, NULL, 0},
    {"bmsk", decode_clamping, 2, run_bmsk, NULL, 0},
    {"prmt", decode_permute, 3, run_prmt, NULL, 0},
    {"fns", ptx_decode_plain, 3, run_fns, NULL, 0},
    {0},
};
