// `run --dump VARIABLE=PATH.npy`.
#ifndef TILEC_CLI_DUMPS_H
#define TILEC_CLI_DUMPS_H

#include "cli/execution.h"

// Claims the files, and has the execution's launch keep the variables.
void dumps_request(Execution *execution);

// Writes those that the launch came to, even if it then failed.
void dumps_write(const Execution *execution, bool has_failed);

#endif
