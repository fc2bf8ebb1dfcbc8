// Whole files, read into a job's arena and written so that no reader sees half of one.
#ifndef TILEC_CLI_FILES_H
#define TILEC_CLI_FILES_H

#include "support/job.h"

typedef struct Bytes {
    const char *start;
    size_t length;
} Bytes;

// The content has a zero byte after it. Pipes are read too.
Bytes file_read(Job *job, const char *path);

// Writes the parts one after another. A regular file appears by rename; a null path or "-" is stdout.
void file_write_parts(Job *job, const char *path, const Bytes *parts, int count);
void file_write_text(Job *job, const char *path, const char *text);

// The folder that holds `path`, and `name` taken from within `folder` unless it is absolute.
const char *path_folder(Job *job, const char *path);
const char *path_join(Job *job, const char *folder, const char *name);
bool has_suffix(const char *text, const char *suffix);

// Makes the folder and its parents, where they are missing.
void folder_make(Job *job, const char *path);

#endif
