// What a record says of the commit that its kernels come from.
#ifndef TILEC_CLI_TRACKING_COMMIT_H
#define TILEC_CLI_TRACKING_COMMIT_H

#include <time.h>

#include "cli/json.h"

// A new object with the `hash`, `date`, `ancestors` and `is_modified` of the commit that is checked out in `folder`.
// Null if that is in no repository, or there is no git.
json_t *commit_describe(Job *job, const char *folder);

// A new string. It is in UTC, so that dates sort as text.
json_t *date_describe(time_t moment);

#endif
