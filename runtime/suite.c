// Suites: the variants that one process used, as JSON from which the next warms up.
#include <limits.h>
#include <stdlib.h>
#include <string.h>

#include "runtime/device.h"
#include "runtime/document.h"
#include "runtime/values.h"
#include "runtime/variant.h"

// The flags that decide the code, each a key whose value is true.
static const struct {
    const char *key;
    unsigned flag;
} FLAG_KEYS[] = {{"no_tensor_maps", TILEC_NO_TENSOR_MAPS},
                 {"dependent_launch", TILEC_DEPENDENT_LAUNCH},
                 {"line_info", TILEC_LINE_INFO}};

static unsigned flags_of(const Settings *settings) {
    return (settings->target.avoids_tensor_maps ? TILEC_NO_TENSOR_MAPS : 0) |
           (settings->target.is_dependent ? TILEC_DEPENDENT_LAUNCH : 0) |
           (settings->has_line_info ? TILEC_LINE_INFO : 0);
}

static bool can_spell(const tilec_arg *known) {
    for (size_t i = 0; known->kind == TILEC_ARG_TUPLE && i < known->size; i++)
        if (!can_spell(&known->as.members[i]))
            return false;
    return known->kind != TILEC_ARG_FUNCTION && known->kind != TILEC_ARG_MODULE;
}

// A function has no spelling. It is left out, for the decorator or default that may have supplied it.
static void write_arguments(Text *out, const Arguments *signature) {
    const char *separator = "";
    for (int i = 0; i < signature->count; i++) {
        if (!can_spell(&signature->items[i]))
            continue;
        Text value = {.job = out->job};
        value_spell(&value, &signature->items[i]);
        text_add(out, separator);
        document_quote(out, signature->rules[i].name);
        text_add(out, ": ");
        document_quote(out, text_string(&value));
        separator = ", ";
    }
}

// All of an entry but its name.
static const char *write_entry(Job *job, const Code *code) {
    const Settings *settings = &code->settings;
    Text out = {.job = job};
    text_add(&out, "\"file\": ");
    document_quote(&out, code->kernel->module->path);
    text_add(&out, ", \"kernel\": ");
    document_quote(&out, code->kernel->name);
    text_printf(&out, ", \"num_warps\": %d, \"num_stages\": %d", settings->target.num_warps,
                settings->target.num_stages);
    if (!settings->device || settings->device->info.sm != settings->target.sm)
        text_printf(&out, ", \"sm\": %d", settings->target.sm);
    for (int i = 0; i < COUNT_OF(FLAG_KEYS); i++)
        if (flags_of(settings) & FLAG_KEYS[i].flag)
            text_printf(&out, ", \"%s\": true", FLAG_KEYS[i].key);
    text_add(&out, ",\n \"args\": {");
    write_arguments(&out, &code->signature);
    text_add(&out, "}");
    return text_string(&out);
}

typedef struct Entry {
    const char *kernel, *text;
} Entry;

static int by_text(const void *a, const void *b) {
    return strcmp(((const Entry *)a)->text, ((const Entry *)b)->text);
}

typedef struct Export {
    tilec_context *context;
    char **suite;
} Export;

static void export_suite(Job *job, void *data) {
    const Export *export = data;
    int count = 0, written = 0;
    tilec_variant **variants = memory_cache_variants(job, &export->context->memory, &count);
    Entry *entries = NEW_ARRAY(job, Entry, count);
    for (int i = 0; i < count; i++)
        entries[i] = (Entry){variants[i]->code->kernel->name, write_entry(job, variants[i]->code)};
    qsort(entries, (size_t)count, sizeof *entries, by_text);
    Text out = {.job = job};
    text_add(&out, "[");
    for (int i = 0; i < count; i++) {
        if (i && by_text(&entries[i - 1], &entries[i]) == 0)
            continue;
        text_add(&out, written ? ",\n{\"name\": " : "\n{\"name\": ");
        document_quote(&out, job_format(job, "%s.%d", entries[i].kernel, ++written));
        text_printf(&out, ", %s}", entries[i].text);
    }
    text_add(&out, "\n]\n");
    *export->suite = heap_copy(job, out.bytes, out.length);
}

tilec_error *tilec_suite_export(tilec_context *context, char **suite) {
    *suite = NULL;
    return call(export_suite, &(Export){context, suite});
}

typedef struct Import {
    Job *job;
    tilec_context *context;
    tilec_device *device;
    const char *suite;
    tilec_module *const *modules;
    int module_count;
    int entry_number;
    tilec_warmup **warmup;
    tilec_error *error;
} Import;

static _Noreturn void fail_in_entry(const Import *import, const char *key, const char *cause) {
    job_fail(import->job, STATUS_INVALID, "entry %d of the suite: `%s` %s", import->entry_number, key, cause);
}

