#include "runtime/disk_cache.h"

#include <dirent.h>
#include <errno.h>
#include <fcntl.h>
#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>
#include <time.h>
#include <unistd.h>

#include "support/text.h"

#define ENTRY_SUFFIX ".kernel"

enum { ABANDONED_SECONDS = 3600, NANOSECONDS = 1000000000 };
enum { PART_KERNEL, PART_SYMBOL, PART_PTX, PART_CUBIN, PART_COUNT };

// A record is this header, then each part with a zero byte after it, then the digest of all that.
typedef struct RecordHeader {
    char format[16];
    Digest key;
    int32_t sm, shared_bytes, is_cooperative, registers, spill_bytes;
    uint32_t sizes[PART_COUNT];
    uint32_t is_timing;
    LaunchPlan plan;
} RecordHeader;

static const char FORMAT[16] = "tilec kernel 1\n";

static Bytes record_encode(Job *job, const Digest *key, const Binary *binary) {
    const Bytes parts[PART_COUNT] = {
        {binary->kernel, strlen(binary->kernel)}, {binary->symbol, strlen(binary->symbol)}, binary->ptx, binary->cubin};
    RecordHeader header = {.key = *key,
                           .sm = binary->sm,
                           .shared_bytes = binary->shared_bytes,
                           .is_cooperative = binary->is_cooperative,
                           .is_timing = binary->is_timing,
                           .registers = binary->registers,
                           .spill_bytes = binary->spill_bytes,
                           .plan = binary->plan};
    memcpy(header.format, FORMAT, sizeof FORMAT);
    for (int i = 0; i < PART_COUNT; i++)
        header.sizes[i] = (uint32_t)parts[i].size;
    Text record = {.job = job};
    text_add_bytes(&record, &header, sizeof header);
    for (int i = 0; i < PART_COUNT; i++) {
        text_add_bytes(&record, parts[i].data, parts[i].size);
        text_add_bytes(&record, "", 1);
    }
    Digest checksum = digest_of(record.bytes, record.length);
    text_add_bytes(&record, &checksum, sizeof checksum);
    return (Bytes){record.bytes, record.length};
}

bool record_decode(Bytes record, Digest *key, Binary *binary) {
    RecordHeader header;
    if (record.size < sizeof header + sizeof(Digest))
        return false;
    memcpy(&header, record.data, sizeof header);
    size_t end = record.size - sizeof(Digest), at = sizeof header;
    Digest checksum = digest_of(record.data, end);
    if (memcmp(header.format, FORMAT, sizeof FORMAT) != 0 || memcmp(&checksum, record.data + end, sizeof checksum) != 0)
        return false;
    Bytes parts[PART_COUNT];
    for (int i = 0; i < PART_COUNT; i++) {
        if (header.sizes[i] >= end - at || record.data[at + header.sizes[i]])
            return false;
        parts[i] = (Bytes){record.data + at, header.sizes[i]};
        at += parts[i].size + 1;
    }
    *key = header.key;
    *binary = (Binary){.kernel = parts[PART_KERNEL].data,
                       .symbol = parts[PART_SYMBOL].data,
                       .sm = header.sm,
                       .shared_bytes = header.shared_bytes,
                       .is_cooperative = header.is_cooperative != 0,
                       .is_timing = header.is_timing != 0,
                       .registers = header.registers,
                       .spill_bytes = header.spill_bytes,
                       .ptx = parts[PART_PTX],
                       .cubin = parts[PART_CUBIN],
                       .plan = header.plan};
    return at == end;
}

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

// Whoever can write an entry can run code on the user's GPU.
static bool is_trusted(const DiskCache *cache) {
    struct stat status;
    return !cache->is_private ||
           (stat(cache->folder, &status) == 0 && status.st_uid == geteuid() && !(status.st_mode & (S_IWGRP | S_IWOTH)));
}

static const char *entry_path(Job *job, const DiskCache *cache, const Digest *key) {
    DigestText name = digest_text(key);
    return job_format(job, "%s/%s" ENTRY_SUFFIX, cache->folder, name.digits);
}

bool disk_cache_get(Job *job, const DiskCache *cache, const Digest *key, Binary *binary) {
    const char *path = entry_path(job, cache, key);
    struct stat status;
    if (!is_trusted(cache) || stat(path, &status) != 0 || !S_ISREG(status.st_mode))
        return false;
    Bytes record;
    Digest found;
    Binary decoded;
    if (file_load(job, path, MAX_RECORD_BYTES, &record) != 0 || !record_decode(record, &found, &decoded) ||
        memcmp(&found, key, sizeof found) != 0)
        return false;
    utimensat(AT_FDCWD, path, NULL, 0);
    *binary = decoded;
    return true;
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

static void trim(Job *job, const DiskCache *cache, uint64_t limit) {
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

// Listing the folder on every write would be quadratic, and writers share no counter. So the key draws lots: the
// folder is trimmed about once for each 64th of the limit that is written, to an eighth below the limit.
static void trim_sometimes(Job *job, const DiskCache *cache, const Digest *key, size_t written) {
    uint64_t lot = 0;
    memcpy(&lot, key->bytes, sizeof lot);
    if (lot % (cache->limit / 64 + 1) < written)
        trim(job, cache, cache->limit - cache->limit / 8);
}

const char *disk_cache_put_record(Job *job, const DiskCache *cache, const Digest *key, Bytes record) {
    int problem = folder_create(job, cache->folder, cache->is_private ? 0700 : 0777);
    if (!problem && !is_trusted(cache))
        return job_format(job, "the cache folder %s is not used, since others can write to it", cache->folder);
    if (!problem)
        problem = file_publish(job, entry_path(job, cache, key), record.data, record.size);
    if (problem)
        return job_format(job, "cannot write to the cache folder %s: %s", cache->folder, system_error(job, problem));
    trim_sometimes(job, cache, key, record.size);
    return NULL;
}

const char *disk_cache_put(Job *job, const DiskCache *cache, const Digest *key, const Binary *binary) {
    return disk_cache_put_record(job, cache, key, record_encode(job, key, binary));
}

void disk_cache_clear(Job *job, const DiskCache *cache) {
    DiskFiles files = disk_cache_files(job, cache);
    for (int i = 0; i < files.count; i++) {
        int problem = unlink(files.items[i].path) == 0 ? 0 : errno;
        if (problem && problem != ENOENT)
            job_fail(job, STATUS_INVALID, "cannot remove %s: %s", files.items[i].path, system_error(job, problem));
    }
}
