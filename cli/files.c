#include "cli/files.h"

#include <errno.h>
#include <fcntl.h>
#include <stdio.h>
#include <string.h>
#include <sys/stat.h>
#include <unistd.h>

// A stream has no size to check first, and may never end.
enum { MAX_STREAM_BYTES = 1 << 28 };

Bytes file_read(Job *job, const char *path) {
    struct stat about;
    bool is_regular = stat(path, &about) == 0 && S_ISREG(about.st_mode);
    Bytes bytes = {0};
    int problem = file_load(job, path, is_regular ? SIZE_MAX : MAX_STREAM_BYTES, &bytes);
    if (problem)
        job_fail(job, STATUS_INVALID, "cannot read %s: %s", path, system_error(job, problem));
    return bytes;
}

static int write_in_place(const char *path, Bytes bytes) {
    int descriptor = open(path, O_WRONLY | O_CREAT | O_TRUNC | O_CLOEXEC, 0666);
    if (descriptor < 0)
        return errno;
    int problem = file_write_all(descriptor, bytes.data, bytes.size);
    return close(descriptor) && !problem ? errno : problem;
}

bool path_is_stdout(const char *path) {
    return !path || strcmp(path, "-") == 0;
}

void file_write(Job *job, const char *path, Bytes bytes) {
    struct stat about;
    int problem = 0;
    fflush(stdout);
    if (path_is_stdout(path))
        problem = file_write_all(STDOUT_FILENO, bytes.data, bytes.size);
    else if (lstat(path, &about) == 0 && !S_ISREG(about.st_mode))
        problem = write_in_place(path, bytes); // renaming would replace the device, pipe or link itself
    else
        problem = file_publish(job, path, bytes.data, bytes.size);
    if (problem)
        job_fail(job, STATUS_INVALID, "cannot write %s: %s", path ? path : "the output", system_error(job, problem));
}

void file_write_text(Job *job, const char *path, const char *text) {
    file_write(job, path, (Bytes){text, strlen(text)});
}

const char *path_folder(Job *job, const char *path) {
    const char *slash = strrchr(path, '/');
    if (!slash)
        return ".";
    return slash == path ? "/" : job_copy(job, path, (size_t)(slash - path));
}

const char *path_join(Job *job, const char *folder, const char *name) {
    if (name[0] == '/' || strcmp(folder, ".") == 0)
        return name;
    return job_format(job, "%s%s%s", folder, has_suffix(folder, "/") ? "" : "/", name);
}

bool has_suffix(const char *text, const char *suffix) {
    size_t length = strlen(text), suffix_length = strlen(suffix);
    return length >= suffix_length && strcmp(text + length - suffix_length, suffix) == 0;
}
