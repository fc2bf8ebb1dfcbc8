#include "support/values/npy.h"

#include <ctype.h>
#include <errno.h>
#include <inttypes.h>
#include <stdlib.h>
#include <string.h>

#include "support/files.h"
#include "support/text.h"

static const char MAGIC[] = "\x93NUMPY";
enum { MAGIC_BYTES = 6, HEADER_ALIGNMENT = 64 };

// The header is a Python dict: {'descr': '<f4', 'fortran_order': False, 'shape': (3, 4), }
typedef struct Header {
    Job *job;
    const char *path;
    const char *at;
    const char *descr;
    bool has_order, is_fortran, has_shape;
    Buffer *buffer;
} Header;

static _Noreturn void fail_header(const Header *header, const char *cause) {
    job_fail(header->job, STATUS_INVALID, "%s has a damaged header: %s", header->path, cause);
}

static bool accept(Header *header, const char *token) {
    while (isspace((unsigned char)*header->at))
        header->at++;
    if (strncmp(header->at, token, strlen(token)) != 0)
        return false;
    header->at += strlen(token);
    return true;
}

static void expect(Header *header, const char *token) {
    if (!accept(header, token))
        fail_header(header, job_format(header->job, "expected %s", token));
}

static const char *read_string(Header *header) {
    if (!accept(header, "'") && !accept(header, "\""))
        fail_header(header, "expected a string");
    const char *start = header->at, *end = strchr(start, start[-1]);
    if (!end)
        fail_header(header, "a string does not end");
    header->at = end + 1;
    return job_copy(header->job, start, (size_t)(end - start));
}

static void read_shape(Header *header) {
    Buffer *buffer = header->buffer;
    expect(header, "(");
    for (buffer->rank = 0; !accept(header, ")"); accept(header, ",")) {
        if (!isdigit((unsigned char)*header->at) || buffer->rank == MAX_BUFFER_RANK)
            fail_header(header, "the shape is not a short tuple of sizes");
        char *end = NULL;
        errno = 0;
        buffer->shape[buffer->rank++] = strtoll(header->at, &end, 10);
        if (errno)
            fail_header(header, "the shape is too large");
        header->at = end + (*end == 'L'); // Python 2 marked long integers
    }
    header->has_shape = true;
}

static void read_entry(Header *header) {
    const char *key = read_string(header);
    expect(header, ":");
    if (strcmp(key, "descr") == 0) {
        if (accept(header, "["))
            job_fail(header->job, STATUS_INVALID, "%s holds records, not numbers", header->path);
        header->descr = read_string(header);
    } else if (strcmp(key, "fortran_order") == 0) {
        header->is_fortran = accept(header, "True");
        header->has_order = header->is_fortran || accept(header, "False");
    } else if (strcmp(key, "shape") == 0) {
        read_shape(header);
    } else {
        fail_header(header, "it has an unknown key");
    }
}

// Returns where the data starts.
static size_t read_header(Header *header, Bytes file) {
    Job *job = header->job;
    const unsigned char *bytes = (const unsigned char *)file.data;
    if (file.size < MAGIC_BYTES + 2 || memcmp(bytes, MAGIC, MAGIC_BYTES) != 0)
        job_fail(job, STATUS_INVALID, "%s is not a .npy file%s", header->path, file.size ? "" : ": it is empty");
    int version = bytes[MAGIC_BYTES];
    if (version < 1 || version > 3)
        job_fail(job, STATUS_INVALID, "%s has .npy format version %d; tilec reads 1 to 3", header->path, version);
    size_t length_bytes = version == 1 ? 2 : 4, start = MAGIC_BYTES + 2 + length_bytes, length = 0;
    if (file.size >= start)
        memcpy(&length, bytes + MAGIC_BYTES + 2, length_bytes);
    if (file.size < start + length)
        job_fail(job, STATUS_INVALID, "%s is truncated: it ends inside its header", header->path);

    header->at = job_copy(job, bytes + start, length);
    for (expect(header, "{"); !accept(header, "}"); accept(header, ","))
        read_entry(header);
    if (!header->descr || !header->has_order || !header->has_shape)
        fail_header(header, "it needs descr, fortran_order and shape");
    if (!buffer_count_elements(header->buffer))
        fail_header(header, "the shape is too large");
    return start + length;
}

