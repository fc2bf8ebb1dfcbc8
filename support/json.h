// Jansson, made safe for a library: a lack of memory fails the job, and the host's locale is never read.
#ifndef TILEC_SUPPORT_JSON_H
#define TILEC_SUPPORT_JSON_H

#include <jansson.h>

#include "support/files.h"

// Runs `body` with all that Jansson allocates in the job's arena. No call of Jansson's then fails for memory, and
// nothing that it makes is to be released or freed.
void json_in_arena(Job *job, void (*body)(Job *job, void *data), void *data);

// The value is the caller's to json_decref, unless this runs under json_in_arena. `name` stands in messages.
json_t *json_parse(Job *job, const char *name, Bytes text);

// A string of any bytes: where they are not UTF-8, those outside ASCII become '?'.
json_t *json_text(const char *text);
// What that string holds.
const char *json_text_as_written(Job *job, const char *text);

#endif
