#include "layouts/draw.h"

#include <stdio.h>

#include "layouts/span.h"

typedef struct Picture {
    const Layout *layout;
    int element_bytes;
    Span positions; // solves for the lowest position that holds an element
} Picture;

enum { CELL_SIZE = 32 };

// Returns the cell's length.
static int format_cell(char *cell, const Picture *picture, uint32_t position) {
    const Layout *layout = picture->layout;
    if (!layout->lane_bits)
        return snprintf(cell, CELL_SIZE, "%u:b%u", position, position * (uint32_t)picture->element_bytes / 4 % 32);
    return snprintf(cell, CELL_SIZE, "T%u:%u", position >> layout->register_bits,
                    position & (uint32_t)low_mask(layout->register_bits));
}

static void draw_legend(Text *out, const Layout *layout) {
    if (!layout->lane_bits) {
        text_add(out, "The cell 40:b20 would mean offset 40, in elements, and bank 20.\n");
        return;
    }
    text_printf(out, "The cell T5:2 would mean thread 5, register 2. Threads: %d. Registers in each: %d.\n",
                WARP_SIZE << layout->warp_bits, layout_registers(layout));
    uint32_t copies = layout_copy_mask(layout);
    if (copies)
        text_printf(out, "%d threads hold each element: their numbers differ only in the bits 0x%x.\n",
                    1 << count_bits(copies), copies);
}

// As in `[1, 0, :, :]`.
static void draw_grid_title(Text *out, const Shape *shape, uint32_t element) {
    text_add(out, "[");
    for (int axis = 0; axis < shape->rank - 2; axis++)
        text_printf(out, "%u, ", gather_bits(element, shape_axis_mask(shape, axis)));
    text_add(out, ":, :]\n");
}

void layout_draw(Text *out, const Layout *layout, const Shape *shape, int element_bytes) {
    Picture picture = {layout, element_bytes,
                       span_of(layout->columns, layout->register_bits + layout->lane_bits + layout->warp_bits)};
    uint32_t elements = (uint32_t)shape_elements(shape);
    uint32_t row = shape->rank ? (uint32_t)shape_extent(shape, shape->rank - 1) : 1;
    char cell[CELL_SIZE];
    int width = 0;
    for (uint32_t element = 0; element < elements; element++)
        width = max_int(width, format_cell(cell, &picture, span_solve(&picture.positions, element)));

    draw_legend(out, layout);
    for (uint32_t element = 0; element < elements; element++) {
        if (shape->rank > 2 && element % (row << shape->bits[shape->rank - 2]) == 0)
            draw_grid_title(out, shape, element);
        format_cell(cell, &picture, span_solve(&picture.positions, element));
        text_printf(out, "%*s%c", width, cell, (element + 1) % row ? ' ' : '\n');
    }
}