static const char *string_at(const Import *import, const Document *entry, const char *key) {
    const Document *member = document_member(entry, key);
    if (member && member->kind != DOCUMENT_STRING)
        fail_in_entry(import, key, "must be a string");
    return member ? member->text : NULL;
}

static int count_at(const Import *import, const Document *entry, const char *key) {
    const Document *member = document_member(entry, key);
    char *end = NULL;
    long count = member && member->kind == DOCUMENT_WORD ? strtol(member->text, &end, 10) : 0;
    if (member && (!end || *end || count < 0 || count > INT_MAX))
        fail_in_entry(import, key, "must be a whole number");
    return (int)count;
}

static tilec_arg read_argument(const Import *import, const Document *value, const char *name) {
    if (value->kind == DOCUMENT_ARRAY) {
        tilec_arg *members = NEW_ARRAY(import->job, tilec_arg, value->members.count);
        for (int i = 0; i < value->members.count; i++)
            members[i] = read_argument(import, &value->members.items[i], name);
        return tilec_tuple(members, (size_t)value->members.count);
    }
    if (value->kind == DOCUMENT_WORD && strcmp(value->text, "null") == 0)
        return tilec_arg_of(TILEC_ARG_NONE, 0, 0);
    if (value->kind == DOCUMENT_WORD && (*value->text == 't' || *value->text == 'f'))
        return tilec_bool(*value->text == 't');
    tilec_arg arg;
    if (value->kind == DOCUMENT_OBJECT || !value_parse(import->job, value->text, &arg))
        fail_in_entry(import, name, "must be a literal, a type or a tuple of those");
    return arg;
}

static tilec_module *find_module(const Import *import, const char *file) {
    for (int i = 0; i < import->module_count; i++)
        if (strcmp(import->modules[i]->path, file) == 0)
            return import->modules[i];
    for (int i = 0; i < import->module_count; i++)
        if (strcmp(path_last_part(import->modules[i]->path), path_last_part(file)) == 0)
            return import->modules[i];
    return NULL;
}

// A suite outlives edits of its kernels, so a kernel or a parameter that is gone is no error.
static bool read_entry(const Import *import, const Document *entry, tilec_warmup_item *item) {
    const char *file = string_at(import, entry, "file");
    if (!file)
        fail_in_entry(import, "file", "is missing");
    tilec_module *module = find_module(import, file);
    item->kernel = NULL;
    if (module)
        tilec_error_free(tilec_module_kernel(module, string_at(import, entry, "kernel"), &item->kernel));
    if (!item->kernel)
        return false;
    tilec_arg *args = NEW_ARRAY(import->job, tilec_arg, item->kernel->parameter_count);
    const Document *given = document_member(entry, "args");
    for (int i = 0; given && i < item->kernel->parameter_count; i++) {
        const Document *value = document_member(given, item->kernel->parameters[i].name);
        if (value)
            args[i] = read_argument(import, value, value->key);
    }
    tilec_request request = {.size = sizeof request,
                             .device = import->device,
                             .args = args,
                             .arg_count = item->kernel->parameter_count,
                             .num_warps = count_at(import, entry, "num_warps"),
                             .num_stages = count_at(import, entry, "num_stages"),
                             .sm = count_at(import, entry, "sm")};
    for (int i = 0; i < COUNT_OF(FLAG_KEYS); i++) {
        const Document *flag = document_member(entry, FLAG_KEYS[i].key);
        request.flags |= flag && flag->kind == DOCUMENT_WORD && *flag->text == 't' ? FLAG_KEYS[i].flag : 0;
    }
    item->request = job_copy(import->job, &request, sizeof request);
    return true;
}

static void import_suite(Job *job, void *data) {
    Import *import = data;
    import->job = job;
    Document suite = document_parse(job, import->suite);
    if (suite.kind != DOCUMENT_ARRAY)
        job_fail(job, STATUS_INVALID, "a suite must be a JSON array of kernels");
    tilec_warmup_item *items = NEW_ARRAY(job, tilec_warmup_item, suite.members.count);
    int count = 0;
    while (import->entry_number < suite.members.count)
        count += read_entry(import, &suite.members.items[import->entry_number++], &items[count]);
    import->error = tilec_warmup_start(import->context, items, count, import->warmup);
}

tilec_error *tilec_warmup_start_suite(tilec_context *context, tilec_device *device, const char *suite,
                                      tilec_module *const *modules, int module_count, tilec_warmup **warmup) {
    *warmup = NULL;
    Import import = {NULL, context, device, suite, modules, module_count, 0, warmup, NULL};
    tilec_error *error = call(import_suite, &import);
    return error ? error : import.error;
}
