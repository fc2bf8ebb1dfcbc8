// What has come of tuning a suite so far, wherever the work is done.
#ifndef TILEC_CLI_SUITES_LEDGER_H
#define TILEC_CLI_SUITES_LEDGER_H

#include "cli/progress.h"
#include "cli/tracking/suite.h"

typedef struct Ledger {
    Session *session;
    const char *path, *output;        // of the suite, and of where its choices go
    LIST(const SuiteEntry *) entries; // that are to be tuned
    const char *card;                 // on which they are
    json_t *results;                  // an array
    json_t *choices;                  // as in a suite
    Progress progress;
    int done, failed;
    Status status; // of the first failure
    bool has_unsaved;
    uint64_t save_due;
} Ledger;

// Takes note of choices, in the form of a suite's. They are written soon, and at the latest by ledger_save.
void ledger_add_choices(Job *job, Ledger *ledger, json_t *choices);
void ledger_save(Job *job, Ledger *ledger);

// One more piece of work has ended.
void ledger_count(Ledger *ledger, Status status);

// cards.c and ray.c do the work.
void tune_on_cards(Ledger *ledger);
void tune_on_ray(Ledger *ledger);

#endif
