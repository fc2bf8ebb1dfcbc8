// The way in from a host: a job in a known environment, whose failure becomes a tilec_error.
#ifndef TILEC_RUNTIME_BASE_CALL_H
#define TILEC_RUNTIME_BASE_CALL_H

#include "runtime/base/error.h"

// Runs `body` as a job of its own, in the C locale and the default floating-point mode.
tilec_error *call(void (*body)(Job *job, void *data), void *data);

// The same, for work that recurses deeply, as the front end, LLVM and assemblers do: where little stack is left,
// it runs on another thread.
tilec_error *call_deep(void (*body)(Job *job, void *data), void *data);

// Runs `body` in `owner`, a job whose memory outlives `job`, and passes a failure on to `job`.
void job_run_in(Job *job, Job *owner, void (*body)(Job *owner, void *data), void *data);

#endif
