// Compiles a suite's entries into the disk cache, on all cores.
#ifndef TILEC_CLI_SUITES_WARMING_H
#define TILEC_CLI_SUITES_WARMING_H

#include "cli/tracking/suite.h"

typedef struct Warming Warming;

Warming *warming_create(Session *session);

// What a launch of the entry needs on `device`; or, where that is null, on any machine's card of the entry's target.
// `session` may give that target. Of an entry's candidates, those that have been chosen will do.
void warming_add(Warming *warming, Session *session, const SuiteEntry *entry, tilec_device *device);

// What tuning the entry on the device needs.
void warming_add_candidates(Warming *warming, const SuiteEntry *entry, tilec_device *device);

void warming_run(Warming *warming);

// The rest are for afterwards.

// Names each entry that failed, with the cause, and gives their number.
int warming_report_failures(const Warming *warming);

// As "12 variants for sm_90a", for each target.
const char *warming_summary(const Warming *warming);

#endif
