// Compares two trees of kernels, which this tilec tracks in turns.
#ifndef TILEC_CLI_TRACKING_TREES_H
#define TILEC_CLI_TRACKING_TREES_H

#include "cli/session.h"
#include "cli/tracking/comparison.h"

// `runs` is the number of samples before the first look at them.
Comparison compare_trees(Session *session, const char *const paths[2], int runs, Criteria criteria);

#endif
