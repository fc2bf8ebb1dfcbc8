// `tilec bench` on a suite.
#ifndef TILEC_CLI_SUITES_BENCHMARK_H
#define TILEC_CLI_SUITES_BENCHMARK_H

#include "cli/session.h"

// Times each entry at each of its sizes, or with no GPU counts its instructions. One that cannot be run is named and
// passed over. One that fails is named, the rest go on, and the job then fails.
void suite_benchmark(Session *session);

#endif
