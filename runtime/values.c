#include "runtime/values.h"

#include <ctype.h>
#include <errno.h>
#include <inttypes.h>
#include <stdlib.h>
#include <string.h>

static Argument from_function(const tilec_function *function) {
    return (Argument){.kind = function->source ? ARGUMENT_SOURCE : ARGUMENT_GLOBAL,
                      .string = function->source ? function->source : function->name,
                      .module = function->module,
                      .path = function->path,
                      .line = function->line};
}

static Argument convert(Job *job, const tilec_arg *arg, bool is_constexpr, bool is_signature) {
    DType type = (DType)arg->type;
    switch (arg->kind) {
    case TILEC_ARG_ABSENT: break;
    case TILEC_ARG_NONE: return (Argument){.kind = ARGUMENT_NONE};
    case TILEC_ARG_BOOL: return (Argument){.kind = ARGUMENT_BOOL, .integer = arg->as.integer != 0};
    case TILEC_ARG_INT:
        if (is_signature && !is_constexpr)
            return (Argument){.kind = ARGUMENT_RUN_TIME, .dtype = type, .is_one = true, .integer = 1};
        return (Argument){.kind = ARGUMENT_INTEGER, .integer = arg->as.integer};
    case TILEC_ARG_UINT: return (Argument){.kind = ARGUMENT_INTEGER, .integer = arg->as.unsigned_integer};
    case TILEC_ARG_FLOAT: return (Argument){.kind = ARGUMENT_FLOAT, .real = arg->as.real};
    case TILEC_ARG_STRING: return (Argument){.kind = ARGUMENT_STRING, .string = arg->as.string};
    case TILEC_ARG_MODULE: return (Argument){.kind = ARGUMENT_MODULE, .string = arg->as.string};
    case TILEC_ARG_FUNCTION: return from_function(arg->as.function);
    case TILEC_ARG_TYPE:
        return (Argument){
            .kind = is_constexpr ? ARGUMENT_DTYPE : ARGUMENT_RUN_TIME, .dtype = type, .divisor = (int)arg->size};
    case TILEC_ARG_BUFFER:
        return (Argument){
            .kind = ARGUMENT_RUN_TIME, .dtype = dtype_pointer_to(type), .shape = arg->shape, .rank = arg->rank};
    case TILEC_ARG_TUPLE: {
        Argument *members = NEW_ARRAY(job, Argument, arg->size);
        for (size_t i = 0; i < arg->size; i++)
            members[i] = convert(job, &arg->as.members[i], is_constexpr, is_signature);
        return (Argument){.kind = ARGUMENT_TUPLE, .members = members, .member_count = (int)arg->size};
    }
    }
    return (Argument){.kind = ARGUMENT_ABSENT};
}

Argument value_for_decorators(Job *job, const tilec_arg *arg, bool is_constexpr) {
    tilec_arg copy = argument_keep((Keeper){job, &job->arena}, arg);
    return convert(job, &copy, is_constexpr, false);
}

Argument value_for_kernel(Job *job, const tilec_arg *known, bool is_constexpr) {
    return convert(job, known, is_constexpr, true);
}

static tilec_arg to_function(Job *job, const Argument *argument) {
    tilec_function *function = NEW(job, tilec_function);
    *function = (tilec_function){.module = argument->module, .path = argument->path, .line = argument->line};
    *(argument->kind == ARGUMENT_SOURCE ? &function->source : &function->name) = argument->string;
    return (tilec_arg){.kind = TILEC_ARG_FUNCTION, .as.function = function};
}

tilec_arg value_from_frontend(Job *job, const Argument *argument, const char *name) {
    switch (argument->kind) {
    case ARGUMENT_ABSENT: break;
    case ARGUMENT_NONE: return tilec_arg_of(TILEC_ARG_NONE, 0, 0);
    case ARGUMENT_BOOL: return tilec_bool(argument->integer != 0);
    case ARGUMENT_INTEGER:
        if (argument->integer < INT64_MIN || argument->integer > UINT64_MAX)
            job_fail(job, STATUS_INVALID, "argument `%s`: its integer needs more than 64 bits", name);
        return (tilec_arg){.kind = argument->integer > INT64_MAX ? TILEC_ARG_UINT : TILEC_ARG_INT,
                           .as.unsigned_integer = (uint64_t)argument->integer};
    case ARGUMENT_FLOAT: return tilec_float(argument->real);
    case ARGUMENT_STRING: return tilec_string(argument->string);
    case ARGUMENT_MODULE: return (tilec_arg){.kind = TILEC_ARG_MODULE, .as.string = argument->string};
    case ARGUMENT_GLOBAL:
    case ARGUMENT_SOURCE: return to_function(job, argument);
    case ARGUMENT_DTYPE:
    case ARGUMENT_RUN_TIME: return tilec_typed((tilec_type)argument->dtype, (size_t)argument->divisor);
    case ARGUMENT_TUPLE: {
        tilec_arg *members = NEW_ARRAY(job, tilec_arg, argument->member_count);
        for (int i = 0; i < argument->member_count; i++)
            members[i] = value_from_frontend(job, &argument->members[i], name);
        return tilec_tuple(members, (size_t)argument->member_count);
    }
    }
    return tilec_arg_of(TILEC_ARG_ABSENT, 0, 0);
}

