// Finds modules, and the one place where a global name gets its meaning: from -D, the host, a library or a file.
#include <dirent.h>
#include <errno.h>
#include <stdlib.h>

#include "compiler/frontend/doubts.h"
#include "compiler/frontend/host.h"
#include "compiler/frontend/modules/modules.h"
#include "support/files.h"

static bool read_file(Reader *r, const char *path, const char **bytes, size_t *length) {
    spend_steps(r, 50);
    return r->options.read_file(r->job, r->options.host, path, bytes, length);
}

static Object module_object(Module *module) {
    return (Object){.kind = OBJECT_MODULE, .module = module};
}

static const char *parent_name(Reader *r, const char *name) {
    const char *dot = strrchr(name, '.');
    return dot ? job_copy(r->job, name, (size_t)(dot - name)) : "";
}

static const char *child_name(Reader *r, const char *parent, const char *name) {
    return job_format(r->job, "%s%s%s", parent, *parent && *name ? "." : "", name);
}

Module *make_module(Reader *r, const char *name, const SourceFile *file, bool is_package) {
    Module *module = NEW(r->job, Module);
    *module = (Module){.name = name, .package = is_package ? name : parent_name(r, name), .file = file};
    return module;
}

static Object *import_slot(Reader *r, const char *name) {
    void **slot = table_slot(r->job, &r->modules, name, strlen(name));
    return *slot ? *slot : (*slot = NEW(r->job, Object));
}

static bool is_package(Reader *r, const char *folder) {
    return read_file(r, job_format(r->job, "%s/__init__.py", folder), NULL, NULL);
}

// Climbs out of the packages around the main file, and gives the innermost one's dotted name.
static const char *leave_packages(Reader *r, const char **folder) {
    if (!is_package(r, *folder))
        return "";
    char *resolved = realpath(*folder, NULL);
    if (resolved)
        job_defer(r->job, free, resolved);
    else if (errno == ENOMEM)
        job_fail(r->job, STATUS_NO_MEMORY, "out of memory");
    else if (errno != EACCES && errno != ENOENT && errno != ENAMETOOLONG) // with those, the path as given must serve
        job_fail(r->job, STATUS_INVALID, "%s: error: cannot find the folder's real path: %s", *folder,
                 system_error(r->job, errno));
    char *path = job_format(r->job, "%s", resolved ? resolved : *folder);
    const char *package = "";
    do {
        char *slash = strrchr(path, '/');
        package = child_name(r, slash ? slash + 1 : path, package);
        if (!slash) {
            *folder = ".";
            break;
        }
        *slash = 0;
        *folder = path;
    } while (*path && is_package(r, path));
    return package;
}

void open_main_module(Reader *r) {
    const char *path = r->options.path, *slash = strrchr(path, '/'), *file = slash ? slash + 1 : path;
    MainPackage *main = &r->options.package;
    if (!main->root) {
        main->root = slash ? job_copy(r->job, path, (size_t)(slash - path)) : ".";
        main->name = leave_packages(r, &main->root);
    }
    const char *package = main->name, *stem = job_copy(r->job, file, strcspn(file, "."));
    PUSH(r->job, r->roots, main->root);
    for (int i = 0; i < r->options.include_count; i++)
        PUSH(r->job, r->roots, r->options.include_folders[i]);
    bool is_init = *package && strcmp(stem, "__init__") == 0;
    const char *name = is_init ? package : child_name(r, package, stem);
    r->main = make_module(r, name, source_decode(r->job, path, r->options.bytes, r->options.length), is_init);
    PUSH(r->job, r->files, r->main);
    if (is_file_module(name))
        *import_slot(r, name) = module_object(r->main);
}

MainPackage frontend_package(const Reader *r) {
    return r->options.package;
}

static const char *find_file(Reader *r, const char *name, const char **bytes, size_t *length) {
    static const char *const ENDINGS[] = {"/__init__.py", ".py", ".tile"};
    char *relative = job_format(r->job, "%s", name);
    for (char *at = relative; (at = strchr(at, '.'));)
        *at = '/';
    for (int i = 0; i < r->roots.count; i++)
        for (int k = 0; k < COUNT_OF(ENDINGS); k++) {
            const char *path = job_format(r->job, "%s/%s%s", r->roots.items[i], relative, ENDINGS[k]);
            if (read_file(r, path, bytes, length))
                return strncmp(path, "./", 2) == 0 ? path + 2 : path;
        }
    return NULL;
}

