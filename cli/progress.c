#include "cli/progress.h"

#include <stdio.h>
#include <unistd.h>

#include "support/phases.h"

static const uint64_t SECOND = 1000000000;

static bool is_hidden;

void progress_hide(void) {
    is_hidden = true;
}

Progress progress_start(const char *verb, int total, const char *things) {
    uint64_t now = clock_nanoseconds();
    return (Progress){verb, things, total, now, now + SECOND, .is_terminal = isatty(STDERR_FILENO)};
}

void progress_show(Progress *progress, int done) {
    uint64_t now = clock_nanoseconds();
    if (is_hidden || now < progress->due)
        return;
    progress->due = now + (progress->is_terminal ? SECOND / 10 : 10 * SECOND);
    progress_clear(progress);
    fprintf(stderr, "%s %d of %d %s", progress->verb, done, progress->total, progress->things);
    double seconds = (double)(now - progress->started) / (double)SECOND;
    if (done && done < progress->total)
        fprintf(stderr, "; about %.0f s to go", seconds * (progress->total - done) / done);
    progress->has_line = progress->is_terminal;
    if (!progress->is_terminal)
        fputc('\n', stderr);
}

void progress_clear(Progress *progress) {
    if (progress->has_line)
        fputs("\r\033[K", stderr);
    progress->has_line = false;
}
