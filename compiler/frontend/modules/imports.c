// `import` statements. A module that is found is run; one that is not may exist on the host, and is unknown.
//
// Running all that a large library imports would take longer than compiling a kernel. So what the main file imports is
// run at once, and what those modules import is too, up to EAGER_BYTES. Past that an unconditional import is *deferred*
// until one of its names is read. It then finds unknown whatever other modules have changed in the meantime.
#include "compiler/frontend/data_model.h"
#include "compiler/frontend/doubts.h"
#include "compiler/frontend/modules/modules.h"

enum { EAGER_BYTES = 32 << 10 };

struct Deferral {
    const char *module, *name;
    int time;
};

const char *alias_name(Reader *r, const Node *alias) {
    if (alias->target)
        return alias->target->name;
    return strchr(alias->name, '.') ? job_copy(r->job, alias->name, strcspn(alias->name, ".")) : alias->name;
}

// Outside a `try`, what comes from PyTorch or the standard library is taken to exist: the program needs it.
static void doubt_existence(Reader *r, Object unread) {
    const char *name = unread.unknown->dotted;
    if (is_trying(r) || !name || unread_module_presence(name) == PRESENCE_ABSENT)
        note_hazard(r, unread, exception_class(r, "BaseException"));
}

// An exception that ends a top level is raised by every import of it.
static void pass_on_failure(Reader *r, Module *module) {
    module->is_needed |= is_unconditional(r);
    if (module->hazard.kind && !module->is_needed)
        note_hazard(r, module->hazard, module->may_lack_imports ? exception_class(r, "BaseException") : NULL);
    if (module->failure && exceptions_matter(r))
        raise_again(r, module->failure, module->failure_message);
    if (module->failure && r->now.running)
        record_failure(r, module->failure, module->failure_message);
}

Object run_import(Reader *r, const char *name) {
    for (const char *dot = name; !r->options.resolve && (dot = strchr(dot, '.')); dot++) {
        Object package = import_module(r, job_copy(r->job, name, (size_t)(dot - name)));
        if (package.kind == OBJECT_MODULE && !package.module->library)
            globals_of(r, package.module);
    }
    Object imported = import_module(r, name);
    if (is_unknown(imported) && (triton_lacks_module(name) || package_lacks_module(r, name)))
        raise_exception(r, "ModuleNotFoundError", "there is no module `%s`", name);
    bool is_certain = unread_module_presence(name) == PRESENCE_CERTAIN;
    if (is_unknown(imported) && !is_certain)
        doubt_existence(r, imported);
    if (is_unknown(imported))
        return imported;
    if (imported.module->library) {
        if (unread_module_presence(name) == PRESENCE_POSSIBLE && is_trying(r))
            doubt_existence(r, make_unknown(r, job_format(r->job, "only the host knows whether it has `%s`", name)));
        return imported;
    }
    // A host that answers for its modules has already run them.
    if (!r->options.resolve)
        globals_of(r, imported.module);
    pass_on_failure(r, imported.module);
    return imported;
}

static bool defers(Reader *r, const char *name) {
    const Frame *frame = r->now.frame;
    if (r->imported_bytes <= EAGER_BYTES || frame->kind != FRAME_MODULE || frame->module == r->main ||
        exceptions_matter(r) || !is_file_module(name))
        return false;
    r->has_deferred = true;
    note_hazard(r, make_unknown(r, "a module that it imports has not been read"), exception_class(r, "BaseException"));
    return true;
}

static int import_time(Reader *r) {
    return r->now.as_of ? r->now.as_of : ++r->time;
}

// `import a.b` binds `a`, which may be a folder with no __init__.py.
static Object import_plainly(Reader *r, const Node *alias) {
    Object module = import_module(r, alias->name);
    if (module.kind != OBJECT_MODULE || module.module->globals || !defers(r, alias->name))
        run_import(r, alias->name);
    else if (!module.module->deferred_at)
        module.module->deferred_at = import_time(r);
    if (alias->target || !strchr(alias->name, '.'))
        return module;
    Object top = import_module(r, alias_name(r, alias));
    if (top.kind == OBJECT_MODULE || module.kind != OBJECT_MODULE)
        return top;
    return (Object){.kind = OBJECT_MODULE, .module = host_module(r, alias_name(r, alias))};
}

typedef struct Import {
    const Node *alias;
    Object source; // unbound for a plain `import`
} Import;

static Object import_from(Reader *r, Object source, const char *name) {
    Object value = find_attribute(r, source, name);
    if (!value.kind)
        raise_exception(r, "ImportError", "%s has no name `%s`%s", describe(r, source), name,
                        advise_on_attribute(r, source, name));
    if (value.kind == OBJECT_MODULE && value.module->saved.path && !defers(r, value.module->name))
        return run_import(r, value.module->name);
    // Where the source itself is not found, that hazard is already noted.
    bool is_own = is_unknown(source) || source.module->library;
    if (is_own && is_unknown(value) && value.unknown->dotted && !value.unknown->is_present)
        doubt_existence(r, value);
    return value;
}

