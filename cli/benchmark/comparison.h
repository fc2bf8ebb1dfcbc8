// `tilec bench` with a sweep, rivals or a report.
#ifndef TILEC_CLI_BENCHMARK_COMPARISON_H
#define TILEC_CLI_BENCHMARK_COMPARISON_H

#include "cli/session.h"

#define COMPARISON_OPTIONS                                                                                             \
    (TAKES(SWEEP) | TAKES(THEN) | TAKES(AGAINST) | TAKES(MIN_RATIO) | TAKES(REPORT) | TAKES(CHECK_ONLY))

// A wrong result, or a ratio below --min-ratio, fails the job once every point has run.
void run_comparison(Session *session);

#endif
