// Jansson, fitted to jobs.
#ifndef TILEC_CLI_JSON_H
#define TILEC_CLI_JSON_H

#include "support/json.h"

// Has the job release the value.
json_t *json_keep(Job *job, json_t *value);

// A member's string or number, else the fallback.
const char *json_text_at(const json_t *object, const char *key, const char *fallback);
double json_number_at(const json_t *object, const char *key, double fallback);

json_t *json_read(Job *job, const char *path);
// As a file holds it.
const char *json_spell(Job *job, const json_t *value);
// A null path is stdout.
void json_write(Job *job, const char *path, const json_t *value);

#endif
