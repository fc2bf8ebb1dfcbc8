// Version 2 of a cache entry's format: named fields, so that one can be added or dropped with no new version.
//
//     record   "tilec kernel 2\n\0", the key, any number of fields, the digest of all that
//     field    its name, a zero byte, the value's size as 4 bytes, the value, a zero byte
//
// Integers and doubles take 8 bytes, little-endian. A reader passes over the fields that it does not know, and takes a
// missing one as zero or empty. A field whose meaning changes needs a new name.
#ifndef TILEC_RUNTIME_CACHE_FIELDS_H
#define TILEC_RUNTIME_CACHE_FIELDS_H

#include "runtime/cache/digest.h"
#include "support/files.h"
#include "support/text.h"

enum { RECORD_FORMAT_BYTES = 16 };

// A record that is being written or read. The same calls do both, so each field is named in one place.
typedef struct Fields {
    Job *job;
    bool is_reading;
    Text written;
    Bytes stored;
} Fields;

Fields fields_start(Job *job, const Digest *key);
Bytes fields_finish(Fields *fields);

// False unless the record is a sound one of this version.
bool fields_open(Job *job, Bytes record, Fields *fields, Digest *key);

// Each stores `value` or ignores it, and gives what the record holds. Bytes that are read have a zero byte after them.
Bytes field_bytes(Fields *fields, const char *name, Bytes value);
const char *field_string(Fields *fields, const char *name, const char *value);
int64_t field_integer(Fields *fields, const char *name, int64_t value);
double field_real(Fields *fields, const char *name, double value);

// What comes before the final digest, if the record starts with `format` and that digest is right; else null bytes.
Bytes record_checked(Bytes record, const char format[RECORD_FORMAT_BYTES]);

// A sound record of version 1 as one of version 2. Anything else comes back as it is.
Bytes record_upgrade(Job *job, Bytes record);

#endif
