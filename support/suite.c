#include "support/suite.h"

#include <string.h>

#include "support/json.h"
#include "support/table.h"
#include "support/text.h"
#include "tilec.h"

// The flags that decide the code, each a key whose value is true.
static const struct {
    const char *key;
    unsigned flag;
} FLAG_KEYS[] = {{"no_tensor_maps", TILEC_NO_TENSOR_MAPS},
                 {"dependent_launch", TILEC_DEPENDENT_LAUNCH},
                 {"no_fp_fusion", TILEC_NO_FP_FUSION},
                 {"keep_subnormals", TILEC_KEEP_SUBNORMALS},
                 {"debug", TILEC_DEBUG},
                 {"no_overflow_checks", TILEC_NO_OVERFLOW_CHECKS},
                 {"line_info", TILEC_LINE_INFO},
                 {"completed", TILEC_COMPLETED}};

typedef struct SuiteParser {
    Job *job;
    const char *name;
    Bytes text;
    SuiteFile suite;
    Table unknown_keys;
} SuiteParser;

// Each member is removed as it is read, so that those that are left are the unknown ones. It lives on in the arena.
static json_t *take(json_t *object, const char *key) {
    json_t *member = json_incref(json_object_get(object, key));
    json_object_del(object, key);
    return member;
}

static void note_unknown_keys(SuiteParser *parser, json_t *object) {
    const char *key = NULL;
    json_t *member = NULL;
    json_object_foreach(object, key, member) {
        void **slot = table_slot(parser->job, &parser->unknown_keys, key, strlen(key));
        if (!*slot)
            PUSH(parser->job, parser->suite.unknown_keys, key);
        *slot = member;
    }
}

static const char *take_string(const SuiteParser *parser, json_t *object, const char *key) {
    const json_t *member = take(object, key);
    if (member && !json_is_string(member) && !json_is_null(member))
        job_fail(parser->job, STATUS_INVALID, "in %s: entry %d's \"%s\" must be a string", parser->name,
                 parser->suite.items.count + 1, key);
    return json_string_value(member);
}

static void extend(const SuiteParser *parser, SuiteStrings *strings, json_t *object, const char *key) {
    const json_t *list = take(object, key);
    strings->capacity = strings->count; // entries share what they inherit, so the first addition copies
    for (size_t i = 0; list && (i < json_array_size(list) || !json_is_array(list)); i++) {
        const char *text = json_string_value(json_array_get(list, i));
        if (!text)
            job_fail(parser->job, STATUS_INVALID, "in %s: \"%s\" must be a list of strings", parser->name, key);
        PUSH(parser->job, *strings, text);
    }
}

static void take_module_options(const SuiteParser *parser, SuiteItem *item, json_t *object) {
    item->states_defines |= json_object_get(object, "defines") != NULL;
    extend(parser, &item->includes, object, "include");
    extend(parser, &item->defines, object, "defines");
}

// As the VALUE would be typed. False for what holds an object.
static bool spell(Text *out, const json_t *value) {
    if (json_is_string(value)) {
        text_add(out, json_string_value(value));
    } else if (json_is_integer(value)) {
        text_printf(out, "%" JSON_INTEGER_FORMAT, json_integer_value(value));
    } else if (json_is_real(value)) {
        text_printf(out, "%.17e", json_real_value(value));
    } else if (json_is_array(value)) {
        text_add(out, "(");
        for (size_t i = 0; i < json_array_size(value); i++) {
            if (!spell(out, json_array_get(value, i)))
                return false;
            text_add(out, ",");
        }
        text_add(out, ")");
    } else {
        text_add(out, json_is_null(value) ? "None" : json_is_true(value) ? "True" : "False");
    }
    return !json_is_object(value);
}

static const char *spelling(Job *job, SuiteItem *item, const char *name, const json_t *value) {
    Text text = {.job = job};
    if (!spell(&text, value))
        item->fault = job_format(job, "\"%s\" cannot be a JSON object", name);
    return text_string(&text);
}

static int take_count(Job *job, SuiteItem *item, json_t *object, const char *key) {
    const json_t *member = take(object, key);
    json_int_t count = json_integer_value(member);
    if (!member || (json_is_integer(member) && count >= 0 && count <= INT32_MAX))
        return (int)count;
    item->fault = job_format(job, "\"%s\" must be a positive integer", key);
    return 0;
}

