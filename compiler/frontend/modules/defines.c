// The -D options.
#include <ctype.h>
#include <math.h>

#include "compiler/frontend/interpreter.h"
#include "compiler/frontend/modules/modules.h"

typedef struct Define {
    Object value;
    bool is_used;
} Define;

static bool is_word(const char *text) {
    bool is_literal = strcmp(text, "True") == 0 || strcmp(text, "False") == 0 || strcmp(text, "None") == 0;
    return !is_literal && (!*text || isalpha((unsigned char)*text) || *text == '_') && !strpbrk(text, "('\"");
}

// Such as `tl.exp`, `libdevice.pow` or `triton.language.math.exp`; else unbound.
static Object language_member(Reader *r, const char *text) {
    const char *dot = strrchr(text, '.');
    if (!dot)
        return UNBOUND;
    const char *path = job_copy(r->job, text, (size_t)(dot - text));
    if (strcmp(path, "libdevice") == 0)
        path = "triton.language.extra.libdevice";
    else if (strcmp(path, "tl") == 0 || strncmp(path, "tl.", 3) == 0)
        path = job_format(r->job, "triton.language%s", path + 2);
    else if (strncmp(path, "triton.", 7) != 0 && strncmp(path, "tilec.", 6) != 0)
        return UNBOUND;
    Object module = import_module(r, path);
    Object member = module.kind == OBJECT_MODULE ? module_attribute(r, module.module, dot + 1) : UNBOUND;
    if (!member.kind || is_unknown(member))
        job_fail(r->job, STATUS_USAGE, "-D: the language has no `%s`; to give a string, quote it", text);
    return member;
}

static Object read_value(Reader *r, const char *option, const char *text) {
    DType type = DTYPE_I1;
    if (dtype_parse(text, strlen(text), &type))
        return make_type(type);
    if (strcmp(text, "inf") == 0 || strcmp(text, "-inf") == 0 || strcmp(text, "nan") == 0)
        return make_float(*text == 'n' ? NAN : *text == '-' ? -INFINITY : INFINITY);
    if (is_word(text)) {
        Object member = language_member(r, text);
        return member.kind ? member : make_string(text);
    }
    r->now.frame = make_frame(r, r->python, NULL);
    r->now.frame->file = source_decode(r->job, job_format(r->job, "-D %s", option), text, strlen(text));
    return evaluate(r, parse_lone_expression(r->job, r->now.frame->file));
}

void read_defines(Reader *r) {
    Context before = r->now;
    for (int i = 0; i < r->options.define_count; i++) {
        const char *option = r->options.defines[i], *equals = strchr(option, '=');
        if (!equals || equals == option)
            job_fail(r->job, STATUS_USAGE, "-D takes [MODULE.]NAME=VALUE, not '%s'", option);
        size_t length = (size_t)(equals - option);
        Define define = {.value = read_value(r, job_copy(r->job, option, length), equals + 1)};
        define.value.is_defined = true;
        *table_slot(r->job, &r->defines, option, length) = job_copy(r->job, &define, sizeof define);
    }
    r->now = before;
}

Object find_define(Reader *r, const char *module, const char *name) {
    if (!r->options.define_count)
        return UNBOUND;
    const char *key = module ? job_format(r->job, "%s.%s", module, name) : name;
    Define *define = table_get(&r->defines, key, strlen(key));
    if (!define)
        return UNBOUND;
    define->is_used = true;
    return define->value;
}

static bool is_bound_somewhere(const Reader *r, const char *key) {
    const char *dot = strrchr(key, '.');
    for (int i = 0; i < r->files.count; i++) {
        const Module *module = r->files.items[i];
        bool is_named =
            !dot || (strlen(module->name) == (size_t)(dot - key) && !strncmp(module->name, key, (size_t)(dot - key)));
        if (is_named && module->globals && find_variable(module->globals, dot ? dot + 1 : key))
            return true;
    }
    return false;
}

void note_idle_defines(Reader *r) {
    for (int i = 0; i < r->options.define_count; i++) {
        const char *option = r->options.defines[i], *key = job_copy(r->job, option, strcspn(option, "="));
        const Define *define = table_get(&r->defines, key, strlen(key));
        if (!define->is_used && strcmp(key, "TRITON_F32_DEFAULT") != 0 && !is_bound_somewhere(r, key))
            note_no_effect(
                r, NULL, job_format(r->job, "-D %s has no effect: nothing that this kernel reads has that name", key));
    }
}
