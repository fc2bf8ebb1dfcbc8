#include "cli/suites/tuning.h"

#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include "cli/files.h"
#include "cli/suites/choices.h"
#include "cli/suites/ledger.h"
#include "cli/suites/ray.h"

Shard shard_from_options(const Options *options) {
    const char *text = option_text(options, OPTION_SHARD);
    if (!text)
        return (Shard){1, 1};
    char *end = NULL;
    Shard shard = {strtol(text, &end, 10), 0};
    shard.count = *end == '/' ? strtol(end + 1, &end, 10) : 0;
    if (*end || shard.index < 1 || shard.index > shard.count)
        job_fail(options->job, STATUS_USAGE, "--shard needs I/N, with I from 1 to N, not '%s'", text);
    return shard;
}

void shard_check(Shard shard, int count) {
    if (shard.index > count)
        say("note: --shard %ld/%ld has nothing to tune, since the whole has only %d", shard.index, shard.count, count);
}

static const SuiteChoice *measured_choice(const SuiteItem *item, const char *card) {
    for (int i = 0; i < item->tuning.choices.count; i++)
        if (item->tuning.choices.items[i].us > 0 && strcmp(item->tuning.choices.items[i].card, card) == 0)
            return &item->tuning.choices.items[i];
    return NULL;
}

// Entries that share a key share a choice. It is made on the one that was launched most, among those that can run.
static Table find_spokesmen(Job *job, Suite suite) {
    Table by_id = {0};
    for (SuiteEntry *entry = suite.items; entry < suite.items + suite.count; entry++) {
        const SuiteItem *item = entry->item;
        if (!item->tuning.id)
            continue;
        void **slot = table_slot(job, &by_id, item->tuning.id, strlen(item->tuning.id));
        const SuiteItem *known = *slot ? ((const SuiteEntry *)*slot)->item : NULL;
        bool runs = !suite_why_not_runnable(job, item), known_runs = known && !suite_why_not_runnable(job, known);
        if (!known || runs > known_runs || (runs == known_runs && item->launches > known->launches))
            *slot = entry;
    }
    return by_id;
}

static void list_recorded(Ledger *ledger, const SuiteEntry *entry) {
    Session *session = ledger->session;
    const SuiteChoice *known = ledger->card ? measured_choice(entry->item, ledger->card) : NULL;
    const char *obstacle = suite_why_not_runnable(session->job, entry->item);
    if (known && !option_text(session->options, OPTION_RETUNE)) {
        printf("%s: tuned before, to %s\n", entry->name, known->candidate);
        choice_serve(session, session->job, entry, *known);
    } else if (obstacle) {
        say("note: %s is not tuned, since %s", entry->name, obstacle);
    } else {
        PUSH(session->job, ledger->entries, entry);
    }
}

// Gives whether the suite has candidates of its own, and so gets choices.
static bool list_work(Ledger *ledger, Suite suite) {
    Job *job = ledger->session->job;
    Shard shard = shard_from_options(ledger->session->options);
    shard_check(shard, suite.count);
    Table spokesmen = find_spokesmen(job, suite);
    int plain = 0;
    for (int i = 0; i < suite.count; i++) {
        const SuiteEntry *entry = &suite.items[i];
        const SuiteItem *item = entry->item;
        bool has_config = option_text(ledger->session->options, OPTION_CONFIG);
        if (!shard_has(shard, i))
            continue;
        if (item->tuning.id && has_config)
            job_fail(job, STATUS_USAGE, "%s has candidates of its own, so it takes no --config", entry->name);
        if (item->tuning.id && table_get(&spokesmen, item->tuning.id, strlen(item->tuning.id)) == entry)
            list_recorded(ledger, entry);
        else if (!item->tuning.id && item->copy && !item->fault && !has_config)
            plain++;
        else if (!item->tuning.id)
            PUSH(job, ledger->entries, entry);
    }
    if (plain)
        printf("%d of %d entries have no candidates, and so nothing to tune\n", plain, suite.count);
    return spokesmen.entries != NULL;
}

const char *suite_tune(Session *session, const char *path, json_t *results) {
    Job *job = session->job;
    const Options *options = session->options;
    const char *output = option_text(options, OPTION_OUTPUT);
    Ledger ledger = {session, path, output ? output : path, .results = results,
                     .choices = json_keep(job, json_object())};
    if (!is_on_ray(options)) // where the workers tell which card they have
        ledger.card = tilec_device_describe(session_device(session))->name;
    bool gets_choices = list_work(&ledger, suite_read(session, path));
    if (!gets_choices)
        options_have_no_effect(options, TAKES(OUTPUT), "on a suite that holds no candidates");
    if (gets_choices && (ledger.entries.count || output))
        output_claim(job, (Claim){output ? "-o" : "tuning", ledger.output, FILE_JSON, .updates = path});
    (is_on_ray(options) ? tune_on_ray : tune_on_cards)(&ledger);
    if (ledger.has_unsaved || (gets_choices && output))
        ledger_save(job, &ledger);
    int undone = ledger.progress.total - ledger.done;
    if (ledger.failed)
        job_fail(job, ledger.status, "%d of %d entries could not be tuned%s", ledger.failed + undone,
                 ledger.progress.total, undone ? ", since a fault ended the work on a card" : "");
    return ledger.card ? ledger.card : "";
}
