// NumPy's .npy files.
#ifndef TILEC_SUPPORT_VALUES_NPY_H
#define TILEC_SUPPORT_VALUES_NPY_H

#include "support/files.h"
#include "support/values/buffer.h"

// Takes every format version, either byte order and either axis order; the buffer is row-major. Unless `read_as` is
// null, the file's integers are the bits of that type.
Buffer *npy_read(Job *job, const char *path, Bytes file, const ElementType *read_as);

// A whole file. `content` stands for the buffer's own.
Bytes npy_encode(Job *job, const Buffer *buffer, const unsigned char *content);

#endif
