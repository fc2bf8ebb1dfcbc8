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

typedef struct SuiteReader SuiteReader;

struct SuiteSource {
    SuiteReader *reader;
    const char *path;
    const SuiteCopy *copy; // null to read the file
    tilec_module_options options;
    tilec_module *module; // once loaded
};

struct SuiteReader {
    Session *session;
    Job *job;
    const char *path, *folder;
    Suite suite;
    Table uses;    // of each name
    Table sources; // by path and options
    Table digests; // of the files that were recorded, as they are now
    // The item that is being read, and its folders as seen from here.
    const SuiteItem *item;
    SuiteStrings includes;
};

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

static SuiteSource *source_at(SuiteReader *reader, const char *path, const SuiteCopy *copy) {
    const SuiteStrings *includes = copy ? &reader->item->includes : &reader->includes;
    const SuiteStrings *lists[] = {includes, &reader->item->defines};
    Text key = {.job = reader->job};
    text_printf(&key, "%d %s %s", includes->count, copy ? copy->id : "", path);
    for (int list = 0; list < COUNT_OF(lists); list++)
        for (int i = 0; i < lists[list]->count; i++)
            text_printf(&key, "%c%s", '\0', lists[list]->items[i]);
    void **slot = table_slot(reader->job, &reader->sources, key.bytes, key.length);
    if (*slot)
        return *slot;
    SuiteSource *source = *slot = NEW(reader->job, SuiteSource);
    source->reader = reader;
    source->copy = copy;
    source->path = path;
    source->options = (tilec_module_options){.include_folders = includes->items,
                                             .include_count = includes->count,
                                             .defines = reader->item->defines.items,
                                             .define_count = reader->item->defines.count};
    return source;
}

static void load_source(Job *job, void *data) {
    SuiteSource *source = data;
    source->module = session_load_copy(source->reader->session, job, source->path,
                                       source->copy ? source->copy->json : NULL, &source->options);
}

// The module is the session's. On failure, the session's job has the status and the message.
static bool try_to_load(SuiteSource *source) {
    return source->module || job_run(source->reader->job, load_source, source) == STATUS_OK;
}

