// Decodes source files.
#include <ctype.h>
#include <iconv.h>
#include <string.h>
#include <strings.h>

#include "compiler/syntax/syntax.h"
#include "support/utf8.h"

typedef struct Bytes {
    const char *start;
    size_t length;
} Bytes;

static bool starts_with(Bytes bytes, const char *prefix) {
    return bytes.length >= strlen(prefix) && memcmp(bytes.start, prefix, strlen(prefix)) == 0;
}

static const char *coding_in_comment(Job *job, const char *at, const char *end) {
    at = memmem(at, (size_t)(end - at), "coding", strlen("coding"));
    if (!at || (at += strlen("coding")) == end || (*at != ':' && *at != '='))
        return NULL;
    for (at++; at < end && (*at == ' ' || *at == '\t');)
        at++;
    const char *name = at;
    while (at < end && (isalnum((unsigned char)*at) || *at == '-' || *at == '_' || *at == '.'))
        at++;
    return at > name ? job_copy(job, name, (size_t)(at - name)) : NULL;
}

// A comment on one of the first two lines may name the encoding.
static const char *declared_coding(Job *job, Bytes bytes) {
    const char *at = bytes.start, *end = at + bytes.length;
    for (int line = 0; line < 2 && at < end; line++) {
        while (at < end && (*at == ' ' || *at == '\t' || *at == '\f'))
            at++;
        const char *stop = at;
        while (stop < end && *stop != '\n' && *stop != '\r')
            stop++;
        if (at < stop && *at != '#')
            return NULL;
        const char *coding = coding_in_comment(job, at, stop);
        if (coding || stop == end)
            return coding;
        at = stop + (stop + 1 < end && stop[0] == '\r' && stop[1] == '\n' ? 2 : 1);
    }
    return NULL;
}

// Python's spellings differ from iconv's in their separators. Gives null for UTF-8.
static const char *iconv_name(Job *job, const char *coding) {
    char *name = job_format(job, "%s", coding);
    for (char *at = name; (at = strchr(at, '_'));)
        *at = '-';
    if (strncasecmp(name, "utf-8", 5) == 0 || strcasecmp(name, "utf8") == 0)
        return NULL;
    if (strncasecmp(name, "latin-", 6) == 0)
        return job_format(job, "latin%.*s", (int)strspn(name + 6, "0123456789"), name + 6);
    return name;
}

static Bytes convert(Job *job, const char *path, Bytes bytes, const char *coding) {
    size_t room = 4 * bytes.length, left = room, unread = bytes.length;
    char *start = job_allocate(job, room + 1, 1), *out = start, *in = (char *)bytes.start;
    iconv_t converter = iconv_open("UTF-8", coding);
    if ((intptr_t)converter == -1)
        job_fail(job, STATUS_INVALID, "%s:1:1: error: unknown encoding `%s`; save the file as UTF-8", path, coding);
    size_t outcome = iconv(converter, &in, &unread, &out, &left);
    iconv_close(converter);
    if (outcome == (size_t)-1) {
        int line = 1;
        for (const char *at = start; at < out; at++)
            line += *at == '\n';
        job_fail(job, STATUS_INVALID, "%s:%d:1: error: this line is not valid %s", path, line, coding);
    }
    return (Bytes){start, room - left};
}

static size_t unify_line_ends(char *text, size_t length) {
    char *out = memchr(text, '\r', length), *end = text + length;
    if (!out)
        return length;
    for (const char *in = out; in < end; in++)
        if (*in != '\r')
            *out++ = *in;
        else if (in[1] != '\n')
            *out++ = '\n';
    *out = 0;
    return (size_t)(out - text);
}

static _Noreturn void fail_at_byte(Job *job, const SourceFile *file, const char *fault) {
    int line = 1, column = 1;
    for (const char *at = file->text; at < fault; at++) {
        line += *at == '\n';
        column = *at == '\n' ? 1 : column + ((*at & 0xC0) != 0x80);
    }
    const char *cause = *fault ? job_format(job,
                                            "byte 0x%02X is not valid UTF-8; save the file as UTF-8, or name its "
                                            "encoding in a first line such as `# coding: latin-1`",
                                            (unsigned char)*fault)
                               : "the file holds a zero byte, so it is not source text";
    job_fail(job, STATUS_INVALID, "%s:%d:%d: error: %s", file->path, line, column, cause);
}

static void check_text(Job *job, const SourceFile *file) {
    size_t valid = strlen(file->text);
    if (!is_ascii_text(file->text, valid))
        valid = utf8_decode(job, file->text, valid).bytes;
    if (valid < file->length)
        fail_at_byte(job, file, file->text + valid);
}

SourceFile *source_decode(Job *job, const char *path, const char *bytes, size_t length) {
    if (length > MAX_SOURCE_BYTES)
        job_fail(job, STATUS_INVALID, "%s:1:1: error: the file is larger than the limit of %d MiB", path,
                 MAX_SOURCE_BYTES >> 20);
    Bytes saved = {length ? bytes : "", length};
    const char *coding = NULL;
    if (starts_with(saved, "\xEF\xBB\xBF"))
        saved = (Bytes){bytes + 3, length - 3};
    else if (starts_with(saved, "\xFF\xFE") || starts_with(saved, "\xFE\xFF"))
        coding = "UTF-16";
    else if ((coding = declared_coding(job, saved)))
        coding = iconv_name(job, coding);
    if (coding)
        saved = convert(job, path, saved, coding);
    char *text = job_copy(job, saved.start, saved.length);
    SourceFile *file = NEW(job, SourceFile);
    *file = (SourceFile){.path = path, .text = text, .length = unify_line_ends(text, saved.length)};
    check_text(job, file);
    return file;
}
