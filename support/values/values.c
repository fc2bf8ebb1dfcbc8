#include "support/values/values.h"

#include <ctype.h>
#include <errno.h>
#include <math.h>
#include <stdlib.h>
#include <string.h>

#include "support/bits.h"
#include "support/files.h"
#include "support/text.h"
#include "support/values/functions.h"
#include "support/values/npy.h"

enum { MAX_DEPTH = 200, MAX_CHAIN = 200, MAX_DEPTH_OF_CHAIN = 1000, SHOWN_TEXT = 100 };

typedef struct Parser {
    const Scope *scope;
    Job *job;
    const char *text, *at;
    int depth;
    uint64_t calls; // so far; two buffers in one tuple must not share a seed
} Parser;

typedef LIST(Value) Values;

#define FAIL(parser, ...) fail_in_value((parser)->scope, (parser)->text, __VA_ARGS__)

void fail_in_value(const Scope *scope, const char *text, const char *format, ...) {
    va_list arguments;
    va_start(arguments, format);
    const char *cause = job_vformat(scope->job, format, arguments);
    va_end(arguments);
    job_fail(scope->job, STATUS_USAGE, "in %s%.*s: %s", scope->label, SHOWN_TEXT, text, cause);
}

const char *value_kind_name(Value value) {
    static const char *const names[] = {
        [VALUE_NONE] = "None",       [VALUE_BOOL] = "a bool",     [VALUE_INTEGER] = "an integer",
        [VALUE_FLOAT] = "a float",   [VALUE_STRING] = "a string", [VALUE_TYPE] = "a type",
        [VALUE_TUPLE] = "a tuple",   [VALUE_BUFFER] = "a buffer", [VALUE_FUNCTION] = "a function",
        [VALUE_MODULE] = "a module",
    };
    return names[value.kind];
}

static bool accept(Parser *parser, const char *token) {
    while (*parser->at == ' ' || *parser->at == '\t')
        parser->at++;
    const char *end = parser->at;
    for (; *token; token++, end++) // by hand, since a launch's grid is parsed at every launch
        if (*end != *token)
            return false;
    parser->at = end;
    return true;
}

static _Noreturn void fail_expecting(const Parser *parser, const char *wanted) {
    if (!*parser->at)
        FAIL(parser, "expected %s at the end", wanted);
    FAIL(parser, "expected %s at '%.20s'", wanted, parser->at);
}

static bool is_in_word(char letter) {
    return isalnum((unsigned char)letter) || letter == '_' || letter & 0x80;
}

bool text_mentions(const char *text, const char *name) {
    for (const char *at = text; *name && at && (at = strstr(at, name)); at++)
        if ((at == text || !is_in_word(at[-1])) && !is_in_word(at[strlen(name)]))
            return true;
    return false;
}

static size_t word_length(const char *text) {
    size_t length = 0;
    while (is_in_word(text[length]))
        length++;
    return isdigit((unsigned char)text[0]) ? 0 : length;
}

static const char *take(Parser *parser, size_t length) {
    parser->at += length;
    return job_copy(parser->job, parser->at - length, length);
}

// number: Python's integer and float literals
static Value parse_number(Parser *parser) {
    const char *start = parser->at;
    const char *prefix = start[0] == '0' && start[1] ? strchr("xXoObB", start[1]) : NULL;
    int base = !prefix ? 10 : tolower(*prefix) == 'x' ? 16 : tolower(*prefix) == 'o' ? 8 : 2;
    Text digits = {.job = parser->job};
    for (parser->at += prefix ? 2 : 0;; parser->at++) {
        char next = *parser->at;
        bool is_exponent_sign = (next == '+' || next == '-') && !prefix && tolower(parser->at[-1]) == 'e';
        if (!isalnum((unsigned char)next) && next != '.' && next != '_' && !is_exponent_sign)
            break;
        text_add_bytes(&digits, &next, next != '_');
    }
    const char *spelling = text_string(&digits);
    char *end = NULL;
    errno = 0;
    Value value = !prefix && strpbrk(spelling, ".eE") ? (Value){.kind = VALUE_FLOAT, .real = strtod(spelling, &end)}
                                                      : integer_value(strtoull(spelling, &end, base));
    if (*end || end == spelling)
        FAIL(parser, "%.*s is not a number; to pass a string, quote it", (int)(parser->at - start), start);
    if (errno && value.kind == VALUE_INTEGER)
        FAIL(parser, "the integer does not fit in 64 bits");
    return value;
}

