#include "support/text.h"

#include <stdio.h>
#include <string.h>

static char *reserve(Text *text, size_t more) {
    if (text->length + more >= text->capacity) {
        size_t capacity = 2 * (text->length + more) + 64;
        char *bytes = job_allocate(text->job, capacity, 1);
        if (text->length)
            memcpy(bytes, text->bytes, text->length);
        text->bytes = bytes;
        text->capacity = capacity;
    }
    return text->bytes + text->length;
}

void text_add_bytes(Text *text, const void *bytes, size_t length) {
    char *end = reserve(text, length);
    if (length)
        memcpy(end, bytes, length);
    end[length] = '\0';
    text->length += length;
}

void text_add(Text *text, const char *string) {
    text_add_bytes(text, string, strlen(string));
}

void text_add_number(Text *text, unsigned number) {
    char digits[sizeof "4294967295"], *end = digits + sizeof digits, *first = end;
    do
        *--first = (char)('0' + number % 10);
    while (number /= 10);
    text_add_bytes(text, first, (size_t)(end - first));
}

void text_printf(Text *text, const char *format, ...) {
    for (size_t needed = 0;;) {
        char *end = reserve(text, needed);
        size_t room = text->capacity - text->length;
        va_list arguments;
        va_start(arguments, format);
        int length = vsnprintf(end, room, format, arguments);
        va_end(arguments);
        JOB_REQUIRE(text->job, length >= 0);
        needed = (size_t)length;
        if (needed < room) {
            text->length += needed;
            return;
        }
    }
}

const char *text_string(const Text *text) {
    return text->bytes ? text->bytes : "";
}
