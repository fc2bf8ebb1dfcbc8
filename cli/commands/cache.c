#include <stdio.h>
#include <string.h>
#include <time.h>

#include "cli/command.h"
#include "cli/files.h"
#include "support/output.h"

typedef struct Totals {
    bool is_listing;
    int entries;
    uint64_t bytes;
} Totals;

static void visit(void *host, const tilec_cache_entry *entry) {
    Totals *totals = host;
    totals->entries++;
    totals->bytes += entry->bytes;
    if (!totals->is_listing)
        return;
    char when[32] = "";
    struct tm parts;
    if (localtime_r(&(time_t){entry->last_used}, &parts))
        strftime(when, sizeof when, "%F %R", &parts);
    printf("%.12s  %s  %-6s  %-5s  %8.1f KiB  %s\n", entry->key, when, arch_name(entry->sm),
           entry->is_timing    ? "time"
           : entry->is_verdict ? "test"
           : entry->has_cubin  ? "cubin"
                               : "ptx",
           (double)entry->bytes / 1024, entry->kernel);
}

static void transfer(Session *session, bool is_export, const char *path) {
    Job *job = session->job;
    bool is_stdout = is_export && path_is_stdout(path);
    if (is_export)
        output_claim(job, (Claim){.option = "the archive", .path = path});
    int count = 0;
    tilec_context *context = session_context(session);
    if (is_export)
        require(job, tilec_cache_export(context, is_stdout ? "/dev/stdout" : path, &count));
    else
        require(job, tilec_cache_import(context, strcmp(path, "-") == 0 ? "/dev/stdin" : path, &count));
    bool shares_stdout = is_stdout || (is_export && !output_target(job, path));
    fprintf(shares_stdout ? stderr : stdout, "%s %d entries %s %s\n", is_export ? "exported" : "imported", count,
            is_export ? "to" : "from", path);
}

static void cache(Session *session) {
    enum { LIST_ENTRIES, CLEAR, EXPORT, IMPORT };
    static const char *const actions[] = {"list", "clear", "export", "import", NULL};
    Job *job = session->job;
    const Strings *operands = &session->options->operands;
    int action = operands->count ? word_choice(job, "the action", operands->items[0], actions) : LIST_ENTRIES;
    if ((action >= EXPORT) != (operands->count == 2))
        job_fail(job, STATUS_USAGE, "write tilec cache %s%s", actions[action], action >= EXPORT ? " FILE" : "");
    if (option_text(session->options, OPTION_NO_CACHE))
        job_fail(job, STATUS_USAGE, "--no-cache leaves this command nothing to work on");
    tilec_context *context = session_context(session);
    const char *folder = tilec_cache_folder(context);
    if (!folder)
        job_fail(job, STATUS_UNAVAILABLE, "%s", session_why_no_cache(session));
    if (action >= EXPORT) {
        transfer(session, action == EXPORT, operands->items[1]);
        return;
    }
    Totals totals = {.is_listing = action == LIST_ENTRIES};
    require(job, tilec_cache_list(context, visit, &totals));
    if (action == CLEAR)
        require(job, tilec_cache_clear(context, TILEC_CACHE_DISK));
    printf("%s%d entries, %.1f MiB, in %s\n", action == CLEAR ? "removed " : "", totals.entries,
           (double)totals.bytes / 0x1p20, folder);
}

const Command CACHE_COMMAND = {
    .name = "cache",
    .operands = "[list | clear | export FILE | import FILE]",
    .summary = "list, clear, export or import the disk cache",
    .details =
        "Works on the disk cache of compiled kernels: $TILEC_CACHE_DIR, else tilec in $XDG_CACHE_HOME or ~/.cache.\n"
        "`list`, the default, shows the most recently used first. `export` packs every entry into one file,\n"
        "which `import` adds to the cache of another machine with the same build of tilec.\n",
    .most_operands = 2,
    .run = cache,
};
