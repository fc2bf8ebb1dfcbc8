#include "support/diagnostic.h"

#include <string.h>

// Generated files can have very long lines and call chains; only the part near the fault helps.
enum { SHOWN_BEFORE_CARET = 120, SHOWN_COLUMNS = 200, SHOWN_CALLS = 16 };

const Place *place_in_user_code(const Place *place) {
    while (place && place->file->is_prelude && place->caller)
        place = place->caller;
    return place;
}

static const char *find_line(const SourceFile *file, int line) {
    const char *start = file->text;
    for (int i = 1; start && i < line; i++) {
        start = memchr(start, '\n', file->length - (size_t)(start - file->text));
        start = start ? start + 1 : NULL;
    }
    return start;
}

static void render_line(Text *out, const Place *place) {
    const char *at = find_line(place->file, place->line);
    if (!at)
        return;
    int first = place->column > SHOWN_BEFORE_CARET ? place->column - SHOWN_BEFORE_CARET : 1;
    Text caret = {.job = out->job};
    text_add(out, "\n");
    for (int column = 0; *at && *at != '\n'; at++) {
        bool starts_character = (*at & 0xC0) != 0x80;
        column += starts_character;
        if (column >= first + SHOWN_COLUMNS)
            break;
        if (column < first)
            continue;
        bool is_control = (unsigned char)*at < ' ' && *at != '\t';
        text_add_bytes(out, is_control ? " " : at, 1);
        if (starts_character && column < place->column)
            text_add(&caret, *at == '\t' ? "\t" : " ");
    }
    text_printf(out, "\n%s^", text_string(&caret));
}

void diagnostic_render(Text *out, const Place *place, const char *severity, const char *message) {
    place = place_in_user_code(place);
    if (!place) {
        text_add(out, message);
        return;
    }
    text_printf(out, "%s:%d:%d: %s: %s", place->file->path, place->line, place->column, severity, message);
    render_line(out, place);
    for (int shown = 0; place->caller; shown++) {
        if (shown == SHOWN_CALLS) {
            text_add(out, "\nnote: further calls are left out");
            return;
        }
        const Place *call = place_in_user_code(place->caller);
        text_printf(out, "\n%s:%d:%d: note: in %s, called from here", call->file->path, call->line, call->column,
                    place->function ? place->function : "code");
        render_line(out, call);
        place = call;
    }
}

static _Noreturn void fail_with_message(Job *job, Status status, const Place *place, const char *message) {
    Text out = {.job = job};
    diagnostic_render(&out, place, "error", message);
    job_fail(job, status, "%s", text_string(&out));
}

void fail_at(Job *job, const Place *place, const char *format, ...) {
    va_list arguments;
    va_start(arguments, format);
    const char *message = job_vformat(job, format, arguments);
    va_end(arguments);
    fail_with_message(job, STATUS_INVALID, place, message);
}

void fail_at_with(Job *job, Status status, const Place *place, const char *format, ...) {
    va_list arguments;
    va_start(arguments, format);
    const char *message = job_vformat(job, format, arguments);
    va_end(arguments);
    fail_with_message(job, status, place, message);
}
