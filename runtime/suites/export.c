// The variants that one process used, as a suite from which the next warms up.
#include <string.h>

#include "runtime/suites/entries.h"
#include "runtime/variant.h"

static unsigned flags_of(const Settings *settings) {
    return (settings->target.avoids_tensor_maps ? TILEC_NO_TENSOR_MAPS : 0) |
           (settings->target.is_dependent ? TILEC_DEPENDENT_LAUNCH : 0) |
           (settings->has_line_info ? TILEC_LINE_INFO : 0) | settings->target.modes;
}

typedef struct Export {
    tilec_context *context;
    char **suite;
    Job *job;
    Table copies; // by module, of those that have no host
    Identity identity;
    Transcript transcript;
    SuiteItems items;
} Export;

// What a host answers depends on the variant, but files are the same for all.
static const SuiteCopy *copy_for(Export *export, tilec_module *module) {
    if (module->has_resolver)
        return copy_of_module(export->job, module, &export->transcript);
    void **slot = table_slot(export->job, &export->copies, (const void *)&module, sizeof module);
    if (!*slot)
        *slot = (void *)copy_of_module(export->job, module, &export->transcript);
    return *slot;
}

static void add_entry(Job *job, void *data) {
    Export *export = data;
    SuiteItem item = entry_describe(job, &export->identity, &export->transcript);
    item.copy = copy_for(export, export->identity.kernel->module);
    PUSH(job, export->items, item);
}

// In a job of its own, so that the IR of one variant at most is in memory.
static void read_and_add_entry(Job *job, void *data) {
    Export *export = data;
    entry_read(job, &export->identity, &export->transcript);
    job_run_in(job, export->job, add_entry, export);
}

static void export_suite(Job *job, void *data) {
    Export *export = data;
    export->job = job;
    int count = 0;
    tilec_variant **variants = memory_cache_variants(job, &export->context->memory, &count);
    for (int i = 0; i < count; i++) {
        const Code *code = variants[i]->code;
        const Settings *settings = &code->settings;
        export->identity =
            (Identity){code->kernel, code->signature.items, settings->device, settings->target, flags_of(settings)};
        export->transcript = (Transcript){0};
        if (code->kernel->module->has_resolver)
            job_require(job, call_deep(read_and_add_entry, export));
        else
            add_entry(job, export);
    }
    const char *text = suite_spell_items(job, export->items);
    *export->suite = heap_copy(job, text, strlen(text));
}

tilec_error *tilec_suite_export(tilec_context *context, char **suite) {
    *suite = NULL;
    return call(export_suite, &(Export){.context = context, .suite = suite});
}
