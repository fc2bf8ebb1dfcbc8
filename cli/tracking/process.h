// Other programs, run to their end.
#ifndef TILEC_CLI_TRACKING_PROCESS_H
#define TILEC_CLI_TRACKING_PROCESS_H

#include "cli/options.h"
#include "support/files.h"

typedef struct Finished {
    int error;  // an errno value if it could not be started, and then the rest is empty
    int status; // as waitpid gives it
    Bytes output, messages;
} Finished;

// `words` ends with null. The program is looked for on the PATH.
Finished process_run(Job *job, const char *const *words);

#endif
