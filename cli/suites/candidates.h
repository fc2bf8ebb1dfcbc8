// The library's autotuner, on the candidates of a recorded entry. Each is a whole launch, with its own grid and its own
// answers from the program, and all run on the entry's buffers.
#ifndef TILEC_CLI_SUITES_CANDIDATES_H
#define TILEC_CLI_SUITES_CANDIDATES_H

#include "cli/tracking/suite.h"

typedef LIST(Launch *) Launches;

// One for each candidate, on the session's device.
Launches candidates_read(Session *session, Job *job, const SuiteEntry *entry);

// `trials` is an array, and gets an object for each candidate. Gives the best.
SuiteChoice candidates_tune(const SuiteEntry *entry, Launches candidates, json_t *trials);

#endif
