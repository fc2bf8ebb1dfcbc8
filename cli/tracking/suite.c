#include "cli/tracking/suite.h"

#include <dirent.h>
#include <fnmatch.h>
#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>
#include <unistd.h>

#include "cli/files.h"

typedef struct SuiteReader {
    Session *session;
    Job *job;
    const char *path, *folder;
    Suite suite;
    Table uses; // of each name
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

static tilec_module *load_module(Session *session, Job *job, const SuiteEntry *entry) {
    tilec_module_options more = {.include_folders = entry->includes.items,
                                 .include_count = entry->includes.count,
                                 .defines = entry->defines.items,
                                 .define_count = entry->defines.count};
    return session_load(session, job, entry->path, &more);
}

typedef struct FileSearch {
    SuiteReader *reader;
    SuiteEntry file;
} FileSearch;

static void find_default_launches(Job *job, void *data) {
    const FileSearch *search = data;
    SuiteEntry entry = search->file;
    tilec_module *module = load_module(search->reader->session, job, &entry);
    const tilec_kernel *kernel = NULL;
    for (int i = 0; (kernel = tilec_module_kernel_at(module, i)); i++) {
        entry.kernel = tilec_kernel_name(kernel);
        entry.name = job_format(job, "%s:%s", entry.file, entry.kernel);
        if (tilec_kernel_launch_default(kernel, 0))
            add_entry(search->reader, entry);
    }
}

static bool is_folder(const char *path) {
    struct stat about;
    return stat(path, &about) == 0 && S_ISDIR(about.st_mode);
}

static void add_file(SuiteReader *reader, SuiteEntry file) {
    file.name = file.file;
    // A file that cannot be read becomes an entry itself, so that its failure is recorded like any other.
    if (job_run(reader->job, find_default_launches, &(FileSearch){reader, file}) != STATUS_OK)
        add_entry(reader, file);
}

static void add_folder(SuiteReader *reader, SuiteEntry folder) {
    Job *job = reader->job;
    struct dirent **members = NULL;
    int count = scandir(folder.path, &members, NULL, alphasort);
    if (count < 0)
        job_fail(job, STATUS_INVALID, "cannot list the folder %s", folder.path);
    job_defer(job, free, members);
    for (int i = 0; i < count; i++) {
        job_defer(job, free, members[i]);
        const char *name = members[i]->d_name;
        SuiteEntry member = folder;
        member.file = path_join(job, folder.file, name);
        member.path = path_join(job, folder.path, name);
        struct stat about;
        if (name[0] == '.' || lstat(member.path, &about))
            continue;
        if (S_ISDIR(about.st_mode)) // links to folders are not followed, as they can loop
            add_folder(reader, member);
        else if (has_suffix(name, ".tile") || has_suffix(name, ".py"))
            add_file(reader, member);
    }
}

// Beside the suite, then under -I. If it is nowhere, the first of those, for the message.
static const char *find_file(const SuiteReader *reader, const SuiteEntry *entry) {
    const char *beside = path_join(reader->job, reader->folder, entry->file);
    const Strings *folders[] = {&entry->includes, &reader->session->options->given[OPTION_INCLUDE]};
    for (int list = 0; list < COUNT_OF(folders) && access(beside, F_OK); list++) {
        for (int i = 0; i < folders[list]->count; i++) {
            const char *path = path_join(reader->job, folders[list]->items[i], entry->file);
            if (access(path, F_OK) == 0)
                return path;
        }
    }
    return beside;
}

static Strings extended(const SuiteReader *reader, Strings inherited, const json_t *object, const char *key) {
    Strings all = {0};
    for (int i = 0; i < inherited.count; i++)
        PUSH(reader->job, all, inherited.items[i]);
    const json_t *list = json_object_get(object, key);
    for (size_t i = 0; list && (i < json_array_size(list) || !json_is_array(list)); i++) {
        const char *text = json_string_value(json_array_get(list, i));
        if (!text)
            job_fail(reader->job, STATUS_INVALID, "in %s: \"%s\" must be a list of strings", reader->path, key);
        PUSH(reader->job, all, strcmp(key, "include") == 0 ? path_join(reader->job, reader->folder, text) : text);
    }
    return all;
}

static SuiteEntry with_options_of(const SuiteReader *reader, SuiteEntry entry, const json_t *object) {
    entry.includes = extended(reader, entry.includes, object, "include");
    entry.defines = extended(reader, entry.defines, object, "defines");
    return entry;
}

static void add_item(SuiteReader *reader, SuiteEntry entry, const json_t *item, size_t index) {
    entry = with_options_of(reader, entry, item);
    entry.file = json_is_string(item) ? json_string_value(item) : json_text_at(item, "file", NULL);
    if (!entry.file)
        job_fail(reader->job, STATUS_INVALID, "in %s: entry %zu has no \"file\"", reader->path, index + 1);
    entry.path = find_file(reader, &entry);
    entry.kernel = json_text_at(item, "kernel", NULL);
    if (is_folder(entry.path)) {
        add_folder(reader, entry);
    } else if (entry.kernel || json_object_get(item, "args") || json_object_get(item, "name")) {
        entry.object = item;
        entry.name = json_text_at(item, "name", entry.kernel ? entry.kernel : entry.file);
        add_entry(reader, entry);
    } else {
        add_file(reader, entry);
    }
}

static void add_json(SuiteReader *reader) {
    const json_t *root = json_read(reader->job, reader->path);
    const json_t *items = json_is_object(root) ? json_object_get(root, "kernels") : root;
    if (!json_is_array(items))
        job_fail(reader->job, STATUS_INVALID, "%s is no suite: that is a list, or an object with \"kernels\"",
                 reader->path);
    SuiteEntry common = with_options_of(reader, (SuiteEntry){0}, root);
    for (size_t i = 0; i < json_array_size(items); i++)
        add_item(reader, common, json_array_get(items, i), i);
}

Suite suite_read(Session *session, const char *path) {
    Job *job = session->job;
    SuiteReader reader = {.session = session, .job = job, .path = path, .folder = path_folder(job, path)};
    session_context(session); // opened first, it is released after the modules
    if (is_folder(path))
        add_folder(&reader, (SuiteEntry){.file = ".", .path = path});
    else if (has_suffix(path, ".tile") || has_suffix(path, ".py"))
        add_file(&reader, (SuiteEntry){.file = path_last_part(path), .path = path});
    else
        add_json(&reader);
    if (!reader.suite.count)
        job_fail(job, STATUS_INVALID, "%s has no kernel %s", path,
                 reader.uses.entries ? "that --filter picks" : "to track; one in a file needs @tilec.launch");
    return reader.suite;
}

// As the VALUE would be typed.
static void spell(Text *out, const json_t *value) {
    if (json_is_string(value)) {
        text_add(out, json_string_value(value));
    } else if (json_is_integer(value)) {
        text_printf(out, "%" JSON_INTEGER_FORMAT, json_integer_value(value));
    } else if (json_is_real(value)) {
        text_printf(out, "%.17e", json_real_value(value));
    } else if (json_is_array(value)) {
        text_add(out, "(");
        for (size_t i = 0; i < json_array_size(value); i++) {
            spell(out, json_array_get(value, i));
            text_add(out, ",");
        }
        text_add(out, ")");
    } else if (json_is_object(value)) {
        job_fail(out->job, STATUS_INVALID, "an argument cannot be a JSON object");
    } else {
        text_add(out, json_is_null(value) ? "None" : json_is_true(value) ? "True" : "False");
    }
}

static const char *spelling(Job *job, const json_t *value) {
    Text text = {.job = job};
    spell(&text, value);
    return text_string(&text);
}

// The command line overrides the entry, which overrides the default launch.
static void take_count(const Launch *launch, const json_t *object, const char *key, Option option, int *count) {
    const json_t *given = json_object_get(object, key);
    if (!given || option_text(launch->bindings.session->options, option))
        return;
    if (json_integer_value(given) < 1 || json_integer_value(given) > INT32_MAX)
        job_fail(launch->job, STATUS_INVALID, "\"%s\" must be a positive integer", key);
    *count = (int)json_integer_value(given);
}

Launch *suite_launch(Session *session, Job *job, const SuiteEntry *entry, tilec_device *device) {
    tilec_kernel *kernel = NULL;
    require(job, tilec_module_kernel(load_module(session, job, entry), entry->kernel, &kernel));
    Launch *launch = launch_create(session, job, kernel, device);
    take_count(launch, entry->object, "num_warps", OPTION_NUM_WARPS, &launch->request.num_warps);
    take_count(launch, entry->object, "num_stages", OPTION_NUM_STAGES, &launch->request.num_stages);
    const json_t *grid = json_object_get(entry->object, "grid");
    if (grid)
        launch->grid = spelling(job, grid);
    json_t *args = json_object_get(entry->object, "args"), *value = NULL;
    if (args && !json_is_object(args))
        job_fail(job, STATUS_INVALID, "\"args\" must be an object");
    const char *name = NULL;
    json_object_foreach(args, name, value) {
        bindings_set(&launch->bindings, name, spelling(job, value));
    }
    json_object_foreach(args, name, value) {
        launch_require_name(launch, name);
    }
    return launch;
}