static bool starts_with_module(const char *name, const char *module) {
    size_t length = strlen(module);
    return strncmp(name, module, length) == 0 && (!name[length] || name[length] == '.');
}

static Object unread_module(Reader *r, const char *name, bool exists) {
    const char *cause = exists ? job_format(r->job, "it comes from `%s`, which only the host can run", name)
                               : job_format(r->job, "the module `%s` is not found beside the file or under -I", name);
    return make_unread(r, name, cause, !exists);
}

bool is_file_module(const char *name) {
    return !starts_with_module(name, "triton") && !starts_with_module(name, "tilec") && !unread_module_presence(name) &&
           !find_library(name);
}

static Object load_module(Reader *r, const char *name) {
    if (starts_with_module(name, "tilec.language"))
        return import_module(r, job_format(r->job, "triton%s", name + strlen("tilec")));
    const Library *library = find_library(name);
    if (library) {
        Module *module = make_module(r, name, NULL, true);
        module->library = library;
        return module_object(module);
    }
    if (!is_file_module(name))
        return unread_module(r, name, unread_module_presence(name) != PRESENCE_ABSENT);
    const char *bytes = NULL;
    size_t length = 0;
    const char *path = *name ? find_file(r, name, &bytes, &length) : NULL;
    if (!path)
        return unread_module(r, name, false);
    Module *module = make_module(r, name, NULL, strstr(path, "__init__.py") != NULL);
    module->saved = (SourceFile){.path = path, .text = bytes, .length = length};
    PUSH(r->job, r->files, module);
    return module_object(module);
}

Object import_module(Reader *r, const char *name) {
    Object *slot = import_slot(r, name);
    if (!slot->kind)
        *slot = load_module(r, job_format(r->job, "%s", name));
    return *slot;
}

Module *host_module(Reader *r, const char *name) {
    Object *slot = import_slot(r, name);
    if (slot->kind != OBJECT_MODULE && import_module(r, name).kind != OBJECT_MODULE)
        *slot = module_object(make_module(r, job_format(r->job, "%s", name), NULL, true));
    return slot->module;
}

// It might be a compiled extension, or a folder with no __init__.py.
bool package_lacks_module(Reader *r, const char *name) {
    const char *dot = strrchr(name, '.');
    Object parent = dot && !r->options.resolve ? import_module(r, parent_name(r, name)) : NONE;
    if (parent.kind != OBJECT_MODULE)
        return false;
    const Module *package = parent.module;
    const char *path = package == r->main ? r->options.path : package->saved.path;
    const char *end = path ? strstr(path, "/__init__.py") : NULL;
    if (!end || !package->globals || package->globals->spoilt.kind || find_variable(package->globals, "__path__"))
        return false;
    DIR *folder = opendir(job_copy(r->job, path, (size_t)(end - path)));
    bool lacks = folder != NULL;
    // NOLINTNEXTLINE(concurrency-mt-unsafe): no other thread has this stream
    for (const struct dirent *entry; lacks && (entry = readdir(folder));)
        lacks = !starts_with_module(entry->d_name, dot + 1);
    if (folder)
        closedir(folder);
    return lacks;
}

const char *source_name(Reader *r, const Module *importer, const Node *statement) {
    const char *package = statement->integer ? importer->package : "";
    for (int dots = 1; dots < statement->integer && *package; dots++)
        package = parent_name(r, package);
    return child_name(r, package, statement->name);
}

static Object ask_host(Reader *r, const Module *module, const char *name) {
    Argument answer = {0};
    if (!r->options.resolve || !r->options.resolve(r->job, r->options.host, module->name, name, &answer))
        return UNBOUND;
    return object_from_argument(r, &answer);
}

static Object own_global(Reader *r, const Module *module, const char *name) {
    Variable *variable = module->globals ? find_variable(module->globals, name) : NULL;
    return variable ? variable_value(r, variable) : UNBOUND;
}

