// Carries a choice from a recorded suite over to a host that loads the kernel's file, decorators and all.
#ifndef TILEC_RUNTIME_SUITES_RECORDED_CHOICE_H
#define TILEC_RUNTIME_SUITES_RECORDED_CHOICE_H

#include "support/suites/suite.h"
#include "tilec.h"

// `request` is the chosen candidate's, with a device. Requests under TILEC_TUNED for its key then take the
// configuration that has its values. The error says why there is none.
tilec_error *adopt_recorded_choice(tilec_kernel *kernel, const tilec_request *request, const SuiteTuning *tuning);

#endif
