// The candidates that were chosen for a recorded suite's entries: in its file, and in the disk cache.
#ifndef TILEC_CLI_SUITES_CHOICES_H
#define TILEC_CLI_SUITES_CHOICES_H

#include "cli/tracking/suite.h"

// Puts one in the disk cache, if there is that, where the recorded program finds it.
void choice_serve(Session *session, Job *job, const SuiteEntry *entry, SuiteChoice choice);

// A new object in the form of a suite's "choices".
json_t *choice_as_json(const SuiteEntry *entry, SuiteChoice choice);

// Writes the suite at `path`, as it is now and with these choices too, to `output`. That may be the same file, which
// other processes may then be adding to as well.
void choices_write(Job *job, const char *path, const char *output, json_t *choices);

#endif
