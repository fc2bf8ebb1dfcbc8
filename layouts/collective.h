// What reductions, scans and gathers need to know of layouts. `axis` is the mask of the axis's bits in the flat index.
#ifndef TILEC_LAYOUTS_COLLECTIVE_H
#define TILEC_LAYOUTS_COLLECTIVE_H

#include "layouts/linear.h"

// How partial results cross warps: by a conversion to a layout in which each warp holds the whole axis, and, once
// they are combined there, by another back. The second is mostly free for a reduction, and a few selects for a scan.
// A long axis that keeps its order may instead leave its top bits to warps, for another crossing.
typedef struct Crossing {
    Layout partial, gathered;
    uint32_t axis;          // what is left of it, in the index of those two
    Layout combined, final; // the second conversion's layouts
} Crossing;

// The bits of the axis that a warp combines alone: all but the warps' own, or, to keep the order, those below them.
uint32_t bits_before_crossing(const Layout *layout, uint32_t axis, bool keeps_order);

// For an axis that has warp bits. A scan always keeps the order.
Crossing reduction_crossing(const Layout *layout, uint32_t axis, bool keeps_order);
Crossing scan_crossing(const Layout *layout, uint32_t axis);

// The flat index of the source's element 0 along the axis, for a flat index of a gather's result.
uint32_t gather_row(uint32_t index, const Shape *source, const Shape *result, int axis);

// Whether every warp holds the rows that it gathers from, in few enough registers to shuffle them all.
bool gathers_by_shuffles(const Layout *source, const Shape *source_shape, const Layout *result,
                         const Shape *result_shape, int axis);

#endif
