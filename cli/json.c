#include "cli/json.h"

#include <stdlib.h>
#include <string.h>

#include "cli/files.h"

static void release_json(void *value) {
    json_decref(value);
}

json_t *json_keep(Job *job, json_t *value) {
    if (!value)
        job_fail(job, STATUS_NO_MEMORY, "out of memory");
    job_defer(job, release_json, value);
    return value;
}

const char *json_text_at(const json_t *object, const char *key, const char *fallback) {
    const char *text = json_string_value(json_object_get(object, key));
    return text ? text : fallback;
}

double json_number_at(const json_t *object, const char *key, double fallback) {
    const json_t *member = json_object_get(object, key);
    return json_is_number(member) ? json_number_value(member) : fallback;
}

json_t *json_read(Job *job, const char *path) {
    return json_keep(job, json_parse(job, path, file_read(job, path)));
}

const char *json_spell(Job *job, const json_t *value) {
    char *text = json_dumps(value, JSON_INDENT(1) | JSON_REAL_PRECISION(12));
    if (!text)
        job_fail(job, STATUS_NO_MEMORY, "out of memory");
    job_defer(job, free, text);
    return job_format(job, "%s\n", text);
}

void json_write(Job *job, const char *path, const json_t *value) {
    file_write_text(job, path, json_spell(job, value));
}
