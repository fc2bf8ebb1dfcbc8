#include "layouts/placement.h"

static uint8_t code_of(uint32_t column) {
    return column ? (uint8_t)(lowest_bit(column) + 1) : 0;
}

uint32_t placement_columns(const Placement *placement, int first, int end) {
    uint32_t columns = 0;
    for (int bit = first; bit < end; bit++)
        columns |= placement_column(placement, bit);
    return columns;
}

static Placement all_in_registers(int index_bits, int warp_bits) {
    return (Placement){.registers = (uint32_t)low_mask(index_bits),
                       .index_bits = (uint8_t)index_bits,
                       .warp_bits = (uint8_t)warp_bits};
}

static void set_column(Placement *placement, int thread_bit, uint32_t column) {
    placement->threads[thread_bit] = code_of(column);
    placement->registers &= ~column;
}

Placement placement_of(const Layout *layout) {
    Placement placement = all_in_registers(layout_index_bits(layout), layout->warp_bits);
    for (int bit = 0; bit < LANE_BITS + layout->warp_bits; bit++)
        set_column(&placement, bit, layout_thread_columns(layout)[bit]);
    return placement;
}

Layout placement_layout(Placement placement) {
    uint32_t columns[MAX_THREAD_BITS];
    for (int bit = 0; bit < MAX_THREAD_BITS; bit++)
        columns[bit] = placement_column(&placement, bit);
    return layout_distribute(placement.index_bits, columns, placement.warp_bits);
}

Placement placement_drop_some(Placement placement, uint32_t dropped) {
    Placement small = all_in_registers(placement.index_bits - count_bits(dropped), placement.warp_bits);
    for (int bit = 0; bit < LANE_BITS + placement.warp_bits; bit++) {
        uint32_t column = placement_column(&placement, bit);
        if (column & ~dropped)
            set_column(&small, bit, column >> count_bits(dropped & (column - 1)));
    }
    return small;
}

Placement placement_lift(Placement small, uint32_t dropped, Placement near) {
    if (!dropped)
        return small;
    if (near.index_bits && placement_equal(placement_drop(near, dropped), small))
        return near;
    Placement large = all_in_registers(small.index_bits + count_bits(dropped), small.warp_bits);
    int thread_bits = LANE_BITS + small.warp_bits;
    for (int bit = 0; bit < thread_bits; bit++) {
        uint32_t column = placement_column(&small, bit);
        set_column(&large, bit, column ? scatter_bits(column, ~dropped) : placement_column(&near, bit) & dropped);
    }
    // The lowest bits stay in registers longest, where they may make vectors.
    for (int bit = thread_bits - 1; bit >= 0 && large.registers & dropped; bit--)
        if (!large.threads[bit])
            set_column(&large, bit, 1U << highest_bit(large.registers & dropped));
    return large;
}

Placement placement_trade(Placement placement, int thread_bit, uint32_t column) {
    placement.registers |= placement_column(&placement, thread_bit);
    set_column(&placement, thread_bit, column);
    return placement;
}
