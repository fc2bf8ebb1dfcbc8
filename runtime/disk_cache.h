// The kernel cache on disk: a file for each key, with a checksum, that appears by rename. Processes and machines may
// share the folder without locks, and whatever is wrong with it only makes a lookup miss.
#ifndef TILEC_RUNTIME_DISK_CACHE_H
#define TILEC_RUNTIME_DISK_CACHE_H

#include "compiler/ir/launch_plan.h"
#include "runtime/call.h"
#include "runtime/digest.h"
#include "support/files.h"

enum { MAX_RECORD_BYTES = 1 << 30 };

// All that is needed to load and launch a compiled kernel.
typedef struct Binary {
    const char *kernel, *symbol;
    int sm, shared_bytes;
    bool is_cooperative;
    bool is_timing;             // the tuner's record, which stands in the place of the PTX
    int registers, spill_bytes; // -1 where unknown
    Bytes ptx, cubin;           // the cubin is empty unless it was assembled
    LaunchPlan plan;
} Binary;

typedef struct DiskCache {
    const char *folder; // null while the cache is off
    bool is_private;    // the default folder, which is used only while no one else can write to it
    uint64_t limit;
} DiskCache;

// `folder` may be null for the default. Does not touch the disk.
DiskCache disk_cache_locate(Keeper keeper, const char *folder, uint64_t limit);

bool disk_cache_get(Job *job, const DiskCache *cache, const Digest *key, Binary *binary);

// These give null, or why the entry was not stored.
const char *disk_cache_put(Job *job, const DiskCache *cache, const Digest *key, const Binary *binary);
const char *disk_cache_put_record(Job *job, const DiskCache *cache, const Digest *key, Bytes record);

// A record is an entry's bytes. False if it is damaged or of another version; `binary` points into it.
bool record_decode(Bytes record, Digest *key, Binary *binary);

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
