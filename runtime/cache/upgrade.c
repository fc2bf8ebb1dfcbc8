// Reads version 1 of a cache entry: a struct's bytes, four parts with a zero byte after each, and a digest. These
// structs and the fields' names are that version's and the next's, and must not follow changes to Binary.
#include <stdlib.h>
#include <string.h>

#include "runtime/cache/entry.h"
#include "runtime/cache/fields.h"

static const char FORMAT[RECORD_FORMAT_BYTES] = "tilec kernel 1\n";

enum { PART_KERNEL, PART_SYMBOL, PART_PTX, PART_CUBIN, PART_COUNT };
enum { MAPS = 12, FACTORS = 3 };

typedef struct StoredMap {
    int32_t element_bytes, swizzle_bytes, box_columns, box_rows, columns, rows;
    int64_t constant;
    int32_t count, parameters[FACTORS];
} StoredMap;

typedef struct StoredHeader {
    char format[RECORD_FORMAT_BYTES];
    Digest key;
    int32_t sm, shared_bytes, is_cooperative, registers, spill_bytes;
    uint32_t sizes[PART_COUNT];
    uint32_t is_timing;
    int32_t producer_warps, is_persistent, map_count;
    StoredMap maps[MAPS];
} StoredHeader;

_Static_assert(sizeof(StoredHeader) == 680, "the size in version 1");

static bool split_parts(Bytes body, const StoredHeader *header, Bytes *parts) {
    size_t at = sizeof *header;
    for (int i = 0; i < PART_COUNT; i++) {
        if (header->sizes[i] >= body.size - at || body.data[at + header->sizes[i]] != '\0')
            return false;
        parts[i] = (Bytes){body.data + at, header->sizes[i]};
        at += parts[i].size + 1;
    }
    return at == body.size;
}

static void add_map_field(Fields *fields, int map, const char *name, int64_t value) {
    field_integer(fields, job_format(fields->job, "tensor_map.%d.%s", map, name), value);
}

static void add_map(Fields *fields, int index, const StoredMap *map) {
    add_map_field(fields, index, "element_bytes", map->element_bytes);
    add_map_field(fields, index, "swizzle_bytes", map->swizzle_bytes);
    add_map_field(fields, index, "box_columns", map->box_columns);
    add_map_field(fields, index, "box_rows", map->box_rows);
    add_map_field(fields, index, "columns", map->columns);
    add_map_field(fields, index, "rows", map->rows);
    add_map_field(fields, index, "row_bytes.constant", map->constant);
    add_map_field(fields, index, "row_bytes.count", map->count);
    for (int i = 0; i < map->count && i < FACTORS; i++)
        add_map_field(fields, index, job_format(fields->job, "row_bytes.%d", i), map->parameters[i]);
}

static void add_binary(Fields *fields, const StoredHeader *header, const Bytes *parts) {
    field_bytes(fields, "symbol", parts[PART_SYMBOL]);
    field_integer(fields, "shared_bytes", header->shared_bytes);
    field_integer(fields, "is_cooperative", header->is_cooperative);
    field_integer(fields, "registers", header->registers);
    field_integer(fields, "spill_bytes", header->spill_bytes);
    field_integer(fields, "producer_warps", header->producer_warps);
    field_integer(fields, "is_persistent", header->is_persistent);
    field_integer(fields, "tensor_map_count", header->map_count);
    for (int i = 0; i < header->map_count && i < MAPS; i++)
        add_map(fields, i, &header->maps[i]);
    field_bytes(fields, "ptx", parts[PART_PTX]);
    field_bytes(fields, "cubin", parts[PART_CUBIN]);
}

// In the place of the PTX stand the outcome's number, the milliseconds and the reason, with a space after each number.
static void add_tuning(Fields *fields, const char *text) {
    char *end = NULL;
    field_integer(fields, "outcome", strtol(text, &end, 10));
    field_real(fields, "ms", strtod(end, &end));
    field_string(fields, "reason", *end ? end + 1 : "");
}

Bytes record_upgrade(Job *job, Bytes record) {
    Bytes body = record_checked(record, FORMAT), parts[PART_COUNT];
    StoredHeader header;
    if (body.size < sizeof header)
        return record;
    memcpy(&header, body.data, sizeof header);
    if (!split_parts(body, &header, parts))
        return record;
    Fields fields = fields_start(job, &header.key);
    field_integer(&fields, "kind", header.is_timing ? CACHE_ENTRY_TUNING : CACHE_ENTRY_BINARY);
    field_bytes(&fields, "kernel", parts[PART_KERNEL]);
    field_integer(&fields, "sm", header.sm);
    if (header.is_timing)
        add_tuning(&fields, parts[PART_PTX].data);
    else
        add_binary(&fields, &header, parts);
    return fields_finish(&fields);
}
