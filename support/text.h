// A growing string in a job's arena.
#ifndef TILEC_SUPPORT_TEXT_H
#define TILEC_SUPPORT_TEXT_H

#include "support/job.h"

// Start one as `Text text = {.job = job};`.
typedef struct Text {
    Job *job;
    char *bytes;
    size_t length, capacity;
} Text;

void text_add_bytes(Text *text, const void *bytes, size_t length);
void text_add(Text *text, const char *string);
// In decimal. It takes a tenth of text_printf's time, for lists of hundreds of registers.
void text_add_number(Text *text, unsigned number);
void text_printf(Text *text, const char *format, ...) PRINTF_LIKE(2, 3);

// The text so far, ended by a zero byte. Never null.
const char *text_string(const Text *text);

#endif
