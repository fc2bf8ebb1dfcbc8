// Modules: files and their top levels, imports, the built-in libraries, the prelude, -D and the environment.
#ifndef TILEC_COMPILER_FRONTEND_MODULES_MODULES_H
#define TILEC_COMPILER_FRONTEND_MODULES_MODULES_H

#include "compiler/frontend/frames.h"

typedef struct Library Library;

struct Module {
    const char *name;
    const char *package;         // what relative imports start from
    SourceFile saved;            // an imported file's path and bytes, until they are needed
    const SourceFile *file;      // once decoded
    const Library *library;      // if it is built in
    Frame *globals;              // once its top level has started
    LIST(Module *) stars;        // the libraries from which it imports `*`
    bool is_finished, is_needed; // its top level is over; the program fails if that does
    int deferred_at;
    Object hazard;         // why its top level may raise an exception, or unbound
    bool may_lack_imports; // that may be an ImportError
    const Class *failure;  // what it surely raises, unless it does so earlier
    const char *failure_message;
    Table values; // a library's or the host's answers so far
};

// modules.c

void open_main_module(Reader *r);
Module *make_module(Reader *r, const char *name, const SourceFile *file, bool is_package);

// The module of this name, which need not have a file.
Module *host_module(Reader *r, const char *name);

// Whether it would be looked for among the files.
bool is_file_module(const char *name);

// Whether its package is found, and holds nothing of that name that Python could import.
bool package_lacks_module(Reader *r, const char *name);

// A module, or an unknown one if it is not found.
Object import_module(Reader *r, const char *name);

// The full name of the module in `from ... import`.
const char *source_name(Reader *r, const Module *importer, const Node *statement);

// These give unbound for a name that is not there. An attribute may also be a submodule.
Object module_global(Reader *r, Module *module, const char *name);
Object module_attribute(Reader *r, Module *module, const char *name);
Object unread_attribute(Reader *r, Object unread, const char *name);

// What `import *` takes from a library.
Object library_export(Reader *r, Module *library, const char *name);

// imports.c

// Imports it as Python does: its packages first, and each top level once.
Object run_import(Reader *r, const char *name);

// A global's value, following its import if that was deferred.
Object variable_value(Reader *r, Variable *variable);

// What a deferred import reads of something that was last changed from outside at this time.
Object as_it_was(Reader *r, Object value, int meddled);
void execute_import(Reader *r, const Node *statement);
const char *alias_name(Reader *r, const Node *alias);

// top_level.c

// Runs the top level if that has not started.
Frame *globals_of(Reader *r, Module *module);
NameList top_level_names(Reader *r, Module *module);

// environment.c

// Its value is a string, None where it is not set, or unknown.
Variable *environment_variable(Reader *r, const char *name);

// One of Triton's settings, from -D or else the environment.
Object triton_setting(Reader *r, const char *name);

// library.c

const Library *find_library(const char *name);
Object library_attribute(Reader *r, const Library *library, const char *name);
void suggest_from_library(Reader *r, const Library *library, Suggestion *suggestion);
Object language_attribute(Reader *r, const char *name);
Object python_builtin(Reader *r, const char *name);
Object find_builtin(const Builtin *table, const char *name);

typedef enum Presence { PRESENCE_ABSENT, PRESENCE_POSSIBLE, PRESENCE_CERTAIN } Presence;

// Whether the host has this module, if it is never read: the standard library, PyTorch, Triton's host side.
Presence unread_module_presence(const char *name);

// Whether the real module has a name that the library lacks.
Presence library_presence(const Library *library, const char *name);
bool library_is_complete(const Library *library);
bool triton_lacks_module(const char *name);
bool is_harmless_module(const char *name);

// prelude.c

typedef enum PreludePart { PRELUDE_LANGUAGE, PRELUDE_HOST } PreludePart;

// The function `prefix` `name`, or unbound.
Object prelude_function(Reader *r, PreludePart part, const char *prefix, const char *name);
Object prelude_global(Reader *r, const Module *module, const char *name);
void suggest_from_prelude(Reader *r, PreludePart part, const char *prefix, Suggestion *suggestion);

// catalogue.c, and what library.c and prelude.c add to it

void catalogue_add_row(Catalogue *catalogue, const Builtin *row, const char *group);
void catalogue_add_prelude(Catalogue *catalogue, const char *text, const char *group);
void catalogue_language_tables(Catalogue *catalogue);
void catalogue_prelude(Catalogue *catalogue);

// defines.c

void read_defines(Reader *r);
void note_idle_defines(Reader *r);

// What -D gives `module`.`name`, or with a null module the bare name; else unbound.
Object find_define(Reader *r, const char *module, const char *name);

#endif
