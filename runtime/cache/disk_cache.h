// The kernel cache on disk: a file for each key, with a checksum, that appears by rename. Processes and machines may
// share the folder without locks, and whatever is wrong with it only makes a lookup miss.
#ifndef TILEC_RUNTIME_CACHE_DISK_CACHE_H
#define TILEC_RUNTIME_CACHE_DISK_CACHE_H

#include "runtime/cache/entry.h"
#include "runtime/cache/folder.h"

// False, with the result left alone, unless the key has a sound entry of that kind.
bool disk_cache_get(Job *job, const DiskCache *cache, const Digest *key, Binary *binary);
bool disk_cache_get_tuning(Job *job, const DiskCache *cache, const Digest *key, TuningRecord *tuning);
bool disk_cache_get_verdict(Job *job, const DiskCache *cache, const Digest *key, Verdict *verdict);

// These give null, or why the entry was not stored.
const char *disk_cache_put(Job *job, const DiskCache *cache, const Digest *key, const Binary *binary);
const char *disk_cache_put_tuning(Job *job, const DiskCache *cache, const Digest *key, const TuningRecord *tuning);
const char *disk_cache_put_verdict(Job *job, const DiskCache *cache, const Digest *key, const Verdict *verdict);
const char *disk_cache_put_record(Job *job, const DiskCache *cache, const Digest *key, Bytes record);

#endif
