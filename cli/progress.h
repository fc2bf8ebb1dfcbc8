// How far a long command has come, on stderr. One that is over within a second shows nothing.
#ifndef TILEC_CLI_PROGRESS_H
#define TILEC_CLI_PROGRESS_H

#include <stdbool.h>
#include <stdint.h>

typedef struct Progress {
    const char *verb, *things; // as in "compiled 3 of 40 variants"
    int total;
    uint64_t started, due;
    bool is_terminal, has_line;
} Progress;

Progress progress_start(const char *verb, int total, const char *things);

// A terminal gets one line that is rewritten, and a log a new line now and then.
void progress_show(Progress *progress, int done);

// Before anything else is printed, and at the end.
void progress_clear(Progress *progress);

// For the rest of the process, whose stderr nobody watches.
void progress_hide(void);

#endif