// The fewest digits that read back as the same number, and never as an integer.
static void spell_float(Text *out, double value) {
    const char *digits = "";
    for (int precision = 1; precision <= 17; precision++) {
        digits = job_format(out->job, "%.*g", precision, value);
        if (strtod(digits, NULL) == value)
            break;
    }
    text_printf(out, "%s%s", digits, strpbrk(digits, ".en") ? "" : ".0");
}

static void spell_string(Text *out, const char *string) {
    text_add(out, "'");
    for (const char *at = string; *at; at++) {
        if (*at == '\'' || *at == '\\')
            text_add(out, "\\");
        text_add_bytes(out, at, 1);
    }
    text_add(out, "'");
}

void value_spell(Text *out, const tilec_arg *known) {
    switch (known->kind) {
    case TILEC_ARG_ABSENT:
    case TILEC_ARG_BUFFER: break;
    case TILEC_ARG_NONE: text_add(out, "None"); break;
    case TILEC_ARG_BOOL: text_add(out, known->as.integer ? "True" : "False"); break;
    case TILEC_ARG_INT: text_printf(out, "%" PRId64, known->as.integer); break;
    case TILEC_ARG_UINT: text_printf(out, "%" PRIu64, known->as.unsigned_integer); break;
    case TILEC_ARG_FLOAT: spell_float(out, known->as.real); break;
    case TILEC_ARG_STRING: spell_string(out, known->as.string); break;
    case TILEC_ARG_MODULE: text_add(out, known->as.string); break;
    case TILEC_ARG_FUNCTION: text_add(out, known->as.function->name ? known->as.function->name : "a function"); break;
    case TILEC_ARG_TYPE:
        text_add(out, tilec_type_name(known->type));
        if (known->size > 1)
            text_printf(out, ":%zu", known->size);
        break;
    case TILEC_ARG_TUPLE:
        text_add(out, "(");
        for (size_t i = 0; i < known->size; i++) {
            text_add(out, i ? ", " : "");
            value_spell(out, &known->as.members[i]);
        }
        text_add(out, known->size == 1 ? ",)" : ")");
        break;
    }
}

static bool parse_number(const char *word, tilec_arg *arg) {
    char *end = NULL;
    const char *digits = word + (*word == '-');
    if (*digits && !digits[strspn(digits, "0123456789")]) {
        errno = 0;
        *arg = *word == '-' ? tilec_int(strtoll(word, NULL, 10))
                            : (tilec_arg){.kind = TILEC_ARG_UINT, .as.unsigned_integer = strtoull(word, NULL, 10)};
        return errno == 0;
    }
    *arg = tilec_float(strtod(word, &end));
    return !*end;
}

static bool parse_word(const char *word, tilec_arg *arg) {
    size_t name_length = strcspn(word, ":");
    DType type = DTYPE_I1;
    if (dtype_parse(word, name_length, &type)) {
        char *end = NULL;
        *arg = tilec_typed((tilec_type)type, word[name_length] ? strtoul(word + name_length + 1, &end, 10) : 0);
        return !end || (!*end && arg->size);
    }
    if (strcmp(word, "None") == 0)
        *arg = tilec_arg_of(TILEC_ARG_NONE, 0, 0);
    else if (strcmp(word, "True") == 0 || strcmp(word, "False") == 0)
        *arg = tilec_bool(*word == 'T');
    else if (*word && parse_number(word, arg))
        return true;
    else
        *arg = tilec_string(word);
    return isalpha((unsigned char)*word) || *word == '_';
}

static bool parse_quoted(Job *job, const char **cursor, tilec_arg *arg) {
    Text string = {.job = job};
    const char *at = *cursor;
    for (char quote = *at++; *at != quote; at++) {
        at += *at == '\\';
        if (!*at)
            return false;
        text_add_bytes(&string, at, 1);
    }
    *cursor = at + 1;
    *arg = tilec_string(text_string(&string));
    return true;
}

// value = word | quoted | "(" [value {"," value} [","]] ")"
static bool parse(Job *job, const char **cursor, int depth, tilec_arg *arg) {
    if (**cursor == '\'' || **cursor == '"')
        return parse_quoted(job, cursor, arg);
    if (**cursor != '(') {
        size_t length = strcspn(*cursor, ", )");
        *cursor += length;
        return parse_word(job_copy(job, *cursor - length, length), arg);
    }
    LIST(tilec_arg) members = {0};
    for (++*cursor; *(*cursor += strspn(*cursor, ", ")) != ')';) {
        tilec_arg member;
        if (depth == MAX_NESTING || !parse(job, cursor, depth + 1, &member))
            return false;
        PUSH(job, members, member);
    }
    ++*cursor;
    *arg = tilec_tuple(members.items, (size_t)members.count);
    return true;
}

bool value_parse(Job *job, const char *text, tilec_arg *arg) {
    return parse(job, &text, 0, arg) && !*text;
}
