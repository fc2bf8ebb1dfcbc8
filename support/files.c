#include "support/files.h"

#include <errno.h>
#include <fcntl.h>
#include <inttypes.h>
#include <stdio.h>
#include <string.h>
#include <sys/resource.h>
#include <sys/syscall.h>
#include <unistd.h>

#include "support/phases.h"

// Allocates from the arena itself, since a failed job would leave the descriptor open.
static int read_to_end(Arena *arena, int descriptor, size_t limit, Bytes *contents) {
    struct stat status;
    if (fstat(descriptor, &status) != 0)
        return errno;
    if ((size_t)status.st_size > limit)
        return EFBIG;
    char *bytes = NULL;
    for (size_t size = 0, capacity = 0; size <= limit;) {
        if (size == capacity) {
            // Pipes do not say how long they are.
            capacity = capacity ? 2 * capacity + 4096 : (size_t)status.st_size + 1;
            char *larger = arena_allocate(arena, capacity + 1);
            if (!larger)
                return ENOMEM;
            bytes = size ? memcpy(larger, bytes, size) : larger;
        }
        ssize_t count = read(descriptor, bytes + size, capacity - size);
        if (count == 0) {
            *contents = (Bytes){bytes, size};
            return 0;
        }
        if (count < 0 && errno != EINTR)
            return errno;
        size += count < 0 ? 0 : (size_t)count;
    }
    return EFBIG;
}

int file_load(Job *job, const char *path, size_t limit, Bytes *contents) {
    int descriptor = open(path, O_RDONLY | O_CLOEXEC);
    if (descriptor < 0)
        return errno;
    int problem = read_to_end(&job->arena, descriptor, limit, contents);
    close(descriptor);
    if (problem == ENOMEM)
        job_fail(job, STATUS_NO_MEMORY, "out of memory");
    return problem;
}

int file_write_all(int descriptor, const void *bytes, size_t size) {
    for (size_t done = 0; done < size;) {
        ssize_t count = write(descriptor, (const char *)bytes + done, size - done);
        if (count < 0 && errno != EINTR)
            return errno;
        done += count < 0 ? 0 : (size_t)count;
    }
    return 0;
}

bool file_size_is_allowed(size_t size) {
    struct rlimit limit;
    return getrlimit(RLIMIT_FSIZE, &limit) != 0 || size <= limit.rlim_cur;
}

bool file_is_same(const struct stat *a, const struct stat *b) {
    return a->st_dev == b->st_dev && a->st_ino == b->st_ino;
}

int file_publish(Job *job, const char *path, const void *bytes, size_t size) {
    if (!file_size_is_allowed(size))
        return EFBIG;
    const char *draft =
        job_format(job, "%s.%d.%" PRIx64 DRAFT_SUFFIX, path, (int)syscall(SYS_gettid), clock_nanoseconds());
    int descriptor = open(draft, O_WRONLY | O_CREAT | O_EXCL | O_CLOEXEC, 0666);
    if (descriptor < 0)
        return errno;
    int problem = file_write_all(descriptor, bytes, size);
    if (close(descriptor) != 0 && !problem)
        problem = errno;
    if (!problem && rename(draft, path) != 0)
        problem = errno;
    if (problem)
        unlink(draft);
    return problem;
}

int folder_create(Job *job, const char *path, unsigned mode) {
    if (mkdir(path, mode) == 0 || errno == EEXIST)
        return 0;
    char *partial = job_copy(job, path, strlen(path));
    for (char *slash = strchr(partial, '/'); slash; slash = strchr(slash + 1, '/')) {
        *slash = '\0';
        mkdir(partial, mode);
        *slash = '/';
    }
    return mkdir(path, mode) == 0 || errno == EEXIST ? 0 : errno;
}

bool path_is_folder(const char *path) {
    struct stat status;
    return stat(path, &status) == 0 && S_ISDIR(status.st_mode);
}

const char *path_last_part(const char *path) {
    const char *slash = strrchr(path, '/');
    return slash ? slash + 1 : path;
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

const char *system_error(Job *job, int code) {
    enum { ROOM = 128 };
    return strerror_r(code, NEW_ARRAY(job, char, ROOM), ROOM);
}
