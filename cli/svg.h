// What the plots share.
#ifndef TILEC_CLI_SVG_H
#define TILEC_CLI_SVG_H

#include "support/text.h"

enum { SVG_COLOUR_COUNT = 10 };
extern const char *const SVG_COLOURS[SVG_COLOUR_COUNT];

// How every picture of tilec's starts, after its size.
#define SVG_MARK "font-family=\"sans-serif\" font-size=\"12\">\n<rect width=\"100%\" height=\"100%\" fill=\"white\"/>\n"

void svg_start(Text *out, int width, int height);

// `attributes` continues the transform and closes its quote. A long text keeps its end, where names differ.
void svg_text(Text *out, double x, double y, const char *attributes, const char *text, size_t most_bytes);

#endif
