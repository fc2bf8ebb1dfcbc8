// Comparisons and selections.
#include "runtime/sim/decoder.h"
#include "runtime/sim/floats.h"
#include "runtime/sim/machine.h"

// A comparison's variant is the set of outcomes for which it holds.
enum { LESS = 1, EQUAL = 2, GREATER = 4, UNORDERED = 8 };

typedef enum Combiner { COMBINE_OR, COMBINE_AND, COMBINE_XOR } Combiner;

// The lanes in which the comparison holds for the elements that start at bit `shift`.
static uint32_t compare_lanes(const Warp *warp, const Instruction *in, int shift) {
    const uint64_t *a = source(warp, in, 0), *b = source(warp, in, 1);
    Type type = in->source_type;
    uint32_t less = 0, equal = 0, greater = 0;
    if (type.kind == KIND_FLOAT) {
        FOR_EACH_BIT (lane, warp->active) {
            double x = float_operand(in, type, a[lane] >> shift), y = float_operand(in, type, b[lane] >> shift);
            less |= (uint32_t)(x < y) << lane;
            equal |= (uint32_t)(x == y) << lane;
            greater |= (uint32_t)(x > y) << lane;
        }
    } else {
        // With the sign bit flipped, signed numbers are in the order of unsigned ones.
        uint64_t flip = type.kind == KIND_SIGNED ? sign_bit(type) : 0, mask = low_mask(type.bits);
        for (int lane = WARP_SIZE - 1; lane >= 0; lane--) {
            uint64_t x = (a[lane] ^ flip) & mask, y = (b[lane] ^ flip) & mask;
            less = 2 * less + (x < y);
            equal = 2 * equal + (x == y);
        }
        greater = ~(less | equal);
    }
    return (in->variant & LESS ? less : 0) | (in->variant & EQUAL ? equal : 0) | (in->variant & GREATER ? greater : 0) |
           (in->variant & UNORDERED ? ~(less | equal | greater) : 0);
}

static uint32_t combine(const Warp *warp, const Instruction *in, uint32_t holds) {
    uint32_t other = in->operand_count - in->result_count > 2 ? true_lanes(source(warp, in, 2)) : 0;
    return in->combiner == COMBINE_OR ? holds | other : in->combiner == COMBINE_AND ? holds & other : holds ^ other;
}

static void run_setp(Warp *warp, const Instruction *in) {
    uint32_t first = compare_lanes(warp, in, 0),
             second = in->source_type.count == 2 ? compare_lanes(warp, in, 16) : ~first;
    uint32_t holds[] = {combine(warp, in, first), combine(warp, in, second)};
    for (int i = 0; i < min_int(in->result_count, COUNT_OF(holds)); i++) {
        Lanes out;
        for (int lane = 0; lane < WARP_SIZE; lane++)
            out[lane] = holds[i] >> lane & 1;
        set_result(warp, in, i, out);
    }
}

static void run_set(Warp *warp, const Instruction *in) {
    bool is_packed = in->source_type.count == 2;
    uint32_t low = combine(warp, in, compare_lanes(warp, in, 0));
    uint32_t high = is_packed ? combine(warp, in, compare_lanes(warp, in, 16)) : 0;
    uint64_t truth = in->type.kind == KIND_FLOAT ? float_bits(in->type, 1, ROUND_NEAREST_EVEN)
                                                 : low_mask(is_packed ? 16 : in->type.bits);
    FOR_EACH_BIT (lane, warp->active)
        result(warp, in, 0)[lane] = (low >> lane & 1) * truth | (high >> lane & 1) * truth << 16;
}

// `types` is 1 for setp and 2 for set.
static void decode_comparison(Decoder *d, int types) {
    Instruction *in = &d->in;
    static const uint8_t UNSIGNED_FORMS[] = {0, LESS, LESS | EQUAL, GREATER, GREATER | EQUAL};
    ptx_take_types(d, types);
    in->variant = UNSIGNED_FORMS[ptx_take_choice(d, "- lo ls hi hs", 0)];
    if (!in->variant)
        in->variant = (uint8_t)ptx_take_choice(d, "- lt eq le gt ne ge num nan ltu equ leu gtu neu geu", -1);
    else if (in->source_type.kind == KIND_SIGNED)
        in->source_type.kind = KIND_UNSIGNED;
    in->combiner = (uint8_t)ptx_take_choice(d, "or and xor", COMBINE_OR);
    ptx_take_flag(d, "ftz", FLAG_FTZ);
    if (types == 1 && ptx_peek_operand(d).bracket == '|')
        ptx_add_result_pair(d);
    else
        ptx_add_results(d, 1);
    ptx_add_sources(d, in->source_type, 2);
    if (ptx_operands_left(d))
        ptx_add_sources(d, PREDICATE_TYPE, 1);
}

static bool is_not_negative(const Instruction *in, uint64_t value) {
    return in->source_type.kind == KIND_FLOAT ? float_operand(in, in->source_type, value) >= 0 : (int32_t)value >= 0;
}

// The variant is the position of the class in decode_test's list.
static bool is_in_class(const Instruction *in, uint64_t bits) {
    double value = float_value(in->type.format, bits);
    bool is_subnormal = value != 0 && flushed(in->type, bits) != bits;
    bool answers[] = {isfinite(value), isinf(value), !isnan(value), isnan(value), isfinite(value) && !is_subnormal,
                      is_subnormal};
    return answers[in->variant];
}

LANEWISE(run_selp, b ^ ((a ^ b) & -(c & 1)))
LANEWISE(run_slct, is_not_negative(in, c) ? a : b)
LANEWISE(run_testp, is_in_class(in, a))

// `types` is 1 for selp and 2 for slct.
static void decode_selection(Decoder *d, int types) {
    Type type = ptx_take_types(d, types);
    ptx_take_flag(d, "ftz", FLAG_FTZ);
    ptx_add_results(d, 1);
    ptx_add_sources(d, type, 2);
    ptx_add_sources(d, types == 1 ? PREDICATE_TYPE : d->in.source_type, 1);
}

static void decode_test(Decoder *d, int sources) {
    d->in.variant = (uint8_t)ptx_take_choice(d, "finite infinite number notanumber normal subnormal", -1);
    ptx_decode_plain(d, sources);
}

const Opcode SIM_COMPARE_OPCODES[] = {
    {"setp", decode_comparison, 1, run_setp, NULL, 0}, {"set", decode_comparison, 2, run_set, NULL, 0},
    {"selp", decode_selection, 1, run_selp, NULL, 0},  {"slct", decode_selection, 2, run_slct, NULL, 0},
    {"testp", decode_test, 1, run_testp, NULL, 0},     {0},
};
