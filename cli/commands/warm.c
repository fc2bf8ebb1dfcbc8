#include <stdio.h>
#include <string.h>

#include "cli/command.h"
#include "cli/suites/choices.h"
#include "cli/suites/warming.h"
#include "cli/targets.h"

static void add_entry(Warming *warming, Session *session, const SuiteEntry *entry) {
    bool names_device = option_text(session->options, OPTION_DEVICE);
    if (option_text(session->options, OPTION_ARCH) && !names_device) {
        warming_add(warming, session, entry, NULL);
        return;
    }
    tilec_device *device = session_device(session);
    const tilec_device_info *info = tilec_device_describe(device);
    const SuiteItem *item = entry->item;
    const char *recorded_on = item->device.kind;
    if (info->kind == TILEC_DEVICE_CUDA) {
        warming_add(warming, session, entry, !item->sm || item->sm == info->sm || names_device ? device : NULL);
        return;
    }
    bool is_simulated = recorded_on && strcmp(recorded_on, "sim") == 0;
    if (names_device || is_simulated || !recorded_on)
        warming_add(warming, session, entry, device);
    if (!names_device && !is_simulated)
        warming_add(warming, session, entry, NULL);
}

static void require_cache(Session *session) {
    Job *job = session->job;
    if (option_text(session->options, OPTION_NO_CACHE))
        job_fail(job, STATUS_USAGE, "--no-cache leaves this command nothing to fill");
    if (option_text(session->options, OPTION_DEVICE) &&
        tilec_device_describe(session_device(session))->kind == TILEC_DEVICE_REF)
        job_fail(job, STATUS_USAGE, "the reference interpreter runs no compiled code, so it has no cache to fill");
    if (!tilec_cache_folder(session_context(session)))
        job_fail(job, STATUS_UNAVAILABLE, "%s", session_why_no_cache(session));
}

static void warm(Session *session) {
    Job *job = session->job;
    require_cache(session);
    session->is_quiet = true;
    Suite suite = suite_read(session, session->options->operands.items[0]);
    Sessions targets = sessions_per_target(session);
    Warming *warming = warming_create(session);
    for (int i = 0; i < suite.count; i++)
        for (int k = 0; k < targets.count; k++)
            add_entry(warming, targets.items[k], &suite.items[i]);
    warming_run(warming);
    if (session_cache_trouble(session))
        job_fail(job, STATUS_UNAVAILABLE, "%s", session_cache_trouble(session));
    for (const SuiteEntry *entry = suite.items; entry < suite.items + suite.count; entry++)
        for (int i = 0; i < entry->item->tuning.choices.count; i++)
            choice_serve(session, job, entry, entry->item->tuning.choices.items[i]);
    int failed = warming_report_failures(warming);
    printf("%s holds %s\n", tilec_cache_folder(session_context(session)), warming_summary(warming));
    if (failed)
        job_fail(job, STATUS_INVALID, "the cache lacks what %d of the suite's launches need", failed);
}

const Command WARM_COMMAND = {
    .name = "warm",
    .operands = "SUITE.json",
    .summary = "fill the disk cache from a suite",
    .details =
        "Compiles a suite on all cores, so that the program that it was recorded from starts with no compile, and "
        "takes\n"
        "the configurations that were tuned. The target is this machine's GPU; with none, the device that the suite "
        "was\n"
        "recorded on. With --arch it needs no GPU, and the cache serves any machine that has this build of tilec.\n"
        "An entry that fails is named, the rest go on, and the exit status is 1.\n\n"
        "  tilec warm model.json\n"
        "  TILEC_CACHE_DIR=image/cache tilec warm model.json --arch sm_80 --arch sm_90a\n",
    .least_operands = 1,
    .most_operands = 1,
    .options = TAKES(FILTER) | TAKES(JOBS) | SOURCE_OPTIONS | TARGET_OPTIONS | CACHE_OPTIONS,
    .repeatable = TAKES(ARCH),
    .run = warm,
};
