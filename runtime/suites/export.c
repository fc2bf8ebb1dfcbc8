// The variants that one process used, as a suite from which the next warms up.
#include <stdlib.h>
#include <string.h>

#include "runtime/arguments/values.h"
#include "runtime/devices/device.h"
#include "runtime/variant.h"
#include "support/suite.h"

static unsigned flags_of(const Settings *settings) {
    return (settings->target.avoids_tensor_maps ? TILEC_NO_TENSOR_MAPS : 0) |
           (settings->target.is_dependent ? TILEC_DEPENDENT_LAUNCH : 0) |
           (settings->has_line_info ? TILEC_LINE_INFO : 0) | settings->target.modes;
}

static SuiteStrings strings_of(const char *const *strings, int count) {
    return (SuiteStrings){(const char **)strings, count, count};
}

// All of an entry but its name.
static SuiteItem describe(Job *job, const Code *code) {
    const tilec_kernel *kernel = code->kernel;
    const tilec_module_options *options = &kernel->module->options;
    const Settings *settings = &code->settings;
    bool is_devices_own = settings->device && settings->device->info.sm == settings->target.sm;
    SuiteItem item = {.file = kernel->module->path,
                      .kernel = kernel->name,
                      .includes = strings_of(options->include_folders, options->include_count),
                      .defines = strings_of(options->defines, options->define_count),
                      .states_defines = true,
                      .num_warps = settings->target.num_warps,
                      .num_stages = settings->target.num_stages,
                      .max_registers = settings->target.max_registers,
                      .sm = is_devices_own ? 0 : settings->target.sm,
                      .flags = flags_of(settings)};
    if (kernel->has_heuristics || kernel->has_configurations)
        item.flags |= TILEC_COMPLETED;
    for (int i = 0; i < code->signature.count; i++) {
        Text value = {.job = job};
        value_spell_whole(&value, &code->signature.items[i]);
        PUSH(job, item.arguments, ((SuiteArgument){code->signature.rules[i].name, text_string(&value)}));
    }
    return item;
}

typedef struct Entry {
    SuiteItem item;
    const char *text; // without a name
} Entry;

static int by_text(const void *a, const void *b) {
    return strcmp(((const Entry *)a)->text, ((const Entry *)b)->text);
}

typedef struct Export {
    tilec_context *context;
    char **suite;
} Export;

// Sorted, so that the same variants give the same text.
static void export_suite(Job *job, void *data) {
    const Export *export = data;
    int count = 0, written = 0;
    tilec_variant **variants = memory_cache_variants(job, &export->context->memory, &count);
    Entry *entries = NEW_ARRAY(job, Entry, count);
    for (int i = 0; i < count; i++) {
        entries[i].item = describe(job, variants[i]->code);
        entries[i].text = suite_spell_item(job, &entries[i].item);
    }
    qsort(entries, (size_t)count, sizeof *entries, by_text);
    Text out = {.job = job};
    text_add(&out, "[");
    for (int i = 0; i < count; i++) {
        if (i && by_text(&entries[i - 1], &entries[i]) == 0)
            continue;
        SuiteItem *item = &entries[i].item;
        text_add(&out, written ? ",\n" : "\n");
        item->name = job_format(job, "%s.%d", item->kernel, ++written);
        text_add(&out, suite_spell_item(job, item));
    }
    text_add(&out, "\n]\n");
    *export->suite = heap_copy(job, out.bytes, out.length);
}

tilec_error *tilec_suite_export(tilec_context *context, char **suite) {
    *suite = NULL;
    return call(export_suite, &(Export){context, suite});
}
