// Pictures of layouts, for `tilec layout`.
#ifndef TILEC_LAYOUTS_DRAW_H
#define TILEC_LAYOUTS_DRAW_H

#include "layouts/linear.h"
#include "support/text.h"

// A legend, then a grid over the last two axes for each index of the others. A cell names the thread and register
// that hold its element; or, for a shared layout, its offset and bank. Only banks depend on `element_bytes`.
void layout_draw(Text *out, const Layout *layout, const Shape *shape, int element_bytes);

#endif
