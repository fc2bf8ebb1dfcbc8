#include "runtime/suites/entries.h"

#include <string.h>

#include "runtime/arguments/values.h"
#include "runtime/devices/device.h"

Function *entry_read(Job *job, const Identity *identity, Transcript *transcript) {
    tilec_kernel *kernel = identity->kernel;
    if (kernel->module->has_resolver && !kernel->ir_signature)
        frontend_kernels(read_source(job, kernel->module, transcript), &(int){0});
    Reading *reading = NEW(job, Reading);
    *reading = (Reading){.job = job, .kernel = kernel, .transcript = transcript};
    return reading_specialise(reading, identity->signature, identity->target, NEW(job, LayoutSource));
}

// What the entry is, and the text of the functions that it calls.
typedef struct Digests {
    Job *job;
    Hasher name, code;
} Digests;

// A host numbers its objects in the order in which it meets them, and so too the modules with a `#` in their names.
static void add_function(Digests *digests, const tilec_function *function) {
    bool is_numbered = function->module && strchr(function->module, '#');
    if (function->source)
        hasher_add_string(&digests->code, function->source);
    if (function->name && (function->source || !is_numbered))
        hasher_add_string(&digests->name, function->name);
    if (function->module && !is_numbered)
        hasher_add_string(&digests->name, function->module);
}

static bool is_hosts_object(const tilec_arg *tuple) {
    const tilec_arg *mark = tuple->as.members;
    return tuple->size && mark->kind == TILEC_ARG_STRING && strcmp(mark->as.string, TILEC_OBJECT) == 0;
}

static void add_value(Digests *digests, const tilec_arg *value) {
    enum { AFTER_NUMBER = 2 };
    if (value->kind == TILEC_ARG_FUNCTION) {
        add_function(digests, value->as.function);
    } else if (value->kind == TILEC_ARG_TUPLE) {
        hasher_add_string(&digests->name, "(");
        for (size_t i = is_hosts_object(value) ? AFTER_NUMBER : 0; i < value->size; i++)
            add_value(digests, &value->as.members[i]);
        hasher_add_string(&digests->name, ")");
    } else if (value->kind != TILEC_ARG_ABSENT) {
        Text spelling = {.job = digests->job};
        value_spell(&spelling, value);
        hasher_add_string(&digests->name, text_string(&spelling));
    }
}

static void name_entry(Job *job, SuiteItem *item, const Identity *identity, const Transcript *transcript) {
    Digests digests = {.job = job};
    hasher_start(&digests.name);
    hasher_start(&digests.code);
    const char *text = module_text(identity->kernel->module).data;
    if (identity->kernel->module->has_resolver)
        hasher_add_string(&digests.code, text + strspn(text, "\n"));
    hasher_add_string(&digests.name, job_format(job, "%s %d %d %d %d %u", path_last_part(item->file), item->num_warps,
                                                item->num_stages, item->max_registers, item->sm, item->flags));
    for (int i = 0; i < item->defines.count; i++)
        hasher_add_string(&digests.name, item->defines.items[i]);
    for (int i = 0; i < identity->kernel->parameter_count; i++)
        add_value(&digests, &identity->signature[i]);
    for (int i = 0; i < transcript->answers.count; i++)
        add_value(&digests, &transcript->answers.items[i]->value);
    item->name = job_format(job, "%s.%s", item->kernel, short_digest(job, hasher_digest(&digests.name)));
    if (identity->kernel->module->has_resolver)
        item->code_digest = short_digest(job, hasher_digest(&digests.code));
}

static SuiteStrings strings_of(const char *const *strings, int count) {
    return (SuiteStrings){(const char **)strings, count, count};
}

static unsigned flags_of(const Identity *identity) {
    unsigned flags = 0;
    for (const SuiteFlag *known = SUITE_FLAGS; known->key; known++)
        flags |= identity->flags & known->flag;
    bool is_decorated = identity->kernel->has_heuristics || identity->kernel->has_configurations;
    return is_decorated ? flags | TILEC_COMPLETED : flags & ~(unsigned)TILEC_COMPLETED;
}

SuiteItem entry_describe(Job *job, const Identity *identity, const Transcript *transcript) {
    const tilec_kernel *kernel = identity->kernel;
    const tilec_module_options *options = &kernel->module->options;
    const tilec_device_info *device = identity->device ? &identity->device->info : NULL;
    SuiteItem item = {.file = kernel->module->path,
                      .kernel = kernel->name,
                      .includes = strings_of(options->include_folders, options->include_count),
                      .defines = strings_of(options->defines, options->define_count),
                      .states_defines = true,
                      .num_warps = identity->target.num_warps,
                      .num_stages = identity->target.num_stages,
                      .max_registers = identity->target.max_registers,
                      .sm = device && device->sm == identity->target.sm ? 0 : identity->target.sm,
                      .flags = flags_of(identity)};
    if (device)
        item.device = (SuiteDevice){device->kind_name, device->name, device->sm};
    for (int i = 0; i < kernel->parameter_count; i++) {
        Text value = {.job = job};
        value_spell_whole(&value, &identity->signature[i]);
        PUSH(job, item.arguments, ((SuiteArgument){kernel->parameters[i].name, text_string(&value)}));
    }
    name_entry(job, &item, identity, transcript);
    if (kernel->module->has_resolver)
        item.file_digest = suite_file_digest(job, item.file);
    return item;
}
