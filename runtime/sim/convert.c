// cvt: conversions between all the types.
#include "runtime/sim/decoder.h"
#include "runtime/sim/floats.h"
#include "runtime/sim/machine.h"

static uint64_t largest(Type type) {
    return low_mask(type.bits - (type.kind == KIND_SIGNED));
}

static uint64_t smallest(Type type) {
    return type.kind == KIND_SIGNED ? ~largest(type) : 0;
}

static bool is_negative(Type type, uint64_t value) {
    return type.kind == KIND_SIGNED && (int64_t)extend(type, value) < 0;
}

static uint64_t saturate_integer(Type to, Type from, uint64_t value) {
    value = extend(from, value);
    if (is_negative(from, value))
        return (int64_t)value < (int64_t)smallest(to) ? smallest(to) : value;
    return value > largest(to) ? largest(to) : value;
}

static double read_float(const Instruction *in, uint64_t bits) {
    Type from = in->source_type;
    double value = from.format == FLOAT_FP32 ? float_operand(in, from, bits) : float_value(from.format, bits);
    if (!(in->flags & FLAG_INTEGRAL))
        return value;
    switch (in->rounding) {
    case ROUND_TOWARD_ZERO: return trunc(value);
    case ROUND_DOWN: return floor(value);
    case ROUND_UP: return ceil(value);
    default: return nearbyint(value);
    }
}

static uint64_t float_to_integer(const Instruction *in, uint64_t bits) {
    Type to = in->type;
    double value = read_float(in, bits);
    if (isnan(value))
        return to.bits == 64 || in->source_type.bits == 64 ? extend(to, sign_bit(to)) : 0;
    if (value >= (double)largest(to))
        return largest(to);
    if (value <= (double)(int64_t)smallest(to))
        return smallest(to);
    return value < 0 ? (uint64_t)(int64_t)value : (uint64_t)value;
}

static uint64_t integer_to_float(const Instruction *in, uint64_t bits) {
    bool negative = is_negative(in->source_type, bits);
    uint64_t value = extend(in->source_type, bits);
    if (in->flags & FLAG_SATURATE)
        return float_bits(in->type, !negative && value, ROUND_NEAREST_EVEN);
    return float_from_integer(in->type.format, negative, negative ? -value : value, in->rounding);
}

static uint64_t float_to_float(const Instruction *in, uint64_t bits) {
    Type to = in->type;
    uint64_t converted = float_bits(to, clamped(in, read_float(in, bits)), in->rounding);
    if ((in->flags & FLAG_FINITE) && isinf(float_value(to.format, converted)))
        converted -= to.format == FLOAT_TF32 ? 1 << 13 : 1;
    return (in->flags & FLAG_FTZ) && to.format == FLOAT_FP32 ? flushed(to, converted) : converted;
}

// The high element comes from the first of two sources, or from the high half of one.
static uint64_t convert_pair(const Instruction *in, uint64_t a, uint64_t b) {
    bool has_one_source = in->source_type.count == 2;
    uint64_t high = float_to_float(in, has_one_source ? a >> in->source_type.bits : a);
    return high << in->type.bits | float_to_float(in, has_one_source ? a : b);
}

static uint64_t pack_integers(const Instruction *in, uint64_t a, uint64_t b, uint64_t c) {
    int bits = in->type.bits;
    uint64_t high = saturate_integer(in->type, in->source_type, a) & low_mask(bits);
    return (c << bits | high) << bits | (saturate_integer(in->type, in->source_type, b) & low_mask(bits));
}

LANEWISE(run_resize, extend(in->type, extend(in->source_type, a)))
LANEWISE(run_saturate, saturate_integer(in->type, in->source_type, a))
LANEWISE(run_float_to_integer, float_to_integer(in, a))
LANEWISE(run_integer_to_float, integer_to_float(in, a))
LANEWISE(run_float_to_float, float_to_float(in, a))
LANEWISE(run_convert_pair, convert_pair(in, a, b))
LANEWISE(run_pack_integers, pack_integers(in, a, b, c))

static void decode_pack(Decoder *d) {
    bool has_rest = d->statement.type_count == 3;
    ptx_require(d, ptx_take_types(d, 2 + has_rest).bits <= 16 && ptx_take(d, "sat"));
    d->in.source_type = d->statement.types[1];
    d->in.run = run_pack_integers;
    ptx_add_results(d, 1);
    ptx_add_sources(d, d->in.source_type, 2 + has_rest);
}

static void take_conversion_rounding(Decoder *d) {
    enum { DIRECTIONS = 4 };
    int choice = ptx_take_choice(d, "rn rz rm rp rni rzi rmi rpi", 0);
    d->in.rounding = (uint8_t)(ptx_take(d, "rna") ? ROUND_NEAREST_AWAY : choice % DIRECTIONS);
    d->in.flags |= choice >= DIRECTIONS ? FLAG_INTEGRAL : 0;
}

static void decode_convert(Decoder *d, int sources) {
    Instruction *in = &d->in;
    if (ptx_take(d, "pack")) {
        decode_pack(d);
        return;
    }
    Type to = ptx_take_types(d, 2), from = in->source_type;
    take_conversion_rounding(d);
    ptx_take_flag(d, "ftz", FLAG_FTZ);
    ptx_take_flag(d, "sat", FLAG_SATURATE);
    ptx_take_flag(d, "relu", FLAG_RELU);
    ptx_take_flag(d, "satfinite", FLAG_FINITE);
    ptx_require(d, to.count == 2 ? to.kind == KIND_FLOAT && from.kind == KIND_FLOAT : from.count == 1);
    if (to.count == 2)
        in->run = run_convert_pair;
    else if (to.kind == KIND_FLOAT)
        in->run = from.kind == KIND_FLOAT ? run_float_to_float : run_integer_to_float;
    else if (from.kind == KIND_FLOAT)
        in->run = run_float_to_integer;
    else
        in->run = in->flags & FLAG_SATURATE ? run_saturate : run_resize;
    ptx_add_results(d, 1);
    ptx_add_sources(d, from, sources * to.count / from.count);
}

const Opcode SIM_CONVERT_OPCODES[] = {{"cvt", decode_convert, 1, NULL, NULL, 0}, {0}};
