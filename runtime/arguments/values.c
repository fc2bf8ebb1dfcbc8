#include "runtime/arguments/values.h"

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
    switch (arg->kind) {
    case TILEC_ARG_ABSENT: break;
    case TILEC_ARG_NONE: return (Argument){.kind = ARGUMENT_NONE};
    case TILEC_ARG_BOOL: return (Argument){.kind = ARGUMENT_BOOL, .integer = arg->as.integer != 0};
    case TILEC_ARG_INT:
        if (is_signature && !is_constexpr)
            return (Argument){.kind = ARGUMENT_RUN_TIME, .dtype = dtype_of(arg->type), .is_one = true, .integer = 1};
        return (Argument){.kind = ARGUMENT_INTEGER, .integer = arg->as.integer};
    case TILEC_ARG_UINT: return (Argument){.kind = ARGUMENT_INTEGER, .integer = arg->as.unsigned_integer};
    case TILEC_ARG_FLOAT: return (Argument){.kind = ARGUMENT_FLOAT, .real = arg->as.real};
    case TILEC_ARG_STRING: return (Argument){.kind = ARGUMENT_STRING, .string = arg->as.string};
    case TILEC_ARG_MODULE: return (Argument){.kind = ARGUMENT_MODULE, .string = arg->as.string};
    case TILEC_ARG_FUNCTION: return from_function(arg->as.function);
    case TILEC_ARG_TYPE:
        return (Argument){.kind = is_constexpr ? ARGUMENT_DTYPE : ARGUMENT_RUN_TIME,
                          .dtype = dtype_of(arg->type),
                          .divisor = (int)arg->size};
    case TILEC_ARG_BUFFER:
        return (Argument){.kind = ARGUMENT_RUN_TIME,
                          .dtype = dtype_pointer_to(dtype_of(arg->type)),
                          .shape = arg->shape,
                          .rank = arg->rank};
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
    case ARGUMENT_RUN_TIME: return tilec_typed(public_type_of(argument->dtype), (size_t)argument->divisor);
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
    if (!string) {
        text_add(out, "None");
        return;
    }
    text_add(out, "'");
    for (const char *at = string; *at; at++) {
        if (*at == '\'' || *at == '\\')
            text_add(out, "\\");
        text_add_bytes(out, at, 1);
    }
    text_add(out, "'");
}

static void spell_function(Text *out, const tilec_function *function, bool is_whole) {
    if (!is_whole) {
        text_add(out, function->name ? function->name : "a function");
        return;
    }
    const char *parts[] = {function->module, function->name, function->source, function->path};
    bool has_place = function->source && (function->path || function->line > 0);
    for (int i = 0; i < (has_place ? 4 : function->source ? 3 : 2); i++) {
        text_add(out, i ? ", " : "function(");
        spell_string(out, parts[i]);
    }
    if (has_place)
        text_printf(out, ", %d", function->line > 0 ? function->line : 0);
    text_add(out, ")");
}

static void spell_module(Text *out, const char *name) {
    text_add(out, "module(");
    spell_string(out, name);
    text_add(out, ")");
}

static void spell(Text *out, const tilec_arg *known, bool is_whole) {
    switch (known->kind) {
    case TILEC_ARG_ABSENT:
    case TILEC_ARG_BUFFER: break;
    case TILEC_ARG_NONE: text_add(out, "None"); break;
    case TILEC_ARG_BOOL: text_add(out, known->as.integer ? "True" : "False"); break;
    case TILEC_ARG_INT: text_printf(out, "%" PRId64, known->as.integer); break;
    case TILEC_ARG_UINT: text_printf(out, "%" PRIu64, known->as.unsigned_integer); break;
    case TILEC_ARG_FLOAT: spell_float(out, known->as.real); break;
    case TILEC_ARG_STRING: spell_string(out, known->as.string); break;
    case TILEC_ARG_MODULE: spell_module(out, known->as.string); break;
    case TILEC_ARG_FUNCTION: spell_function(out, known->as.function, is_whole); break;
    case TILEC_ARG_TYPE:
        text_add(out, tilec_type_name(known->type));
        if (known->size > 1)
            text_printf(out, ":%zu", known->size);
        break;
    case TILEC_ARG_TUPLE:
        text_add(out, "(");
        for (size_t i = 0; i < known->size; i++) {
            text_add(out, i ? ", " : "");
            spell(out, &known->as.members[i], is_whole);
        }
        text_add(out, known->size == 1 ? ",)" : ")");
        break;
    }
}

void value_spell(Text *out, const tilec_arg *known) {
    spell(out, known, false);
}

void value_spell_whole(Text *out, const tilec_arg *known) {
    spell(out, known, true);
}
