// A suite: the variants to track. docs/tracking.md describes the file.
#ifndef TILEC_CLI_TRACKING_SUITE_H
#define TILEC_CLI_TRACKING_SUITE_H

#include "cli/json.h"
#include "cli/launch.h"
#include "support/suites/suite.h"

typedef struct SuiteSource SuiteSource;

typedef struct SuiteEntry {
    const char *name;
    const char *file;      // as the suite has it
    const char *kernel;    // null for the file's only one
    SuiteSource *source;   // which entries of one file and the same options share
    const SuiteItem *item; // as it is written
} SuiteEntry;

typedef LIST(SuiteEntry) Suite;

// `path` is a suite's JSON, a kernel file or a folder. Keeps the entries that --filter picks, and makes names unique.
Suite suite_read(Session *session, const char *path);

// The same, but what a suite names is looked for from `folder`, in place of the suite's own.
Suite suite_read_in(Session *session, const char *path, const char *folder);

// The entry for one of this one's sizes or candidates.
SuiteEntry suite_entry_as(const SuiteEntry *entry, const SuiteItem *item);

// Loads the entry's file, unless another entry has. With a device, the launch is ready to run as well as to compile.
// Without one, and without --arch, a recorded entry is for the card that it was recorded on. An entry that has
// candidates gives the one that was chosen for the device or the target.
Launch *suite_launch(Session *session, Job *job, const SuiteEntry *entry, tilec_device *device);

#endif
