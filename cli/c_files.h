// A header and its source, which are only of use together.
#ifndef TILEC_CLI_C_FILES_H
#define TILEC_CLI_C_FILES_H

#include "support/job.h"

typedef struct CFiles {
    const char *header, *source;
} CFiles;

// `name` may be the path of either, or lack the suffix. `option` is for messages.
CFiles c_files_claim(Job *job, const char *option, const char *name);

// Neither replaces an old file until both are written.
void c_files_write(Job *job, CFiles files, const char *header, const char *source);

#endif
