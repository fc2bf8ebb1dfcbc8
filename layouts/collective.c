#include "layouts/collective.h"

#include "layouts/conversion.h"

// In register bits. Up to FEW, each thread reads all the partial results itself. Past MANY, sharing the work between
// warps saves more than a second barrier prices.
enum { FEW_PARTIALS = 3, MANY_PARTIALS = 5, VECTOR_OF_PARTIALS = 2 };

// A layout while its register bits are being handed to threads.
typedef struct Gathering {
    uint32_t threads[MAX_THREAD_BITS];
    uint32_t registers, idle_threads;
} Gathering;

// Moves the register bits of `mask`, but for the lowest `kept`, to idle ones of these thread bits, the top ones first.
static void hand_out(Gathering *gathering, uint32_t threads, uint32_t mask, int kept) {
    uint32_t idle = gathering->idle_threads & threads, bits = gathering->registers & mask;
    for (; bits && (kept > 0 || count_bits(bits) > count_bits(idle)); kept--)
        bits &= bits - 1;
    gathering->registers &= ~bits;
    for (; bits; bits &= bits - 1, idle &= idle - 1) {
        gathering->threads[lowest_bit(idle)] = bits & -bits;
        gathering->idle_threads &= ~(idle & -idle);
    }
}

static Layout gather_axis(const Layout *partial, uint32_t axis) {
    const uint32_t lanes = WARP_SIZE - 1, freed_warps = layout_threads_along(partial, axis) & ~lanes;
    Gathering gathering = {.registers = layout_register_mask(partial) | (layout_warp_mask(partial) & axis),
                           .idle_threads = layout_copy_mask(partial) | freed_warps};
    for (int bit = 0; bit < LANE_BITS + partial->warp_bits; bit++)
        gathering.threads[bit] = freed_warps >> bit & 1 ? 0 : layout_thread_columns(partial)[bit];

    if (count_bits(gathering.registers) > FEW_PARTIALS)
        hand_out(&gathering, lanes, axis, VECTOR_OF_PARTIALS);
    if (count_bits(gathering.registers) > MANY_PARTIALS)
        hand_out(&gathering, freed_warps, ~axis, 0);
    // Only what keeps its order can have this many along its axis. Each warp takes one stretch, and their totals cross
    // again.
    if (count_bits(gathering.registers & axis) > MANY_PARTIALS + 1)
        hand_out(&gathering, freed_warps, axis, VECTOR_OF_PARTIALS);
    return layout_distribute(layout_index_bits(partial), gathering.threads, partial->warp_bits);
}

static Crossing cross_after(const Layout *layout, uint32_t axis, uint32_t done) {
    Crossing crossing = {.partial = layout_drop_bits(layout, done), .axis = gather_bits(axis, ~done)};
    crossing.gathered = gather_axis(&crossing.partial, crossing.axis);
    return crossing;
}

uint32_t bits_before_crossing(const Layout *layout, uint32_t axis, bool keeps_order) {
    uint32_t warps = axis & layout_warp_mask(layout);
    return keeps_order && warps ? axis & (uint32_t)low_mask(lowest_bit(warps)) : axis & ~warps;
}

Crossing reduction_crossing(const Layout *layout, uint32_t axis, bool keeps_order) {
    Crossing crossing = cross_after(layout, axis, bits_before_crossing(layout, axis, keeps_order));
    crossing.combined = layout_drop_bits(&crossing.gathered, crossing.axis);
    crossing.final = layout_drop_bits(layout, axis);
    return crossing;
}

Crossing scan_crossing(const Layout *layout, uint32_t axis) {
    Crossing crossing = cross_after(layout, axis, bits_before_crossing(layout, axis, true));
    crossing.combined = crossing.gathered;
    crossing.final = crossing.partial;
    return crossing;
}

uint32_t gather_row(uint32_t index, const Shape *source, const Shape *result, int axis) {
    return scatter_bits(gather_bits(index, ~shape_axis_mask(result, axis)), ~shape_axis_mask(source, axis));
}

bool gathers_by_shuffles(const Layout *source, const Shape *source_shape, const Layout *result,
                         const Shape *result_shape, int axis) {
    for (int bit = LANE_BITS; bit < LANE_BITS + source->warp_bits; bit++) {
        uint32_t held = layout_thread_columns(source)[bit];
        if (held && held != gather_row(layout_thread_columns(result)[bit], source_shape, result_shape, axis))
            return false;
    }
    // Which registers hold a row must not depend on the thread.
    uint32_t along = shape_axis_mask(source_shape, axis), registers = layout_register_mask(source);
    if (registers & ~along & ~gather_row(layout_register_mask(result), source_shape, result_shape, axis))
        return false;
    // A shuffle and a select for each candidate, against a store and a load that may conflict.
    int64_t candidates = (int64_t)layout_registers(result) << count_bits(registers & along);
    int64_t passes = layout_registers(source) + 3 * (int64_t)layout_registers(result);
    return (SHUFFLE_PRICE + 1) * candidates <= BARRIERS_PRICE + PASS_PRICE * passes;
}
