// Instructions by which the lanes of a warp exchange values.
#include "runtime/sim/decoder.h"
#include "runtime/sim/floats.h"
#include "runtime/sim/machine.h"

typedef enum Shuffle { SHUFFLE_UP, SHUFFLE_DOWN, SHUFFLE_BUTTERFLY, SHUFFLE_INDEX } Shuffle;
typedef enum Vote { VOTE_ALL, VOTE_ANY, VOTE_UNIFORM, VOTE_BALLOT } Vote;
typedef enum Reduction { REDUCE_ADD, REDUCE_MIN, REDUCE_MAX, REDUCE_AND, REDUCE_OR, REDUCE_XOR } Reduction;

// What one lane gets: its result, and the predicate that some instructions give beside it.
typedef struct Outcome {
    uint64_t value;
    bool holds;
} Outcome;

typedef Outcome Exchange(const Warp *warp, const Instruction *in, int lane, uint32_t members);

static inline void run_exchange(Warp *warp, const Instruction *in, Exchange *exchange) {
    const uint64_t *members = operand_lanes(warp, in->operands[in->operand_count - 1]);
    Lanes values, predicates;
    FOR_EACH_BIT (lane, warp->active) {
        if (!(members[lane] >> lane & 1))
            sim_fault(warp, (int)lane, "a lane runs an instruction whose member mask leaves it out");
        Outcome outcome = exchange(warp, in, (int)lane, (uint32_t)members[lane] & warp->active);
        values[lane] = outcome.value;
        predicates[lane] = outcome.holds;
    }
    set_result(warp, in, 0, values);
    if (in->result_count == 2)
        set_result(warp, in, 1, predicates);
}

// What a lane that takes no part would give is undefined, so it gives poison.
static inline Outcome shuffle(const Warp *warp, const Instruction *in, int lane, uint32_t members) {
    int step = (int)(source(warp, in, 1)[lane] & 31), control = (int)(source(warp, in, 2)[lane] & 0xFFFF);
    int segment = control >> 8 & 31, bound = (lane & segment) | (control & 31 & ~segment);
    int from = in->variant == SHUFFLE_BUTTERFLY ? lane ^ step
               : in->variant == SHUFFLE_INDEX   ? (lane & segment) | (step & ~segment)
               : in->variant == SHUFFLE_UP      ? lane - step
                                                : lane + step;
    bool is_in_range = in->variant == SHUFFLE_UP ? from >= bound : from <= bound;
    from = is_in_range ? from : lane;
    return (Outcome){members >> from & 1 ? source(warp, in, 0)[from] : UINT64_MAX, is_in_range};
}

static Outcome vote(const Warp *warp, const Instruction *in, int lane, uint32_t members) {
    (void)lane;
    uint32_t yes = true_lanes(source(warp, in, 0)) & members;
    uint64_t answers[] = {[VOTE_ALL] = yes == members,
                          [VOTE_ANY] = yes != 0,
                          [VOTE_UNIFORM] = !yes || yes == members,
                          [VOTE_BALLOT] = yes};
    return (Outcome){answers[in->variant], false};
}

static Outcome match(const Warp *warp, const Instruction *in, int lane, uint32_t members) {
    const uint64_t *values = source(warp, in, 0);
    uint32_t same = 0;
    FOR_EACH_BIT (other, members)
        same |= (uint32_t)(extend(in->type, values[other]) == extend(in->type, values[lane])) << other;
    return (Outcome){in->variant == VOTE_ANY || same == members ? same : 0, same == members};
}

static Outcome reduce(const Warp *warp, const Instruction *in, int lane, uint32_t members) {
    const uint64_t *values = source(warp, in, 0);
    int64_t total = (int64_t)extend(in->type, values[lane]);
    FOR_EACH_BIT (other, members & ~(1u << lane)) {
        int64_t value = (int64_t)extend(in->type, values[other]);
        switch ((Reduction)in->variant) {
        case REDUCE_ADD: total += value; break;
        case REDUCE_MIN: total = value < total ? value : total; break;
        case REDUCE_MAX: total = value > total ? value : total; break;
        case REDUCE_AND: total &= value; break;
        case REDUCE_OR: total |= value; break;
        case REDUCE_XOR: total ^= value; break;
        }
    }
    return (Outcome){(uint64_t)total, false};
}

