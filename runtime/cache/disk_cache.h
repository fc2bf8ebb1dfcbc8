// The kernel cache on disk: a file for each key, with a checksum, that appears by rename. Processes and machines may
// share the folder without locks, and whatever is wrong with it only makes a lookup miss.
#ifndef TILEC_RUNTIME_CACHE_DISK_CACHE_H
#define TILEC_RUNTIME_CACHE_DISK_CACHE_H

#include "runtime/cache/entry.h"
#include "runtime/base/call.h"

typedef struct DiskCache {
    const char *folder; // null while the cache is off
    bool is_private;    // the default folder, which is used only while no one else can write to it
    uint64_t limit;
} DiskCache;

// `folder` may be null for the default. Does not touch the disk.
DiskCache disk_cache_locate(Keeper keeper, const char *folder, uint64_t limit);

// Whoever can write an entry can run code on the user's GPU. So the default folder is neither read nor written while
// others can write to it.
bool disk_cache_is_distrusted(const DiskCache *cache);
const char *disk_cache_explain_distrust(Job *job, const DiskCache *cache);

// False, with the result left alone, unless the key has a sound entry of that kind.
bool disk_cache_get(Job *job, const DiskCache *cache, const Digest *key, Binary *binary);
bool disk_cache_get_tuning(Job *job, const DiskCache *cache, const Digest *key, TuningRecord *tuning);

// These give null, or why the entry was not stored.
const char *disk_cache_put(Job *job, const DiskCache *cache, const Digest *key, const Binary *binary);
const char *disk_cache_put_tuning(Job *job, const DiskCache *cache, const Digest *key, const TuningRecord *tuning);
const char *disk_cache_put_record(Job *job, const DiskCache *cache, const Digest *key, Bytes record);

typedef struct DiskFile {
    const char *path;
    uint64_t bytes;
    int64_t last_used; // in nanoseconds since 1970
    bool is_draft;     // still being written, or left by a writer that was killed
} DiskFile;

typedef LIST(DiskFile) DiskFiles;

// The cache's own files, the most recently used first. The folder may hold others, which are never touched. Fails if
// the folder is there but cannot be listed.
DiskFiles disk_cache_files(Job *job, const DiskCache *cache);

void disk_cache_clear(Job *job, const DiskCache *cache);

#endif
