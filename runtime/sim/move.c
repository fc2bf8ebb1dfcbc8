// Moves between registers, and conversions between the addresses of a space and generic ones.
#include "runtime/sim/decoder.h"
#include "runtime/sim/machine.h"

static void run_copy(Warp *warp, const Instruction *in) {
    set_result(warp, in, 0, source(warp, in, 0));
}

static void run_pack(Warp *warp, const Instruction *in) {
    int bits = in->type.bits / in->width;
    Lanes out = {0};
    for (int i = 0; i < in->width; i++) {
        const uint64_t *part = source(warp, in, i);
        for (int lane = 0; lane < WARP_SIZE; lane++)
            out[lane] |= (part[lane] & low_mask(bits)) << i * bits;
    }
    set_result(warp, in, 0, out);
}

static void run_unpack(Warp *warp, const Instruction *in) {
    int bits = in->type.bits / in->width;
    Lanes whole, part;
    memcpy(whole, source(warp, in, 0), sizeof whole);
    for (int i = 0; i < in->width; i++) {
        for (int lane = 0; lane < WARP_SIZE; lane++)
            part[lane] = whole[lane] >> i * bits;
        set_result(warp, in, i, part);
    }
}

static void decode_move(Decoder *d, int sources) {
    Type type = ptx_take_types(d, 1);
    int results = ptx_peek_operand(d).count;
    ptx_add_results(d, results);
    sources = results == 1 ? ptx_peek_operand(d).count : sources;
    int width = results * sources;
    ptx_require(d, width == 1 || ((width == 2 || width == 4) && type.bits >= 8 * width));
    ptx_add_vector(d, sources == 1 ? type : BITS_TYPE((uint8_t)(type.bits / sources)), sources);
    d->in.width = (uint8_t)width;
    d->in.run = results > 1 ? run_unpack : sources > 1 ? run_pack : run_copy;
    d->in.flags |= width == 1 ? FLAG_COPY : 0;
}

static bool is_in_space(Space space, uint64_t address) {
    uint64_t window = address >> 32;
    if (space == SPACE_GLOBAL)
        return window < WINDOW_SHARED || window > WINDOW_PARAMETERS;
    return window == (space == SPACE_SHARED ? WINDOW_SHARED : space == SPACE_LOCAL ? WINDOW_LOCAL : WINDOW_PARAMETERS);
}

LANEWISE(run_to_generic, in_window(in->space == SPACE_SHARED ? WINDOW_SHARED : WINDOW_LOCAL, a))
LANEWISE(run_from_generic, (uint32_t)a)
LANEWISE(run_isspacep, is_in_space(in->space, a))

static void decode_cvta(Decoder *d, int sources) {
    bool is_from_generic = ptx_take(d, "to");
    d->in.space = (uint8_t)ptx_take_space(d);
    if (d->in.space == SPACE_SHARED || d->in.space == SPACE_LOCAL)
        d->in.run = is_from_generic ? run_from_generic : run_to_generic;
    ptx_decode_plain(d, sources);
}

static void decode_isspacep(Decoder *d, int sources) {
    d->in.space = (uint8_t)ptx_take_space(d);
    ptx_add_results(d, 1);
    ptx_add_sources(d, BITS_TYPE(64), sources);
}

const Opcode SIM_MOVE_OPCODES[] = {
    {"mov", decode_move, 1, NULL, NULL, 0},
    {"cvta", decode_cvta, 1, run_copy, NULL, 0},
    {"isspacep", decode_isspacep, 1, run_isspacep, NULL, 0},
    {0},
};
