// An archive is a line that names its format, then each record after its size as 8 bytes, then a size of zero. It
// holds no file names: an imported entry's name comes from its key, so it cannot land outside the folder. Each record
// names its own version.
#include "runtime/cache/archive.h"

#include <errno.h>
#include <stdio.h>
#include <string.h>

#include "runtime/base/call.h"
#include "runtime/cache/disk_cache.h"
#include "runtime/cache/fields.h"
#include "support/output.h"

static const char FORMAT[] = "tilec cache archive 1\n";

typedef struct Walk Walk;
struct Walk {
    const DiskCache *cache;
    const char *path; // of the archive
    FILE *archive;    // that is read
    Output *output;
    const DiskFile *file;
    void (*take)(Job *job, Walk *walk, Bytes record, const tilec_cache_entry *entry);
    void (*visit)(void *host, const tilec_cache_entry *entry);
    void *host;
    int count;
    bool has_ended;
};

// Each entry has a job of its own, so that memory stays flat however large the cache is.
static void run_apart(Job *job, void (*body)(Job *job, void *data), Walk *walk) {
    Job own = {0};
    Status status = job_run(&own, body, walk);
    char message[1024] = "";
    if (status != STATUS_OK)
        snprintf(message, sizeof message, "%s", own.message);
    job_release(&own);
    if (status != STATUS_OK)
        job_fail(job, status, "%s", message);
}

static tilec_cache_entry describe(const CacheEntry *held) {
    if (held->kind == CACHE_ENTRY_TUNING)
        return (tilec_cache_entry){.kernel = held->tuning.kernel, .sm = held->tuning.sm, .is_timing = true};
    if (held->kind == CACHE_ENTRY_VERDICT)
        return (tilec_cache_entry){.kernel = held->verdict.gpu, .sm = held->verdict.sm, .is_verdict = true};
    return (tilec_cache_entry){
        .kernel = held->binary.kernel, .sm = held->binary.sm, .has_cubin = held->binary.cubin.size > 0};
}

static void read_entry(Job *job, void *data) {
    Walk *walk = data;
    Bytes record;
    CacheEntry held;
    int problem = file_load(job, walk->file->path, MAX_RECORD_BYTES, &record);
    // An entry may have been trimmed since it was listed, be another user's, or be damaged.
    if (problem && problem != ENOENT && problem != EACCES && problem != EFBIG)
        job_fail(job, STATUS_INVALID, "cannot read %s: %s", walk->file->path, system_error(job, problem));
    if (problem || !record_decode(job, record, &held))
        return;
    DigestText name = digest_text(&held.key);
    tilec_cache_entry entry = describe(&held);
    entry.key = name.digits;
    entry.bytes = record.size;
    entry.last_used = walk->file->last_used / 1000000000;
    walk->take(job, walk, record, &entry);
    walk->count++;
}

static DiskFiles trusted_files(Job *job, const DiskCache *cache) {
    if (disk_cache_is_distrusted(cache))
        job_fail(job, STATUS_UNAVAILABLE, "%s", disk_cache_explain_distrust(job, cache));
    return disk_cache_files(job, cache);
}

static void walk_entries(Job *job, Walk *walk, DiskFiles files) {
    for (int i = 0; i < files.count; i++) {
        walk->file = &files.items[i];
        if (!walk->file->is_draft)
            run_apart(job, read_entry, walk);
    }
}

static void show_entry(Job *job, Walk *walk, Bytes record, const tilec_cache_entry *entry) {
    (void)job, (void)record;
    walk->visit(walk->host, entry);
}

static void list_entries(Job *job, void *data) {
    Walk *walk = data;
    walk_entries(job, walk, trusted_files(job, walk->cache));
}

tilec_error *archive_list(const DiskCache *cache, void (*visit)(void *host, const tilec_cache_entry *), void *host) {
    return call(list_entries, &(Walk){.cache = cache, .take = show_entry, .visit = visit, .host = host});
}

static _Noreturn void fail_on_archive(Job *job, const Walk *walk, const char *action) {
    job_fail(job, STATUS_INVALID, "cannot %s %s: %s", action, walk->path, system_error(job, errno));
}

