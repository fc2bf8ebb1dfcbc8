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

// What the command line says of a tuning, with no callbacks.
tilec_tuning_options tuning_options_of(const Launch *launch);

// A new member of `trials`.
json_t *trial_describe(const tilec_trial *trial);

// These give one of the entries in the metrics of `tilec tune`, which the launch's job releases.
json_t *launch_tune(Launch *launch, const char *name);
json_t *tuning_describe(const Launch *launch, const char *name, json_t *trials, double seconds);
void tuning_print(const Launch *launch, const json_t *result);

// The description of the best among `trials`, or null.
const char *trials_best(const json_t *trials);

#endif
