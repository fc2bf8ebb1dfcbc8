// The user's files. What cannot be read or written fails the job.
#ifndef TILEC_CLI_FILES_H
#define TILEC_CLI_FILES_H

#include "support/files.h"

Bytes file_read(Job *job, const char *path);

// A regular file appears by rename; a null path or "-" is stdout.
void file_write(Job *job, const char *path, Bytes bytes);
void file_write_text(Job *job, const char *path, const char *text);
bool path_is_stdout(const char *path);

// The folder that holds `path`, and `name` taken from within `folder` unless it is absolute.
const char *path_folder(Job *job, const char *path);
const char *path_join(Job *job, const char *folder, const char *name);
bool has_suffix(const char *text, const char *suffix);

#endif
