// Warming up from a suite: finds each entry's kernels among the host's modules. A suite outlives edits of its kernels,
// and may cover other programs too, so an entry that matches nothing is named but is no error.
#include <string.h>

#include "runtime/module.h"
#include "runtime/suites/recorded_choice.h"
#include "runtime/suites/request.h"
#include "runtime/suites/warmup.h"
#include "support/json.h"

static const char SUITE_NAME[] = "the suite";

typedef LIST(tilec_module *) Modules;

typedef struct Import {
    Job *job;
    tilec_context *context;
    tilec_device *device;
    const char *text;
    tilec_module *const *modules;
    int module_count;
    Table by_file_name; // to Modules
    const SuiteItem *item;
    int item_number;
    LIST(tilec_warmup_item) work;
    SuiteStrings left_out;
    tilec_warmup **warmup;
    tilec_error *error;
} Import;

static void index_modules(Import *import) {
    for (int i = 0; i < import->module_count; i++) {
        tilec_module *module = import->modules[i];
        if (!module || module->context != import->context)
            job_fail(import->job, STATUS_USAGE, "module %d of the warm-up is null, or of another context", i);
        const char *name = path_last_part(json_text_as_written(import->job, module->path));
        void **slot = table_slot(import->job, &import->by_file_name, name, strlen(name));
        Modules *namesakes = *slot = *slot ? *slot : NEW(import->job, Modules);
        PUSH(import->job, *namesakes, module);
    }
}

static bool has_define(const tilec_module *module, const char *define) {
    for (int i = 0; i < module->options.define_count; i++)
        if (strcmp(module->options.defines[i], define) == 0)
            return true;
    return false;
}

// Zero for a module that lacks one of the entry's defines. The path counts for more than having no other defines.
static int closeness(const SuiteItem *item, const tilec_module *module) {
    enum { HAS_DEFINES = 1, HAS_NO_OTHERS = 2, ENDS_WITH_PATH = 4, HAS_PATH = 8 };
    // The Python package defines Triton's settings for every kernel, and a host that loads files has no need to.
    bool is_of_python = item->copy && item->copy->has_host && !module->has_resolver;
    for (int i = 0; !is_of_python && i < item->defines.count; i++)
        if (!has_define(module, item->defines.items[i]))
            return 0;
    bool has_no_others = item->states_defines && item->defines.count == module->options.define_count;
    bool ends_alike = has_suffix(module->path, item->file) || has_suffix(item->file, module->path);
    return HAS_DEFINES | (has_no_others ? HAS_NO_OTHERS : 0) | (ends_alike ? ENDS_WITH_PATH : 0) |
           (strcmp(module->path, item->file) == 0 ? HAS_PATH : 0);
}

// All of the closest, since nothing in the entry tells them apart.
static Modules closest_modules(const Import *import, const Modules *namesakes) {
    Modules closest = {0};
    int best = 1;
    for (int i = 0; i < namesakes->count; i++) {
        int score = closeness(import->item, namesakes->items[i]);
        if (score > best) {
            best = score;
            closest.count = 0;
        }
        if (score == best)
            PUSH(import->job, closest, namesakes->items[i]);
    }
    return closest;
}

static Modules modules_in_folder(const Import *import) {
    Job *job = import->job;
    const char *folder = import->item->file;
    folder += strncmp(folder, "./", 2) == 0 ? 2 : 0;
    bool is_any = !*folder || strcmp(folder, ".") == 0;
    const char *part = job_format(job, "/%s%s", folder + (*folder == '/'), has_suffix(folder, "/") ? "" : "/");
    Modules within = {0};
    for (int i = 0; i < import->module_count; i++) {
        const char *path = job_format(job, "/%s", import->modules[i]->path);
        if ((is_any || strstr(path, part)) && closeness(import->item, import->modules[i]))
            PUSH(job, within, import->modules[i]);
    }
    return within;
}

static const char *about_item(const Import *import, const char *what) {
    return job_format(import->job, "entry %d of the suite, `%s`, %s", import->item_number, import->item->name, what);
}

static void free_error(void *error) {
    tilec_error_free(error);
}

static void serve_choice(const Import *import, tilec_kernel *kernel, const tilec_request *request) {
    tilec_error *error = adopt_recorded_choice(kernel, request, &import->item->tuning);
    job_defer(import->job, free_error, error);
    if (tilec_error_status(error) == TILEC_NO_MEMORY)
        job_fail(import->job, STATUS_NO_MEMORY, "%s", tilec_error_message(error));
    if (error)
        context_log(import->context, TILEC_LOG_NOTE,
                    about_item(import, job_format(import->job, "has a choice that cannot be served: %s",
                                                  tilec_error_message(error))));
}

