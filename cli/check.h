// --check: a run's buffers against the reference interpreter's.
#ifndef TILEC_CLI_CHECK_H
#define TILEC_CLI_CHECK_H

#include "cli/execution.h"

// Runs the reference, and prints a line for each buffer that either run wrote. A mismatch fails the job.
void check_against_reference(const Execution *finished);

#endif