static char parse_escape(Parser *parser) {
    static const char letters[] = "nrt\\'\"", meanings[] = "\n\r\t\\'\"";
    const char *at = parser->at, *letter = *at ? strchr(letters, *at) : NULL;
    if (letter) {
        parser->at++;
        return meanings[letter - letters];
    }
    if (at[0] != 'x' || at[1] < '0' || at[1] > '7' || !isxdigit((unsigned char)at[2]))
        return '\\';
    return (char)strtol(take(parser, 3) + 1, NULL, 16);
}

// string: quoted, with the escapes that Python's repr writes for ASCII
static Value parse_string(Parser *parser) {
    char quote = *parser->at++;
    Text string = {.job = parser->job};
    for (char next; (next = *parser->at++) != quote;) {
        if (!next)
            FAIL(parser, "the string does not end");
        if (next == '\\')
            next = parse_escape(parser);
        text_add_bytes(&string, &next, 1);
    }
    return (Value){.kind = VALUE_STRING, .string = text_string(&string)};
}

// type: '*'* NAME [':' divisor]
static Value parse_type(Parser *parser) {
    const char *start = parser->at;
    parser->at += strspn(start, "*");
    Value value = {.kind = VALUE_TYPE, .type = element_type_named(take(parser, word_length(parser->at)))};
    if (!value.type)
        FAIL(parser, "the types are %s", ELEMENT_TYPE_NAMES);
    value.string = job_copy(parser->job, start, (size_t)(parser->at - start));
    if (accept(parser, ":")) {
        __int128 divisor = isdigit((unsigned char)*parser->at) ? parse_number(parser).integer : 0;
        if (divisor > 1 << 30 || !is_power_of_two((uint64_t)divisor))
            FAIL(parser, "a promised divisor is a power of two, as in %s:16", value.string);
        value.divisor = (int)divisor;
    }
    return value;
}

// file: PATH.npy [':' type]
static bool read_buffer_file(const Parser *parser, const char *spelling, Value *value) {
    const char *colon = strrchr(spelling, ':');
    bool has_type = colon && !has_suffix(spelling, ".npy");
    const char *path = has_type ? job_copy(parser->job, spelling, (size_t)(colon - spelling)) : spelling;
    if (!parser->scope->read_file || !has_suffix(path, ".npy") || (has_type && strpbrk(colon, "'\"")))
        return false;
    const ElementType *type = has_type ? element_type_named(colon + 1) : NULL;
    if (has_type && !type)
        FAIL(parser, "the types are %s", ELEMENT_TYPE_NAMES);
    Bytes file = parser->scope->read_file(parser->job, path);
    *value = (Value){.kind = VALUE_BUFFER, .buffer = npy_read(parser->job, path, file, type)};
    return true;
}

static bool look_up_given(const Parser *parser, const char *name, Value *value) {
    const Scope *scope = parser->scope;
    Binding *binding = table_get(scope->bindings, name, strlen(name));
    if (!binding)
        return scope->look_up && scope->look_up(scope->names, name, value);
    if (binding == scope->subject && strcmp(binding->text, name) == 0)
        return false; // `mode=mode` passes a string
    Scope nested = *scope;
    nested.nesting += parser->depth;
    *value = value_of_binding(&nested, binding);
    return true;
}

