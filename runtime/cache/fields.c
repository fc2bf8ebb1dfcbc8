#include "runtime/cache/fields.h"

#include <string.h>

static const char FORMAT[RECORD_FORMAT_BYTES] = "tilec kernel 2\n";

Bytes record_checked(Bytes record, const char format[RECORD_FORMAT_BYTES]) {
    if (record.size < RECORD_FORMAT_BYTES + sizeof(Digest) || memcmp(record.data, format, RECORD_FORMAT_BYTES) != 0)
        return (Bytes){0};
    Bytes body = {record.data, record.size - sizeof(Digest)};
    Digest checksum = digest_of(body.data, body.size);
    return memcmp(&checksum, body.data + body.size, sizeof checksum) == 0 ? body : (Bytes){0};
}

Fields fields_start(Job *job, const Digest *key) {
    Fields fields = {.job = job, .written = {.job = job}};
    text_add_bytes(&fields.written, FORMAT, sizeof FORMAT);
    text_add_bytes(&fields.written, key, sizeof *key);
    return fields;
}

Bytes fields_finish(Fields *fields) {
    Text *record = &fields->written;
    Digest checksum = digest_of(record->bytes, record->length);
    text_add_bytes(record, &checksum, sizeof checksum);
    return (Bytes){record->bytes, record->length};
}

// Takes the first field off `rest`. False if there is no whole one.
static bool take_field(Bytes *rest, const char **name, Bytes *value) {
    uint32_t size = 0;
    size_t name_bytes = strnlen(rest->data, rest->size) + 1;
    size_t start = name_bytes + sizeof size;
    if (start > rest->size)
        return false;
    memcpy(&size, rest->data + name_bytes, sizeof size);
    size_t end = start + size + 1;
    if (end > rest->size || rest->data[end - 1] != '\0')
        return false;
    *name = rest->data;
    *value = (Bytes){rest->data + start, size};
    *rest = (Bytes){rest->data + end, rest->size - end};
    return true;
}

bool fields_open(Job *job, Bytes record, Fields *fields, Digest *key) {
    Bytes body = record_checked(record, FORMAT);
    size_t start = sizeof FORMAT + sizeof *key;
    if (body.size < start)
        return false;
    memcpy(key, body.data + sizeof FORMAT, sizeof *key);
    *fields = (Fields){.job = job, .is_reading = true, .stored = {body.data + start, body.size - start}};
    const char *name = NULL;
    for (Bytes rest = fields->stored, value; rest.size;)
        if (!take_field(&rest, &name, &value))
            return false;
    return true;
}

static Bytes find_field(const Fields *fields, const char *wanted) {
    const char *name = NULL;
    for (Bytes rest = fields->stored, value; take_field(&rest, &name, &value);)
        if (strcmp(name, wanted) == 0)
            return value;
    return (Bytes){"", 0};
}

Bytes field_bytes(Fields *fields, const char *name, Bytes value) {
    if (fields->is_reading)
        return find_field(fields, name);
    uint32_t size = (uint32_t)value.size;
    text_add_bytes(&fields->written, name, strlen(name) + 1);
    text_add_bytes(&fields->written, &size, sizeof size);
    text_add_bytes(&fields->written, size ? value.data : "", size);
    text_add_bytes(&fields->written, "", 1);
    return value;
}

const char *field_string(Fields *fields, const char *name, const char *value) {
    return field_bytes(fields, name, (Bytes){value, value ? strlen(value) : 0}).data;
}

int64_t field_integer(Fields *fields, const char *name, int64_t value) {
    Bytes bytes = field_bytes(fields, name, (Bytes){(const char *)&value, sizeof value});
    int64_t held = 0;
    if (bytes.size == sizeof held)
        memcpy(&held, bytes.data, sizeof held);
    return held;
}

double field_real(Fields *fields, const char *name, double value) {
    int64_t bits = 0;
    memcpy(&bits, &value, sizeof bits);
    bits = field_integer(fields, name, bits);
    memcpy(&value, &bits, sizeof value);
    return value;
}
