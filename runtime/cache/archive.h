// The disk cache as a whole: listing it, and moving it as one file. Each is as the tilec_cache_ function of its name.
#ifndef TILEC_RUNTIME_CACHE_ARCHIVE_H
#define TILEC_RUNTIME_CACHE_ARCHIVE_H

#include "runtime/base/error.h"
#include "runtime/cache/folder.h"

tilec_error *archive_list(const DiskCache *cache, void (*visit)(void *host, const tilec_cache_entry *), void *host);
tilec_error *archive_export(const DiskCache *cache, const char *path, int *count);
tilec_error *archive_import(const DiskCache *cache, const char *path, int *count);

#endif
