#include "cli/files.h"

#include <errno.h>
#include <fcntl.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>
#include <unistd.h>

// A stream has no size to check first, and may never end.
enum { MAX_STREAM_BYTES = 1 << 28 };

static _Noreturn void fail_to_read(Job *job, const char *path, int descriptor) {
    int cause = errno;
    if (descriptor >= 0)
        close(descriptor);
    job_fail(job, STATUS_INVALID, "cannot read %s: %s", path, strerror(cause));
}

Bytes file_read(Job *job, const char *path) {
    struct stat about;
    int descriptor = open(path, O_RDONLY | O_CLOEXEC);
    if (descriptor < 0 || fstat(descriptor, &about))
        fail_to_read(job, path, descriptor);
    size_t length = 0, capacity = (size_t)about.st_size + 4096;
    char *bytes = job_allocate(job, capacity + 1, 1);
    for (ssize_t got; (got = read(descriptor, bytes + length, capacity - length));) {
        if (got < 0)
            fail_to_read(job, path, descriptor);
        length += (size_t)got;
        if (length < capacity)
            continue;
        if (capacity > MAX_STREAM_BYTES) {
            errno = EFBIG;
            fail_to_read(job, path, descriptor);
        }
        capacity *= 2;
        bytes = memcpy(job_allocate(job, capacity + 1, 1), bytes, length);
    }
    close(descriptor);
    return (Bytes){bytes, length};
}

static bool write_parts(FILE *file, const Bytes *parts, int count) {
    for (int i = 0; i < count; i++)
        if (parts[i].length && fwrite(parts[i].start, 1, parts[i].length, file) != parts[i].length)
            return false;
    return fflush(file) == 0;
}

static bool write_file(const char *path, const char *mode, const Bytes *parts, int count) {
    FILE *file = fopen(path, mode);
    if (!file)
        return false;
    bool written = write_parts(file, parts, count);
    return fclose(file) == 0 && written;
}

static bool replace_file(Job *job, const char *path, const Bytes *parts, int count) {
    const char *draft = job_format(job, "%s/.tilec-%d.tmp", path_folder(job, path), (int)getpid());
    if (write_file(draft, "wbx", parts, count) && rename(draft, path) == 0)
        return true;
    int cause = errno;
    unlink(draft);
    errno = cause;
    return false;
}

void file_write_parts(Job *job, const char *path, const Bytes *parts, int count) {
    struct stat about;
    bool written;
    if (!path || strcmp(path, "-") == 0)
        written = write_parts(stdout, parts, count);
    else if (lstat(path, &about) == 0 && !S_ISREG(about.st_mode))
        written = write_file(path, "wb", parts, count); // renaming would replace the device, pipe or link itself
    else
        written = replace_file(job, path, parts, count);
    if (!written)
        job_fail(job, STATUS_INVALID, "cannot write %s: %s", path ? path : "the output", strerror(errno));
}

void file_write_text(Job *job, const char *path, const char *text) {
    file_write_parts(job, path, &(Bytes){text, strlen(text)}, 1);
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

void folder_make(Job *job, const char *path) {
    char *prefix = job_format(job, "%s/", path);
    for (char *slash = prefix; (slash = strchr(slash + 1, '/'));) {
        *slash = '\0';
        if (mkdir(prefix, 0777) && errno != EEXIST)
            job_fail(job, STATUS_INVALID, "cannot make the folder %s: %s", prefix, strerror(errno));
        *slash = '/';
    }
}
