#include "runtime/cache/disk_cache.h"

#include <fcntl.h>
#include <string.h>
#include <sys/stat.h>

static bool get_entry(Job *job, const DiskCache *cache, const Digest *key, int kind, CacheEntry *entry) {
    const char *path = disk_cache_entry_path(job, cache, key);
    struct stat status;
    if (stat(path, &status) != 0 || !S_ISREG(status.st_mode) || disk_cache_is_distrusted(cache))
        return false;
    Bytes record;
    if (file_load(job, path, MAX_RECORD_BYTES, &record) != 0 || !record_decode(job, record, entry))
        return false;
    if (entry->kind != kind || memcmp(&entry->key, key, sizeof *key) != 0)
        return false;
    utimensat(AT_FDCWD, path, NULL, 0);
    return true;
}

bool disk_cache_get(Job *job, const DiskCache *cache, const Digest *key, Binary *binary) {
    CacheEntry entry;
    if (!get_entry(job, cache, key, CACHE_ENTRY_BINARY, &entry))
        return false;
    *binary = entry.binary;
    return true;
}

bool disk_cache_get_tuning(Job *job, const DiskCache *cache, const Digest *key, TuningRecord *tuning) {
    CacheEntry entry;
    if (!get_entry(job, cache, key, CACHE_ENTRY_TUNING, &entry))
        return false;
    *tuning = entry.tuning;
    return true;
}

bool disk_cache_get_verdict(Job *job, const DiskCache *cache, const Digest *key, Verdict *verdict) {
    CacheEntry entry;
    if (!get_entry(job, cache, key, CACHE_ENTRY_VERDICT, &entry))
        return false;
    *verdict = entry.verdict;
    return true;
}

// Listing the folder on every write would be quadratic, and writers share no counter. So the key draws lots: the
// folder is trimmed about once for each 64th of the limit that is written, to an eighth below the limit.
static void trim_sometimes(Job *job, const DiskCache *cache, const Digest *key, size_t written) {
    uint64_t lot = 0;
    memcpy(&lot, key->bytes, sizeof lot);
    if (lot % (cache->limit / 64 + 1) < written)
        disk_cache_trim(job, cache, cache->limit - cache->limit / 8);
}

const char *disk_cache_put_record(Job *job, const DiskCache *cache, const Digest *key, Bytes record) {
    int problem = folder_create(job, cache->folder, cache->is_private ? 0700 : 0777);
    if (!problem && disk_cache_is_distrusted(cache))
        return disk_cache_explain_distrust(job, cache);
    if (!problem)
        problem = file_publish(job, disk_cache_entry_path(job, cache, key), record.data, record.size);
    if (problem)
        return job_format(job, "cannot write to the cache folder %s: %s", cache->folder, system_error(job, problem));
    trim_sometimes(job, cache, key, record.size);
    return NULL;
}

const char *disk_cache_put(Job *job, const DiskCache *cache, const Digest *key, const Binary *binary) {
    CacheEntry entry = {.key = *key, .kind = CACHE_ENTRY_BINARY, .binary = *binary};
    return disk_cache_put_record(job, cache, key, record_encode(job, &entry));
}

const char *disk_cache_put_tuning(Job *job, const DiskCache *cache, const Digest *key, const TuningRecord *tuning) {
    CacheEntry entry = {.key = *key, .kind = CACHE_ENTRY_TUNING, .tuning = *tuning};
    return disk_cache_put_record(job, cache, key, record_encode(job, &entry));
}

const char *disk_cache_put_verdict(Job *job, const DiskCache *cache, const Digest *key, const Verdict *verdict) {
    CacheEntry entry = {.key = *key, .kind = CACHE_ENTRY_VERDICT, .verdict = *verdict};
    return disk_cache_put_record(job, cache, key, record_encode(job, &entry));
}
