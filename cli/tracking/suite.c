#include "cli/tracking/suite.h"

#include <dirent.h>
#include <errno.h>
#include <fnmatch.h>
#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>
#include <unistd.h>

#include "cli/files.h"
#include "cli/sizes.h"

struct SuiteSource {
    Session *session;
    const char *path;
    tilec_module_options options;
    tilec_module *module; // once loaded
};

typedef struct SuiteReader {
    Session *session;
    Job *job;
    const char *path, *folder;
    Suite suite;
    Table uses;    // of each name
    Table sources; // by path and options
    // The item that is being read, and its folders as seen from here.
    const SuiteItem *item;
    SuiteStrings includes;
} SuiteReader;

static bool is_picked(const SuiteReader *reader, const char *name) {
    const Strings *patterns = &reader->session->options->given[OPTION_FILTER];
    for (int i = 0; i < patterns->count; i++)
        if (strstr(name, patterns->items[i]) || !fnmatch(patterns->items[i], name, 0))
            return true;
    return !patterns->count;
}

static void add_entry(SuiteReader *reader, SuiteEntry entry) {
    void **slot = table_slot(reader->job, &reader->uses, entry.name, strlen(entry.name));
    int *uses = *slot = *slot ? *slot : NEW(reader->job, int);
    if (++*uses > 1)
        entry.name = job_format(reader->job, "%s#%d", entry.name, *uses);
    if (is_picked(reader, entry.name))
        PUSH(reader->job, reader->suite, entry);
}

static SuiteSource *source_at(SuiteReader *reader, const char *path) {
    const SuiteStrings *lists[] = {&reader->includes, &reader->item->defines};
    Text key = {.job = reader->job};
    text_printf(&key, "%d %s", reader->includes.count, path);
    for (int list = 0; list < COUNT_OF(lists); list++)
        for (int i = 0; i < lists[list]->count; i++)
            text_printf(&key, "%c%s", '\0', lists[list]->items[i]);
    void **slot = table_slot(reader->job, &reader->sources, key.bytes, key.length);
    if (*slot)
        return *slot;
    SuiteSource *source = *slot = NEW(reader->job, SuiteSource);
    source->session = reader->session;
    source->path = path;
    source->options = (tilec_module_options){.include_folders = reader->includes.items,
                                             .include_count = reader->includes.count,
                                             .defines = reader->item->defines.items,
                                             .define_count = reader->item->defines.count};
    return source;
}

static void load_source(Job *job, void *data) {
    SuiteSource *source = data;
    source->module = session_load(source->session, job, source->path, &source->options);
}

// The module is the session's. On failure, the session's job has the status and the message.
static bool try_to_load(SuiteSource *source) {
    return source->module || job_run(source->session->job, load_source, source) == STATUS_OK;
}

static bool is_folder(const char *path) {
    struct stat about;
    return stat(path, &about) == 0 && S_ISDIR(about.st_mode);
}

static void add_default_launches(SuiteReader *reader, const char *file, const char *path) {
    SuiteEntry entry = {.name = file, .file = file, .source = source_at(reader, path), .item = reader->item};
    if (!try_to_load(entry.source)) {
        add_entry(reader, entry); // so that its failure is recorded like any other
        return;
    }
    Text skipped = {.job = reader->job};
    const tilec_kernel *kernel = NULL;
    for (int i = 0; (kernel = tilec_module_kernel_at(entry.source->module, i)); i++) {
        entry.kernel = tilec_kernel_name(kernel);
        entry.name = job_format(reader->job, "%s:%s", file, entry.kernel);
        if (tilec_kernel_launch_default(kernel, 0))
            add_entry(reader, entry);
        else if (is_picked(reader, entry.name))
            text_printf(&skipped, "%s%s", skipped.length ? ", " : "", entry.kernel);
    }
    if (skipped.length)
        say("note: in %s, these have no @tilec.launch, and are skipped: %s", file, text_string(&skipped));
}

static void add_folder(SuiteReader *reader, const char *file, const char *path) {
    Job *job = reader->job;
    struct dirent **members = NULL;
    int count = scandir(path, &members, NULL, alphasort);
    if (count < 0)
        job_fail(job, STATUS_INVALID, "cannot list the folder %s: %s", path, system_error(job, errno));
    job_defer(job, free, members);
    for (int i = 0; i < count; i++) {
        job_defer(job, free, members[i]);
        const char *name = members[i]->d_name;
        const char *member_file = path_join(job, file, name), *member_path = path_join(job, path, name);
        struct stat about;
        if (name[0] == '.' || lstat(member_path, &about))
            continue;
        if (S_ISDIR(about.st_mode))
            add_folder(reader, member_file, member_path);
        else if (is_folder(member_path))
            say("note: %s is skipped, since links to folders can loop; name it in a suite", member_file);
        else if (has_suffix(name, ".tile") || has_suffix(name, ".py"))
            add_default_launches(reader, member_file, member_path);
    }
}

