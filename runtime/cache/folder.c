#include "runtime/cache/folder.h"

#include <dirent.h>
#include <errno.h>
#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>
#include <time.h>
#include <unistd.h>

#include "support/files.h"

#define ENTRY_SUFFIX ".kernel"

enum { ABANDONED_SECONDS = 3600, NANOSECONDS = 1000000000 };

static const char *environment(const char *name) {
    const char *value = secure_getenv(name);
    return value && *value ? value : NULL;
}

static const char *default_folder(Job *job) {
    const char *caches = environment("XDG_CACHE_HOME"), *home = environment("HOME");
    if (caches && *caches == '/')
        return job_format(job, "%s/tilec", caches);
    return home ? job_format(job, "%s/.cache/tilec", home) : NULL;
}

DiskCache disk_cache_locate(Keeper keeper, const char *folder, uint64_t limit) {
    enum { PATH_ROOM = 4096 };
    if (!folder || !*folder)
        folder = environment("TILEC_CACHE_DIR");
    bool is_private = !folder;
    if (!folder)
        folder = default_folder(keeper.job);
    // The host may change its working folder later.
    const char *base = folder && *folder != '/' ? getcwd(NEW_ARRAY(keeper.job, char, PATH_ROOM), PATH_ROOM) : NULL;
    if (base)
        folder = job_format(keeper.job, "%s/%s", base, folder);
    return (DiskCache){keep_string(keeper, folder), is_private, limit};
}

bool disk_cache_is_distrusted(const DiskCache *cache) {
    struct stat status;
    if (!cache->folder || !cache->is_private)
        return false;
    if (stat(cache->folder, &status) != 0)
        return false;
    return status.st_uid != geteuid() || status.st_mode & (S_IWGRP | S_IWOTH);
}

const char *disk_cache_explain_distrust(Job *job, const DiskCache *cache) {
    return job_format(job,
                      "the cache folder %s is not used, since others can write to it; remove it, or name it in "
                      "TILEC_CACHE_DIR to share it",
                      cache->folder);
}

const char *disk_cache_entry_path(Job *job, const DiskCache *cache, const Digest *key) {
    DigestText name = digest_text(key);
    return job_format(job, "%s/%s" ENTRY_SUFFIX, cache->folder, name.digits);
}

static bool is_own_file(const char *name, bool *is_draft) {
    size_t length = strlen(name), entry_length = DIGEST_DIGITS + strlen(ENTRY_SUFFIX);
    if (strspn(name, "0123456789abcdef") != DIGEST_DIGITS ||
        strncmp(name + DIGEST_DIGITS, ENTRY_SUFFIX, strlen(ENTRY_SUFFIX)) != 0)
        return false;
    *is_draft = strcmp(name + length - strlen(DRAFT_SUFFIX), DRAFT_SUFFIX) == 0;
    return *is_draft || length == entry_length;
}

static int newest_first(const void *a, const void *b) {
    const DiskFile *left = a, *right = b;
    if (left->last_used != right->last_used)
        return left->last_used > right->last_used ? -1 : 1;
    return strcmp(left->path, right->path);
}

static void close_folder(void *folder) {
    closedir(folder);
}

// Gives 0, or the errno value of the first call that failed; the list then lacks files. One that has gone is no
// failure.
static int list_files(Job *job, const DiskCache *cache, DiskFiles *files) {
    DIR *folder = opendir(cache->folder);
    if (!folder)
        return errno == ENOENT || errno == ENOTDIR ? 0 : errno;
    job_defer(job, close_folder, folder);
    int problem = 0;
    for (const struct dirent *item; (errno = 0, item = readdir(folder));) {
        DiskFile file = {0};
        struct stat status = {0};
        if (!is_own_file(item->d_name, &file.is_draft))
            continue;
        file.path = job_format(job, "%s/%s", cache->folder, item->d_name);
        if (lstat(file.path, &status) != 0 && errno != ENOENT && !problem)
            problem = errno;
        if (!S_ISREG(status.st_mode))
            continue;
        file.bytes = (uint64_t)status.st_size;
        file.last_used = (int64_t)((uint64_t)status.st_mtim.tv_sec * NANOSECONDS + (uint64_t)status.st_mtim.tv_nsec);
        PUSH(job, *files, file);
    }
    problem = problem ? problem : errno;
    if (files->count)
        qsort(files->items, (size_t)files->count, sizeof *files->items, newest_first);
    return problem;
}

DiskFiles disk_cache_files(Job *job, const DiskCache *cache) {
    DiskFiles files = {0};
    int problem = cache->folder ? list_files(job, cache, &files) : 0;
    if (problem)
        job_fail(job, STATUS_INVALID, "cannot list the cache folder %s: %s", cache->folder, system_error(job, problem));
    return files;
}

void disk_cache_trim(Job *job, const DiskCache *cache, uint64_t limit) {
    DiskFiles files = {0};
    list_files(job, cache, &files);
    uint64_t total = 0;
    for (int i = 0; i < files.count; i++) {
        const DiskFile *file = &files.items[i];
        total += file->is_draft ? 0 : file->bytes;
        if (file->is_draft ? time(NULL) - file->last_used / NANOSECONDS > ABANDONED_SECONDS : total > limit)
            unlink(file->path);
    }
}

void disk_cache_clear(Job *job, const DiskCache *cache) {
    DiskFiles files = disk_cache_files(job, cache);
    for (int i = 0; i < files.count; i++) {
        int problem = unlink(files.items[i].path) == 0 ? 0 : errno;
        if (problem && problem != ENOENT)
            job_fail(job, STATUS_INVALID, "cannot remove %s: %s", files.items[i].path, system_error(job, problem));
    }
}
