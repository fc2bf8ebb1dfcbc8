#include "cli/xml.h"

#include <string.h>

#include "cli/json.h"

void xml_add_text(Text *out, const char *text) {
    for (text = json_text_as_written(out->job, text); *text; text++) {
        if (strncmp(text, "\xEF\xBF\xBE", 3) == 0 || strncmp(text, "\xEF\xBF\xBF", 3) == 0) // U+FFFE and U+FFFF
            text += 2;
        else if (strchr("<>&\"", *text))
            text_printf(out, "&#%d;", *text);
        else
            text_add_bytes(out, (unsigned char)*text < ' ' ? " " : text, 1);
    }
}

void xml_add_lines(Text *out, const char *text) {
    while (*text) {
        size_t length = strcspn(text, "\n");
        xml_add_text(out, job_copy(out->job, text, length));
        text += length;
        if (*text)
            text_add_bytes(out, text++, 1);
    }
}