// What a library or the host says, which does not change.
static Object fixed_global(Reader *r, Module *module, const char *name) {
    if (!module->library && !r->options.resolve)
        return UNBOUND;
    size_t length = strlen(name);
    const Object *known = table_get(&module->values, name, length);
    if (known)
        return *known;
    Object value = module->library ? library_attribute(r, module->library, name) : ask_host(r, module, name);
    if (value.kind || module->library)
        *table_slot(r->job, &module->values, name, length) = job_copy(r->job, &value, sizeof value);
    return value;
}

Object library_export(Reader *r, Module *library, const char *name) {
    return *name == '_' ? UNBOUND : module_global(r, library, name);
}

// What Python gives every module.
static Object implicit_global(Reader *r, const Module *module, const char *name) {
    static const char *const HOSTS[] = {"__file__", "__doc__", "__package__", "__path__", "__spec__", "__dict__"};
    if (strcmp(name, "__name__") == 0)
        return make_string(module->name);
    for (int i = 0; i < COUNT_OF(HOSTS); i++)
        if (strcmp(name, HOSTS[i]) == 0)
            return make_unknown(r, job_format(r->job, "only the host knows `%s`", name));
    return UNBOUND;
}

static Object file_global(Reader *r, Module *module, const char *name) {
    globals_of(r, module);
    Object value = own_global(r, module, name);
    // A bare -D NAME replaces bindings, and adds one only to the main file.
    Object given = value.kind || module == r->main ? find_define(r, NULL, name) : UNBOUND;
    value = given.kind ? given : value;
    for (int i = module->stars.count - 1; !value.kind && i >= 0; i--)
        value = library_export(r, module->stars.items[i], name);
    return value.kind || *name != '_' ? value : implicit_global(r, module, name);
}

Object module_global(Reader *r, Module *module, const char *name) {
    if (module->file && module->file->is_prelude)
        return prelude_global(r, module, name);
    Object value = find_define(r, module->name, name);
    if (!value.kind && module->library)
        value = own_global(r, module, name);
    if (!value.kind)
        value = fixed_global(r, module, name);
    return value.kind || module->library ? value : file_global(r, module, name);
}

static Object missing_from_library(Reader *r, const Module *module, const char *name) {
    Presence presence = library_presence(module->library, name);
    if (presence == PRESENCE_ABSENT)
        return strcmp(name, "__name__") == 0 ? make_string(module->name) : UNBOUND;
    // A kernel is told that the name is not supported.
    if (r->now.frame->is_jit && library_is_complete(module->library) && !r->now.probes)
        return UNBOUND;
    Unknown unread = *unread_module(r, child_name(r, module->name, name), true).unknown;
    unread.is_present = presence == PRESENCE_CERTAIN;
    return wrap_unknown(r, unread);
}

Object module_attribute(Reader *r, Module *module, const char *name) {
    Object value = unless_unbound(r, module_global(r, module, name));
    if (value.kind)
        return value;
    Object child =
        strcmp(module->package, module->name) == 0 ? import_module(r, child_name(r, module->name, name)) : NONE;
    if (child.kind == OBJECT_MODULE)
        return child;
    if (module->library)
        return missing_from_library(r, module, name);
    if (!module->saved.path && !module->file)
        return is_unknown(child) ? child : UNBOUND;
    Object hook = own_global(r, module, "__getattr__");
    if (hook.kind && !module->globals->spoilt.kind)
        return call_with(r, hook, (Object[]){make_string(name)}, 1);
    if (r->has_deferred && !module->is_finished)
        return make_unknown(r, "it is needed in a cycle of imports");
    return missing_global(r, module->globals, name);
}

Object unread_attribute(Reader *r, Object unread, const char *name) {
    const Unknown *unknown = unread.unknown;
    Object value = find_define(r, unknown->dotted, name);
    if (value.kind)
        return value;
    const char *dotted = child_name(r, unknown->dotted, name);
    Object child = import_module(r, dotted);
    return child.kind == OBJECT_MODULE ? child : make_unread(r, dotted, unknown->cause, unknown->is_missing);
}
