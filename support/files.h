// Whole files, read into a job's arena and written so that they appear at once.
#ifndef TILEC_SUPPORT_FILES_H
#define TILEC_SUPPORT_FILES_H

#include <sys/stat.h>

#include "support/job.h"

// With a zero byte after it.
typedef struct Bytes {
    const char *data;
    size_t size;
} Bytes;

// The functions that return an int give 0, or an errno value: EFBIG for a file of more than `limit` bytes.
int file_load(Job *job, const char *path, size_t limit, Bytes *contents);
int file_write_all(int descriptor, const void *bytes, size_t size);

// Writing past the process's limit would raise a signal that ends it.
bool file_size_is_allowed(size_t size);
bool file_is_same(const struct stat *a, const struct stat *b);

// For tilec's own files; support/output.h writes the user's. Writes beside `path`, under a name that ends in
// DRAFT_SUFFIX, then renames.
#define DRAFT_SUFFIX ".draft"
int file_publish(Job *job, const char *path, const void *bytes, size_t size);

// Makes the folder, and those above it that are missing.
int folder_create(Job *job, const char *path, unsigned mode);

bool path_is_folder(const char *path);
const char *path_last_part(const char *path);

// The folder that holds `path`, and `name` taken from within `folder` unless it is absolute.
const char *path_folder(Job *job, const char *path);
const char *path_join(Job *job, const char *folder, const char *name);
bool has_suffix(const char *text, const char *suffix);

// What an errno value means.
const char *system_error(Job *job, int code);

#endif
