#include "runtime/document.h"

#include <stdlib.h>
#include <string.h>

enum { MAX_DEPTH = 200, HIGH_SURROGATES = 0xD800, LOW_SURROGATES = 0xDC00, SURROGATE_BITS = 10 };

typedef struct Scanner {
    Job *job;
    const char *start, *at;
} Scanner;

static _Noreturn void fail_here(const Scanner *scanner, const char *cause) {
    int line = 1;
    for (const char *at = scanner->start; at < scanner->at; at++)
        line += *at == '\n';
    job_fail(scanner->job, STATUS_INVALID, "the suite is not JSON: on line %d, %s", line, cause);
}

static bool take(Scanner *scanner, char mark) {
    scanner->at += strspn(scanner->at, " \t\r\n");
    bool is_there = *scanner->at == mark;
    scanner->at += is_there && mark;
    return is_there;
}

static void expect(Scanner *scanner, char mark) {
    if (!take(scanner, mark))
        fail_here(scanner, job_format(scanner->job, "expected `%c`", mark));
}

static unsigned read_code_unit(Scanner *scanner) {
    if (strncmp(scanner->at, "\\u", 2) != 0 || strspn(scanner->at + 2, "0123456789abcdefABCDEF") < 4)
        fail_here(scanner, "an escape is malformed");
    scanner->at += 6;
    return (unsigned)strtoul(job_copy(scanner->job, scanner->at - 4, 4), NULL, 16);
}

static void add_utf8(Text *out, unsigned point) {
    static const unsigned char leads[] = {0x00, 0xC0, 0xE0, 0xF0};
    int followers = (point >= 0x80) + (point >= 0x800) + (point >= 0x10000);
    text_printf(out, "%c", leads[followers] | point >> 6 * followers);
    while (followers--)
        text_printf(out, "%c", 0x80 | (point >> 6 * followers & 0x3F));
}

static void read_escape(Scanner *scanner, Text *out) {
    static const char letters[] = "\"\\/bfnrt", meanings[] = "\"\\/\b\f\n\r\t";
    const char *letter = scanner->at[1] ? strchr(letters, scanner->at[1]) : NULL;
    if (letter) {
        text_add_bytes(out, &meanings[letter - letters], 1);
        scanner->at += 2;
        return;
    }
    unsigned point = read_code_unit(scanner);
    if (point >= HIGH_SURROGATES && point < LOW_SURROGATES)
        point =
            0x10000 + ((point - HIGH_SURROGATES) << SURROGATE_BITS) + read_code_unit(scanner) % (1 << SURROGATE_BITS);
    add_utf8(out, point);
}

// After the opening quote.
static const char *read_string(Scanner *scanner) {
    Text out = {.job = scanner->job};
    while (*scanner->at != '"') {
        if (!*scanner->at)
            fail_here(scanner, "a string has no end");
        if (*scanner->at == '\\')
            read_escape(scanner, &out);
        else
            text_add_bytes(&out, scanner->at++, 1);
    }
    scanner->at++;
    return text_string(&out);
}

static const char *read_word(Scanner *scanner) {
    size_t length = strcspn(scanner->at, " \t\r\n,]}");
    const char *word = job_copy(scanner->job, scanner->at, length);
    char *end = NULL;
    strtod(word, &end);
    if (!(length && !*end) && strcmp(word, "true") != 0 && strcmp(word, "false") != 0 && strcmp(word, "null") != 0)
        fail_here(scanner, "expected a value");
    scanner->at += length;
    return word;
}

// value = string | word | "[" [value {"," value}] "]" | "{" [string ":" value {"," string ":" value}] "}"
static Document read_value(Scanner *scanner, int depth) {
    if (take(scanner, '"'))
        return (Document){.kind = DOCUMENT_STRING, .text = read_string(scanner)};
    bool is_object = take(scanner, '{');
    if (!is_object && !take(scanner, '['))
        return (Document){.kind = DOCUMENT_WORD, .text = read_word(scanner)};
    if (depth == MAX_DEPTH)
        fail_here(scanner, "values nest more than 200 deep");
    Document list = {.kind = is_object ? DOCUMENT_OBJECT : DOCUMENT_ARRAY};
    while (!take(scanner, is_object ? '}' : ']')) {
        if (list.members.count)
            expect(scanner, ',');
        const char *key = NULL;
        if (is_object) {
            expect(scanner, '"');
            key = read_string(scanner);
            expect(scanner, ':');
        }
        Document member = read_value(scanner, depth + 1);
        member.key = key;
        PUSH(scanner->job, list.members, member);
    }
    return list;
}

Document document_parse(Job *job, const char *text) {
    Scanner scanner = {job, text, text};
    Document document = read_value(&scanner, 0);
    if (!take(&scanner, '\0'))
        fail_here(&scanner, "there is more text after the end");
    return document;
}

const Document *document_member(const Document *object, const char *key) {
    for (int i = 0; object->kind == DOCUMENT_OBJECT && i < object->members.count; i++)
        if (strcmp(object->members.items[i].key, key) == 0)
            return &object->members.items[i];
    return NULL;
}

void document_quote(Text *out, const char *string) {
    text_add(out, "\"");
    for (const char *at = string; *at; at++)
        if ((unsigned char)*at < ' ')
            text_printf(out, "\\u%04x", *at);
        else
            text_printf(out, "%s%c", *at == '"' || *at == '\\' ? "\\" : "", *at);
    text_add(out, "\"");
}
