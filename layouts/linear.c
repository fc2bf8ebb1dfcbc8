#include "layouts/linear.h"

#include "layouts/span.h"

uint32_t layout_register_mask(const Layout *layout) {
    return combine_columns(layout->columns, (uint32_t)low_mask(layout->register_bits));
}

uint32_t layout_lane_mask(const Layout *layout) {
    return combine_columns(layout_thread_columns(layout), (uint32_t)low_mask(layout->lane_bits));
}

uint32_t layout_warp_mask(const Layout *layout) {
    return combine_columns(layout_thread_columns(layout) + LANE_BITS, (uint32_t)low_mask(layout->warp_bits));
}

int layout_index_bits(const Layout *layout) {
    return layout->register_bits + count_bits(layout_lane_mask(layout) | layout_warp_mask(layout));
}

uint32_t layout_threads_along(const Layout *layout, uint32_t index_mask) {
    uint32_t threads = 0;
    for (int bit = 0; bit < layout->lane_bits + layout->warp_bits; bit++)
        if (layout_thread_columns(layout)[bit] & index_mask)
            threads |= 1U << bit;
    return threads;
}

// In normal form the only dependent columns are the zero ones.
uint32_t layout_copy_mask(const Layout *layout) {
    int thread_bits = layout->lane_bits ? LANE_BITS + layout->warp_bits : MAX_THREAD_BITS;
    return (uint32_t)low_mask(thread_bits) & ~layout_threads_along(layout, UINT32_MAX);
}

uint32_t layout_apply(const Layout *layout, uint32_t position) {
    return combine_columns(layout->columns, position & (uint32_t)low_mask(MAX_COLUMNS));
}

Layout layout_distribute(int index_bits, const uint32_t *thread_columns, int warp_bits) {
    Layout layout = {.lane_bits = LANE_BITS, .warp_bits = (uint8_t)warp_bits};
    uint32_t rest = (uint32_t)low_mask(index_bits);
    for (int bit = 0; bit < LANE_BITS + warp_bits; bit++)
        rest &= ~thread_columns[bit];
    for (; rest; rest &= rest - 1)
        layout.columns[layout.register_bits++] = rest & -rest;
    for (int bit = 0; bit < LANE_BITS + warp_bits; bit++)
        layout.columns[layout.register_bits + bit] = thread_columns[bit];
    return layout;
}

Layout layout_row_major(const Shape *shape) {
    Layout layout = {.register_bits = (uint8_t)shape_bits(shape)};
    for (int bit = 0; bit < layout.register_bits; bit++)
        layout.columns[bit] = 1U << bit;
    return layout;
}

Layout layout_invert(const Layout *shared) {
    Span span = span_of(shared->columns, shared->register_bits);
    Layout inverse = {.register_bits = shared->register_bits};
    for (int bit = 0; bit < shared->register_bits; bit++)
        inverse.columns[bit] = span_solve(&span, 1U << bit);
    return inverse;
}

// Sends index bit i to images[i], in an index of `index_bits` bits.
static Layout relabel(const Layout *layout, const uint32_t *images, int index_bits) {
    if (!layout->lane_bits) {
        Layout shared = *layout;
        for (int bit = 0; bit < layout->register_bits; bit++)
            shared.columns[bit] = combine_columns(images, layout->columns[bit]);
        return shared;
    }
    uint32_t threads[MAX_THREAD_BITS] = {0};
    for (int bit = 0; bit < LANE_BITS + layout->warp_bits; bit++)
        threads[bit] = combine_columns(images, layout_thread_columns(layout)[bit]);
    return layout_distribute(index_bits, threads, layout->warp_bits);
}

Layout layout_drop_bits(const Layout *layout, uint32_t dropped) {
    uint32_t images[MAX_COLUMNS] = {0};
    int kept = 0;
    for (int bit = 0, index_bits = layout_index_bits(layout); bit < index_bits; bit++)
        if (!(dropped >> bit & 1))
            images[bit] = 1U << kept++;
    return relabel(layout, images, kept);
}

Layout layout_permute(const Layout *layout, const Shape *shape, const uint8_t *order) {
    uint32_t images[MAX_COLUMNS] = {0};
    int placed = 0;
    for (int axis = shape->rank - 1; axis >= 0; axis--)
        for (int bit = 0; bit < shape->bits[order[axis]]; bit++)
            images[shape_shift(shape, order[axis]) + bit] = 1U << placed++;
    return relabel(layout, images, placed);
}

Layout layout_join(const Layout *layout) {
    uint32_t images[MAX_COLUMNS] = {0};
    int index_bits = layout_index_bits(layout);
    for (int bit = 0; bit < index_bits; bit++)
        images[bit] = 2U << bit;
    return relabel(layout, images, index_bits + 1);
}