static const ElementType *choose_type(const Header *header, const ElementType *read_as) {
    const char *code = header->descr + strspn(header->descr, "<>|=");
    bool is_simple = code[0] && isdigit((unsigned char)code[1]) && !code[2];
    int bytes = is_simple ? code[1] - '0' : 0;
    // ml_dtypes saves its types as opaque bytes, but fp8e5 as a float of one byte.
    bool is_fp8e5 = strcmp(code, "f1") == 0;
    bool holds_bits = strchr("uiV", code[0]) || (is_fp8e5 && read_as == element_type_named("fp8e5"));
    if (read_as && (bytes != read_as->bytes || !holds_bits))
        job_fail(header->job, STATUS_INVALID, "%s holds '%s', but the bits of %s must be saved as uint%d", header->path,
                 header->descr, read_as->name, 8 * read_as->bytes);
    const ElementType *type = read_as ? read_as : element_type_of_numpy(code[0], bytes);
    if (!type)
        job_fail(header->job, STATUS_INVALID, "%s holds '%s', which is no type that a kernel takes%s", header->path,
                 header->descr, code[0] == 'V' || is_fp8e5 ? "; name the type after the file, as in x.npy:bf16" : "");
    return type;
}

// Walks the row-major order, keeping the place of the same element in the column-major one.
static void copy_from_fortran(Buffer *buffer, const char *data) {
    size_t size = (size_t)buffer->type->bytes, from = 0, strides[MAX_BUFFER_RANK] = {0};
    int64_t coordinates[MAX_BUFFER_RANK] = {0};
    for (int axis = 0; axis < buffer->rank; axis++)
        strides[axis] = axis ? strides[axis - 1] * (size_t)buffer->shape[axis - 1] : size;
    for (size_t i = 0; i < buffer->count; i++) {
        memcpy(buffer->content + i * size, data + from, size);
        for (int axis = buffer->rank - 1; axis >= 0; axis--) {
            from += strides[axis];
            if (++coordinates[axis] < buffer->shape[axis])
                break;
            from -= strides[axis] * (size_t)buffer->shape[axis];
            coordinates[axis] = 0;
        }
    }
}

static void swap_bytes(Buffer *buffer) {
    const ElementType *type = buffer->type;
    for (size_t i = 0; i < buffer->count; i++) {
        uint64_t swapped = __builtin_bswap64(element_load(type, buffer->content, i));
        element_store(type, buffer->content, i, swapped >> (64 - 8 * type->bytes));
    }
}

Buffer *npy_read(Job *job, const char *path, Bytes file, const ElementType *read_as) {
    Buffer *buffer = NEW(job, Buffer);
    buffer->path = path;
    Header header = {.job = job, .path = path, .buffer = buffer};
    size_t start = read_header(&header, file);
    buffer->type = choose_type(&header, read_as);
    if (file.size - start < buffer_bytes(buffer))
        job_fail(job, STATUS_INVALID, "%s is truncated: its shape needs %zu bytes of data, and it has %zu", path,
                 buffer_bytes(buffer), file.size - start);
    unsigned char *content = buffer_content(job, buffer);
    if (header.is_fortran)
        copy_from_fortran(buffer, file.data + start);
    else
        memcpy(content, file.data + start, buffer_bytes(buffer));
    if (header.descr[0] == '>')
        swap_bytes(buffer);
    return buffer;
}

Bytes npy_encode(Job *job, const Buffer *buffer, const unsigned char *content) {
    const ElementType *type = buffer->type;
    Text dict = {.job = job};
    text_printf(&dict, "{'descr': '%c%c%d', 'fortran_order': False, 'shape': (", type->bytes == 1 ? '|' : '<',
                numpy_has(type) ? type->kind : ELEMENT_UNSIGNED, type->bytes);
    for (int axis = 0; axis < buffer->rank; axis++)
        text_printf(&dict, "%" PRId64 ", ", buffer->shape[axis]);
    text_add(&dict, "), }");
    enum { PREFIX_BYTES = MAGIC_BYTES + 4 };
    while ((PREFIX_BYTES + dict.length + 1) % HEADER_ALIGNMENT)
        text_add(&dict, " ");
    text_add(&dict, "\n");
    Text file = {.job = job};
    text_printf(&file, "%s%c%c%c%c%s", MAGIC, 1, 0, (int)dict.length & 0xFF, (int)dict.length >> 8, dict.bytes);
    text_add_bytes(&file, content, buffer_bytes(buffer));
    return (Bytes){file.bytes, file.length};
}
