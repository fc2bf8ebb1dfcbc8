#include "cli/svg.h"

#include <string.h>

#include "cli/json.h"
#include "cli/xml.h"

const char *const SVG_COLOURS[SVG_COLOUR_COUNT] = {"#d55e00", "#0072b2", "#009e73", "#cc79a7", "#e69f00",
                                                   "#56b4e9", "#7b3294", "#8c564b", "#808000", "#17becf"};

void svg_start(Text *out, int width, int height) {
    text_printf(out, "<svg xmlns=\"http://www.w3.org/2000/svg\" width=\"%d\" height=\"%d\" %s", width, height,
                SVG_MARK);
}

void svg_text(Text *out, double x, double y, const char *attributes, const char *text, size_t most_bytes) {
    text_printf(out, "<text transform=\"translate(%.1f %.1f)%s>", x, y, attributes);
    text = json_text_as_written(out->job, text);
    if (strlen(text) > most_bytes) {
        text_add(out, "...");
        for (text += strlen(text) - most_bytes; (*text & 0xC0) == 0x80;)
            text++;
    }
    xml_add_text(out, text);
    text_add(out, "</text>\n");
}