static bool look_up(const Parser *parser, const char *name, Value *value) {
    if (strcmp(name, "None") == 0)
        *value = (Value){.kind = VALUE_NONE};
    else if (strcmp(name, "True") == 0 || strcmp(name, "False") == 0)
        *value = (Value){.kind = VALUE_BOOL, .integer = name[0] == 'T'};
    else if (strcmp(name, "inf") == 0 || strcmp(name, "nan") == 0)
        *value = (Value){.kind = VALUE_FLOAT, .real = name[0] == 'i' ? INFINITY : NAN};
    else
        return look_up_given(parser, name, value);
    return true;
}

// Mixing in the label gives each buffer its own numbers, whatever the order of the arguments.
static uint64_t next_seed(Parser *parser) {
    uint64_t seed = parser->scope->seed;
    for (const char *at = parser->scope->label; *at; at++)
        seed = (seed + 1) * 0x100000001B3U ^ (unsigned char)*at;
    return seed + parser->calls++;
}

static Value parse_binary(Parser *parser, int level);

// list: expression (',' expression)* [','], up to `closer`, which is empty for the end of the text
static Value parse_list(Parser *parser, const char *closer, bool is_always_tuple) {
    Values members = {0};
    bool has_comma = true;
    while (!accept(parser, closer) || (!*closer && *parser->at)) {
        if (!has_comma)
            fail_expecting(parser, *closer ? job_format(parser->job, "',' or '%s'", closer) : "an operator");
        Value member = parse_binary(parser, 0);
        PUSH(parser->job, members, member);
        has_comma = accept(parser, ",");
    }
    if (members.count == 1 && !has_comma && !is_always_tuple)
        return members.items[0];
    return (Value){.kind = VALUE_TUPLE, .members = members.items, .member_count = members.count};
}

// named: type | NAME | NAME '(' list ')'
static Value parse_named(Parser *parser) {
    const char *start = parser->at, *name = take(parser, word_length(start));
    if (element_type_named(name)) {
        parser->at = start;
        return parse_type(parser);
    }
    Value value;
    if (accept(parser, "(")) {
        value = parse_list(parser, ")", true);
        Scope scope = *parser->scope;
        scope.seed = next_seed(parser);
        return apply_function(&(Call){&scope, parser->text, name, value.members, value.member_count});
    }
    if (*parser->at != '.' && look_up(parser, name, &value))
        return value;
    const char *dot = strrchr(parser->at, '.');
    if (dot && word_length(dot + 1))
        FAIL(parser,
             "this is no expression; a buffer's file ends in .npy, a type is spelt like fp16, a string is quoted");
    const Scope *scope = parser->scope;
    FAIL(parser, "%s has no value%s", name, scope->suggest ? scope->suggest(scope->names, name) : "");
}

// primary: file | number | string | type | named | '(' list ')' | '[' list ']'
static Value parse_primary(Parser *parser) {
    if (accept(parser, "("))
        return parse_list(parser, ")", false);
    if (accept(parser, "["))
        return parse_list(parser, "]", true);
    const char *start = parser->at;
    if (*start == '\'' || *start == '"')
        return parse_string(parser);
    Value value;
    if (parser->scope->read_file && read_buffer_file(parser, take(parser, strcspn(start, ",()[]+* ")), &value))
        return value;
    parser->at = start;
    if (isdigit((unsigned char)*start) || *start == '.')
        return parse_number(parser);
    if (*start == '*')
        return parse_type(parser);
    if (!word_length(start))
        fail_expecting(parser, "a value");
    return parse_named(parser);
}

static Value operate(const Parser *parser, const char *name, const Value *operands, int count) {
    return apply_operator(&(Call){parser->scope, parser->text, name, operands, count});
}

// unary: ('-' | '+') unary | primary ['**' unary]
static Value parse_unary(Parser *parser) {
    if (++parser->depth > MAX_DEPTH)
        FAIL(parser, "the expression is nested more than %d deep", MAX_DEPTH);
    if (parser->depth + parser->scope->nesting > MAX_DEPTH_OF_CHAIN)
        FAIL(parser, "with the arguments that lead to it, the expression is nested more than %d deep",
             MAX_DEPTH_OF_CHAIN);
    const char *sign = accept(parser, "-") ? "-" : accept(parser, "+") ? "+" : NULL;
    Value value = sign ? parse_unary(parser) : parse_primary(parser);
    if (sign)
        value = operate(parser, sign, &value, 1);
    else if (accept(parser, "**"))
        value = operate(parser, "**", (Value[]){value, parse_unary(parser)}, 2);
    parser->depth--;
    return value;
}

