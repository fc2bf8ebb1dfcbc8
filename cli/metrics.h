// A compile's figures as JSON: the kernel object of --metrics and of `tilec track`.
#ifndef TILEC_CLI_METRICS_H
#define TILEC_CLI_METRICS_H

#include "cli/json.h"
#include "cli/launch.h"

// Of the launch's variant. The job keeps the object.
json_t *metrics_describe(const Launch *launch);

// Adds registers and spills, where the compile assembled.
void metrics_add_assembly(json_t *object, const tilec_metrics *metrics);

void metrics_add_counts(json_t *object, const tilec_counts *counts);

// Writes the object where --metrics says, if it was given.
void metrics_write(const Session *session, const json_t *object);

#endif
