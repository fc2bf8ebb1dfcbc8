// Reading UTF-8.
#ifndef TILEC_SUPPORT_UTF8_H
#define TILEC_SUPPORT_UTF8_H

#include "support/job.h"

typedef struct Characters {
    const uint32_t *codes;
    size_t count;
    size_t bytes; // that they took
} Characters;

bool is_ascii_text(const char *text, size_t length);

// Stops at the first byte that is not valid.
Characters utf8_decode(Job *job, const char *text, size_t length);

#endif