// Beside the suite, then under -I. If it is nowhere, the first of those, for the message.
static const char *find_file(const SuiteReader *reader, const char *file) {
    const char *beside = path_join(reader->job, reader->folder, file);
    const Strings *given = &reader->session->options->given[OPTION_INCLUDE];
    int own = reader->includes.count;
    for (int i = 0; i < own + given->count && access(beside, F_OK); i++) {
        const char *path = path_join(reader->job, i < own ? reader->includes.items[i] : given->items[i - own], file);
        if (access(path, F_OK) == 0)
            return path;
    }
    return beside;
}

static void add_item(SuiteReader *reader, const SuiteItem *item) {
    reader->item = item;
    reader->includes = (SuiteStrings){0};
    for (int i = 0; i < item->includes.count; i++)
        PUSH(reader->job, reader->includes, path_join(reader->job, reader->folder, item->includes.items[i]));
    const char *path = find_file(reader, item->file);
    if (is_folder(path) && item->kernel)
        say("note: in %s, \"kernel\" has no effect on the folder %s", reader->path, item->file);
    if (is_folder(path))
        add_folder(reader, item->file, path);
    else if (item->is_bare)
        add_default_launches(reader, item->file, path);
    else
        add_entry(reader, (SuiteEntry){item->name, item->file, item->kernel, source_at(reader, path), item});
}

static void add_json(SuiteReader *reader) {
    SuiteFile file = suite_parse(reader->job, reader->path, file_read(reader->job, reader->path));
    if (file.unknown_keys.count)
        say("note: %s", suite_note_unknown_keys(reader->job, reader->path, &file));
    for (int i = 0; i < file.items.count; i++)
        add_item(reader, &file.items.items[i]);
}

Suite suite_read(Session *session, const char *path) {
    Job *job = session->job;
    SuiteReader reader = {
        .session = session, .job = job, .path = path, .folder = path_folder(job, path), .item = NEW(job, SuiteItem)};
    session_context(session); // opened first, it is released after the modules
    if (is_folder(path))
        add_folder(&reader, ".", path);
    else if (has_suffix(path, ".tile") || has_suffix(path, ".py"))
        add_default_launches(&reader, path_last_part(path), path);
    else
        add_json(&reader);
    if (!reader.suite.count)
        job_fail(job, STATUS_INVALID, "%s has no kernel %s", path,
                 reader.uses.entries ? "that --filter picks" : "to track; one in a file needs @tilec.launch");
    return reader.suite;
}

// The command line overrides the entry, which overrides the default launch.
static void take_count(const Launch *launch, int given, Option option, int *count) {
    if (given && !option_text(launch->bindings.session->options, option))
        *count = given;
}

static bool lacks_a_parameter(const Launch *launch) {
    const tilec_parameter *parameter = NULL;
    for (int i = 0; (parameter = tilec_kernel_parameter(launch->kernel, i)); i++)
        if (!bindings_find(&launch->bindings, parameter->name))
            return true;
    return false;
}

Launch *suite_launch(Session *session, Job *job, const SuiteEntry *entry, tilec_device *device) {
    const SuiteItem *item = entry->item;
    if (!try_to_load(entry->source))
        job_fail(job, session->job->status, "%s", session->job->message);
    if (item->fault)
        job_fail(job, STATUS_INVALID, "%s", item->fault);
    tilec_kernel *kernel = NULL;
    require(job, tilec_module_kernel(entry->source->module, entry->kernel, &kernel));
    Launch *launch = launch_create(session, job, kernel, device);
    take_count(launch, item->num_warps, OPTION_NUM_WARPS, &launch->request.num_warps);
    take_count(launch, item->num_stages, OPTION_NUM_STAGES, &launch->request.num_stages);
    if (!launch->request.max_registers)
        launch->request.max_registers = item->max_registers;
    take_count(launch, item->sm, OPTION_ARCH, &launch->request.sm);
    if (item->grid)
        launch->grid = item->grid;
    Strings names = {0};
    for (int i = 0; i < item->arguments.count; i++) {
        bindings_set(&launch->bindings, item->arguments.items[i].name, item->arguments.items[i].value);
        PUSH(job, names, item->arguments.items[i].name);
    }
    for (int i = 0; i < names.count; i++)
        launch_require_name(launch, names.items[i]);
    if (device)
        launch_choose_sizes(launch, names, false);
    launch->request.flags |= item->flags;
    if (lacks_a_parameter(launch))
        launch->request.flags &= ~(unsigned)TILEC_COMPLETED;
    return launch;
}
