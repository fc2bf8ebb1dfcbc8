#include "cli/suites/ledger.h"

#include "cli/files.h"
#include "cli/suites/choices.h"
#include "support/phases.h"

// Saving rewrites the suite, so it waits until this many times its own cost have passed. A run that is killed meanwhile
// loses no timing by that: the disk cache has the records of the candidates.
enum { WORK_PER_SAVE = 10 };

void ledger_save(Job *job, Ledger *ledger) {
    uint64_t start = clock_nanoseconds();
    choices_write(job, ledger->path, ledger->output, ledger->choices);
    ledger->has_unsaved = false;
    ledger->save_due = start + WORK_PER_SAVE * (clock_nanoseconds() - start);
}

void ledger_add_choices(Job *job, Ledger *ledger, json_t *choices) {
    if (!json_object_size(choices))
        return;
    if (json_object_update_recursive(ledger->choices, choices) != 0)
        job_fail(job, STATUS_NO_MEMORY, "out of memory");
    ledger->has_unsaved = true;
    if (clock_nanoseconds() >= ledger->save_due && !path_is_stdout(ledger->output))
        ledger_save(job, ledger);
}

void ledger_count(Ledger *ledger, Status status) {
    if (status != STATUS_OK && !ledger->failed++)
        ledger->status = status;
    progress_show(&ledger->progress, ++ledger->done);
}
