// Tuning on Ray. python/tilec/_suites/cluster.py drives the cluster, and runs this command on each of its cards.
#ifndef TILEC_CLI_SUITES_RAY_H
#define TILEC_CLI_SUITES_RAY_H

#include "cli/session.h"

#define RAY_OPTIONS (TAKES(RAY) | TAKES(RAY_ADDRESS))

bool is_on_ray(const Options *options);

// A worker's side, which keeps one CUDA context for all its work. Each line of stdin holds, between tabs, the path of a
// suite to tune, the path to which the disk cache is then exported, and archives to import first. At the
// start and after each suite it prints a line of JSON that begins with a form feed.
void tune_suites_from_input(Session *session);

#endif
