// NumPy's .npy files.
#ifndef TILEC_CLI_NPY_H
#define TILEC_CLI_NPY_H

#include "cli/buffer.h"

// Takes every format version, either byte order and either axis order; the buffer is row-major. Unless `read_as` is
// null, the file's integers are the bits of that type.
Buffer *npy_read(Job *job, const char *path, const ElementType *read_as);

// `content` stands for the buffer's own.
void npy_write(Job *job, const char *path, const Buffer *buffer, const unsigned char *content);

#endif
