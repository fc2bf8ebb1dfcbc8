#include "support/json.h"

#include <locale.h>
#include <stdlib.h>
#include <string.h>

// The job of the innermost json_in_arena.
static _Thread_local Job *allocating_job;

// NOLINTBEGIN(misc-use-internal-linkage): cmake/Jansson.cmake sends the uses of four names in our copy here.

// Jansson's lexer reads on after an allocation has failed, so a failure must unwind past it.
void *jansson_malloc(size_t size) {
    return allocating_job ? job_allocate(allocating_job, size, 1) : malloc(size);
}

void jansson_free(void *memory) {
    if (!allocating_job)
        free(memory);
}

// localeconv writes to memory that the host's threads share. Jobs run in the C locale.
const struct lconv *jansson_localeconv(void) {
    static const struct lconv C_LOCALE = {.decimal_point = "."};
    return &C_LOCALE;
}

// The distributions' archive is built for programs, and refers to stdin in a way that a shared library cannot.
FILE *jansson_stdin;

// NOLINTEND(misc-use-internal-linkage)

void json_in_arena(Job *job, void (*body)(Job *job, void *data), void *data) {
    Job *outer = allocating_job;
    allocating_job = job;
    Status status = job_run(job, body, data);
    allocating_job = outer;
    if (status != STATUS_OK)
        job_fail_again(job);
}

json_t *json_parse(Job *job, const char *name, Bytes text) {
    static const char BYTE_ORDER_MARK[] = "\xEF\xBB\xBF";
    size_t mark = strncmp(text.data, BYTE_ORDER_MARK, strlen(BYTE_ORDER_MARK)) == 0 ? strlen(BYTE_ORDER_MARK) : 0;
    json_error_t error;
    json_t *value = json_loadb(text.data + mark, text.size - mark, JSON_REJECT_DUPLICATES, &error);
    if (!value)
        job_fail(job, STATUS_INVALID, "%s:%d:%d: error: this is not JSON: %s", name, error.line, error.column,
                 error.text);
    return value;
}

json_t *json_text(const char *text) {
    json_t *string = json_string(text);
    char *ascii = string ? NULL : jansson_malloc(strlen(text) + 1);
    if (!ascii)
        return string;
    memcpy(ascii, text, strlen(text) + 1);
    for (char *at = ascii; *at; at++)
        if (*at & 0x80)
            *at = '?';
    string = json_string(ascii);
    jansson_free(ascii);
    return string;
}

static void rewrite_text(Job *job, void *data) {
    (void)job;
    const char **text = (const char **)data;
    *text = json_string_value(json_text(*text));
}

const char *json_text_as_written(Job *job, const char *text) {
    json_in_arena(job, rewrite_text, (void *)&text);
    return text;
}
