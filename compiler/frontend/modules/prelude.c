// Finds functions in the prelude, the part of the language and of Python's library that is written in Python. Only the
// function that is wanted gets parsed.
#include "compiler/frontend/builtins/builtins.h"
#include "compiler/frontend/interpreter.h"
#include "compiler/frontend/modules/modules.h"

#define PRELUDE_FILES(X)                                                                                               \
    X(standard, PRELUDE_LANGUAGE)                                                                                      \
    X(indexing, PRELUDE_LANGUAGE)                                                                                      \
    X(blocks, PRELUDE_LANGUAGE)                                                                                        \
    X(random, PRELUDE_LANGUAGE)                                                                                        \
    X(sorting, PRELUDE_LANGUAGE)                                                                                       \
    X(scaled_dot, PRELUDE_LANGUAGE)                                                                                    \
    X(python, PRELUDE_HOST)                                                                                            \
    X(containers, PRELUDE_HOST)                                                                                        \
    X(strings, PRELUDE_HOST)                                                                                           \
    X(host_modules, PRELUDE_HOST)                                                                                      \
    X(target, PRELUDE_HOST)

#define DECLARE(name, part) extern const char embedded_prelude_##name[];
PRELUDE_FILES(DECLARE)

static const struct {
    const char *path, *text;
    PreludePart part;
} FILES[] = {
#define DESCRIBE(name, part) {#name ".tile", embedded_prelude_##name, part},
    PRELUDE_FILES(DESCRIBE)};

static Module *prelude_module(Reader *r, int index) {
    void **slot = table_slot(r->job, &r->prelude, &index, sizeof index);
    if (!*slot) {
        SourceFile *file = NEW(r->job, SourceFile);
        *file = (SourceFile){FILES[index].path, FILES[index].text, strlen(FILES[index].text), true};
        *slot = make_module(r, FILES[index].part == PRELUDE_LANGUAGE ? "triton.language" : "builtins", file, false);
    }
    return *slot;
}

// `header` points at the newline before a `def`, which may have one decorator on the line above.
static Object define(Reader *r, int index, const char *header) {
    Module *module = prelude_module(r, index);
    const char *above = header;
    while (above[-1] != '\n')
        above--;
    Context before = r->now;
    r->now.frame = make_frame(r, module, NULL);
    r->now.running = NULL;
    r->now.doubt = NULL;
    r->now.trial = NULL;
    Object function = run_definition(
        r, parse_statement_at(r->job, module->file, (Bookmark){*above == '@' ? above : header + 1, 1, 1}));
    r->now = before;
    return function;
}

Object prelude_function(Reader *r, PreludePart part, const char *prefix, const char *name) {
    const char *key = job_format(r->job, "%c\ndef %s%s(", '0' + part, prefix, name), *header = key + 1;
    const Object *known = table_get(&r->prelude, key, strlen(key));
    if (known)
        return *known;
    spend_steps(r, 20);
    Object function = UNBOUND;
    for (int i = 0; !function.kind && i < COUNT_OF(FILES); i++) {
        const char *at = FILES[i].part == part ? strstr(FILES[i].text, header) : NULL;
        function = at ? define(r, i, at) : UNBOUND;
    }
    *table_slot(r->job, &r->prelude, key, strlen(key)) = job_copy(r->job, &function, sizeof function);
    return function;
}

// The prelude sees `triton`, `tl`, its own helpers, and the builtins that only it may use, all with a first underscore.
Object prelude_global(Reader *r, const Module *module, const char *name) {
    if (strcmp(name, "tl") == 0 || strcmp(name, "triton") == 0)
        return import_module(r, name[1] == 'l' ? "triton.language" : name);
    if (*name != '_')
        return UNBOUND;
    Object native = find_builtin(NATIVE_BUILTINS, name + 1);
    native = native.kind ? native : find_builtin(CLASS_BUILTINS, name + 1);
    native = native.kind ? native : find_builtin(AGGREGATE_BUILTINS, name + 1);
    native = native.kind || strcmp(name, "_count") != 0 ? native : find_builtin(ITERATOR_BUILTINS, name + 1);
    PreludePart part = strcmp(module->name, "builtins") == 0 ? PRELUDE_HOST : PRELUDE_LANGUAGE;
    return native.kind ? native : prelude_function(r, part, "", name);
}

void suggest_from_prelude(Reader *r, PreludePart part, const char *prefix, Suggestion *suggestion) {
    const char *header = job_format(r->job, "\ndef %s", prefix);
    for (int i = 0; i < COUNT_OF(FILES); i++)
        for (const char *at = FILES[i].text; FILES[i].part == part && (at = strstr(at, header));) {
            at += strlen(header);
            if (*at != '_')
                suggestion_consider(suggestion, job_copy(r->job, at, strcspn(at, "(")));
        }
}

void catalogue_prelude(Catalogue *catalogue) {
    for (int i = 0; i < COUNT_OF(FILES); i++) {
        const char *stem = job_copy(catalogue->job, FILES[i].path, strcspn(FILES[i].path, "."));
        if (FILES[i].part == PRELUDE_LANGUAGE)
            catalogue_add_prelude(catalogue, FILES[i].text, stem);
    }
}
