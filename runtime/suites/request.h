// From an entry of a suite to the request that it stands for.
#ifndef TILEC_RUNTIME_SUITES_REQUEST_H
#define TILEC_RUNTIME_SUITES_REQUEST_H

#include "support/suites/suite.h"
#include "tilec.h"

// The entry, laid over the kernel's default launch. `device` may be null. `idle_name` gets a name in the entry that is
// neither a parameter nor used by one, or null.
tilec_request suite_request(Job *job, const SuiteItem *item, tilec_kernel *kernel, tilec_device *device,
                            const char **idle_name);

// A VALUE that has no names and reads no files. `label` comes before the text in messages.
tilec_arg suite_constant(Job *job, const char *label, const char *text);

#endif
