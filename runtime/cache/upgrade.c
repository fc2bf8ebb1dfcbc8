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

typedef struct PlanWriter {
    Fields *fields;
    int steps;
} PlanWriter;

static int add_step(PlanWriter *writer, HostOperator operation, int64_t left, int right) {
    Fields *fields = writer->fields;
    field_integer(fields, job_format(fields->job, "step.%d.operation", writer->steps), operation);
    field_integer(fields, job_format(fields->job, "step.%d.left", writer->steps), left);
    field_integer(fields, job_format(fields->job, "step.%d.right", writer->steps), right);
    return writer->steps++;
}

static void add_map_field(PlanWriter *writer, int map, const char *name, int64_t value) {
    field_integer(writer->fields, job_format(writer->fields->job, "tensor_map.%d.%s", map, name), value);
}

static void add_dimension(PlanWriter *writer, int map, int dimension, int box, int extent, int stride) {
    Job *job = writer->fields->job;
    add_map_field(writer, map, job_format(job, "%d.box", dimension), box);
    add_map_field(writer, map, job_format(job, "%d.extent", dimension), extent);
    if (dimension)
        add_map_field(writer, map, job_format(job, "%d.stride", dimension), stride);
}

// All maps were null-based, with a row stride that is a product. They share the first steps.
enum { STEP_ZERO, STEP_DIGIT, STEP_LOW_STRIDE, STEP_HIGH_STRIDE, SHARED_STEPS };

static void add_map(PlanWriter *writer, int index, const StoredMap *map) {
    int stride = add_step(writer, HOST_CONSTANT, map->constant, 0);
    for (int i = 0; i < map->count && i < FACTORS; i++)
        stride = add_step(writer, HOST_MUL, stride, add_step(writer, HOST_PARAMETER, map->parameters[i], 0));
    add_map_field(writer, index, "rank", NULL_BASED_RANK);
    add_map_field(writer, index, "element_bytes", map->element_bytes);
    add_map_field(writer, index, "swizzle_bytes", map->swizzle_bytes);
    add_map_field(writer, index, "is_null_based", true);
    add_map_field(writer, index, "base", STEP_ZERO);
    add_map_field(writer, index, "remainder", STEP_ZERO);
    add_dimension(writer, index, 0, map->box_columns, add_step(writer, HOST_CONSTANT, map->columns, 0), 0);
    add_dimension(writer, index, 1, map->box_rows, add_step(writer, HOST_CONSTANT, map->rows, 0), stride);
    add_dimension(writer, index, 2, 1, STEP_DIGIT, STEP_LOW_STRIDE);
    add_dimension(writer, index, 3, 1, STEP_DIGIT, STEP_HIGH_STRIDE);
}

static void add_plan(Fields *fields, const StoredHeader *header) {
    enum { TRADING_WARPS = 4, STARTING_REGISTERS = 168 };
    static const int64_t SHARED[SHARED_STEPS] = {0, INT64_C(1) << 30, 16, INT64_C(1) << 34};
    field_integer(fields, "extra_warps", header->producer_warps);
    field_integer(fields, "least_registers", header->producer_warps == TRADING_WARPS ? STARTING_REGISTERS : 0);
    field_integer(fields, "is_persistent", header->is_persistent);
    field_integer(fields, "tensor_map_count", header->map_count);
    PlanWriter writer = {.fields = fields};
    for (int i = 0; header->map_count && i < SHARED_STEPS; i++)
        add_step(&writer, HOST_CONSTANT, SHARED[i], 0);
    for (int i = 0; i < header->map_count && i < MAPS; i++)
        add_map(&writer, i, &header->maps[i]);
    field_integer(fields, "step_count", writer.steps);
}

static void add_binary(Fields *fields, const StoredHeader *header, const Bytes *parts) {
    field_bytes(fields, "symbol", parts[PART_SYMBOL]);
    field_integer(fields, "shared_bytes", header->shared_bytes);
    field_integer(fields, "is_cooperative", header->is_cooperative);
    field_integer(fields, "registers", header->registers);
    field_integer(fields, "spill_bytes", header->spill_bytes);
    add_plan(fields, header);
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
