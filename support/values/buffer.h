// A buffer argument on the host. A generated one is filled only when its content is asked for, so that compiling with
// a default launch of gigabytes costs nothing.
#ifndef TILEC_SUPPORT_VALUES_BUFFER_H
#define TILEC_SUPPORT_VALUES_BUFFER_H

#include "support/job.h"
#include "support/values/elements.h"

enum { MAX_BUFFER_RANK = 64 };

typedef enum Fill { FILL_CONSTANT, FILL_ARANGE, FILL_UNIFORM, FILL_NORMAL, FILL_INTEGERS } Fill;

typedef struct Buffer {
    const ElementType *type;
    int rank;
    int64_t shape[MAX_BUFFER_RANK];
    size_t count;
    Fill fill;
    uint64_t constant;  // FILL_CONSTANT: the bits
    __int128 low, high; // FILL_INTEGERS: low <= element < high
    uint64_t seed;
    const char *path;       // of the file that it was read from, or null
    bool is_uninitialised;  // the sanitizer reports a read before a write
    int misalignment;       // the bytes by which it starts after an aligned address
    unsigned char *content; // row-major; null until it is read or generated
} Buffer;

// Sets `count` from the shape. False if the buffer is too large to address.
bool buffer_count_elements(Buffer *buffer);

static inline size_t buffer_bytes(const Buffer *buffer) {
    return buffer->count * (size_t)buffer->type->bytes;
}

unsigned char *buffer_content(Job *job, Buffer *buffer);

// An element's coordinates, as `[3, 17]`.
const char *buffer_describe_index(Job *job, const Buffer *buffer, size_t index);

#endif
