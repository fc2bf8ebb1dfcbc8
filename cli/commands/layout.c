#include <ctype.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include "cli/command.h"
#include "support/values/elements.h"

static void layout(Session *session) {
    Job *job = session->job;
    const char *encoding = session->options->operands.items[0], *shape_text = session->options->operands.items[1];
    LIST(int64_t) shape = {0};
    for (const char *at = shape_text;;) {
        char *end = NULL;
        PUSH(job, shape, strtoll(at, &end, 10));
        if (!isdigit((unsigned char)*at) || (*end && !strchr("x,", *end)))
            job_fail(job, STATUS_USAGE, "a shape is written like 16x32, not '%s'", shape_text);
        if (!*end)
            break;
        at = end + 1;
    }
    const char *type_name = option_text(session->options, OPTION_TYPE);
    const ElementType *type = type_name ? element_type_named(type_name) : NULL;
    if (type_name && !type)
        job_fail(job, STATUS_USAGE, "--type is one of %s, not '%s'", ELEMENT_TYPE_NAMES, type_name);
    char *drawing = NULL;
    require(job, tilec_layout_draw(encoding, shape.items, shape.count, type ? type->bytes : 0, &drawing));
    fputs(drawing, stdout);
    tilec_free(drawing);
}

const Command LAYOUT_COMMAND = {
    .name = "layout",
    .operands = "ENCODING SHAPE",
    .summary = "draw which thread and register holds each element",
    .details =
        "Draws where each element of a tile lives. ENCODING is spelt as `tilec compile --emit layouts` prints it.\n\n"
        "  tilec layout 'blocked<per_thread=[1, 2], lanes=[8, 4], warps=[1, 1], order=[1, 0]>' 8x8\n",
    .least_operands = 2,
    .most_operands = 2,
    .options = TAKES(TYPE),
    .run = layout,
};