// binary: operands of the next level, joined by this level's operators
static Value parse_binary(Parser *parser, int level) {
    static const char *const operators[][5] = {{"<<", ">>"}, {"+", "-"}, {"*", "//", "/", "%"}};
    if (level == COUNT_OF(operators))
        return parse_unary(parser);
    Value left = parse_binary(parser, level + 1);
    for (const char *const *name = operators[level]; *name;) {
        if (!accept(parser, *name)) {
            name++;
            continue;
        }
        left = operate(parser, *name, (Value[]){left, parse_binary(parser, level + 1)}, 2);
        name = operators[level];
    }
    return left;
}

Value value_of_expression(const Scope *scope, const char *text) {
    Parser parser = {.scope = scope, .job = scope->job, .text = text, .at = text};
    if (!text[strspn(text, " \t")])
        fail_expecting(&parser, "a value");
    return parse_list(&parser, "", false);
}

int value_of_count(const Scope *scope, const char *keyword, const char *text) {
    Value value = value_of_expression(scope, text);
    if (value.kind != VALUE_INTEGER || value.integer < 1 || value.integer > INT32_MAX)
        job_fail(scope->job, STATUS_INVALID, "%s of @tilec.launch must be a positive integer, not %s", keyword, text);
    return (int)value.integer;
}

tilec_grid value_of_axes(const Scope *scope, Axes axes, const char *text) {
    Value grid = value_of_expression(scope, text);
    const Value *members = grid.kind == VALUE_TUPLE ? grid.members : &grid;
    int count = grid.kind == VALUE_TUPLE ? grid.member_count : 1;
    if (count < 1 || count > 3)
        fail_in_value(scope, text, "a %s has one to three %ss", axes.whole, axes.part);
    int64_t sizes[3] = {axes.left_out, axes.left_out, axes.left_out};
    for (int i = 0; i < count; i++) {
        if (!value_is_integer(members[i]))
            fail_in_value(scope, text, "a %s is an integer, not %s", axes.part, value_kind_name(members[i]));
        if (members[i].integer < 0 || members[i].integer > INT64_MAX)
            fail_in_value(scope, text, "a %s is %s", axes.part, members[i].integer < 0 ? "negative" : "too large");
        sizes[i] = (int64_t)members[i].integer;
    }
    return (tilec_grid){sizes[0], sizes[1], sizes[2]};
}

static Value value_of_text(const Scope *scope, const char *text) {
    Parser parser = {.scope = scope, .job = scope->job, .text = text, .at = text};
    Value value;
    if (read_buffer_file(&parser, text, &value)) // a whole value may be a path with any characters
        return value;
    if (!*text || text[word_length(text)] || element_type_named(text))
        return value_of_expression(scope, text);
    return look_up(&parser, text, &value) ? value : (Value){.kind = VALUE_STRING, .string = text};
}

Value value_of_binding(const Scope *scope, Binding *binding) {
    Job *job = scope->job;
    if (binding->is_evaluating)
        job_fail(job, STATUS_USAGE, "%s=%s depends on itself", binding->name, binding->text);
    if (scope->depth == MAX_CHAIN)
        job_fail(job, STATUS_USAGE, "%s is reached through more than %d other arguments", binding->name, MAX_CHAIN);
    if (!binding->is_evaluated) {
        Scope inner = *scope;
        inner.label = job_format(job, "%s=", binding->name);
        inner.subject = binding;
        inner.depth++;
        binding->is_evaluating = true;
        binding->value = value_of_text(&inner, binding->text);
        binding->is_evaluating = false;
        binding->is_evaluated = true;
    }
    return binding->value;
}