static Outcome reduce_floats(const Warp *warp, const Instruction *in, int lane, uint32_t members) {
    (void)lane;
    double total = NAN;
    FOR_EACH_BIT (other, members) {
        float value = as_fp32(source(warp, in, 0)[other]);
        if (isnan(value) && (in->flags & FLAG_NAN))
            return (Outcome){fp32_bits(NAN), false};
        total = extreme(total, in->flags & FLAG_ABSOLUTE ? fabsf(value) : value, in->variant == REDUCE_MAX);
    }
    return (Outcome){fp32_bits((float)total), false};
}

static Outcome elect(const Warp *warp, const Instruction *in, int lane, uint32_t members) {
    (void)warp;
    (void)in;
    return (Outcome){(uint64_t)lowest_bit(members), lane == lowest_bit(members)};
}

static void run_shuffle(Warp *warp, const Instruction *in) {
    run_exchange(warp, in, shuffle);
}

static void run_vote(Warp *warp, const Instruction *in) {
    run_exchange(warp, in, vote);
}

static void run_match(Warp *warp, const Instruction *in) {
    run_exchange(warp, in, match);
}

static void run_reduce(Warp *warp, const Instruction *in) {
    run_exchange(warp, in, in->type.kind == KIND_FLOAT ? reduce_floats : reduce);
}

static void run_elect(Warp *warp, const Instruction *in) {
    run_exchange(warp, in, elect);
}

LANEWISE(run_activemask, warp->active)

// The last source is the member mask.
static void decode_exchange(Decoder *d, int sources) {
    ptx_require(d, ptx_take(d, "sync"));
    d->in.gathering = GATHER_MEMBERS;
    if (ptx_peek_operand(d).bracket == '|')
        ptx_add_result_pair(d);
    else
        ptx_add_results(d, 1);
    ptx_add_sources(d, BITS_TYPE(32), sources);
}

static void decode_with_mode(Decoder *d, int sources, const char *modes) {
    d->in.variant = (uint8_t)ptx_take_choice(d, modes, -1);
    ptx_require(d, ptx_take_types(d, 1).kind != KIND_FLOAT);
    decode_exchange(d, sources);
}

static void decode_shuffle(Decoder *d, int sources) {
    decode_with_mode(d, sources, "up down bfly idx");
}

static void decode_vote(Decoder *d, int sources) {
    decode_with_mode(d, sources, "all any uni ballot");
}

static void decode_match(Decoder *d, int sources) {
    decode_with_mode(d, sources, "all any");
}

static void decode_reduce(Decoder *d, int sources) {
    Type type = ptx_take_types(d, 1);
    bool is_float = type.kind == KIND_FLOAT;
    ptx_require(d, is_float ? type.format == FLOAT_FP32 : type.bits == 32);
    d->in.variant = (uint8_t)ptx_take_choice(d, is_float ? "- min max" : "add min max and or xor", -1);
    if (is_float) {
        ptx_take_flag(d, "abs", FLAG_ABSOLUTE);
        ptx_take_flag(d, "NaN", FLAG_NAN);
    }
    decode_exchange(d, sources);
}

const Opcode SIM_COLLECTIVE_OPCODES[] = {
    {"shfl", decode_shuffle, 4, run_shuffle, NULL, 0},
    {"vote", decode_vote, 2, run_vote, NULL, 0},
    {"match", decode_match, 2, run_match, NULL, 0},
    {"redux", decode_reduce, 2, run_reduce, NULL, 0},
    {"elect", decode_exchange, 1, run_elect, NULL, 0},
    {"activemask", ptx_decode_plain, 0, run_activemask, NULL, 0},
    {0},
};