typedef struct Following {
    const Deferral *deferral;
    Object value;
} Following;

// The import itself was in no doubt, whatever is now.
static void follow_deferral(Reader *r, void *data) {
    Following *following = data;
    r->now.as_of = following->deferral->time;
    r->now.doubt = NULL;
    r->now.trial = NULL;
    following->value = import_from(r, run_import(r, following->deferral->module), following->deferral->name);
}

Object as_it_was(Reader *r, Object value, int meddled) {
    if (!r->now.as_of || meddled <= r->now.as_of)
        return value;
    return join_unknowns(r, make_unknown(r, "it is read by an import, and changed after that"), value);
}

Object variable_value(Reader *r, Variable *variable) {
    if (is_unknown(variable->value) && variable->value.unknown->deferral) {
        Following following = {variable->value.unknown->deferral, UNBOUND};
        variable->value = make_unknown(r, "it is needed in a cycle of imports");
        descend(r);
        const char *fault = attempt(r, follow_deferral, &following);
        ascend(r);
        Object value = fault ? make_unknown(r, fault) : following.value;
        variable->value = is_unknown(value) ? name_unknown(r, value, variable->frame->module, variable->name) : value;
    }
    return as_it_was(r, variable->value, variable->meddled);
}

static void defer_names(Reader *r, const Node *statement, const char *module) {
    for (int i = 0; i < statement->items.count; i++) {
        const Node *alias = statement->items.items[i];
        Deferral *deferral = NEW(r->job, Deferral);
        *deferral = (Deferral){module, alias->name, import_time(r)};
        Unknown placeholder = {.cause = "its import has not been followed", .is_rooted = true, .deferral = deferral};
        make_variable(r, r->now.frame, alias_name(r, alias))->value = wrap_unknown(r, placeholder);
    }
}

static void bind_alias(Reader *r, void *data) {
    const Import *import = data;
    const Node *alias = import->alias;
    move_to(r, alias);
    bind_name(r, alias_name(r, alias),
              import->source.kind ? import_from(r, import->source, alias->name) : import_plainly(r, alias));
}

static void import_star(Reader *r, Object source) {
    Frame *frame = r->now.frame;
    Object cause = is_unknown(source) ? source : make_unknown(r, "only the host knows what this `*` imports");
    if (is_unknown(source) || (source.module->library && !library_is_complete(source.module->library)))
        spoil_frame(r, frame, cause);
    if (is_unknown(source))
        return;
    Module *module = source.module;
    if (module->library) {
        PUSH(r->job, frame->module->stars, module);
        for (int i = 0; i < frame->variables.count; i++) {
            Object value = library_export(r, module, frame->variables.items[i]->name);
            if (value.kind)
                set_variable(r, frame->variables.items[i], value);
        }
        return;
    }
    Object listed = unless_spoilt(r, module_global(r, module, "__all__"));
    if (listed.kind) {
        const Sequence *names = is_unknown(listed) ? NULL : items_of(r, listed);
        if (!names || find_within(r, listed, OBJECT_UNKNOWN).kind) {
            spoil_frame(r, frame, cause);
            return;
        }
        for (int i = 0; i < names->count; i++)
            bind_name(r, spell_str(r, names->items[i]), import_from(r, source, spell_str(r, names->items[i])));
        return;
    }
    if (globals_of(r, module)->spoilt.kind)
        spoil_frame(r, frame, module->globals->spoilt);
    for (int i = 0; i < module->stars.count; i++)
        PUSH(r->job, frame->module->stars, module->stars.items[i]);
    NameList names = top_level_names(r, module);
    for (int i = 0; i < names.count; i++) {
        if (*names.items[i] == '_')
            continue;
        Object value = module_global(r, module, names.items[i]);
        const Variable *earlier = find_variable(frame, names.items[i]);
        if (earlier && earlier->value.kind && may_be_unbound(value))
            value = merge_values(r, value, NULL, unless_unbound(r, value), earlier->value);
        bind_name(r, names.items[i], value);
    }
}

// Where no exception matters, a name that is missing leaves the others of its statement as they are.
void execute_import(Reader *r, const Node *statement) {
    move_to(r, statement);
    Import import = {0};
    const char *source = statement->kind == NODE_IMPORT_FROM ? source_name(r, r->now.frame->module, statement) : NULL;
    // `from . import name` may mean the very name that it binds.
    if (source && statement->items.count && strcmp(source, r->now.frame->module->name) != 0 && defers(r, source)) {
        defer_names(r, statement, source);
        return;
    }
    if (source)
        import.source = run_import(r, source);
    if (source && !statement->items.count)
        import_star(r, import.source);
    for (int i = 0; i < statement->items.count; i++) {
        import.alias = statement->items.items[i];
        if (r->now.frame->kind != FRAME_MODULE || exceptions_matter(r)) {
            bind_alias(r, &import);
            continue;
        }
        const char *fault = attempt(r, bind_alias, &import);
        if (fault && fault == r->exception)
            record_failure(r, r->raised, fault);
        if (fault)
            bind_name(r, alias_name(r, import.alias), make_unknown(r, fault));
    }
}
