// Lists the language's functions for people and their editors, from the rows and the definitions that the compiler
// itself calls. A row and a `def` both come to a header in Python's spelling, and a docstring.
#include <string.h>

#include "compiler/frontend/builtins/builtins.h"
#include "compiler/frontend/modules/modules.h"

// The prelude's functions that are public, by what their names start with.
static const struct {
    const char *prefix, *owner;
} PREFIXES[] = {{"_cuda_", "tl.extra.cuda"},
                {"_block_pointer_", "block_pointer"},
                {"_tensor_descriptor_", "tensor_descriptor"},
                {"", "tl"}};

// Joins the lines of a text.
static const char *one_line(Job *job, const char *start, const char *end) {
    Text text = {.job = job};
    while (start < end) {
        size_t spaces = strspn(start, " \n");
        if (!spaces || (text.length && start + spaces < end))
            text_add_bytes(&text, spaces ? " " : start, 1);
        start += spaces ? spaces : 1;
    }
    return text_string(&text);
}

void catalogue_add_row(Catalogue *catalogue, const Builtin *row, const char *group) {
    Job *job = catalogue->job;
    const char *end = row->signature + builtin_parameters_length(row), *doc = strchrnul(end, '\n');
    Text parameters = {.job = job};
    for (const char *at = row->signature; at < end; at += strspn(at, " ")) {
        int length = (int)strcspn(at, " \n");
        text_printf(&parameters, "%s%.*s%s", parameters.length ? ", " : "", length, at,
                    at[length - 1] == '=' ? "None" : "");
        at += length;
    }
    CatalogueEntry entry = {.owner = row->module,
                            .group = group,
                            .name = row->name,
                            .parameters = text_string(&parameters),
                            .result = *end == '-' ? one_line(job, end + strlen("->"), doc) : "tensor",
                            .doc = doc + (*doc == '\n')};
    PUSH(job, catalogue->entries, entry);
}

// `name` follows a `def`, whose header ends at the first colon that ends a line.
static void add_definition(Catalogue *catalogue, const char *name, const char *owner, const char *group) {
    Job *job = catalogue->job;
    const char *open = strchr(name, '('), *colon = strstr(open, ":\n"),
               *close = memrchr(open, ')', (size_t)(colon - open));
    const char *body = colon + 1 + strspn(colon + 1, " \n"), *quotes = "\"\"\"";
    const char *doc = strncmp(body, quotes, strlen(quotes)) == 0 ? body + strlen(quotes) : NULL;
    CatalogueEntry entry = {.owner = owner,
                            .group = group,
                            .name = job_copy(job, name, (size_t)(open - name)),
                            .parameters = one_line(job, open + 1, close),
                            .result = close + 1 < colon ? one_line(job, close + strlen(") ->"), colon) : "tensor",
                            .doc = doc ? one_line(job, doc, strstr(doc, quotes)) : ""};
    PUSH(job, catalogue->entries, entry);
}

void catalogue_add_prelude(Catalogue *catalogue, const char *text, const char *group) {
    for (const char *at = text; (at = strstr(at, "\ndef "));) {
        at += strlen("\ndef ");
        int kind = 0;
        while (strncmp(at, PREFIXES[kind].prefix, strlen(PREFIXES[kind].prefix)) != 0)
            kind++;
        const char *name = at + strlen(PREFIXES[kind].prefix);
        if (*name != '_')
            add_definition(catalogue, name, PREFIXES[kind].owner, group);
    }
}

Catalogue frontend_catalogue(Job *job) {
    Catalogue catalogue = {.job = job};
    catalogue_language_tables(&catalogue);
    catalogue_prelude(&catalogue);
    for (const Builtin *row = HOST_BUILTINS; row->name; row++)
        if (strcmp(row->module, "tilec") == 0 && row->flags & BUILDS_IR)
            catalogue_add_row(&catalogue, row, "control");
    catalogue_libdevice(&catalogue);
    return catalogue;
}
