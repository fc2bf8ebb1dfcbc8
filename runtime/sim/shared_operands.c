#include "runtime/sim/shared_operands.h"

#include "runtime/sim/memory.h"
#include "runtime/sim/narrow_floats.h"

SharedOperand sim_shared_operand(uint64_t descriptor, bool is_transposed, void (*hold)(Warp *warp, uint32_t address)) {
    static const uint32_t WIDTHS[] = {CHUNK_BYTES, 128, 64, 32};
    return (SharedOperand){.start = (descriptor & 0x3FFF) << 4,
                           .leading_offset = (descriptor >> 16 & 0x3FFF) << 4,
                           .stride_offset = (descriptor >> 32 & 0x3FFF) << 4,
                           .base_offset = descriptor >> 49 & 7,
                           .width = WIDTHS[descriptor >> 62],
                           .is_transposed = is_transposed,
                           .hold = hold};
}

// The matrix is stored in rows that run along k, or along m or n if it is transposed. Eight rows make an atom.
static uint32_t chunk_address(const SharedOperand *o, uint32_t row, uint32_t byte) {
    bool is_swapped = o->is_transposed && o->width == CHUNK_BYTES;
    uint32_t atoms_down = is_swapped ? o->leading_offset : o->stride_offset;
    uint32_t atoms_across = is_swapped ? o->stride_offset : o->leading_offset;
    uint32_t address =
        o->start + row / 8 * atoms_down + row % 8 * o->width + byte / o->width * atoms_across + byte % o->width;
    return swizzled(address, o->width, o->base_offset);
}

const unsigned char *sim_read_chunk(Warp *warp, const SharedOperand *operand, int row, int byte) {
    uint32_t address = chunk_address(operand, (uint32_t)row, (uint32_t)byte);
    const unsigned char *bytes = sim_locate_bytes(warp, lowest_bit(warp->active), SPACE_SHARED, address, CHUNK_BYTES);
    operand->hold(warp, address);
    return bytes;
}

// Narrow floats that count as a byte each lie side by side in shared memory, and padding fills the rest of the chunk.
static void unpack_chunk(Type type, const unsigned char *chunk, float *out) {
    if (type.kind == KIND_NARROW && type.bits == 8)
        sim_unpack_adjacent(type.format, chunk, CHUNK_BYTES, out);
    else
        sim_unpack_elements(type, chunk, CHUNK_BYTES, out);
}

void sim_read_shared_operand(Warp *warp, const SharedOperand *operand, Type type, Span extent, Destination to) {
    bool is_transposed = operand->is_transposed;
    int run = 8 * CHUNK_BYTES / type.bits, depth = 8 * K_BYTES / type.bits;
    int run_step = is_transposed ? to.mn_step : to.k_step;
    for (int mn = 0; mn < extent.size; mn += is_transposed ? run : 1) {
        for (int k = 0; k < depth; k += is_transposed ? 1 : run) {
            int row = is_transposed ? k : extent.offset + mn, column = is_transposed ? extent.offset + mn : k;
            float values[2 * CHUNK_BYTES];
            unpack_chunk(type, sim_read_chunk(warp, operand, row, column * type.bits / 8), values);
            for (int i = 0; i < run; i++)
                to.out[mn * to.mn_step + k * to.k_step + i * run_step] = values[i];
        }
    }
}
