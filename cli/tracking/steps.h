// Where in a history each kernel's figures moved to a new level.
#ifndef TILEC_CLI_TRACKING_STEPS_H
#define TILEC_CLI_TRACKING_STEPS_H

#include "cli/tracking/comparison.h"

// Fills in the comparison's steps, oldest first.
void find_steps(Job *job, const History *history, Criteria criteria, Comparison *comparison);

#endif
