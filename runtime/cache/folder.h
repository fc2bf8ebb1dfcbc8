// The disk cache's folder: where it is, whether it can be trusted, and which files in it are the cache's.
#ifndef TILEC_RUNTIME_CACHE_FOLDER_H
#define TILEC_RUNTIME_CACHE_FOLDER_H

#include "runtime/base/keep.h"
#include "runtime/cache/digest.h"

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

const char *disk_cache_entry_path(Job *job, const DiskCache *cache, const Digest *key);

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

// Removes the entries that were used longest ago, until the rest take at most `limit` bytes. It never fails on a file.
void disk_cache_trim(Job *job, const DiskCache *cache, uint64_t limit);

void disk_cache_clear(Job *job, const DiskCache *cache);

#endif