static void take_launch(Job *job, SuiteItem *item, json_t *object) {
    item->num_warps = take_count(job, item, object, "num_warps");
    item->num_stages = take_count(job, item, object, "num_stages");
    item->max_registers = take_count(job, item, object, "maxnreg");
    item->sm = take_count(job, item, object, "sm");
    for (int i = 0; i < COUNT_OF(FLAG_KEYS); i++) {
        const json_t *flag = take(object, FLAG_KEYS[i].key);
        if (flag && !json_is_boolean(flag))
            item->fault = job_format(job, "\"%s\" must be true or false", FLAG_KEYS[i].key);
        item->flags |= json_is_true(flag) ? FLAG_KEYS[i].flag : 0;
    }
    const json_t *grid = take(object, "grid");
    if (grid)
        item->grid = spelling(job, item, "grid", grid);
    json_t *arguments = take(object, "args"), *value = NULL;
    if (arguments && !json_is_object(arguments))
        item->fault = "\"args\" must be an object";
    const char *name = NULL;
    json_object_foreach(arguments, name, value) {
        SuiteArgument argument = {name, spelling(job, item, name, value)};
        PUSH(job, item->arguments, argument);
    }
}

static void add_item(SuiteParser *parser, SuiteItem item, json_t *entry) {
    item.file = json_is_string(entry) ? json_string_value(entry) : take_string(parser, entry, "file");
    if (!item.file)
        job_fail(parser->job, STATUS_INVALID, "in %s: entry %d has no \"file\"", parser->name,
                 parser->suite.items.count + 1);
    item.kernel = take_string(parser, entry, "kernel");
    item.name = take_string(parser, entry, "name");
    item.is_bare = !item.kernel && !item.name && !json_object_get(entry, "args");
    if (!item.name)
        item.name = item.kernel ? item.kernel : item.file;
    take_module_options(parser, &item, entry);
    take_launch(parser->job, &item, entry);
    note_unknown_keys(parser, entry);
    PUSH(parser->job, parser->suite.items, item);
}

static void parse(Job *job, void *data) {
    SuiteParser *parser = data;
    json_t *root = json_parse(job, parser->name, parser->text);
    const json_t *entries = json_is_object(root) ? take(root, "kernels") : root;
    if (!json_is_array(entries))
        job_fail(job, STATUS_INVALID, "%s is no suite: that is a list, or an object with \"kernels\"", parser->name);
    SuiteItem common = {0};
    take_module_options(parser, &common, root);
    note_unknown_keys(parser, root);
    for (size_t i = 0; i < json_array_size(entries); i++)
        add_item(parser, common, json_array_get(entries, i));
}

SuiteFile suite_parse(Job *job, const char *name, Bytes text) {
    SuiteParser parser = {.job = job, .name = name, .text = text};
    json_in_arena(job, parse, &parser);
    return parser.suite;
}

const char *suite_note_unknown_keys(Job *job, const char *name, const SuiteFile *suite) {
    Text note = {.job = job};
    text_printf(&note, "in %s, these keys have no effect:", name);
    for (int i = 0; i < suite->unknown_keys.count; i++)
        text_printf(&note, "%s \"%s\"", i ? "," : "", suite->unknown_keys.items[i]);
    return text_string(&note);
}

static json_t *list_of(SuiteStrings strings) {
    json_t *list = json_array();
    for (int i = 0; i < strings.count; i++)
        json_array_append_new(list, json_text(strings.items[i]));
    return list;
}

static void put_string(json_t *object, const char *key, const char *string) {
    if (string)
        json_object_set_new_nocheck(object, key, json_text(string));
}

static void put_count(json_t *object, const char *key, int count) {
    if (count)
        json_object_set_new(object, key, json_integer(count));
}

typedef struct Spelling {
    const SuiteItem *item;
    const char *line;
} Spelling;

static void spell_item(Job *job, void *data) {
    (void)job;
    Spelling *result = data;
    const SuiteItem *item = result->item;
    json_t *object = json_object(), *arguments = json_object();
    put_string(object, "name", item->name);
    put_string(object, "file", item->file);
    put_string(object, "kernel", item->kernel);
    if (item->includes.count)
        json_object_set_new(object, "include", list_of(item->includes));
    if (item->states_defines)
        json_object_set_new(object, "defines", list_of(item->defines));
    put_count(object, "num_warps", item->num_warps);
    put_count(object, "num_stages", item->num_stages);
    put_count(object, "maxnreg", item->max_registers);
    put_count(object, "sm", item->sm);
    for (int i = 0; i < COUNT_OF(FLAG_KEYS); i++)
        if (item->flags & FLAG_KEYS[i].flag)
            json_object_set_new(object, FLAG_KEYS[i].key, json_true());
    put_string(object, "grid", item->grid);
    for (int i = 0; i < item->arguments.count; i++)
        put_string(arguments, item->arguments.items[i].name, item->arguments.items[i].value);
    json_object_set_new(object, "args", arguments);
    result->line = json_dumps(object, 0);
}

const char *suite_spell_item(Job *job, const SuiteItem *item) {
    Spelling result = {.item = item};
    json_in_arena(job, spell_item, &result);
    JOB_REQUIRE(job, result.line);
    return result.line;
}
