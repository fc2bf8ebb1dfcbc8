// Places in source text, and errors that point at them.
#ifndef TILEC_SUPPORT_DIAGNOSTIC_H
#define TILEC_SUPPORT_DIAGNOSTIC_H

#include "support/text.h"

typedef struct SourceFile {
    const char *path;
    const char *text; // UTF-8 with '\n' line ends and a zero byte after it
    size_t length;
    bool is_prelude; // tilec's own code, which messages pass over in favour of the user's call
} SourceFile;

typedef struct Place {
    const SourceFile *file;
    int line, column;           // from 1; the column counts characters, not bytes
    const char *function;       // the function that holds this place, or null
    const struct Place *caller; // the call that led here, or null
} Place;

// The innermost place of the chain that is in the user's own code. Null stays null.
const Place *place_in_user_code(const Place *place);

// Adds `FILE:LINE:COLUMN: SEVERITY: MESSAGE`, the line, a caret, and the calls that led there. Without a place, adds
// the message alone.
void diagnostic_render(Text *out, const Place *place, const char *severity, const char *message);

// Fail the job with a rendered error; the first gives STATUS_INVALID.
_Noreturn void fail_at(Job *job, const Place *place, const char *format, ...) PRINTF_LIKE(3, 4);
_Noreturn void fail_at_with(Job *job, Status status, const Place *place, const char *format, ...) PRINTF_LIKE(4, 5);

#endif