static void require_cache(Job *job, const DiskCache *cache) {
    if (!cache->folder)
        job_fail(job, STATUS_USAGE, "the disk cache is off");
}

static void write_record(Job *job, Walk *walk, Bytes record, const tilec_cache_entry *entry) {
    (void)entry;
    uint64_t size = record.size;
    output_add(job, walk->output, &size, sizeof size);
    output_add(job, walk->output, record.data, record.size);
}

static void refuse_entry_as_archive(Job *job, const char *path, DiskFiles files) {
    struct stat archive, entry;
    if (stat(path, &archive) != 0)
        return;
    for (int i = 0; i < files.count; i++)
        if (stat(files.items[i].path, &entry) == 0 && file_is_same(&archive, &entry))
            job_fail(job, STATUS_USAGE, "%s is an entry of the cache, which the archive must not replace", path);
}

static void export_entries(Job *job, void *data) {
    Walk *walk = data;
    require_cache(job, walk->cache);
    DiskFiles files = trusted_files(job, walk->cache);
    refuse_entry_as_archive(job, walk->path, files);
    walk->output = output_open(job, walk->path);
    output_add(job, walk->output, FORMAT, strlen(FORMAT));
    walk_entries(job, walk, files);
    write_record(job, walk, (Bytes){"", 0}, NULL);
    output_commit(job, walk->output);
}

static void close_archive(void *archive) {
    fclose(archive);
}

static void read_exactly(Job *job, const Walk *walk, void *bytes, size_t size) {
    if (fread(bytes, 1, size, walk->archive) == size)
        return;
    if (ferror(walk->archive))
        fail_on_archive(job, walk, "read");
    job_fail(job, STATUS_INVALID, "%s is cut short after %d entries", walk->path, walk->count);
}

static void import_entry(Job *job, void *data) {
    Walk *walk = data;
    uint64_t size = 0;
    read_exactly(job, walk, &size, sizeof size);
    walk->has_ended = size == 0;
    if (walk->has_ended)
        return;
    char *bytes = size <= MAX_RECORD_BYTES ? NEW_ARRAY(job, char, size) : NULL;
    if (bytes)
        read_exactly(job, walk, bytes, size);
    Bytes record = record_upgrade(job, (Bytes){bytes, bytes ? size : 0});
    CacheEntry entry;
    if (!record_decode(job, record, &entry))
        job_fail(job, STATUS_INVALID, "entry %d of %s is damaged, or from a later version of tilec", walk->count + 1,
                 walk->path);
    const char *problem = disk_cache_put_record(job, walk->cache, &entry.key, record);
    if (problem)
        job_fail(job, STATUS_INVALID, "%s", problem);
    walk->count++;
}

static void import_entries(Job *job, void *data) {
    Walk *walk = data;
    char format[sizeof FORMAT] = "";
    require_cache(job, walk->cache);
    walk->archive = fopen(walk->path, "re");
    if (!walk->archive)
        fail_on_archive(job, walk, "open");
    job_defer(job, close_archive, walk->archive);
    if (!fgets(format, sizeof format, walk->archive) && ferror(walk->archive))
        fail_on_archive(job, walk, "read");
    if (strcmp(format, FORMAT) != 0)
        job_fail(job, STATUS_INVALID, "%s is not a cache archive of this version of tilec", walk->path);
    while (!walk->has_ended)
        run_apart(job, import_entry, walk);
    if (fgetc(walk->archive) != EOF)
        job_fail(job, STATUS_INVALID, "%s goes on past its end, after %d entries; import archives one by one",
                 walk->path, walk->count);
}

static tilec_error *transfer(const DiskCache *cache, void (*body)(Job *job, void *data), const char *path, int *count) {
    Walk walk = {.cache = cache, .path = path, .take = write_record};
    tilec_error *error = call(body, &walk);
    if (count)
        *count = walk.count;
    return error;
}

tilec_error *archive_export(const DiskCache *cache, const char *path, int *count) {
    return transfer(cache, export_entries, path, count);
}

tilec_error *archive_import(const DiskCache *cache, const char *path, int *count) {
    return transfer(cache, import_entries, path, count);
}
