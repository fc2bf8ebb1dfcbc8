// atom and red. Lanes take effect in order, and nothing else in the launch runs meanwhile.
#include "runtime/sim/decoder.h"
#include "runtime/sim/floats.h"
#include "runtime/sim/global_checks.h"

typedef enum Update { ADD, MIN, MAX, AND, OR, XOR, EXCHANGE, COMPARE_AND_SWAP, INCREMENT, DECREMENT } Update;

static uint64_t update_integer(const Instruction *in, uint64_t old, uint64_t b, uint64_t c) {
    old = extend(in->type, old);
    b = extend(in->type, b);
    bool is_less = in->type.kind == KIND_SIGNED ? (int64_t)old < (int64_t)b : old < b;
    switch ((Update)in->variant) {
    case ADD: return old + b;
    case MIN: return is_less ? old : b;
    case MAX: return is_less ? b : old;
    case AND: return old & b;
    case OR: return old | b;
    case XOR: return old ^ b;
    case EXCHANGE: return b;
    case COMPARE_AND_SWAP: return old == b ? c : old;
    case INCREMENT: return old >= b ? 0 : old + 1;
    case DECREMENT: break;
    }
    return !old || old > b ? b : old - 1;
}

// fp32 addition flushes subnormals in global memory, but not in shared memory.
static uint64_t update_float(const Instruction *in, uint64_t old, uint64_t b, bool is_global) {
    Type type = in->type;
    bool flushes = is_global && type.format == FLOAT_FP32;
    uint64_t updated = 0;
    for (int shift = 0; shift < type.bits * type.count; shift += type.bits) {
        double x = float_value(type.format, flushes ? flushed(type, old) : old >> shift);
        double y = float_value(type.format, flushes ? flushed(type, b) : b >> shift);
        updated |= float_bits(type, in->variant == ADD ? x + y : extreme(x, y, in->variant == MAX), ROUND_NEAREST_EVEN)
                   << shift;
    }
    return flushes ? flushed(type, updated) : updated;
}

bool sim_adds_zero_from(const Warp *warp, int lane, int start) {
    const Instruction *in = warp->current;
    uint64_t magnitude = low_mask(in->type.bits - (in->type.kind == KIND_FLOAT));
    for (int element = start * 8 / in->type.bits; element < in->width * in->type.count; element++) {
        uint64_t operand = source(warp, in, 1 + element / in->type.count)[lane];
        if (operand >> element % in->type.count * in->type.bits & magnitude)
            return false;
    }
    return in->variant == ADD;
}

static void run_atomic(Warp *warp, const Instruction *in) {
    Access access;
    locate_operand(warp, in, ACCESS_ATOMIC, &access);
    // A red gives no value, so nothing can be acquired through it.
    if (in->result_count)
        sim_order_strong_read(warp, &access);
    if (access.watched_lanes)
        sim_begin_deed(warp, DEED_WRITE);
    int size = type_bytes(in->type);
    FOR_EACH_BIT (lane, access.lanes) {
        unsigned char updated[MAX_ACCESS_BYTES];
        for (int i = 0, at = 0; i < in->width; i++, at += size) {
            uint64_t old = read_element(access.bytes[lane] + at, size), b = source(warp, in, 1 + i)[lane];
            uint64_t value = in->type.kind == KIND_FLOAT ? update_float(in, old, b, access.global_lanes >> lane & 1)
                                                         : update_integer(in, old, b, source(warp, in, 2)[lane]);
            memcpy(updated + at, &value, (size_t)size);
        }
        for (int i = 0, at = 0; i < in->result_count; i++, at += size)
            result(warp, in, i)[lane] = read_element(access.bytes[lane] + at, size);
        sim_store(warp, &access, (int)lane, updated, true);
    }
    finish_strong_access(warp, in, &access);
}

static void decode_atomic(Decoder *d, int has_result) {
    Instruction *in = &d->in;
    bool has_policy = ptx_take_access(d);
    ptx_ignore(d, "noftz");
    in->variant = (uint8_t)ptx_take_choice(d, "add min max and or xor exch cas inc dec", -1);
    in->flags |= FLAG_STRONG | (in->variant == EXCHANGE ? 0 : FLAG_UPDATES);
    ptx_require(d, in->type.kind == KIND_FLOAT ? in->variant <= MAX : in->width == 1 && in->type.count == 1);
    if (has_result)
        ptx_add_results(d, in->width);
    in->offset = ptx_add_address(d, in->space);
    ptx_add_vector(d, in->type, in->width);
    ptx_add_sources(d, in->type, in->variant == COMPARE_AND_SWAP);
    ptx_add_sources(d, BITS_TYPE(64), has_policy);
    ptx_note_shared_write(d, type_bytes(in->type) * in->width);
}

const Opcode SIM_ATOMIC_OPCODES[] = {
    {"atom", decode_atomic, true, run_atomic, NULL, 0},
    {"red", decode_atomic, false, run_atomic, NULL, 0},
    {0},
};
