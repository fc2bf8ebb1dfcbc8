// --check: the library's verdicts, in the command's terms.
#ifndef TILEC_CLI_CHECK_H
#define TILEC_CLI_CHECK_H

#include "cli/execution.h"

// Runs the launch from its buffers' first content, and prints a line for each buffer that it wrote. A fault or a
// mismatch fails the job; `has_verdict` tells the two apart.
void check_against_reference(Execution *execution);

#endif
