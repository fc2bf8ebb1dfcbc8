// A suite: the variants to track. docs/tracking.md describes the file.
#ifndef TILEC_CLI_TRACKING_SUITE_H
#define TILEC_CLI_TRACKING_SUITE_H

#include "cli/json.h"
#include "cli/launch.h"

typedef struct SuiteEntry {
    const char *name;
    const char *file, *path; // as the suite has it, and where it was found
    const char *kernel;      // null for the file's only one
    Strings includes, defines;
    const json_t *object; // null for a default launch that was found in a file or folder
} SuiteEntry;

typedef LIST(SuiteEntry) Suite;

// `path` is a suite's JSON, a kernel file or a folder. Keeps the entries that --filter picks, and makes names unique.
Suite suite_read(Session *session, const char *path);

// Loads the entry's file. With a device, the launch is ready to run as well as to compile.
Launch *suite_launch(Session *session, Job *job, const SuiteEntry *entry, tilec_device *device);

#endif