static void add_default_launches(SuiteReader *reader, const char *file, const char *path) {
    SuiteEntry entry = {.name = file, .file = file, .source = source_at(reader, path, NULL), .item = reader->item};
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
        else if (path_is_folder(member_path))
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

static void turn_to(SuiteReader *reader, const SuiteItem *item) {
    reader->item = item;
    reader->includes = (SuiteStrings){0};
    for (int i = 0; i < item->includes.count; i++)
        PUSH(reader->job, reader->includes, path_join(reader->job, reader->folder, item->includes.items[i]));
}

// A file that needs no host is read where it is, so that edits count. The suite's copy is for other machines.
static SuiteSource *source_of_item(SuiteReader *reader) {
    const SuiteItem *item = reader->item;
    const char *path = find_file(reader, item->file);
    bool takes_copy = item->copy && (item->copy->has_host || access(path, F_OK) != 0);
    return takes_copy ? source_at(reader, item->file, item->copy) : source_at(reader, path, NULL);
}

static void note_if_edited(SuiteReader *reader, const SuiteItem *item) {
    void **digest = table_slot(reader->job, &reader->digests, item->file, strlen(item->file));
    if (!*digest) {
        const char *now = suite_file_digest(reader->job, item->file);
        *digest = (void *)(now ? now : "");
    }
    if (!*(const char *)*digest || strcmp(*digest, item->file_digest) == 0)
        return;
    say("note: %s has changed since %s was recorded; the suite's own copy is used until the program is recorded again",
        item->file, item->name);
    *digest = "";
}

static void add_item(SuiteReader *reader, const SuiteItem *item) {
    turn_to(reader, item);
    if (item->file_digest && is_picked(reader, item->name))
        note_if_edited(reader, item);
    const char *path = find_file(reader, item->file);
    if (path_is_folder(path) && item->kernel)
        say("note: in %s, \"kernel\" has no effect on the folder %s", reader->path, item->file);
    if (path_is_folder(path))
        add_folder(reader, item->file, path);
    else if (item->is_bare)
        add_default_launches(reader, item->file, path);
    else
        add_entry(reader, (SuiteEntry){item->name, item->file, item->kernel, source_of_item(reader), item});
}

static void add_json(SuiteReader *reader) {
    SuiteFile file = suite_parse(reader->job, reader->path, file_read(reader->job, reader->path));
    if (file.unknown_keys.count)
        say("note: %s", suite_note_unknown_keys(reader->job, reader->path, &file));
    for (int i = 0; i < file.items.count; i++)
        add_item(reader, &file.items.items[i]);
}

Suite suite_read_in(Session *session, const char *path, const char *folder) {
    Job *job = session->job;
    SuiteReader *reader = NEW(job, SuiteReader);
    *reader =
        (SuiteReader){.session = session, .job = job, .path = path, .folder = folder, .item = NEW(job, SuiteItem)};
    session_context(session); // opened first, it is released after the modules
    if (path_is_folder(path))
        add_folder(reader, ".", path);
    else if (has_suffix(path, ".tile") || has_suffix(path, ".py"))
        add_default_launches(reader, path_last_part(path), path);
    else
        add_json(reader);
    if (!reader->suite.count)
        job_fail(job, STATUS_INVALID, "%s has no kernel %s", path,
                 reader->uses.entries ? "that --filter picks" : "to track; one in a file needs @tilec.launch");
    return reader->suite;
}

Suite suite_read(Session *session, const char *path) {
    return suite_read_in(session, path, path_folder(session->job, path));
}

SuiteEntry suite_entry_as(const SuiteEntry *entry, const SuiteItem *item) {
    if (item == entry->item)
        return *entry;
    turn_to(entry->source->reader, item);
    return (SuiteEntry){item->name, item->file, item->kernel, source_of_item(entry->source->reader), item};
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

// Zero to leave it to the command line, the kernel and the device.
static int own_target(const SuiteItem *item, const tilec_device *device) {
    return item->sm || device ? item->sm : item->device.sm;
}

static SuiteEntry as_tuned(Session *session, const SuiteEntry *entry, const tilec_device *device) {
    int sm = own_target(entry->item, device);
    if (!sm || option_text(session->options, OPTION_ARCH))
        sm = session_request(session).sm;
    return suite_entry_as(entry,
                          suite_item_tuned(entry->item, device ? tilec_device_describe(device)->name : NULL, sm));
}

static Launch *launch_of(Session *session, Job *job, const SuiteEntry *entry, tilec_device *device) {
    const SuiteItem *item = entry->item;
    if (!try_to_load(entry->source))
        job_fail(job, session->job->status, "%s", session->job->message);
    tilec_kernel *kernel = NULL;
    require(job, tilec_module_kernel(entry->source->module, entry->kernel, &kernel));
    Launch *launch = launch_create(session, job, kernel, device);
    take_count(launch, item->num_warps, OPTION_NUM_WARPS, &launch->request.num_warps);
    take_count(launch, item->num_stages, OPTION_NUM_STAGES, &launch->request.num_stages);
    if (!launch->request.max_registers)
        launch->request.max_registers = item->max_registers;
    take_count(launch, own_target(item, device), OPTION_ARCH, &launch->request.sm);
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

Launch *suite_launch(Session *session, Job *job, const SuiteEntry *entry, tilec_device *device) {
    if (entry->item->fault)
        job_fail(job, STATUS_INVALID, "%s", entry->item->fault);
    const char *obstacle = device ? suite_why_not_runnable(job, entry->item) : NULL;
    if (obstacle)
        job_fail(job, STATUS_USAGE, "%s", obstacle);
    SuiteEntry tuned = entry->item->tuning.id ? as_tuned(session, entry, device) : *entry;
    return launch_of(session, job, &tuned, device);
}
