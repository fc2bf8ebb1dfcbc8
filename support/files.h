// Whole files, read into a job's arena and written so that they appear at once.
#ifndef TILEC_SUPPORT_FILES_H
#define TILEC_SUPPORT_FILES_H

#include "support/job.h"

// With a zero byte after it.
typedef struct Bytes {
    const char *data;
    size_t size;
} Bytes;

// The functions that return an int give 0, or an errno value: EFBIG for a file of more than `limit` bytes.
int file_load(Job *job, const char *path, size_t limit, Bytes *contents);
int file_write_all(int descriptor, const void *bytes, size_t size);

// Writes beside `path`, under a name that ends in DRAFT_SUFFIX, then renames.
#define DRAFT_SUFFIX ".draft"
int file_publish(Job *job, const char *path, const void *bytes, size_t size);

// Makes the folder, and those above it that are missing.
int folder_create(Job *job, const char *path, unsigned mode);

const char *path_last_part(const char *path);

// What an errno value means.
const char *system_error(Job *job, int code);

#endif
