#include <stdio.h>
#include <string.h>

#include "cli/c_files.h"
#include "cli/command.h"
#include "cli/files.h"
#include "cli/progress.h"
#include "cli/suites/bundling.h"

static const char *symbol_prefix(Job *job, const char *header_path) {
    const char *name = path_last_part(header_path);
    char *prefix = job_copy(job, name, strlen(name) - strlen(".h"));
    for (char *at = prefix; (at = strpbrk(at, "-. "));)
        *at = '_';
    return prefix;
}

static void show_progress(void *host, tilec_progress now) {
    Progress *progress = host;
    progress->total = now.total;
    progress_show(progress, now.finished);
}

static void bundle(Session *session) {
    Job *job = session->job;
    const char *name = option_text(session->options, OPTION_OUTPUT);
    if (path_is_stdout(name))
        job_fail(job, STATUS_USAGE, "a bundle is two files; give their name, as in -o model");
    CFiles files = c_files_claim(job, "-o", name);
    session->says_notes_once = true;
    BundleItems items = bundle_items_read(session, session->options->operands.items[0]);
    outputs_check(job);
    Progress progress = progress_start("compiled", items.count, "variants");
    tilec_bundle_options options = {.size = sizeof options,
                                    .name = symbol_prefix(job, files.header),
                                    .items = items.items,
                                    .item_count = items.count,
                                    .host = &progress,
                                    .observe_progress = show_progress};
    char *header = NULL, *source = NULL;
    tilec_error *error = tilec_bundle(&options, &header, &source);
    progress_clear(&progress);
    require(job, error);
    job_defer(job, tilec_free, header);
    job_defer(job, tilec_free, source);
    c_files_write(job, files, header, source);
    printf("wrote %s and %s\n", files.header, files.source);
}

const Command BUNDLE_COMMAND = {
    .name = "bundle",
    .operands = "SUITE.json -o NAME",
    .summary = "write a suite's kernels as C that needs only the CUDA driver",
    .details =
        "Writes NAME.h and NAME.c, whose symbols start with NAME's last part. Each kernel gets one launcher, which\n"
        "picks among its variants by card, alignment, constants, heuristics and tuned key. It needs no GPU.\n\n"
        "  tilec bundle model.json -o model --arch sm_80 --arch sm_90a\n",
    .least_operands = 1,
    .most_operands = 1,
    .options = TAKES(OUTPUT) | TAKES(FILTER) | TAKES(LINE_INFO) | SOURCE_OPTIONS | TARGET_OPTIONS | CACHE_OPTIONS,
    .repeatable = TAKES(ARCH),
    .run = bundle,
};
