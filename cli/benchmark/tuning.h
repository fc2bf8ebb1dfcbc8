// The library's autotuner, on a launch of the command line.
#ifndef TILEC_CLI_BENCHMARK_TUNING_H
#define TILEC_CLI_BENCHMARK_TUNING_H

#include "cli/execution.h"
#include "cli/json.h"
#include "support/agreement.h"

#define TUNING_OPTIONS (TAKES(CONFIG) | TAKES(RETUNE))

// What --rtol and --atol allow between candidates, and against a rival.
Tolerance tolerance_from_options(const Options *options);

// From @triton.autotune or --config.
bool launch_has_candidates(const Launch *launch);

// Gives the launch the values of one --config.
void launch_apply_config(Launch *launch, const char *text);

// Gives the launch the values of the first --config, if there is one.
void launch_take_first_candidate(Launch *launch);

// Places the buffers, with `owner` unless that is null, and gives an execution of the best candidate. `trials` is an
// array, and gets an object for each candidate; `seconds` gets the time that tuning took.
Execution *execution_create_tuned(Launch *launch, Execution *owner, json_t *trials, double *seconds);

// The description of the best of them, or null.
const char *trials_best(const json_t *trials);

#endif
