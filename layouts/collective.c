#include "layouts/collective.h"

#include "layouts/conversion.h"

// In register bits. Up to FEW, each thread reads all the partial results itself. Past MANY, sharing the work between
// warps saves more than a second barrier costs.
enum { FEW_PARTIALS = 3, MANY_PARTIALS = 5, VECTOR_OF_PARTIALS = 2 };

// Gives the top index bits of `choices`, at most `most`, to the lowest of the idle thread bits. Returns how many.
static int hand_out(uint32_t *threads, uint32_t idle, uint32_t choices, int most) {
    int count = max_int(0, min_int(most, min_int(count_bits(idle), count_bits(choices))));
    while (count_bits(choices) > count)
        choices &= choices - 1;
    for (; choices; choices &= choices - 1, idle &= idle - 1)
        threads[lowest_bit(idle)] = choices & -choices;
    return count;
}

static Layout gather_axis(const Layout *partial, uint32_t axis) {
    uint32_t threads[MAX_THREAD_BITS] = {0};
    uint32_t freed_warps = layout_threads_along(partial, axis) & ~(WARP_SIZE - 1U);
    for (int bit = 0; bit < LANE_BITS + partial->warp_bits; bit++)
        threads[bit] = freed_warps >> bit & 1 ? 0 : layout_thread_columns(partial)[bit];

    uint32_t registers = layout_register_mask(partial) | (layout_warp_mask(partial) & axis);
    int register_bits = count_bits(registers);
    if (register_bits > FEW_PARTIALS)
        register_bits -= hand_out(threads, layout_copy_mask(partial) & (WARP_SIZE - 1), registers & axis,
                                  count_bits(registers & axis) - VECTOR_OF_PARTIALS);
    if (register_bits > MANY_PARTIALS)
        hand_out(threads, freed_warps, registers & ~axis, MAX_WARP_BITS);
    return layout_distribute(layout_index_bits(partial), threads, partial->warp_bits);
}

static Crossing cross_after(const Layout *layout, uint32_t axis, uint32_t done) {
    Crossing crossing = {.partial = layout_drop_bits(layout, done), .axis = gather_bits(axis, ~done)};
    crossing.gathered = gather_axis(&crossing.partial, crossing.axis);
    return crossing;
}

Crossing reduction_crossing(const Layout *layout, uint32_t axis) {
    Crossing crossing = cross_after(layout, axis, axis & ~layout_warp_mask(layout));
    crossing.combined = layout_drop_bits(&crossing.gathered, crossing.axis);
    crossing.final = layout_drop_bits(layout, axis);
    return crossing;
}

Crossing scan_crossing(const Layout *layout, uint32_t axis) {
    uint32_t below_warps = (uint32_t)low_mask(lowest_bit(axis & layout_warp_mask(layout)));
    Crossing crossing = cross_after(layout, axis, axis & below_warps);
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
    return 2 * candidates <= BARRIERS_COST + layout_registers(source) + 3 * layout_registers(result);
}