static void add_work(Import *import, tilec_kernel *kernel) {
    Job *job = import->job;
    const tilec_device_info *device = import->device ? tilec_device_describe(import->device) : NULL;
    bool may_be_tuned = device && !import->item->fault;
    const SuiteItem *item = may_be_tuned ? suite_item_tuned(import->item, device->name, device->sm) : import->item;
    const char *idle_name = NULL;
    tilec_request request = suite_request(job, item, kernel, import->device, &idle_name);
    if (item != import->item && kernel->has_configurations)
        serve_choice(import, kernel, &request);
    if (idle_name)
        context_log(import->context, TILEC_LOG_NOTE,
                    about_item(import, job_format(job, "gives `%s`, which no argument uses", idle_name)));
    PUSH(job, import->work, ((tilec_warmup_item){kernel, job_copy(job, &request, sizeof request)}));
}

// Gives why the module may have had nothing for the entry.
static const char *add_kernels(Import *import, tilec_module *module) {
    if (import->item->is_bare) {
        for (int i = 0; i < module->kernel_count; i++)
            if (module->kernels[i].launch_default_count)
                add_work(import, &module->kernels[i]);
        return "no kernel there has a default launch";
    }
    tilec_kernel *kernel = NULL;
    tilec_error *error = tilec_module_kernel(module, import->item->kernel, &kernel);
    job_defer(import->job, free_error, error);
    if (tilec_error_status(error) == TILEC_NO_MEMORY)
        job_fail(import->job, STATUS_NO_MEMORY, "%s", tilec_error_message(error));
    if (kernel)
        add_work(import, kernel);
    return tilec_error_message(error);
}

// Such as a jit function or an enumeration's member, which a recording knows by the program's number for it.
static const char *find_programs_constant(const SuiteItem *item) {
    for (int i = 0; item->copy && item->copy->has_host && i < item->arguments.count; i++)
        if (strstr(item->arguments.items[i].value, "#', '") && strstr(item->arguments.items[i].value, "function('"))
            return item->arguments.items[i].name;
    return NULL;
}

static void leave_out(Import *import, const char *why) {
    const char *message = about_item(import, job_format(import->job, "is left out: %s", why));
    context_log(import->context, TILEC_LOG_NOTE, message);
    PUSH(import->job, import->left_out, message);
}

static void add_item(Job *job, void *data) {
    Import *import = data;
    const SuiteItem *item = import->item;
    const char *constant = find_programs_constant(item);
    if (constant) {
        leave_out(import, job_format(job, "its `%s` is an object of the recorded program's", constant));
        return;
    }
    const char *name = path_last_part(item->file);
    const Modules *namesakes = table_get(&import->by_file_name, name, strlen(name));
    Modules matches = {0};
    if (namesakes)
        matches = closest_modules(import, namesakes);
    else if (item->is_bare)
        matches = modules_in_folder(import);
    const char *why = job_format(job, "no module is of %s%s", item->file, namesakes ? " with its defines" : "");
    int work_before = import->work.count;
    for (int i = 0; i < matches.count; i++)
        why = add_kernels(import, matches.items[i]);
    if (import->work.count == work_before)
        leave_out(import, why);
}

static void import_suite(Job *job, void *data) {
    Import *import = data;
    import->job = job;
    index_modules(import);
    SuiteFile suite = suite_parse(job, SUITE_NAME, (Bytes){import->text, strlen(import->text)});
    if (suite.unknown_keys.count)
        context_log(import->context, TILEC_LOG_NOTE, suite_note_unknown_keys(job, SUITE_NAME, &suite));
    for (int i = 0; i < suite.items.count; i++) {
        import->item = &suite.items.items[i];
        import->item_number = i + 1;
        Status status = job_run(job, add_item, import);
        if (status == STATUS_NO_MEMORY)
            job_fail_again(job);
        if (status != STATUS_OK)
            job_fail(job, STATUS_INVALID, "%s: %s", about_item(import, "cannot be read"), job->message);
    }
    import->error = warmup_start(import->context, import->work.items, import->work.count, import->left_out.items,
                                 import->left_out.count, import->warmup);
}

tilec_error *tilec_warmup_start_suite(tilec_context *context, tilec_device *device, const char *suite,
                                      tilec_module *const *modules, int module_count, tilec_warmup **warmup) {
    *warmup = NULL;
    if (!suite || module_count < 0 || (module_count && !modules))
        return error_format(TILEC_USAGE, "the suite or the list of modules is null, or their count is negative");
    Import import = {.context = context,
                     .device = device,
                     .text = suite,
                     .modules = modules,
                     .module_count = module_count,
                     .warmup = warmup};
    tilec_error *error = call_deep(import_suite, &import);
    return error ? error : import.error;
}
