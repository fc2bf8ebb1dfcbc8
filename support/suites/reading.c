#include "support/suites/suite.h"

#include <string.h>

#include "support/table.h"
#include "support/text.h"
#include "tilec.h"

const SuiteFlag SUITE_FLAGS[] = {{"no_tensor_maps", TILEC_NO_TENSOR_MAPS},
                                 {"dependent_launch", TILEC_DEPENDENT_LAUNCH},
                                 {"no_fp_fusion", TILEC_NO_FP_FUSION},
                                 {"keep_subnormals", TILEC_KEEP_SUBNORMALS},
                                 {"debug", TILEC_DEBUG},
                                 {"no_overflow_checks", TILEC_NO_OVERFLOW_CHECKS},
                                 {"line_info", TILEC_LINE_INFO},
                                 {"completed", TILEC_COMPLETED},
                                 {0}};

typedef struct SuiteParser {
    Job *job;
    const char *name;
    Bytes text;
    SuiteFile suite;
    Table unknown_keys;
    json_int_t version;
    const json_t *sources, *choices;
    Table copies; // by id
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

static void take_count(Job *job, SuiteItem *item, json_t *object, const char *key, int *count) {
    const json_t *member = take(object, key);
    json_int_t given = json_integer_value(member);
    if (json_is_integer(member) && given >= 0 && given <= INT32_MAX)
        *count = (int)given;
    else if (member)
        item->fault = job_format(job, "\"%s\" must be a positive integer", key);
}

// A size or a candidate starts with its entry's arguments, and replaces some.
static void take_arguments(Job *job, SuiteItem *item, SuiteArguments *arguments, json_t *object, const char *key) {
    json_t *given = take(object, key), *value = NULL;
    if (given && !json_is_object(given))
        item->fault = job_format(job, "\"%s\" must be an object", key);
    SuiteArguments all = {0};
    for (int i = 0; i < arguments->count; i++) {
        SuiteArgument argument = arguments->items[i];
        if ((value = take(given, argument.name)))
            argument.value = spelling(job, item, argument.name, value);
        PUSH(job, all, argument);
    }
    const char *name = NULL;
    json_object_foreach(given, name, value) {
        SuiteArgument argument = {name, spelling(job, item, name, value)};
        PUSH(job, all, argument);
    }
    *arguments = all;
}

// The same, but one that has the key keeps nothing of its entry's.
static void replace_by_name(Job *job, SuiteItem *item, SuiteArguments *named, json_t *object, const char *key) {
    if (json_object_get(object, key))
        *named = (SuiteArguments){0};
    take_arguments(job, item, named, object, key);
}

static void take_flags(Job *job, SuiteItem *item, json_t *object) {
    for (const SuiteFlag *known = SUITE_FLAGS; known->key; known++) {
        const json_t *flag = take(object, known->key);
        if (flag && !json_is_boolean(flag))
            item->fault = job_format(job, "\"%s\" must be true or false", known->key);
        if (flag)
            item->flags = json_is_true(flag) ? item->flags | known->flag : item->flags & ~known->flag;
    }
}

static void take_launch(Job *job, SuiteItem *item, json_t *object) {
    take_count(job, item, object, "num_warps", &item->num_warps);
    take_count(job, item, object, "num_stages", &item->num_stages);
    take_count(job, item, object, "maxnreg", &item->max_registers);
    take_count(job, item, object, "sm", &item->sm);
    take_flags(job, item, object);
    const json_t *grid = take(object, "grid");
    if (grid)
        item->grid = spelling(job, item, "grid", grid);
    take_arguments(job, item, &item->arguments, object, "args");
}

static const SuiteCopy *find_copy(SuiteParser *parser, const char *id) {
    const json_t *source = json_object_get(parser->sources, id);
    if (!json_is_object(source))
        return NULL;
    void **slot = table_slot(parser->job, &parser->copies, id, strlen(id));
    if (!*slot) {
        SuiteCopy copy = {id, json_dumps(source, JSON_COMPACT), json_object_get(source, "answers") != NULL};
        *slot = job_copy(parser->job, &copy, sizeof copy);
    }
    return *slot;
}

// What an entry of version 2 has in common with its sizes and candidates.
static void take_recorded_launch(SuiteParser *parser, SuiteItem *item, json_t *object) {
    const char *id = take_string(parser, object, "source");
    if (id && !(item->copy = find_copy(parser, id)))
        item->fault = job_format(parser->job, "its source, \"%s\", is not among the suite's \"sources\"", id);
    if (json_object_get(object, "needs_data"))
        item->needs_data = (SuiteStrings){0};
    extend(parser, &item->needs_data, object, "needs_data");
    replace_by_name(parser->job, item, &item->heuristics, object, "heuristics");
    replace_by_name(parser->job, item, &item->spellings, object, "spellings");
    item->launches = json_integer_value(take(object, "launches"));
    take(object, "arrays"); // for people and other tools: a kernel knows shapes and strides only as arguments
}

static SuiteItems take_variations(SuiteParser *parser, SuiteItem *entry, json_t *object, const char *key) {
    const json_t *list = take(object, key);
    if (list && !json_is_array(list))
        entry->fault = job_format(parser->job, "\"%s\" must be a list", key);
    SuiteItems variations = {0};
    for (size_t i = 0; i < json_array_size(list); i++) {
        json_t *changes = json_array_get(list, i);
        SuiteItem item = *entry;
        item.sizes = (SuiteItems){0};
        item.label = take_string(parser, changes, "label");
        take(changes, "variant"); // for Ray's driver
        item.name = item.label ? job_format(parser->job, "%s [%s]", entry->name, item.label)
                               : job_format(parser->job, "%s [size %zu]", entry->name, i + 2);
        take_launch(parser->job, &item, changes);
        take_recorded_launch(parser, &item, changes);
        note_unknown_keys(parser, changes);
        if (!json_is_object(changes))
            item.fault = "it must be an object";
        if (item.fault && !entry->fault)
            entry->fault = job_format(parser->job, "in member %zu of \"%s\": %s", i + 1, key, item.fault);
        PUSH(parser->job, variations, item);
    }
    return variations;
}

static void read_choices(const SuiteParser *parser, SuiteItem *item, SuiteTuning *tuning) {
    const char *card = NULL;
    json_t *choice = NULL;
    json_object_foreach(json_object_get(parser->choices, tuning->id), card, choice) {
        SuiteChoice read = {.card = card};
        if (json_unpack(choice, "{ss si s?F}", "candidate", &read.candidate, "sm", &read.sm, "us", &read.us) == 0)
            PUSH(parser->job, tuning->choices, read);
        else
            item->fault = job_format(parser->job, "its choice for %s needs a \"candidate\" and an \"sm\"", card);
    }
}

static void take_tuning(SuiteParser *parser, SuiteItem *item, json_t *object) {
    SuiteTuning tuning = {.id = take_string(parser, object, "id")};
    take_arguments(parser->job, item, &tuning.key, object, "key");
    extend(parser, &tuning.parameters, object, "parameters");
    tuning.candidates = take_variations(parser, item, object, "candidates");
    note_unknown_keys(parser, object);
    bool is_whole = tuning.id && tuning.candidates.count;
    for (int i = 0; i < tuning.candidates.count; i++)
        is_whole &= tuning.candidates.items[i].label != NULL;
    if (!is_whole) {
        item->fault = "\"tuning\" needs an \"id\", and \"candidates\" that each have a \"label\"";
        return;
    }
    read_choices(parser, item, &tuning);
    item->tuning = tuning;
}

static void take_recording(SuiteParser *parser, SuiteItem *item, json_t *entry) {
    take_recorded_launch(parser, item, entry);
    item->file_digest = take_string(parser, entry, "file_digest");
    take(entry, "code_digest"); // by which recordings are merged
    json_t *device = take(entry, "device");
    SuiteDevice *own = &item->device;
    if (device && json_unpack(device, "{ss ss si}", "kind", &own->kind, "name", &own->name, "sm", &own->sm) != 0)
        item->fault = "\"device\" needs a \"kind\", a \"name\" and an \"sm\"";
    item->sizes = take_variations(parser, item, entry, "sizes");
    json_t *tuning = take(entry, "tuning");
    if (tuning)
        take_tuning(parser, item, tuning);
}

static void add_item(SuiteParser *parser, SuiteItem item, json_t *entry) {
    item.file = json_is_string(entry) ? json_string_value(entry) : take_string(parser, entry, "file");
    if (!item.file)
        job_fail(parser->job, STATUS_INVALID, "in %s: entry %d has no \"file\"", parser->name,
                 parser->suite.items.count + 1);
    item.position = parser->suite.items.count;
    item.kernel = take_string(parser, entry, "kernel");
    item.name = take_string(parser, entry, "name");
    item.is_bare = !item.kernel && !item.name && !json_object_get(entry, "args");
    if (!item.name)
        item.name = item.kernel ? item.kernel : item.file;
    take_module_options(parser, &item, entry);
    take_launch(parser->job, &item, entry);
    if (parser->version > 1)
        take_recording(parser, &item, entry);
    note_unknown_keys(parser, entry);
    PUSH(parser->job, parser->suite.items, item);
}

static void take_version(SuiteParser *parser, json_t *root) {
    const json_t *version = take(root, SUITE_VERSION_KEY);
    parser->version = version ? json_integer_value(version) : 1;
    if (parser->version < 1)
        job_fail(parser->job, STATUS_INVALID, "in %s: \"" SUITE_VERSION_KEY "\" must be a version, such as %d",
                 parser->name, SUITE_VERSION);
    if (parser->version > SUITE_VERSION)
        job_fail(parser->job, STATUS_INVALID,
                 "%s is a suite of version %" JSON_INTEGER_FORMAT ", and this tilec reads up to version %d; upgrade it",
                 parser->name, parser->version, SUITE_VERSION);
    if (parser->version > 1) {
        parser->sources = take(root, "sources");
        parser->choices = take(root, "choices");
    }
}

static void parse(Job *job, void *data) {
    SuiteParser *parser = data;
    json_t *root = json_parse(job, parser->name, parser->text);
    take_version(parser, root);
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

const char *suite_why_not_runnable(Job *job, const SuiteItem *item) {
    if (!item->needs_data.count)
        return item->copy && !item->grid ? "it was recorded with no grid, as a warm-up or an export is" : NULL;
    Text text = {.job = job};
    text_add(&text, "it needs the program's own data in");
    for (int i = 0; i < item->needs_data.count; i++)
        text_printf(&text, "%s %s", i ? "," : "", item->needs_data.items[i]);
    text_add(&text, ", which --record-data keeps unless it is large or holds addresses");
    return text_string(&text);
}

static const SuiteChoice *find_choice(const SuiteTuning *tuning, const char *card, int sm) {
    const SuiteChoice *for_target = NULL;
    for (int i = 0; i < tuning->choices.count; i++) {
        const SuiteChoice *choice = &tuning->choices.items[i];
        if (card && strcmp(choice->card, card) == 0)
            return choice;
        if (choice->sm == sm && !for_target)
            for_target = choice;
    }
    return for_target;
}

const SuiteItem *suite_item_tuned(const SuiteItem *item, const char *card, int sm) {
    const SuiteChoice *choice = find_choice(&item->tuning, card, sm);
    for (int i = 0; choice && i < item->tuning.candidates.count; i++)
        if (strcmp(item->tuning.candidates.items[i].label, choice->candidate) == 0)
            return &item->tuning.candidates.items[i];
    return item;
}
