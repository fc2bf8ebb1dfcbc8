// The errors that hosts get.
#ifndef TILEC_RUNTIME_BASE_ERROR_H
#define TILEC_RUNTIME_BASE_ERROR_H

#include "support/job.h"
#include "tilec.h"

// Never null: a lack of memory gives the error that says so.
tilec_error *error_format(tilec_status status, const char *format, ...) PRINTF_LIKE(2, 3);
tilec_error *error_no_memory(void);

// Fails the job with the error, which it frees, unless that is null.
void job_require(Job *job, tilec_error *error);

#endif
