// Puts a case's arguments on a device.
#ifndef TILEC_RUNTIME_SELFTEST_INPUTS_H
#define TILEC_RUNTIME_SELFTEST_INPUTS_H

#include "runtime/selftest/cases.h"
#include "support/job.h"

// One for each parameter. The buffers are freed with the job.
const tilec_arg *case_arguments(Job *job, const SelftestCase *given, const tilec_kernel *kernel, tilec_device *device);

#endif
