// Writing a file that belongs to the user. Until the whole of the new content is there, the old file stays as it is;
// afterwards the file has the mode, owner and links that it had. Devices, pipes and open descriptors, such as
// /dev/stdout, are written as the bytes come.
#ifndef TILEC_SUPPORT_OUTPUT_H
#define TILEC_SUPPORT_OUTPUT_H

#include "support/files.h"

typedef struct Output Output;

// These fail the job with the cause. What is not committed is discarded when the job that opened it is released.
Output *output_open(Job *job, const char *path);
void output_add(Job *job, Output *output, const void *bytes, size_t size);
void output_commit(Job *job, Output *output);

// What a write to `path` would create or replace, once the symbolic links at its end are followed. Null if the path
// stands for an open descriptor.
const char *output_target(Job *job, const char *path);

#endif
