#include <inttypes.h>
#include <stdlib.h>
#include <string.h>

#include "support/suites/suite.h"
#include "support/text.h"

const char *suite_file_digest(Job *job, const char *path) {
    enum { MOST_BYTES = 16 << 20 };
    struct stat about;
    Bytes contents = {0};
    if (stat(path, &about) != 0 || !S_ISREG(about.st_mode) || file_load(job, path, MOST_BYTES, &contents) != 0)
        return NULL;
    uint64_t hash = 0xCBF29CE484222325U; // FNV-1a; it is stored, so it cannot be the tables' own hash
    for (size_t i = 0; i < contents.size; i++)
        hash = (hash ^ (unsigned char)contents.data[i]) * 0x100000001B3U;
    return job_format(job, "%016" PRIx64, hash);
}

static void put_string(json_t *object, const char *key, const char *string) {
    if (string)
        json_object_set_new_nocheck(object, key, json_text(string));
}

static void put_strings(json_t *object, const char *key, SuiteStrings strings) {
    json_t *list = json_array();
    for (int i = 0; i < strings.count; i++)
        json_array_append_new(list, json_text(strings.items[i]));
    json_object_set_new(object, key, list);
}

static void put_count(json_t *object, const char *key, int count) {
    if (count)
        json_object_set_new(object, key, json_integer(count));
}

static void put_source(json_t *object, const SuiteItem *item) {
    put_string(object, "file", item->file);
    put_string(object, "kernel", item->kernel);
    put_string(object, "source", item->copy ? item->copy->id : NULL);
    put_string(object, "file_digest", item->file_digest);
    put_string(object, "code_digest", item->code_digest);
    if (item->includes.count)
        put_strings(object, "include", item->includes);
    if (item->states_defines)
        put_strings(object, "defines", item->defines);
}

static void put_launch(json_t *object, const SuiteItem *item) {
    put_count(object, "num_warps", item->num_warps);
    put_count(object, "num_stages", item->num_stages);
    put_count(object, "maxnreg", item->max_registers);
    put_count(object, "sm", item->sm);
    for (const SuiteFlag *known = SUITE_FLAGS; known->key; known++)
        if (item->flags & known->flag)
            json_object_set_new(object, known->key, json_true());
    put_string(object, "grid", item->grid);
    json_t *arguments = json_object();
    for (int i = 0; i < item->arguments.count; i++)
        put_string(arguments, item->arguments.items[i].name, item->arguments.items[i].value);
    json_object_set_new(object, "args", arguments);
    if (item->needs_data.count)
        put_strings(object, "needs_data", item->needs_data);
}

static json_t *list_of(const int64_t *numbers, int count) {
    json_t *list = json_array();
    for (int i = 0; i < count; i++)
        json_array_append_new(list, json_integer(numbers[i]));
    return list;
}

static void put_arrays(json_t *object, const SuiteItem *item) {
    json_t *arrays = json_object();
    for (int i = 0; i < item->arrays.count; i++) {
        const SuiteArray *array = &item->arrays.items[i];
        json_object_set_new(arrays, array->name,
                            json_pack("{so so}", "shape", list_of(array->shape, array->rank), "strides",
                                      list_of(array->strides, array->rank)));
    }
    if (item->arrays.count)
        json_object_set_new(object, "arrays", arrays);
}

static json_t *item_as_json(const SuiteItem *item) {
    json_t *object = json_object();
    put_string(object, "name", item->name);
    put_source(object, item);
    const SuiteDevice *device = &item->device;
    if (device->kind)
        json_object_set_new(
            object, "device",
            json_pack("{ss so si}", "kind", device->kind, "name", json_text(device->name), "sm", device->sm));
    put_launch(object, item);
    put_arrays(object, item);
    return object;
}

static int add_bytes(const char *bytes, size_t size, void *text) {
    text_add_bytes(text, bytes, size);
    return 0;
}

static void add_value(Text *out, const json_t *value) {
    json_dump_callback(value, add_bytes, out, JSON_ENCODE_ANY | JSON_REAL_PRECISION(12));
}

static void add_key(Text *out, const char *key) {
    add_value(out, json_string(key));
    text_add(out, ": ");
}

static void add_in_lines(Text *out, json_t *collection) {
    const char *separator = "\n", *key = NULL;
    json_t *member = NULL;
    text_add(out, json_is_array(collection) ? "[" : "{");
    for (size_t i = 0; i < json_array_size(collection); i++) {
        text_add(out, i ? ",\n" : "\n");
        add_value(out, json_array_get(collection, i));
    }
    json_object_foreach(collection, key, member) {
        text_add(out, separator);
        add_key(out, key);
        add_value(out, member);
        separator = ",\n";
    }
    text_add(out, json_is_array(collection) ? "\n]" : "\n}");
}

typedef struct Spelling {
    json_t *suite;
    Text out;
} Spelling;

static void spell(Job *job, void *data) {
    (void)job;
    Spelling *spelling = data;
    const char *separator = "{", *key = NULL;
    json_t *member = NULL;
    json_object_foreach(spelling->suite, key, member) {
        text_add(&spelling->out, separator);
        add_key(&spelling->out, key);
        if (json_is_array(member) || json_is_object(member))
            add_in_lines(&spelling->out, member);
        else
            add_value(&spelling->out, member);
        separator = ",\n";
    }
    text_add(&spelling->out, "}\n");
}

const char *suite_spell(Job *job, const json_t *suite) {
    Spelling spelling = {(json_t *)suite, {.job = job}};
    json_in_arena(job, spell, &spelling);
    return text_string(&spelling.out);
}

typedef struct Line {
    const SuiteItem *item;
    json_t *entry;
    const char *text;
} Line;

static int by_text(const void *a, const void *b) {
    return strcmp(((const Line *)a)->text, ((const Line *)b)->text);
}

typedef struct Listing {
    SuiteItems items;
    const char *text;
} Listing;

static void spell_items(Job *job, void *data) {
    Listing *listing = data;
    int count = listing->items.count;
    Line *lines = NEW_ARRAY(job, Line, count);
    for (int i = 0; i < count; i++) {
        json_t *entry = item_as_json(&listing->items.items[i]);
        lines[i] = (Line){&listing->items.items[i], entry, json_dumps(entry, 0)};
    }
    qsort(lines, (size_t)count, sizeof *lines, by_text);
    json_t *entries = json_array(), *sources = json_object();
    for (int i = 0; i < count; i++) {
        if (i && by_text(&lines[i - 1], &lines[i]) == 0)
            continue;
        json_array_append_new(entries, lines[i].entry);
        const SuiteCopy *copy = lines[i].item->copy;
        if (copy && !json_object_get(sources, copy->id))
            json_object_set_new(sources, copy->id, json_loads(copy->json, 0, NULL));
    }
    listing->text = suite_spell(
        job, json_pack("{si so so}", SUITE_VERSION_KEY, SUITE_VERSION, "kernels", entries, "sources", sources));
}

const char *suite_spell_items(Job *job, SuiteItems items) {
    Listing listing = {.items = items};
    json_in_arena(job, spell_items, &listing);
    return listing.text;
}
