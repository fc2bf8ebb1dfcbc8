// Jansson, fitted to jobs.
#ifndef TILEC_CLI_JSON_H
#define TILEC_CLI_JSON_H

#include <jansson.h>

#include "support/job.h"

// Has the job release the value.
json_t *json_keep(Job *job, json_t *value);

// A string of any bytes: where they are not UTF-8, those outside ASCII become '?'.
json_t *json_text(const char *text);

// A member's string or number, else the fallback.
const char *json_text_at(const json_t *object, const char *key, const char *fallback);
double json_number_at(const json_t *object, const char *key, double fallback);

json_t *json_read(Job *job, const char *path);
// A null path is stdout.
void json_write(Job *job, const char *path, const json_t *value);

#endif
