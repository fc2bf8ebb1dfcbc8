#include "cli/suites/candidates.h"

#include <math.h>
#include <string.h>

#include "cli/benchmark/tuning.h"

Launches candidates_read(Session *session, Job *job, const SuiteEntry *entry) {
    if (entry->item->fault)
        job_fail(job, STATUS_INVALID, "%s", entry->item->fault);
    Launches launches = {0};
    for (int i = 0; i < entry->item->tuning.candidates.count; i++) {
        SuiteEntry candidate = suite_entry_as(entry, &entry->item->tuning.candidates.items[i]);
        PUSH(job, launches, suite_launch(session, job, &candidate, session_device(session)));
    }
    return launches;
}

typedef struct Contest {
    Launches launches;
    tilec_grid *grids;
    Execution *owner; // of the buffers
    Table buffers;    // by the name of their argument
    json_t *trials;
    SuiteChoice best;
} Contest;

static void *place_shared(void *data, const char *name, Buffer *buffer) {
    Contest *contest = data;
    Job *job = contest->owner->launch->job;
    void **slot = table_slot(job, &contest->buffers, name, strlen(name));
    Buffer *first = *slot = *slot ? *slot : buffer;
    if (first->type != buffer->type || first->count != buffer->count || first->misalignment != buffer->misalignment)
        job_fail(job, STATUS_INVALID, "its candidates have different buffers for %s, so they cannot be compared", name);
    return execution_place(contest->owner, name, first);
}

static tilec_error *launch_candidate(void *host, int index, void *stream) {
    const Contest *contest = host;
    const Launch *launch = contest->launches.items[index];
    tilec_launch_options options = {.size = sizeof options, .stream = stream};
    return tilec_launch(launch->kernel, &launch->request, contest->grids[index], &options);
}

static void note_trial(void *host, const tilec_trial *trial) {
    Contest *contest = host;
    json_array_append_new(contest->trials, trial_describe(trial));
    if (trial->outcome != TILEC_TRIAL_BEST)
        return;
    contest->best.candidate = json_text_at(json_array_get(contest->trials, (size_t)trial->index), "candidate", "");
    contest->best.us = 1e3 * trial->ms;
    if (trial->doubt)
        say("note: %s", trial->doubt);
}

// Programs are written for Triton's tuner, which compares nothing, so their candidates are judged leniently.
SuiteChoice candidates_tune(const SuiteEntry *entry, Launches candidates, json_t *trials) {
    Launch *first = candidates.items[0];
    Job *job = first->job;
    const tilec_device_info *device = tilec_device_describe(first->request.device);
    Execution owner = {.launch = first, .device = first->request.device};
    Contest contest = {candidates, NEW_ARRAY(job, tilec_grid, candidates.count), &owner, .trials = trials,
                       .best = {.card = device->name, .sm = device->sm}};
    tilec_prepared_candidate *prepared = NEW_ARRAY(job, tilec_prepared_candidate, candidates.count);
    for (int i = 0; i < candidates.count; i++) {
        Launch *launch = candidates.items[i];
        launch->request.args = launch_arguments(launch, place_shared, &contest);
        launch->request.arg_count = tilec_kernel_parameter_count(launch->kernel);
        contest.grids[i] = launch_grid(launch);
        prepared[i] =
            (tilec_prepared_candidate){launch->kernel, &launch->request, entry->item->tuning.candidates.items[i].label};
    }
    tilec_tuning_options options = tuning_options_of(first);
    options.prepared = prepared;
    options.candidate_count = candidates.count;
    options.flags = TILEC_TUNE_LENIENTLY;
    options.key = entry->item->tuning.id;
    options.host = &contest;
    options.launch = launch_candidate;
    options.report = note_trial;
    tilec_variant *best = NULL;
    require(job, tilec_tune(first->kernel, &first->request, &options, &best));
    tilec_variant_release(best);
    if (!isfinite(contest.best.us))
        job_fail(job, STATUS_INVALID, "none of its candidates could be timed");
    return contest.best;
}
