#include "test/host/guest_calls.h"

#include <dirent.h>
#include <errno.h>
#include <fcntl.h>
#include <malloc.h>
#include <spawn.h>
#include <stdint.h>
#include <stdio.h>
#include <stdlib.h>
#include <sys/stat.h>
#include <unistd.h>

Guest guest;

long heap_bytes(void) {
    struct mallinfo2 heap = mallinfo2();
    return (long)(heap.uordblks + heap.hblkhd);
}

static bool has_room(void) {
    bool fails = guest.allocations_until_failure && --guest.allocations_until_failure == 0;
    guest.allocations++;
    guest.living += !fails;
    return !fails;
}

static bool disk_works(void) {
    bool fails = guest.file_calls_until_failure && --guest.file_calls_until_failure == 0;
    if (fails)
        errno = EIO;
    return !fails;
}

static bool removal_works(void) {
    bool works = disk_works();
    guest.refused_a_removal |= !works;
    return works;
}

// NOLINTBEGIN(misc-use-internal-linkage,bugprone-macro-parentheses): the library calls these
#define GUEST(Result, name, parameters, arguments, works, failure)                                                     \
    Result guest_##name parameters {                                                                                   \
        return works() ? name arguments : failure;                                                                     \
    }

// clang-format off
GUEST(void *, malloc, (size_t size), (size), has_room, NULL)
GUEST(void *, calloc, (size_t count, size_t size), (count, size), has_room, NULL)
GUEST(void *, aligned_alloc, (size_t alignment, size_t size), (alignment, size), has_room, NULL)
GUEST(int, posix_memalign, (void **memory, size_t alignment, size_t size), (memory, alignment, size), has_room, ENOMEM)
GUEST(int, open, (const char *path, int flags, mode_t mode), (path, flags, mode), disk_works, -1)
GUEST(ssize_t, read, (int file, void *bytes, size_t size), (file, bytes, size), disk_works, -1)
GUEST(ssize_t, write, (int file, const void *bytes, size_t size), (file, bytes, size), disk_works, -1)
GUEST(DIR *, opendir, (const char *path), (path), disk_works, NULL)
GUEST(struct dirent *, readdir, (DIR *folder), (folder), disk_works, NULL)
GUEST(int, stat, (const char *path, struct stat *status), (path, status), disk_works, -1)
GUEST(int, lstat, (const char *path, struct stat *status), (path, status), disk_works, -1)
GUEST(int, fstat, (int file, struct stat *status), (file, status), disk_works, -1)
GUEST(int, mkdir, (const char *path, mode_t mode), (path, mode), disk_works, -1)
GUEST(char *, mkdtemp, (char *pattern), (pattern), disk_works, NULL)
GUEST(int, rename, (const char *from, const char *to), (from, to), disk_works, -1)
GUEST(int, unlink, (const char *path), (path), removal_works, -1)
GUEST(int, rmdir, (const char *path), (path), removal_works, -1)
GUEST(int, utimensat, (int folder, const char *path, const struct timespec *times, int flags),
      (folder, path, times, flags), disk_works, -1)
GUEST(int, posix_spawnp, (pid_t *child, const char *path, const posix_spawn_file_actions_t *actions,
                         const posix_spawnattr_t *attributes, char *const *words, char *const *environment),
      (child, path, actions, attributes, words, environment), disk_works, EIO)
// clang-format on

void guest_free(void *memory) {
    guest.living -= memory != NULL;
    free(memory);
}

char *guest_realpath(const char *path, char *room) {
    char *resolved = disk_works() ? realpath(path, room) : NULL;
    guest.living += resolved && !room;
    return resolved;
}

// As on a network's disk, a failure means that what was written is lost.
int guest_close(int file) {
    if (disk_works())
        return close(file);
    bool is_lost = ftruncate(file, 0) == 0;
    close(file);
    errno = is_lost ? EIO : EINTR;
    return -1;
}

static ssize_t read_stream(void *file, char *bytes, size_t size) {
    return guest_read((int)(intptr_t)file, bytes, size);
}

static ssize_t write_stream(void *file, const char *bytes, size_t size) {
    ssize_t count = guest_write((int)(intptr_t)file, bytes, size);
    return count < 0 ? 0 : count;
}

static int close_stream(void *file) {
    return guest_close((int)(intptr_t)file);
}

FILE *guest_fopen(const char *path, const char *mode) {
    int file = guest_open(path, *mode == 'w' ? O_WRONLY | O_CREAT | O_TRUNC : O_RDONLY, 0666);
    cookie_io_functions_t calls = {.read = read_stream, .write = write_stream, .close = close_stream};
    return file < 0 ? NULL : fopencookie((void *)(intptr_t)file, mode, calls);
}
// NOLINTEND(misc-use-internal-linkage,bugprone-macro-parentheses)
